//! Exact decimals of any length, compared by value. They have no sign.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// Without leading or trailing zeros; empty for zero.
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// From the ASCII digits on each side of the decimal point.
    pub fn new(whole: &str, fraction: &str) -> Self {
        let all = [whole, fraction].concat();
        let kept = all.trim_end_matches('0');
        let unshifted = Self { digits: kept.trim_start_matches('0').to_owned(), exponent: 0 };
        unshifted.shift(whole.len() as i64 - kept.len() as i64)
    }

    /// From a number as JSON writes it. A leading zero marks a code, so it is refused.
    pub fn from_json(text: &str) -> Option<Self> {
        let parts =
            crate::pattern::pattern!(r"^[-+]?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([-+]?\d{1,4}))?$")
                .captures(text)?;
        let part = |index| parts.get(index).map_or("0", |part| part.as_str());
        Some(Self::new(part(1), part(2)).shift(part(3).parse().ok()?))
    }

    pub fn from_millionths(millionths: u128) -> Self {
        Self::new(&millionths.to_string(), "").shift(-6)
    }

    pub fn millionths(&self) -> Option<u128> {
        self.clone().shift(6).integer()
    }

    pub fn integer(&self) -> Option<u128> {
        let digits: u128 = if self.digits.is_empty() { 0 } else { self.digits.parse().ok()? };
        digits.checked_mul(10u128.checked_pow(self.exponent.try_into().ok()?)?)
    }

    /// Multiplies by a power of ten.
    pub fn shift(mut self, places: i64) -> Self {
        if !self.digits.is_empty() {
            self.exponent += places;
        }
        self
    }

    /// How many digits stand before the decimal point. Zero or less means a value under one.
    pub fn magnitude(&self) -> i64 {
        self.digits.len() as i64 + self.exponent
    }
}
