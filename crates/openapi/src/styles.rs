//! Writes one value in one of OpenAPI's styles. Everything that came from a caller is
//! percent-encoded, so it stays data.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::RawValue;

use crate::binding::{Parameter, Style};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// JSON whose numbers keep their digits.
pub(crate) enum Data<'a> {
    Null,
    Scalar(String),
    List(Vec<&'a RawValue>),
    Map(BTreeMap<String, &'a RawValue>),
}

impl<'a> Data<'a> {
    pub fn read(raw: &'a RawValue) -> Result<Self, String> {
        let text = raw.get();
        let read = match text.as_bytes().first() {
            Some(b'"') => serde_json::from_str(text).map(Self::Scalar),
            Some(b'[') => serde_json::from_str(text).map(Self::List),
            Some(b'{') => serde_json::from_str(text).map(Self::Map),
            Some(b'n') => Ok(Self::Null),
            _ => Ok(Self::Scalar(text.into())),
        };
        read.map_err(|error| error.to_string())
    }
}

fn scalar(raw: &RawValue) -> Result<String, String> {
    match Data::read(raw)? {
        Data::Scalar(text) => Ok(text),
        _ => Err("it nests deeper than its style can write".into()),
    }
}

/// A value's items, each with its key if it is a map's.
fn items(parameter: &Parameter, raw: &RawValue) -> Result<Vec<(Option<String>, String)>, String> {
    match Data::read(raw)? {
        _ if parameter.style == Style::Json => Ok(vec![(None, raw.get().into())]),
        Data::Null => Ok(Vec::new()),
        Data::Scalar(text) => Ok(vec![(None, text)]),
        Data::List(all) => all.into_iter().map(|it| Ok((None, scalar(it)?))).collect(),
        Data::Map(all) => all.into_iter().map(|(key, it)| Ok((Some(key), scalar(it)?))).collect(),
    }
}

/// For a path or a header.
pub(crate) fn inline(
    parameter: &Parameter,
    raw: &RawValue,
    escape: fn(&str) -> String,
) -> Result<String, String> {
    let Parameter { name, style, explode, .. } = parameter;
    let is_named = *style == Style::Matrix;
    let written = items(parameter, raw)?.into_iter().map(|(key, value)| match key {
        Some(key) => {
            format!("{}{}{}", escape(&key), if *explode { '=' } else { ',' }, escape(&value))
        }
        None if is_named && *explode => format!("{name}={}", escape(&value)),
        None => escape(&value),
    });
    let (lead, between) = match (style, explode) {
        (Style::Label, true) => (".".into(), "."),
        (Style::Label, false) => (".".into(), ","),
        (Style::Matrix, true) => (";".into(), ";"),
        (Style::Matrix, false) => (format!(";{name}="), ","),
        _ => (String::new(), ","),
    };
    Ok(lead + &written.collect::<Vec<_>>().join(between))
}

/// For a query or a cookie. Names and values come encoded.
pub(crate) fn pairs(
    parameter: &Parameter,
    raw: &RawValue,
) -> Result<Vec<(String, String)>, String> {
    let (name, mut all) = (encoded(&parameter.name), Vec::new());
    if parameter.style == Style::DeepObject {
        return nested(name, raw, &mut all).map(|()| all);
    }
    let items = items(parameter, raw)?.into_iter();
    if parameter.explode || items.len() == 0 {
        let pair = |(key, value): (Option<String>, String)| {
            (key.map_or(name.clone(), |it| encoded(&it)), encoded(&value))
        };
        return Ok(items.map(pair).collect());
    }
    let (delimiter, between) = match parameter.style {
        Style::SpaceDelimited => (Some(' '), "%20"),
        Style::PipeDelimited => (Some('|'), "%7C"),
        _ => (None, ","),
    };
    let parts: Vec<_> = items.flat_map(|(key, value)| key.into_iter().chain([value])).collect();
    if delimiter.is_some_and(|delimiter| parts.iter().any(|part| part.contains(delimiter))) {
        return Err("an item holds its list's delimiter".into());
    }
    Ok(vec![(name, parts.iter().map(|part| encoded(part)).collect::<Vec<_>>().join(between))])
}

/// As `a[b][0]=c`, which is how forms and `deepObject` nest.
pub(crate) fn nested(
    name: String,
    raw: &RawValue,
    all: &mut Vec<(String, String)>,
) -> Result<(), String> {
    match Data::read(raw)? {
        Data::Null => Ok(()),
        Data::Scalar(text) => {
            all.push((name, encoded(&text)));
            Ok(())
        }
        Data::List(items) => (items.into_iter().enumerate())
            .try_for_each(|(at, item)| nested(format!("{name}%5B{at}%5D"), item, all)),
        Data::Map(members) => members.into_iter().try_for_each(|(key, member)| {
            nested(format!("{name}%5B{}%5D", plain_key(&key)?), member, all)
        }),
    }
}

/// A server decodes brackets before it reads them, so such a key would set another field.
pub(crate) fn plain_key(key: &str) -> Result<String, String> {
    if key.is_empty() || key.contains(['[', ']']) {
        return Err("a key is empty or holds a bracket".into());
    }
    Ok(encoded(key))
}
