//! Finds the amounts, rates and dates in a text that no cited fact supports.
//!
//! A number in digits is a figure unless it is recognisably ordinary, so a spelling that nobody
//! foresaw raises an alarm instead of passing.

pub mod checksum;
mod cue;
mod currency;
mod date;
mod decimal;
mod digits;
mod evidence;
mod hint;
mod ordinary;
mod pattern;
mod plain;
mod quantity;
mod unit;
mod words;

use std::{fmt, ops::Range};

pub use evidence::Evidence;

use crate::{date::Date, decimal::Decimal, ordinary::Ordinary, plain::Plain, unit::Unit};

/// What a figure states. `Number` is for doses and for numbers whose meaning is unclear.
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

/// An amount, rate, date or other number that a text states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Figure {
    /// Where it stands in the text, in bytes.
    pub span: Range<usize>,
    pub kind: Kind,
    /// What it may mean. A malformed figure has no reading, so nothing supports it.
    readings: Vec<Reading>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Reading {
    Quantity(Decimal, Unit),
    Date(Date),
    /// The number of an invoice or the like, which only that id supports.
    Reference(Decimal),
}

/// Every figure in `text`, in order.
pub fn find(text: &str) -> Vec<Figure> {
    let mut plain = Plain::new(text);
    ordinary::blank_links(&mut plain);
    let mut figures = date::take_clear(&mut plain);
    let ordinary = Ordinary::new(&plain.text);
    figures.extend(date::take_doubtful(&mut plain, &ordinary));
    figures.extend(quantity::find(&plain.text, &ordinary));
    figures.sort_by_key(|figure| figure.span.start);
    for figure in &mut figures {
        figure.span = plain.source(&figure.span);
    }
    figures
}
