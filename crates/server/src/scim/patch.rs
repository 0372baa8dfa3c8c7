//! PATCH (RFC 7644, section 3.5.2), on a resource's attributes.

use serde_json::Value;

use super::{
    filter::Filter,
    problem::{Problem, Result},
    schema::{self, Attribute, Kind, Object, Shape, member},
};

const MOST_OPERATIONS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Add,
    Replace,
    Remove,
}

/// `attribute[filter].part`
struct Path {
    attribute: &'static Attribute,
    filter: Option<Filter>,
    part: Option<&'static Attribute>,
}

pub(super) fn apply(kind: Kind, resource: &mut Object, request: &Value) -> Result<()> {
    let operations = member(request, "Operations").and_then(Value::as_array);
    let operations = operations.filter(|all| all.len() <= MOST_OPERATIONS).ok_or_else(|| {
        Problem::bad(
            "invalidSyntax",
            format!("`Operations` is a list of at most {MOST_OPERATIONS}"),
        )
    })?;
    for operation in operations {
        let op = member(operation, "op").and_then(Value::as_str).map(str::to_ascii_lowercase);
        let op = match op.as_deref() {
            Some("add") => Op::Add,
            Some("replace") => Op::Replace,
            Some("remove") => Op::Remove,
            _ => return Err(Problem::bad("invalidSyntax", "`op` is add, replace or remove")),
        };
        let value = member(operation, "value").unwrap_or(&Value::Null);
        let targets = match (member(operation, "path").and_then(Value::as_str), value) {
            (Some(path), _) => vec![(path, value)],
            (None, Value::Object(all)) if op != Op::Remove => {
                all.iter().map(|(path, value)| (path.as_str(), value)).collect()
            }
            (None, _) => return Err(Problem::bad("noTarget", "this operation needs a `path`")),
        };
        for (path, value) in targets {
            if let Some(path) = Path::parse(kind, path)? {
                path.apply(op, resource, value)?;
            }
        }
    }
    Ok(())
}

impl Path {
    /// None for an attribute that is not kept.
    fn parse(kind: Kind, text: &str) -> Result<Option<Self>> {
        let text = kind.relative(text.trim());
        let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        let invalid = || Problem::bad("invalidPath", "a path is ATTRIBUTE[FILTER].PART");
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(invalid());
        }
        let Some(attribute) = schema::find(kind.attributes(), name) else { return Ok(None) };
        let (filter, rest) = match (rest.strip_prefix('['), attribute.shape) {
            (None, _) => (None, rest),
            (Some(rest), Shape::List { parts, .. }) => {
                let (filter, rest) = rest.rsplit_once(']').ok_or_else(invalid)?;
                (Some(Filter::parse(parts, filter)?), rest)
            }
            (Some(_), _) => return Err(invalid()),
        };
        if rest.is_empty() {
            return Ok(Some(Self { attribute, filter, part: None }));
        }
        let part = rest.strip_prefix('.').filter(|_| !attribute.parts().is_empty());
        let part = schema::find(attribute.parts(), part.ok_or_else(invalid)?);
        Ok(part.map(|part| Self { attribute, filter, part: Some(part) }))
    }

    fn apply(&self, op: Op, resource: &mut Object, value: &Value) -> Result<()> {
        let attribute = self.attribute;
        if op == Op::Remove && attribute.required {
            return Err(Problem::bad("mutability", format!("`{}` is required", attribute.name)));
        }
        let old = resource.remove(attribute.name).unwrap_or_default();
        let new = match attribute.shape {
            Shape::List { .. } => self.on_list(op, old, value)?.into(),
            Shape::Complex(_) => self.on_object(op, old, value)?,
            _ if op == Op::Remove => Value::Null,
            _ => value.clone(),
        };
        resource.insert(attribute.name.into(), new);
        Ok(())
    }

    fn on_object(&self, op: Op, old: Value, value: &Value) -> Result<Value> {
        let Value::Object(mut object) = old else {
            return self.on_object(op, Object::new().into(), value);
        };
        match (self.part, op) {
            (None, Op::Remove) => object.clear(),
            (None, _) if value.is_null() => object.clear(),
            (None, _) => object.extend(schema::read_object(self.attribute.parts(), value)?),
            (Some(part), Op::Remove) => drop(object.remove(part.name)),
            (Some(part), _) => drop(object.insert(part.name.into(), value.clone())),
        }
        Ok(object.into())
    }

    fn on_list(&self, op: Op, old: Value, value: &Value) -> Result<Vec<Value>> {
        let items = |list| if let Value::Array(items) = list { items } else { Vec::new() };
        let mut list = items(old);
        if self.filter.is_none() && self.part.is_none() {
            let given = items(self.attribute.read(value)?.unwrap_or_default());
            let named: std::collections::HashSet<_> =
                given.iter().map(|item| item["value"].as_str()).collect();
            let keeps_others = op == Op::Add || op == Op::Remove && !value.is_null();
            list.retain(|item| keeps_others && !named.contains(&item["value"].as_str()));
            list.extend(given.iter().filter(|_| op != Op::Remove).cloned());
            return Ok(list);
        }
        let is_chosen = |item: &Value| self.filter.as_ref().is_none_or(|it| it.matches(item));
        if op != Op::Remove && !list.iter().any(is_chosen) {
            list.push(self.filter.as_ref().map_or(Object::new().into(), Filter::example));
        }
        for item in list.iter_mut().filter(|item| is_chosen(item)) {
            *item = self.on_object(op, item.take(), value)?;
        }
        list.retain(|item| item.as_object().is_some_and(|item| !item.is_empty()));
        Ok(list)
    }
}
