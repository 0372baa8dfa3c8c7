//! Providers, models and spend limits, as `ambit.yaml` writes them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::file::stated;
use crate::{Amount, Name, Span, words::word_list};

word_list! {
    /// `openai` is Chat Completions and Responses, and `anthropic` is Messages.
    pub enum Api { Openai, Anthropic }
}

/// Text may hold `${NAME}` or `${NAME:-default}`, filled in from the server's environment.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderConfig {
    pub api: Api,
    /// The base URL that its own SDK would be given.
    pub url: String,
    pub key: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// How long it may be silent. Default: 10m.
    #[serde(default = "default_timeout")]
    pub timeout: Span,
}

fn default_timeout() -> Span {
    Span::minutes(10)
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    pub provider: Name,
    /// The provider's own name for it. Default: its name here.
    pub id: Option<String>,
    /// Whose model it is. Default: the `model_family` of the agent that uses it.
    pub family: Option<Name>,
    /// Without prices it is refused under a money budget. A free model has prices of 0.
    #[serde(default, deserialize_with = "stated")]
    pub usd_per_million: Option<Prices>,
    /// Its context window. It bounds input that Ambit cannot count, such as images.
    #[serde(default, deserialize_with = "stated")]
    pub max_input_tokens: Option<u64>,
    /// No reply may be longer. Without it, a request under a budget that sets no cap gets 4096.
    #[serde(default, deserialize_with = "stated")]
    pub max_output_tokens: Option<u64>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    #[schemars(with = "f64")]
    pub input: Amount,
    /// Input that is read from the provider's cache. Default: as `input`.
    #[serde(default, deserialize_with = "stated")]
    #[schemars(with = "Option<f64>")]
    pub cached_input: Option<Amount>,
    /// Input that is written to it. Default: as `input`.
    #[serde(default, deserialize_with = "stated")]
    #[schemars(with = "Option<f64>")]
    pub cache_write: Option<Amount>,
    /// Reasoning included.
    #[schemars(with = "f64")]
    pub output: Amount,
}

word_list! {
    #[derive(Default)]
    pub enum Per { #[default] Tenant, Agent }
}

/// What may be spent on models, across sessions and nodes, over a sliding window.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpendLimitConfig {
    pub name: Name,
    /// `agent` gives each agent a limit of its own. Default: `tenant`, one that they share.
    #[serde(default)]
    pub per: Per,
    /// By name or pattern. Default: all.
    #[serde(default, deserialize_with = "stated")]
    pub agents: Option<Vec<String>>,
    #[serde(default, deserialize_with = "stated")]
    pub tokens: Option<u64>,
    #[serde(default, deserialize_with = "stated")]
    #[schemars(with = "Option<f64>")]
    pub usd: Option<Amount>,
    pub window: Span,
}
