//! What the cited facts vouch for.

use std::collections::{HashMap, HashSet};

use regex::Captures;
use serde_json::Value;

use crate::{
    Figure, Kind, Reading,
    currency::Currency,
    date::Date,
    decimal::Decimal,
    find,
    hint::{self, Hint, Meaning},
    pattern::pattern,
    unit::Unit,
};

/// The numbers and dates in the facts that a text cites.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    quantities: HashMap<Decimal, Vec<Unit>>,
    dates: HashSet<Date>,
    ids: HashSet<Decimal>,
    /// Cited as facts of their own. They bind the amounts that name no currency.
    currencies: Vec<Currency>,
}

impl Evidence {
    /// Adds every number, date and figure-bearing string in a cited value, at any depth. `name` is
    /// the fact's name; it and object keys may hint at units (rate, apr, cents, currency). `json`
    /// is raw JSON text, so digits are exact. Text that is not JSON, or that nests 128 deep, adds
    /// nothing.
    pub fn add(&mut self, name: &str, json: &str) {
        let Ok(value) = serde_json::from_str::<Value>(&quote_numbers(json)) else { return };
        if let Some(currency) =
            value.as_str().filter(|_| hint::names_currency(name)).and_then(hint::stated_currency)
            && !self.currencies.contains(&currency)
        {
            self.currencies.push(currency);
        }
        self.add_value(&value, Hint::default().under(name));
    }

    /// The figures in `text` that nothing added so far supports, in order.
    pub fn unsupported(&self, text: &str) -> Vec<Figure> {
        let mut figures = find(text);
        figures.retain(|figure| !figure.readings.iter().any(|reading| self.supports(reading)));
        figures
    }

    fn supports(&self, reading: &Reading) -> bool {
        match reading {
            Reading::Date(date) => self.dates.contains(date),
            Reading::Reference(id) => self.ids.contains(id),
            Reading::Quantity(value, stated) => {
                self.quantities.get(value).into_iter().flatten().any(|&fact| match fact {
                    Unit::Money(None) if !self.currencies.is_empty() => self
                        .currencies
                        .iter()
                        .any(|&currency| Unit::Money(Some(currency)).supports(*stated)),
                    _ => fact.supports(*stated),
                })
            }
        }
    }

    fn add_value(&mut self, value: &Value, hint: Hint) {
        match value {
            Value::String(text) => self.add_text(text.trim(), hint),
            Value::Array(items) => items.iter().for_each(|item| self.add_value(item, hint)),
            Value::Object(fields) => {
                let texts = fields.iter().filter_map(|(key, value)| Some((key, value.as_str()?)));
                let shared = texts.fold(hint, |hint, (key, text)| hint.beside(key, text));
                let has_unit = shared.meaning != hint.meaning;
                for (key, value) in fields {
                    // A schedule may be keyed by date.
                    if key.starts_with(|c: char| c.is_ascii_digit()) {
                        self.add_text(key, Hint { meaning: Meaning::Id, currency: None });
                    }
                    let takes_unit = has_unit
                        && matches!(key.as_str(), "amount" | "value" | "dose" | "quantity");
                    self.add_value(value, if takes_unit { shared } else { shared.under(key) });
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn add_text(&mut self, text: &str, hint: Hint) {
        if let Some(number) = Decimal::from_json(text) {
            return self.add_number(number, hint);
        }
        if hint.meaning == Meaning::Id {
            // "INV-1284" is also called invoice 1284.
            let runs = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
            self.ids.extend(runs.map(|run| Decimal::new(run, "")));
        }
        for figure in find(text) {
            if hint.meaning == Meaning::Id && figure.kind != Kind::Date {
                continue;
            }
            let is_whole_text = figure.span.len() == text.len();
            for reading in figure.readings {
                match reading {
                    Reading::Date(date) => self.dates.extend(date.mentions()),
                    Reading::Reference(id) => self.ids.extend([id]),
                    Reading::Quantity(value, Unit::Bare)
                        if is_whole_text && !text.starts_with("00") =>
                    {
                        self.add_number(value, hint);
                    }
                    Reading::Quantity(value, Unit::Money(stated)) => {
                        let narrower = hint
                            .currency
                            .filter(|&known| stated.is_none_or(|sign| sign.0.contains(known.0)));
                        self.add_quantity(value, Unit::Money(narrower.or(stated)));
                    }
                    Reading::Quantity(value, unit) => self.add_quantity(value, unit),
                }
            }
        }
    }

    fn add_number(&mut self, value: Decimal, hint: Hint) {
        if hint.meaning == Meaning::Id {
            self.ids.insert(value.clone());
        }
        let part = value.integer().and_then(|part| u16::try_from(part).ok());
        self.dates.extend(match hint.meaning {
            Meaning::Day => Some(Date { year: None, month: None, day: part }),
            Meaning::Year => Some(Date { year: part, month: None, day: None }),
            _ => None,
        });
        for (value, unit) in hint.quantities(value) {
            self.add_quantity(value, unit);
        }
    }

    fn add_quantity(&mut self, value: Decimal, unit: Unit) {
        let units = self.quantities.entry(value).or_default();
        if !units.contains(&unit) {
            units.push(unit);
        }
    }
}

/// Turns JSON numbers into strings, so that parsing keeps their digits.
fn quote_numbers(json: &str) -> std::borrow::Cow<'_, str> {
    pattern!(r#"(?s)"(?:[^"\\]|\\.)*"?|(-?\d[\d.eE+-]*)"#).replace_all(json, |token: &Captures| {
        match token.get(1) {
            Some(number) => format!("\"{}\"", number.as_str()),
            None => token[0].to_owned(),
        }
    })
}
