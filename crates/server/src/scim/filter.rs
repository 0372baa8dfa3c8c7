//! The filters that providers use to find what they made: `eq`, joined by `and`.

use serde_json::Value;

use super::{
    problem::{Problem, Result},
    schema::{self, Attribute, Shape},
};

const MOST_TERMS: usize = 8;

pub(super) struct Filter(Vec<Term>);

struct Term {
    attribute: &'static Attribute,
    part: Option<&'static Attribute>,
    value: Value,
}

static ID: Attribute = Attribute { name: "id", shape: Shape::Id, required: false };

impl Filter {
    pub fn parse(attributes: &'static [Attribute], text: &str) -> Result<Self> {
        let unsupported = || {
            let why = "a filter is `ATTRIBUTE eq VALUE`, or several of those joined by `and`";
            Problem::bad("invalidFilter", why)
        };
        let (mut terms, mut rest) = (Vec::new(), text);
        while terms.len() < MOST_TERMS {
            let (term, after) = Term::parse(attributes, rest).ok_or_else(unsupported)?;
            terms.push(term);
            if after.trim().is_empty() {
                return Ok(Self(terms));
            }
            rest = after_word(after, "and").ok_or_else(unsupported)?;
        }
        Err(unsupported())
    }

    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|term| term.matches(object))
    }

    /// The least that would match.
    pub fn example(&self) -> Value {
        self.0.iter().map(|term| (term.attribute.name, term.value.clone())).collect()
    }
}

fn after_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let (first, rest) = text.trim_start().split_once(' ')?;
    first.eq_ignore_ascii_case(word).then_some(rest)
}

impl Term {
    fn parse<'t>(attributes: &'static [Attribute], text: &'t str) -> Option<(Self, &'t str)> {
        let (path, rest) = text.trim_start().split_once(' ')?;
        let rest = after_word(rest, "eq")?;
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let value = values.next()?.ok()?;
        let path = path.rsplit(':').next()?;
        let (name, part) = path.split_once('.').map_or((path, None), |(name, it)| (name, Some(it)));
        let attribute = schema::find(attributes, name);
        let attribute = attribute.or(name.eq_ignore_ascii_case(ID.name).then_some(&ID))?;
        let part = match attribute.parts() {
            [] if part.is_none() => None,
            parts => Some(schema::find(parts, part.unwrap_or("value"))?),
        };
        Some((Self { attribute, part, value }, rest.get(values.byte_offset()..)?))
    }

    fn matches(&self, object: &Value) -> bool {
        let found = &object[self.attribute.name];
        let items = found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice);
        let shape = self.part.unwrap_or(self.attribute).shape;
        items.iter().map(|item| self.part.map_or(item, |part| &item[part.name])).any(|own| {
            match (shape, own.as_str(), self.value.as_str()) {
                (Shape::Text, Some(own), Some(wanted)) => own.eq_ignore_ascii_case(wanted),
                _ => *own == self.value,
            }
        })
    }
}
