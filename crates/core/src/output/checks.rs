//! The validators that a policy gives an output type. What they say quotes no fact.

use ambit_figures::checksum;
use jiff::{Timestamp, civil::Date};
use regex::Regex;
use serde_json::Value;

use crate::{
    Name, Span, Time,
    config::Checksum,
    expr::{Expression, Scope},
    json::Document,
    judge::Resolved,
};

pub(crate) enum Test {
    Required(Vec<String>),
    Pattern(Expression, Regex),
    Checksum(Expression, Checksum),
    OneOf(Expression, Vec<Value>),
    Earliest(Expression, Expression),
    Latest(Expression, Expression),
    Lookup(Name),
    Agree(Vec<Expression>),
    Require(Expression),
}

pub(super) struct Tested<'a> {
    pub arguments: &'a Value,
    pub scope: &'a Scope,
    pub facts: &'a Resolved,
}

impl Test {
    pub(super) fn run(&self, on: &Tested<'_>) -> Result<(), String> {
        let value = |expression| on.scope.json(expression);
        let text = |expression| match value(expression)? {
            Value::String(text) => Ok(text),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err("the value is not text".to_owned()),
        };
        let day = |expression| day_of(&text(expression)?).ok_or("it is not a date".to_owned());
        let (passed, why) = match self {
            Self::Required(fields) => return required(fields, on.arguments),
            Self::Pattern(it, pattern) => {
                (pattern.is_match(&text(it)?), "it does not fit the pattern")
            }
            Self::Checksum(it, kind) => {
                let is_valid = match kind {
                    Checksum::Luhn => checksum::luhn,
                    Checksum::Iban => checksum::iban,
                    Checksum::Vin => checksum::vin,
                };
                (is_valid(&text(it)?), "its check digits are wrong")
            }
            Self::OneOf(it, allowed) => {
                let value = canonical(&value(it)?);
                (allowed.iter().any(|it| canonical(it) == value), "it is not on the list")
            }
            Self::Earliest(it, bound) => (day(it)? >= day(bound)?, "the date is too early"),
            Self::Latest(it, bound) => (day(it)? <= day(bound)?, "the date is too late"),
            Self::Lookup(fact) => {
                let found = on.facts.found.get(fact).map(|found| &found.value);
                (found.is_some_and(|it| !is_empty(it) && *it != false), "it could not be found")
            }
            Self::Agree(sources) => {
                let values = sources.iter().map(value).collect::<Result<Vec<_>, _>>()?;
                (values.iter().all(|it| Some(it) == values.first()), "the sources disagree")
            }
            Self::Require(condition) => (on.scope.is_true(condition)?, "it is not met"),
        };
        if passed { Ok(()) } else { Err(why.into()) }
    }
}

fn required(fields: &[String], arguments: &Value) -> Result<(), String> {
    let is_missing = |field: &&String| {
        field.split('.').try_fold(arguments, |value, step| value.get(step)).is_none_or(is_empty)
    };
    fields.iter().find(is_missing).map_or(Ok(()), |field| Err(format!("`{field}` is missing")))
}

pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn canonical(value: &Value) -> Option<Vec<u8>> {
    Document::parse(&value.to_string()).ok().map(|document| document.canonical())
}

/// The day of `2027-05-05`, or of an RFC 3339 time where it was written.
pub(crate) fn day_of(text: &str) -> Option<Date> {
    let day = text.get(..10)?.parse().ok()?;
    (text.len() == 10 || text.parse::<Timestamp>().is_ok()).then_some(day)
}

/// A credential is good to the end of its last day, in UTC.
pub(super) fn lapses_at(valid_until: &str) -> Option<Time> {
    valid_until.parse().ok().or_else(|| {
        let start: Time = format!("{}T00:00:00Z", day_of(valid_until)?).parse().ok()?;
        Some(start + Span::days(1))
    })
}
