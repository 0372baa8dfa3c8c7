//! Finds the amounts, rates and dates in a text that no cited fact supports.

pub mod checksum;

use std::{collections::HashSet, fmt, ops::Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Amount,
    Rate,
    Date,
    Number,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Amount => "amount",
            Self::Rate => "rate",
            Self::Date => "date",
            Self::Number => "number",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Clone, Debug)]
pub struct Figure {
    pub span: Range<usize>,
    pub kind: Kind,
    digits: String,
}

/// Every run of digits in `text`, in order.
pub fn find(text: &str) -> Vec<Figure> {
    let Ok(number) = regex::Regex::new(r"\d+(?:[.,]\d+)*") else { return Vec::new() };
    number
        .find_iter(text)
        .map(|m| Figure {
            span: m.range(),
            kind: Kind::Number,
            digits: m.as_str().replace(',', ""),
        })
        .collect()
}

#[derive(Debug, Default)]
pub struct Evidence {
    digits: HashSet<String>,
}

impl Evidence {
    pub fn add(&mut self, _name: &str, json: &str) {
        self.digits.extend(find(json).into_iter().map(|figure| figure.digits));
    }

    pub fn unsupported(&self, text: &str) -> Vec<Figure> {
        find(text).into_iter().filter(|figure| !self.digits.contains(&figure.digits)).collect()
    }
}
