//! JSON as labelled values, digit for digit.

use std::fmt;

use ambit_core::json;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Html, code, faint, fields, html, quoted, verbatim};
use crate::words;

/// Past these, labels help less than indented JSON does. Nothing is ever left out.
const DEEPEST: usize = 3;
const MOST_MEMBERS: usize = 100;
const GIST_LETTERS: usize = 48;
const GIST_MEMBERS: usize = 3;

/// An object's members in their order, with their values untouched.
struct Members<'j>(Vec<(String, &'j RawValue)>);

impl<'j> Deserialize<'j> for Members<'j> {
    fn deserialize<D: Deserializer<'j>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Members(Vec::new()))
    }
}

impl<'j> Visitor<'j> for Members<'j> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Empty unless it is an object.
pub(crate) fn members(json: &str) -> Vec<(String, &RawValue)> {
    serde_json::from_str::<Members<'_>>(json).map(|members| members.0).unwrap_or_default()
}

pub(crate) fn data(json: &str) -> Html {
    nested(json.trim(), 0)
}

pub(crate) fn value(value: &serde_json::Value) -> Html {
    data(&value.to_string())
}

fn nested(json: &str, depth: usize) -> Html {
    let parts = match json.as_bytes().first() {
        Some(b'{' | b'[') if depth == DEEPEST => return verbatim(json::indented(json)),
        Some(b'{') => {
            members(json).into_iter().map(|(key, value)| (words::label(&key), value)).collect()
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
            (1..).map(|number: u64| number.to_string()).zip(items).collect::<Vec<_>>()
        }
        _ => return scalar(json),
    };
    if parts.is_empty() || parts.len() > MOST_MEMBERS {
        return if json.len() == 2 { faint("empty") } else { verbatim(json::indented(json)) };
    }
    let add = |all: super::Fields, (label, value): (String, &RawValue)| {
        all.with(quoted(label), nested(value.get(), depth + 1))
    };
    parts.into_iter().fold(fields(), add).into()
}

fn scalar(json: &str) -> Html {
    match serde_json::from_str::<String>(json) {
        Ok(text) if text.is_empty() => faint("empty text"),
        Ok(text) => quoted(text),
        Err(_) => code(json),
    }
}

/// The start of some arguments, for a list.
pub(crate) fn gist(json: &str) -> Html {
    let members = members(json);
    let shown = members.iter().take(GIST_MEMBERS).map(|(key, value)| {
        let text = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
        html![" "; faint(quoted(clipped(&words::label(key)))), quoted(clipped(&text))]
    });
    let more = members.len().checked_sub(GIST_MEMBERS).filter(|more| *more > 0);
    Html::join(shown.chain(more.map(|more| faint(format!("{more} more")))), " · ")
}

pub(crate) fn clipped(text: &str) -> String {
    let mut letters = text.chars().map(|letter| if letter == '\n' { ' ' } else { letter });
    let start: String = letters.by_ref().take(GIST_LETTERS).collect();
    if letters.next().is_some() { start + "…" } else { start }
}

#[cfg(test)]
mod tests {
    use super::data;

    #[test]
    fn every_digit_and_every_member_is_shown() {
        let json = r#"{"a":1.10,"a":12345678901234567890123,"b":[[[["deep"]]]],"c":"\ud800"}"#;
        let shown = data(json).to_string();
        for part in ["1.10", "12345678901234567890123", "deep", "\\ud800"] {
            assert!(shown.contains(part), "{part}: {shown}");
        }
    }
}
