//! Requests to models: what one asks for, what it may use, and what it did use.

mod cost;
mod meter;
mod spend;

use std::collections::BTreeSet;

pub use cost::{Metered, Usage, WorstCase};
pub use meter::{Meter, Observed, Spending, meter_name};
use serde::{Deserialize, Serialize};
pub use spend::{Allowance, Spend, Unit};

use crate::{
    Digest, Key, Reason, call::Call, config::Api, event::Cause, judge::Operation, limit::Charge,
    words::word_list,
};

/// A contract's `prompt` that starts so is pinned.
pub const PINNED: &str = "sha256:";

word_list! {
    pub enum Format { ChatCompletions, Responses, Messages }
}

impl Format {
    pub fn api(self) -> Api {
        match self {
            Self::ChatCompletions | Self::Responses => Api::Openai,
            Self::Messages => Api::Anthropic,
        }
    }

    /// What follows `/v1`.
    pub fn path(self) -> &'static str {
        match self {
            Self::ChatCompletions => "/chat/completions",
            Self::Responses => "/responses",
            Self::Messages => "/messages",
        }
    }
}

/// All that is judged of a request. It is the call's arguments, and holds none of the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inquiry {
    pub format: Format,
    /// Of the body, as it arrived.
    pub sha256: Digest,
    /// Of the system prompt.
    pub prompt: Digest,
    /// No fewer than its text can come to.
    pub input_tokens: u64,
    /// For each choice.
    pub max_output_tokens: Option<u64>,
    pub choices: u64,
    /// Those that the caller runs, by name.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tools: BTreeSet<String>,
    /// Those of them that the request names as its choice.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub chosen_tools: BTreeSet<String>,
    /// Those that the provider runs, by type.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub provider_tools: BTreeSet<String>,
    /// What brings in input that cannot be counted from the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncounted: Option<String>,
    /// What is billed beyond the model's prices, or escapes the cap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surcharge: Option<String>,
}

/// What the judge makes of a request. Admit fills in the rest, since it depends on what is left.
#[derive(Clone, Debug)]
pub struct Inference {
    pub worst_case: WorstCase,
    pub removed_tools: BTreeSet<String>,
    /// Their amounts are not set yet.
    pub limits: Vec<(Unit, Charge)>,
    pub reservation: Reservation,
    /// The session budget that it does not fit in.
    pub exhaustion: Option<Cause>,
}

/// What the ledger records of a request before it is sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    #[serde(flatten)]
    pub spend: Spend,
    /// The output tokens that the provider is told to stop at, for each choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap: Option<u64>,
    pub prompt: Key,
    pub tools_removed: usize,
    /// Those of the call's limits that count dollars. The others count tokens.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub usd_limits: Vec<Key>,
}

/// Why a request stands as it does, where the reason's usual words would speak of tools.
pub fn explanation(call: &Call) -> Option<String> {
    let cause = call.cause().filter(|_| call.asked.target.operation == Operation::Model)?;
    let too_much = |what: String| {
        let most = call.asked.reservation.as_ref()?.spend;
        Some(format!("this request could use {most}, which is more than is left of {what}"))
    };
    match (cause.reason?, &cause.rule) {
        (Reason::NotGranted, _) => Some("this is not granted".into()),
        (Reason::InvalidArguments, _) => Some("the request cannot be relayed".into()),
        (Reason::BudgetExhausted, Some(unit)) => too_much(format!("the session's `{unit}`")),
        (Reason::LimitReached, Some(limit)) => too_much(format!("the spend limit `{limit}`")),
        _ => None,
    }
}
