//! An exact decimal that is never negative, such as money.

use std::{fmt, str::FromStr};

use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// In billionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(u128);

const PLACES: u32 = 9;
/// Far above any real cost, and low enough that sums of costs can be read back.
const DEAREST: u128 = 1 << 80;

impl Amount {
    pub const ONE: Self = Self(10u128.pow(PLACES));

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// The cost of so many things at each price for a million, rounded up once.
    pub fn for_millionths(counts: impl Iterator<Item = (Self, u64)>) -> Self {
        let costs = counts.map(|(price, count)| price.0.saturating_mul(count.into()));
        Self(costs.fold(0, u128::saturating_add).div_ceil(1_000_000).min(DEAREST))
    }

    /// Rounded down.
    pub fn whole(self) -> u64 {
        (self.0 / Self::ONE.0).try_into().unwrap_or(u64::MAX)
    }

    /// For statistics, and never for deciding.
    pub fn roughly(self) -> f64 {
        self.0 as f64 / Self::ONE.0 as f64
    }
}

impl From<u64> for Amount {
    fn from(count: u64) -> Self {
        Self(u128::from(count) * Self::ONE.0)
    }
}

impl FromStr for Amount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let exact = || {
            let decimal = Decimal::from_str_exact(text).ok()?.normalize();
            let scale = 10u128.pow(PLACES.checked_sub(decimal.scale())?);
            u128::try_from(decimal.mantissa()).ok()?.checked_mul(scale)
        };
        exact().map(Self).ok_or("an amount is a decimal of 0 or more, with at most nine places")
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:09}", self.0 / Self::ONE.0, self.0 % Self::ONE.0);
        f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

/// Read from its digits, so that it never passes through a float.
impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}
