//! Makes one operation's schemas into a JSON Schema that stands alone.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

const MOST_HOPS: usize = 32;
const ONE_SCHEMA: &str = "items additionalProperties not if then else contains propertyNames unevaluatedProperties unevaluatedItems";
const LISTS_OF_SCHEMAS: &str = "allOf anyOf oneOf prefixItems";
const MAPS_OF_SCHEMAS: &str = "properties patternProperties dependentSchemas";
/// OpenAPI's own, and those that would change what a reference means.
const DROPPED: &str =
    "discriminator xml externalDocs example nullable $id $schema $anchor $defs definitions";

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

fn target<'d>(document: &'d Value, reference: &str) -> Result<&'d Value, String> {
    let pointer = reference.strip_prefix('#');
    let pointer =
        pointer.ok_or_else(|| format!("`{reference}` is in another file; bundle them first"))?;
    let found = document.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
    found.ok_or_else(|| format!("`{reference}` names nothing"))
}

/// Follows `$ref`s to the thing itself.
pub(crate) fn resolved<'d>(document: &'d Value, mut value: &'d Value) -> Result<&'d Value, String> {
    for _ in 0..MOST_HOPS {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        value = target(document, reference)?;
    }
    Err("its references go round in a circle".into())
}

pub(crate) struct Schemas<'d> {
    document: &'d Value,
    /// Each reference that has been met, with its name under `$defs`.
    names: BTreeMap<&'d str, String>,
    waiting: Vec<&'d str>,
}

impl<'d> Schemas<'d> {
    pub fn of(document: &'d Value) -> Self {
        Self { document, names: BTreeMap::new(), waiting: Vec::new() }
    }

    /// What the converted schemas refer to, and so on.
    pub fn definitions(mut self) -> Result<Map<String, Value>, String> {
        let mut definitions = Map::new();
        while let Some(reference) = self.waiting.pop() {
            let schema = self.convert(target(self.document, reference)?);
            definitions.insert(self.name_for(reference), schema);
        }
        Ok(definitions)
    }

    fn name_for(&mut self, reference: &'d str) -> String {
        if let Some(name) = self.names.get(reference) {
            return name.clone();
        }
        let own = reference.strip_prefix("#/components/schemas/");
        let is_plain =
            |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        // No plain name has a colon.
        let name = own
            .filter(is_plain)
            .map_or_else(|| format!("schema:{}", self.names.len()), String::from);
        self.names.insert(reference, name.clone());
        self.waiting.push(reference);
        name
    }

    pub fn convert(&mut self, schema: &'d Value) -> Value {
        let Some(members) = schema.as_object() else { return schema.clone() };
        let mut converted = Map::new();
        for (key, value) in members {
            let value = match value {
                _ if is_among(key, DROPPED) || key.starts_with("x-") => continue,
                Value::String(reference) if key == "$ref" => {
                    format!("#/$defs/{}", self.name_for(reference)).into()
                }
                _ if is_among(key, ONE_SCHEMA) => self.convert(value),
                Value::Array(all) if is_among(key, LISTS_OF_SCHEMAS) => {
                    all.iter().map(|it| self.convert(it)).collect()
                }
                Value::Object(all) if is_among(key, MAPS_OF_SCHEMAS) => {
                    all.iter().map(|(name, it)| (name.clone(), self.convert(it))).collect()
                }
                // What only a response has is not required of a request.
                Value::Array(names) if key == "required" => {
                    let is_sent = |name: &&Value| {
                        let property = &schema["properties"][name.as_str().unwrap_or_default()];
                        property["readOnly"] != true
                            && !resolved(self.document, property)
                                .is_ok_and(|it| it["readOnly"] == true)
                    };
                    names.iter().filter(is_sent).cloned().collect()
                }
                Value::Bool(_) if key == "required" => continue,
                _ => value.clone(),
            };
            converted.insert(key.clone(), value);
        }
        from_version_3_0(converted, schema["nullable"] == true)
    }
}

fn from_version_3_0(mut schema: Map<String, Value>, is_nullable: bool) -> Value {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(flag).is_some_and(Value::is_boolean)
            && schema.remove(flag) == Some(Value::Bool(true))
            && let Some(value) = schema.remove(bound)
        {
            schema.insert(flag.into(), value);
        }
    }
    match schema.get_mut("type") {
        _ if !is_nullable => {}
        Some(named @ Value::String(_)) => *named = json!([named, "null"]),
        _ => return json!({ "anyOf": [schema, { "type": "null" }] }),
    }
    schema.into()
}
