//! Moments and spans, to the millisecond. The clock itself is the runtime's.

use std::{borrow::Cow, fmt, ops::Add, str::FromStr};

use crate::words::written_as_text;

/// Milliseconds since 1970, written as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    /// In UTC, as `2027-05-05`.
    pub fn day(self) -> String {
        format!("{:.10}", self.to_string())
    }

    pub fn since(self, earlier: Time) -> Span {
        Span(self.0.saturating_sub(earlier.0).max(0))
    }
}

impl Add<Span> for Time {
    type Output = Time;

    fn add(self, span: Span) -> Time {
        Time(self.0.saturating_add(span.0))
    }
}

impl std::ops::Sub<Span> for Time {
    type Output = Time;

    fn sub(self, span: Span) -> Time {
        Time(self.0.saturating_sub(span.0))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moment = jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX);
        write!(f, "{moment:.3}")
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(text.parse::<jiff::Timestamp>()?.as_millisecond()))
    }
}

written_as_text!(Time);

/// A length of time, written as `250ms`, `90s`, `15m`, `2h` or `14d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(i64);

const UNITS: [(&str, i64); 5] =
    [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];

impl Span {
    pub const ZERO: Self = Self(0);
    const LONGEST: Self = Self::days(36_500);

    pub const fn milliseconds(count: i64) -> Self {
        Self(count)
    }

    pub const fn seconds(count: i64) -> Self {
        Self(count * 1000)
    }

    pub const fn minutes(count: i64) -> Self {
        Self::seconds(count * 60)
    }

    pub const fn hours(count: i64) -> Self {
        Self::minutes(count * 60)
    }

    pub const fn days(count: i64) -> Self {
        Self::hours(count * 24)
    }

    /// Rounded to its largest unit, for people.
    pub fn rounded(self) -> Self {
        let unit = UNITS.iter().map(|(_, size)| *size).find(|size| self.0 >= *size).unwrap_or(1);
        Self((self.0 + unit / 2) / unit * unit)
    }
}

impl From<Span> for std::time::Duration {
    fn from(span: Span) -> Self {
        Self::from_millis(span.0.unsigned_abs())
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.into_iter().find(|(_, size)| self.0 != 0 && self.0 % size == 0);
        let (unit, size) = whole.unwrap_or(("s", 1000));
        write!(f, "{}{unit}", self.0 / size)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = UNITS.iter().find_map(|(unit, size)| {
            let count: u32 = text.strip_suffix(unit)?.parse().ok()?;
            Some(Self(i64::from(count) * size)).filter(|span| *span <= Self::LONGEST)
        });
        span.ok_or_else(|| format!("`{text}` is not a duration such as 90s, 15m, 2h or 14d"))
    }
}

written_as_text!(Span);

impl schemars::JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "pattern": "^[0-9]+(ms|s|m|h|d)$" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_back_as_written() {
        for text in ["250ms", "90s", "15m", "2h", "14d", "0s"] {
            assert_eq!(text.parse::<Span>().unwrap().to_string(), text);
        }
        for text in ["", "10", "-1s", "1.5h", "NaN", "99999999d"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
