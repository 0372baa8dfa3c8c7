//! What the name of a fact or a key says about the numbers under it.

use crate::{
    currency::Currency,
    decimal::Decimal,
    pattern::pattern,
    unit::{self, Unit},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Meaning {
    #[default]
    Unknown,
    /// Money or a rate, such as a discount.
    Either,
    Money,
    /// Money in its smallest unit.
    Cents,
    /// A fraction if under one, and otherwise a percentage.
    Rate,
    /// A percentage once it is multiplied by this power of ten.
    Percent(i64),
    Measure(Option<&'static str>),
    Count,
    Day,
    Year,
    Id,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Hint {
    pub meaning: Meaning,
    pub currency: Option<Currency>,
}

const MONEY: &str = "amount amt balance fee price cost total subtotal payment charge refund premium
    deductible copay principal deposit payoff arrears rent salary income installment instalment";
const IDS: &str =
    "id uuid number no num ref reference code phone mobile fax zip postcode vin iban ssn
    pin last4 mrn sku version address url email";
const COUNTS: &str =
    "count qty quantity days months weeks years hours minutes term age score points";

impl Hint {
    /// The hint for what stands under `key`. A key that says nothing keeps the outer hint.
    pub fn under(self, key: &str) -> Self {
        let words: Vec<String> = pattern!(r"[A-Z]?[a-z]+4?|[A-Z]+|\d+")
            .find_iter(key)
            .map(|word| word.as_str().to_ascii_lowercase())
            .collect();
        let currency = words.iter().filter(|word| word.len() > 2).find_map(|word| currency(word));
        let meaning = match (meaning(&words, currency.is_some()), self.meaning) {
            // `fees_cents: {late_fee: 2500}` and `rates_bps: {base_rate: 25}` keep their scale.
            (Some(Meaning::Money), Meaning::Cents)
            | (Some(Meaning::Rate), Meaning::Percent(_))
            | (None, _) => self.meaning,
            (Some(meaning), _) => meaning,
        };
        Self { meaning, currency: currency.or(self.currency) }
    }

    /// Applies a `currency` or `unit` field to the fields beside it.
    pub fn beside(self, key: &str, value: &str) -> Self {
        if names_currency(key) {
            return Self { currency: stated_currency(value).or(self.currency), ..self };
        }
        match unit::named(value)
            .filter(|_| matches!(key, "unit" | "units"))
            .map(|mark| (mark.unit, mark.shift))
        {
            Some((Unit::Money(currency), 0)) => Self { meaning: Meaning::Money, currency },
            Some((Unit::Money(_), _)) => Self { meaning: Meaning::Cents, ..self },
            Some((Unit::Percent, shift)) => Self { meaning: Meaning::Percent(shift), ..self },
            Some((Unit::Measure(name), _)) => Self { meaning: Meaning::Measure(name), ..self },
            Some((Unit::Bare, _)) | None => self,
        }
    }

    /// What a number under this hint vouches for.
    pub fn quantities(self, value: Decimal) -> Vec<(Decimal, Unit)> {
        let money = (value.clone(), Unit::Money(self.currency));
        let rate = (value.clone().shift(if value.magnitude() > 0 { 0 } else { 2 }), Unit::Percent);
        match self.meaning {
            Meaning::Unknown if self.currency.is_some() => vec![money],
            Meaning::Unknown => vec![money, rate, (value, Unit::Measure(None))],
            Meaning::Either => vec![money, rate],
            Meaning::Money => vec![money],
            Meaning::Cents => {
                vec![(value.shift(-self.currency.map_or(2, Currency::places)), money.1)]
            }
            Meaning::Rate => vec![rate],
            Meaning::Percent(shift) => vec![(value.shift(shift), Unit::Percent)],
            Meaning::Measure(name) => vec![(value, Unit::Measure(name))],
            // A short id could equal a bare amount by chance.
            Meaning::Id if value.magnitude() < 5 => vec![],
            Meaning::Count | Meaning::Day | Meaning::Year | Meaning::Id => {
                vec![(value, Unit::Bare)]
            }
        }
    }
}

pub fn names_currency(key: &str) -> bool {
    pattern!("(?i)(?:currency(?:[_-]?code)?|^ccy)$").is_match(key)
}

/// The currency that the value of a `currency` field names.
pub fn stated_currency(value: &str) -> Option<Currency> {
    currency(value).or_else(|| currency(&value.to_ascii_uppercase()))
}

fn currency(name: &str) -> Option<Currency> {
    let mark = unit::named(name).filter(|mark| mark.shift == 0 && !mark.doubtful)?;
    if let Unit::Money(currency) = mark.unit { currency } else { None }
}

/// A unit anywhere in the key decides. Otherwise its last telling word does: a `fee_rate` is a
/// rate, and a `rate_lock_fee` is money.
fn meaning(words: &[String], has_currency: bool) -> Option<Meaning> {
    let is = |word: &str, list: &str| {
        list.split_whitespace().any(|known| known == word || Some(known) == word.strip_suffix('s'))
    };
    let has = |list: &str| words.iter().any(|word| is(word, list));
    let unit = words.iter().rev().find_map(|word| match word.as_str() {
        "cents" | "pence" | "minor" | "paise" => Some(Meaning::Cents),
        "percent" | "percentage" | "pct" => Some(Meaning::Percent(0)),
        "bps" | "bp" | "basis" if word != "basis" || has("points") => Some(Meaning::Percent(-2)),
        "ratio" | "fraction" => Some(Meaning::Percent(2)),
        _ => match unit::named(word)?.unit {
            Unit::Measure(name) if word.len() > 1 => Some(Meaning::Measure(name)),
            _ => None,
        },
    });
    let counts = words.first().is_some_and(|first| is(first, "days months num number count"));
    let last = words.iter().enumerate().rev().find_map(|(place, word)| match word.as_str() {
        // The period in `price_per_day` or `fee_after_30_days` is not what is counted.
        _ if place > 0
            && (words[place - 1] == "per" || words[place - 1].parse::<u32>().is_ok()) =>
        {
            None
        }
        "rate" | "rates" if has("hourly daily nightly weekly room") => Some(Meaning::Either),
        "rate" | "rates" if has("exchange fx conversion heart") => Some(Meaning::Count),
        "day" => Some(Meaning::Day),
        "year" => Some(Meaning::Year),
        "at" | "date" | "time" | "timestamp" if place + 1 == words.len() => Some(Meaning::Id),
        word if is(word, "rate apr apy aer ltv dti") => Some(Meaning::Rate),
        word if is(word, "discount interest tax vat coinsurance") => Some(Meaning::Either),
        word if is(word, "dose dosage strength weight") => Some(Meaning::Measure(None)),
        word if is(word, MONEY) => Some(Meaning::Money),
        word if is(word, COUNTS) => Some(Meaning::Count),
        word if is(word, IDS) => Some(Meaning::Id),
        _ => None,
    });
    unit.or(has_currency.then_some(Meaning::Money))
        .or(counts.then_some(Meaning::Count))
        .or(last)
        .or(has("due owed owing overdue outstanding paid").then_some(Meaning::Money))
}
