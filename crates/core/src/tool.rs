//! A tool's definition, as its upstream wrote it.

use std::sync::Arc;

use serde_json::{Value, value::RawValue};

use crate::{
    Digest,
    json::{self, Document},
};

#[derive(Clone, Debug)]
pub struct Definition(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    name: String,
    raw: Box<RawValue>,
    value: Value,
    digest: Digest,
}

impl Definition {
    pub fn parse(raw: &RawValue) -> Result<Self, String> {
        let document = Document::parse(raw.get()).map_err(|error| error.to_string())?;
        let name = document.value.get("name").and_then(Value::as_str).filter(|n| !n.is_empty());
        let name = name.ok_or("a tool has no name")?.to_owned();
        let raw = RawValue::from_string(json::compact(raw.get())).map_err(|e| e.to_string())?;
        let digest = Digest::of(&[&document.canonical()]);
        Ok(Self(Arc::new(Parsed { name, raw, value: document.value, digest })))
    }

    /// The upstream's own name for the tool.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn raw(&self) -> &RawValue {
        &self.0.raw
    }

    pub fn value(&self) -> &Value {
        &self.0.value
    }

    pub fn input_schema(&self) -> Option<&Value> {
        self.0.value.get("inputSchema")
    }

    /// Equal for equal values, whatever their key order or spacing.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }
}

impl serde::Serialize for Definition {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.raw().serialize(to)
    }
}

impl<'de> serde::Deserialize<'de> for Definition {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::parse(&Box::<RawValue>::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}
