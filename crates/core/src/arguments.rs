//! Checks a call's arguments against its tool's pinned schema, before any rule sees them.

use std::collections::{HashMap, HashSet};

use jsonschema::Validator;
use serde_json::Value;

use crate::{json::Document, shape::Shape};

const MAX_MESSAGE_CHARS: usize = 400;

pub fn read(raw: &str) -> Result<Document, String> {
    let document = Document::parse(raw).map_err(|error| error.to_string())?;
    if !document.value.is_object() {
        return Err("the arguments must be a JSON object".into());
    }
    Ok(document)
}

pub struct Schema {
    validator: Validator,
    declared: HashSet<String>,
    declared_by_folded: HashMap<String, String>,
}

impl Schema {
    pub fn compile(schema: &Value) -> Result<Self, String> {
        let validator = jsonschema::options().offline().build(schema).map_err(|e| e.to_string())?;
        let declared: HashSet<_> = Shape::of(schema).property_names().cloned().collect();
        let declared_by_folded =
            declared.iter().map(|name| (folded(name).collect(), name.clone())).collect();
        Ok(Self { validator, declared, declared_by_folded })
    }

    pub fn check(&self, arguments: &Document) -> Result<(), String> {
        self.refuse_lookalikes(&arguments.value)?;
        if arguments.inexact.is_empty() {
            return self.validate(&arguments.value, "args");
        }
        // The true number lies between its float's neighbours, so both must fit.
        for neighbour in [f64::next_down, f64::next_up] {
            let mut bound = arguments.value.clone();
            for number in &arguments.inexact {
                if let Some(place) = bound.pointer_mut(&number.pointer) {
                    *place = place.as_f64().map(neighbour).into();
                }
            }
            self.validate(&bound, "args")?;
        }
        Ok(())
    }

    /// `name` is what messages call the value.
    pub fn validate(&self, value: &Value, name: &str) -> Result<(), String> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        self.validator.validate(value).map_err(|error| {
            let place = error.instance_path().as_str().replace('/', ".");
            let message = error.masked_with(format!("`{name}{place}`")).to_string();
            let message = if message.contains(&format!("`{name}")) {
                message
            } else {
                format!("`{name}{place}`: {message}")
            };
            message.chars().take(MAX_MESSAGE_CHARS).collect()
        })
    }

    /// Some upstreams match keys without regard to case, and would act on the one not judged.
    fn refuse_lookalikes(&self, arguments: &Value) -> Result<(), String> {
        let keys = arguments.as_object().into_iter().flat_map(|map| map.keys());
        let mut undeclared = keys.filter(|key| !self.declared.contains(*key));
        undeclared.try_for_each(|key| {
            match self.declared_by_folded.get(&folded(key).collect::<String>()) {
                Some(declared) => Err(format!("`{key}` must be spelt `{declared}`")),
                None => Ok(()),
            }
        })
    }
}

pub fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}
