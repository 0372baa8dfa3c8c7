//! What a tool's JSON Schema says about one place in its arguments, as far as rules care.

use serde_json::Value;

/// How many `$ref`s and alternatives are followed before the shape counts as unknown.
const MAX_BRANCHES: usize = 64;

/// The schemas that can describe a value; none when nothing is known.
#[derive(Clone, Debug)]
pub struct Shape<'s> {
    root: &'s Value,
    branches: Vec<&'s Value>,
}

impl<'s> Shape<'s> {
    pub fn of(root: &'s Value) -> Self {
        Self { root, branches: Vec::new() }.narrowed(vec![root])
    }

    fn narrowed(&self, mut branches: Vec<&'s Value>) -> Self {
        let mut next = 0;
        while let Some(&schema) = branches.get(next) {
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                match (keyword.as_str(), value) {
                    ("$ref", Value::String(target)) => {
                        branches
                            .extend(target.strip_prefix('#').and_then(|p| self.root.pointer(p)));
                    }
                    ("anyOf" | "oneOf" | "allOf", Value::Array(more)) => branches.extend(more),
                    ("then" | "else", more) => branches.push(more),
                    _ => {}
                }
            }
            next += 1;
            if branches.len() > MAX_BRANCHES {
                branches.clear();
            }
        }
        Self { root: self.root, branches }
    }

    fn keyword(&self, name: &'static str) -> impl Iterator<Item = &'s Value> {
        self.branches.iter().filter_map(move |schema| schema.get(name))
    }

    pub fn property_names(&self) -> impl Iterator<Item = &'s String> {
        self.keyword("properties").filter_map(Value::as_object).flat_map(|map| map.keys())
    }

    /// Whether a member of this name is declared, or the schema invites undeclared ones.
    pub fn allows_property(&self, name: &str) -> bool {
        let open = self.keyword("additionalProperties").any(|extra| extra != &Value::Bool(false));
        let closed =
            self.keyword("properties").chain(self.keyword("additionalProperties")).count() > 0;
        open || !closed
            || self.keyword("patternProperties").next().is_some()
            || self.property_names().any(|declared| declared == name)
    }

    pub fn property(&self, name: &str) -> Self {
        let declared: Vec<_> = self.keyword("properties").filter_map(|map| map.get(name)).collect();
        if declared.is_empty() && self.keyword("patternProperties").next().is_none() {
            return self.narrowed(self.keyword("additionalProperties").collect());
        }
        self.narrowed(declared)
    }

    pub fn item(&self) -> Self {
        let uniform = self.keyword("prefixItems").next().is_none();
        self.narrowed(self.keyword("items").filter(|_| uniform).collect())
    }

    /// The JSON Schema types that the value may have; empty when any will do.
    pub fn types(&self) -> Vec<&'s str> {
        let mut types: Vec<_> = self
            .keyword("type")
            .flat_map(|named| named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice))
            .filter_map(Value::as_str)
            .collect();
        types.sort_unstable();
        types.dedup();
        types
    }

    /// The only texts that the value may be, if the schema lists them.
    pub fn choices(&self) -> Option<Vec<&'s str>> {
        let free = |schema: &&Value| {
            schema.get("type").is_some_and(|named| named != "null") && schema.get("enum").is_none()
        };
        let listed = self.keyword("enum").filter_map(Value::as_array).flatten();
        let choices: Vec<_> =
            listed.chain(self.keyword("const")).filter_map(Value::as_str).collect();
        (!choices.is_empty() && !self.branches.iter().any(free)).then_some(choices)
    }
}
