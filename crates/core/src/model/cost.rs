//! What a request can cost at worst, and what it did cost.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Allowance, Spend};
use crate::{Amount, config::Prices};

/// For a request that sets no cap, on a model that has none.
const USUAL_CAP: u64 = 4096;
/// Responses refuses a lower one.
const LEAST_CAP: u64 = 16;

/// As the provider reported it. No token is counted twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub cached_input: u64,
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
}

impl Usage {
    pub fn by_kind(self) -> [(&'static str, u64); 4] {
        let Self { input, cached_input, cache_write, output } = self;
        [
            ("input", input),
            ("cached_input", cached_input),
            ("cache_write", cache_write),
            ("output", output),
        ]
    }

    /// A model without prices costs no money that Ambit knows of.
    pub fn at(self, prices: Option<Prices>) -> Spend {
        let tokens = self.by_kind().map(|(_, tokens)| tokens);
        let usd =
            Amount::for_millionths(prices.unwrap_or_default().by_kind().into_iter().zip(tokens));
        Spend { tokens: tokens.into_iter().fold(0, u64::saturating_add), usd }
    }
}

impl Prices {
    /// In the order of [`Usage::by_kind`].
    pub fn by_kind(self) -> [Amount; 4] {
        let Self { input, cached_input, cache_write, output } = self;
        [input, cached_input.unwrap_or(input), cache_write.unwrap_or(input), output]
    }

    pub fn are_zero(self) -> bool {
        self.by_kind() == [Amount::default(); 4]
    }

    fn at_dearest(self) -> Self {
        let [input, cached, written, _] = self.by_kind();
        Self { input: input.max(cached).max(written), ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct WorstCase {
    pub input: u64,
    pub choices: u64,
    /// The request's own cap, and the model's.
    pub asked: Option<u64>,
    pub ceiling: Option<u64>,
    pub prices: Option<Prices>,
}

impl WorstCase {
    pub fn spend(&self, cap: Option<u64>) -> Spend {
        let output = cap.unwrap_or(USUAL_CAP).saturating_mul(self.choices);
        let usage = Usage { input: self.input, output, ..Usage::default() };
        usage.at(self.prices.map(Prices::at_dearest))
    }

    /// A cap that the request set is never lowered to fit, since its answer would be cut short
    /// unawares. One that it left open is as high as there is room for.
    pub fn cap(&self, room: Allowance) -> Option<u64> {
        if let Some(asked) = self.asked {
            return Some(asked.min(self.ceiling.unwrap_or(asked)));
        }
        if room == Allowance::UNBOUNDED {
            return self.ceiling;
        }
        let mut high = self.ceiling.unwrap_or(USUAL_CAP);
        let mut low = LEAST_CAP.min(high);
        while low < high {
            let middle = high - (high - low) / 2;
            match room.exceeded_by(self.spend(Some(middle))) {
                None => low = middle,
                Some(_) => high = middle - 1,
            }
        }
        Some(low)
    }
}

/// What a request was charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metered {
    #[serde(flatten)]
    pub spend: Spend,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The provider's count never came, so this is what was reserved.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// The part of it that had not been reserved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beyond: Option<Spend>,
}

impl Metered {
    pub fn measured(usage: Usage, prices: Option<Prices>, reserved: Spend) -> Self {
        let spend = usage.at(prices);
        let beyond = Some(spend.minus(reserved)).filter(|over| *over != Spend::default());
        Self { spend, usage: Some(usage), estimated: false, beyond }
    }

    pub fn estimated(reserved: Spend) -> Self {
        Self { spend: reserved, estimated: true, ..Self::default() }
    }
}
