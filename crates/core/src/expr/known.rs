//! The types that a value may have, as far as literals and the tool's schema tell.

use cel::common::{ast::LiteralValue, types::Type as CelType};

use crate::shape::Shape;

pub(super) const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

/// What is known of a value before any call.
#[derive(Clone, Default)]
pub(super) struct Known<'s> {
    /// CEL's names of the types that it may have; empty when any.
    pub types: Vec<String>,
    /// How the policy spells it, if it is a variable or a path.
    pub path: Option<String>,
    pub shape: Option<Shape<'s>>,
    pub literal: Option<String>,
    pub elements: Vec<Known<'s>>,
}

impl<'s> Known<'s> {
    pub fn of(name: &str) -> Self {
        Self { types: vec![name.into()], ..Self::default() }
    }

    pub fn at(path: String, shape: Shape<'s>) -> Self {
        let json_types = shape.types();
        let types = json_types.iter().map(|name| match *name {
            "integer" if !json_types.contains(&"number") => "int",
            "integer" | "number" => "double",
            "boolean" => "bool",
            "array" => "list",
            "object" => "map",
            "null" => "null_type",
            other => other,
        });
        let types = types.map(String::from).collect();
        Self { types, path: Some(path), shape: Some(shape), ..Self::default() }
    }

    pub fn may_be(&self, names: &[&str]) -> bool {
        self.types.is_empty() || self.types.iter().any(|name| names.contains(&name.as_str()))
    }

    pub fn fits(&self, parameter: &CelType) -> bool {
        !is_concrete(parameter) || self.may_be(&[parameter.name()])
    }

    pub fn comparable_with(&self, other: &Self) -> bool {
        const NUMBERS: [&str; 3] = ["int", "uint", "double"];
        self.types.is_empty()
            || self.types.iter().any(|name| other.may_be(&[name]))
            || (self.may_be(&NUMBERS) && other.may_be(&NUMBERS))
    }

    pub fn element(&self) -> Self {
        match (&self.path, &self.shape) {
            (Some(path), Some(shape)) if self.types == ["list"] => {
                Self::at(format!("{path}[]"), shape.item())
            }
            _ => Self::default(),
        }
    }
}

impl std::fmt::Display for Known<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let types = if self.types.is_empty() { "any".into() } else { self.types.join(" or ") };
        match &self.path {
            Some(path) => write!(f, "`{path}` ({types})"),
            None => write!(f, "a value of type {types}"),
        }
    }
}

pub(super) fn is_concrete(declared: &CelType) -> bool {
    let name = declared.name();
    TYPE_NAMES.contains(&name) || name.starts_with("google.protobuf.")
}

pub(super) fn literal_type<'s>(literal: &LiteralValue) -> Known<'s> {
    match literal {
        LiteralValue::String(text) => {
            Known { literal: Some(text.inner().into()), ..Known::of("string") }
        }
        LiteralValue::Boolean(_) => Known::of("bool"),
        LiteralValue::Bytes(_) => Known::of("bytes"),
        LiteralValue::Double(_) => Known::of("double"),
        LiteralValue::Int(_) => Known::of("int"),
        LiteralValue::UInt(_) => Known::of("uint"),
        LiteralValue::Null => Known::of("null_type"),
    }
}
