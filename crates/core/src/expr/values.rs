//! JSON into CEL, exactly or not at all.

use std::collections::HashMap;

use cel::common::{
    types::{
        CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp,
    },
    value::Val,
};
use serde_json::{Number, Value};

use super::{Asker, Reads};
use crate::{
    Time,
    arguments::folded,
    json::{Document, pointer_step},
    shape::Shape,
};

type Converted = Result<Box<dyn Val>, String>;

const INEXACT: &str = "a number has more digits than a rule can judge exactly";

pub(super) fn arguments(reads: &Reads, arguments: &Document, shape: &Shape<'_>) -> Converted {
    let members = arguments.value.as_object().into_iter().flatten();
    members
        .clone()
        .try_for_each(|(name, _)| refuse_lookalike(name, reads.arguments.iter(), shape))?;
    let read = members.filter(|(name, _)| reads.all_arguments || reads.arguments.contains(*name));
    map(read.map(|(name, value)| {
        let exact = arguments.inexact.is_empty()
            || arguments.inexact_under(&pointer_step(name)).next().is_none();
        (
            name.as_str(),
            if exact { convert(value, &shape.property(name)) } else { Err(INEXACT.into()) },
        )
    }))
}

pub(super) fn asker(asker: &Asker<'_>) -> Box<dyn Val> {
    let owner = asker.owner.map_or("", |owner| owner);
    let fields = [("name", asker.name), ("version", asker.version), ("owner", owner)];
    let fields = fields.map(|(name, value)| (CelMapKey::from(name.to_owned()), text(value)));
    Box::new(CelMap::from(HashMap::from(fields)))
}

pub(super) fn time(now: Time) -> Converted {
    let moment =
        chrono::DateTime::from_timestamp_millis(now.0).ok_or("the clock is out of range")?;
    Ok(Box::new(CelTimestamp::from(moment.fixed_offset())))
}

fn text(value: &str) -> Box<dyn Val> {
    Box::new(CelString::from(value.to_owned()))
}

fn map<'a>(members: impl Iterator<Item = (&'a str, Converted)>) -> Converted {
    let members = members.map(|(name, value)| Ok((CelMapKey::from(name.to_owned()), value?)));
    Ok(Box::new(CelMap::from(members.collect::<Result<HashMap<_, _>, String>>()?)))
}

fn convert(value: &Value, shape: &Shape<'_>) -> Converted {
    match value {
        Value::Null => Ok(Box::new(CelNull)),
        Value::Bool(value) => Ok(Box::new(CelBool::from(*value))),
        Value::String(value) => Ok(text(value)),
        Value::Number(value) => number(value, shape),
        Value::Array(items) => {
            let shape = shape.item();
            let items = items.iter().map(|item| convert(item, &shape));
            Ok(Box::new(CelList::from(items.collect::<Result<Vec<_>, _>>()?)))
        }
        Value::Object(members) => {
            members
                .keys()
                .try_for_each(|name| refuse_lookalike(name, shape.property_names(), shape))?;
            map(members
                .iter()
                .map(|(name, value)| (name.as_str(), convert(value, &shape.property(name)))))
        }
    }
}

/// Some upstreams match keys without regard to case, and would act on the one not judged.
fn refuse_lookalike<'a>(
    name: &str,
    mut judged: impl Iterator<Item = &'a String>,
    shape: &Shape<'_>,
) -> Result<(), String> {
    match judged.find(|judged| *judged != name && folded(judged).eq(folded(name))) {
        Some(judged) if !shape.property_names().any(|declared| declared == name) => {
            Err(format!("`{name}` must be spelt `{judged}`"))
        }
        _ => Ok(()),
    }
}

/// The schema picks the type, so that `20` and `20.5` meet the same arithmetic.
fn number(value: &Number, shape: &Shape<'_>) -> Converted {
    let float = value.as_f64().ok_or(INEXACT)?;
    match (value.as_i64(), shape.types().contains(&"number")) {
        (Some(whole), false) => Ok(Box::new(CelInt::from(whole))),
        (Some(whole), true) if whole.unsigned_abs() < 1 << 53 => {
            Ok(Box::new(CelDouble::from(float)))
        }
        (None, _) if value.is_f64() => Ok(Box::new(CelDouble::from(float))),
        _ => Err(INEXACT.into()),
    }
}

/// `7`, `7.0` and `"7"` are one key, since an upstream would take them for one order.
pub(super) fn key(value: &cel::Value) -> Result<Value, String> {
    match value {
        cel::Value::String(text) => Ok(text.as_str().into()),
        cel::Value::Int(number) => Ok(number.to_string().into()),
        cel::Value::UInt(number) => Ok(number.to_string().into()),
        cel::Value::Float(number) => Ok(number.to_string().into()),
        cel::Value::Bool(value) => Ok((*value).into()),
        cel::Value::List(items) => items.iter().map(key).collect(),
        other => {
            Err(format!("it gave a {}, not text, a number or a list of them", other.type_of()))
        }
    }
}

/// For JSON that has no schema. Numbers are doubles, so that `59` and `59.5` meet the same arithmetic.
pub(super) fn unshaped(value: &Value) -> Box<dyn Val> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(*value)),
        Value::String(value) => text(value),
        Value::Number(number) => match (number.as_i64(), number.as_u64(), number.as_f64()) {
            (Some(whole), ..) if whole.unsigned_abs() >= 1 << 53 => Box::new(CelInt::from(whole)),
            (None, Some(huge), _) => Box::new(cel::common::types::CelUInt::from(huge)),
            (.., float) => Box::new(CelDouble::from(float.unwrap_or(f64::NAN))),
        },
        Value::Array(items) => {
            Box::new(CelList::from(items.iter().map(unshaped).collect::<Vec<_>>()))
        }
        Value::Object(members) => {
            unshaped_map(members.iter().map(|(name, value)| (name.as_str(), value)))
        }
    }
}

pub(super) fn unshaped_map<'a>(
    members: impl Iterator<Item = (&'a str, &'a Value)>,
) -> Box<dyn Val> {
    let members = members.map(|(name, value)| (CelMapKey::from(name.to_owned()), unshaped(value)));
    Box::new(CelMap::from(members.collect::<HashMap<_, _>>()))
}

pub(super) fn json(value: &cel::Value) -> Result<Value, String> {
    use cel::{Value as Cel, objects::Key};
    Ok(match value {
        Cel::Null => Value::Null,
        Cel::Bool(value) => (*value).into(),
        Cel::String(text) => text.as_str().into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) if number.fract() == 0.0 && number.abs() < 2f64.powi(53) => {
            (*number as i64).into()
        }
        Cel::Float(number) => Number::from_f64(*number).ok_or(INEXACT)?.into(),
        Cel::Timestamp(moment) => Time(moment.timestamp_millis()).to_string().into(),
        Cel::List(items) => items.iter().map(json).collect::<Result<_, _>>()?,
        Cel::Map(members) => {
            let member = |(key, value): (&Key, _)| match key {
                Key::String(name) => Ok((name.to_string(), json(value)?)),
                _ => Err("a map's keys must be text".to_owned()),
            };
            let mut members =
                members.map.iter().map(member).collect::<Result<serde_json::Map<_, _>, _>>()?;
            members.sort_keys();
            members.into()
        }
        other => return Err(format!("it gave a {}, which JSON cannot hold", other.type_of())),
    })
}
