//! The keys of `ambit.yaml`. The comments here are what editors show.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::{Level, Name, Role, Span, Tier, approval::Proof, words::word_list};

/// One tenant's policy.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "ambit.yaml")]
pub struct Config {
    /// The tenant's name. Default: `default`.
    pub tenant: Option<Name>,
    /// Shared files, relative to this one, whose entries are added to it.
    pub include: Vec<String>,
    pub people: BTreeMap<Name, PersonConfig>,
    /// Programs that are not models, such as CI.
    pub services: BTreeMap<Name, ServiceConfig>,
    /// MCP servers, in the shape of a client's `mcpServers`.
    pub upstreams: BTreeMap<Name, UpstreamConfig>,
    /// By name or pattern. A tool that is not listed is never shown and never runs.
    pub tools: BTreeMap<String, ToolConfig>,
    pub rules: Vec<RuleConfig>,
    pub agents: BTreeMap<Name, AgentConfig>,
    pub holds: Option<HoldsConfig>,
    pub licenses: Option<LicensesConfig>,
}

impl Config {
    pub fn tenant(&self) -> Name {
        self.tenant.clone().unwrap_or_else(|| "default".into())
    }

    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PersonConfig {
    pub roles: Vec<Role>,
    /// Tools that the person may call through Ambit, by name or pattern.
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ServiceConfig {
    pub roles: Vec<Role>,
}

word_list! {
    pub enum TransportName { Stdio, Http }
}

/// Text may hold `${NAME}` or `${NAME:-default}`, filled in from the server's environment.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpstreamConfig {
    /// Optional, as in a client's config; it must agree with `command` or `url`.
    #[serde(rename = "type")]
    pub transport: Option<TransportName>,
    /// A program that speaks MCP on its standard input and output.
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Where the program runs. Default: the folder of this file.
    pub cwd: Option<String>,
    /// A Streamable HTTP endpoint.
    pub url: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Put before each tool's name. Default: the upstream's name and `_`.
    pub prefix: Option<String>,
    /// How long a call may take. Default: 5m.
    #[serde(default = "default_timeout")]
    pub timeout: Span,
    /// Let all callers use one process or session, and so see each other's state.
    #[serde(default)]
    pub shared: bool,
    /// Let the upstream ask clients for their roots. Some servers then widen what they serve.
    #[serde(default)]
    pub roots: bool,
}

fn default_timeout() -> Span {
    Span::minutes(5)
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolConfig {
    pub tier: Tier,
    /// Uses told apart by their arguments. The strictest match replaces the tool's tier.
    #[serde(default)]
    pub actions: BTreeMap<Name, ActionConfig>,
    /// Who may approve. Default: everyone with the role `approver`.
    #[serde(default, deserialize_with = "stated")]
    pub approvers: Option<Vec<Name>>,
    /// How many distinct people must approve. Default: 1.
    #[serde(default = "one")]
    pub approvals: u8,
    /// What the person who takes an `irreversible` call must show. Default: `passkey`.
    pub proof: Option<Proof>,
    /// CEL. The tool never runs twice for one value of it.
    #[serde(default, deserialize_with = "stated")]
    pub once: Option<String>,
    /// Keep a read's result in the vault. Other results are always kept.
    #[serde(default)]
    pub keep_result: bool,
}

fn one() -> u8 {
    1
}

/// A key left without a value is not the same as no key, which would fall back to the default.
fn stated<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionConfig {
    /// CEL over `args`, `agent` and `now`.
    pub when: String,
    pub tier: Tier,
}

word_list! {
    /// From strictest to most lenient.
    #[derive(Default)]
    pub enum Otherwise { #[default] Deny, Hold }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleConfig {
    pub name: Name,
    /// By name or pattern.
    pub tools: Vec<String>,
    /// CEL over `args`, `agent` and `now`. An error denies.
    pub require: String,
    /// What happens when `require` is false. Default: `deny`.
    #[serde(default, rename = "else")]
    pub otherwise: Otherwise,
    /// What the caller is told.
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AgentConfig {
    /// The person who answers for it.
    pub owner: Option<Name>,
    pub purpose: Option<String>,
    /// Licenses and waivers are for one version. Default: "1".
    pub version: Name,
    /// A ceiling. Default: `propose`.
    pub level: Level,
    /// By name or pattern.
    pub tools: Vec<String>,
    /// For each upstream, the resources that it may read, by URI or pattern.
    pub resources: BTreeMap<Name, Vec<String>>,
    /// By name or pattern. Prompts are prefixed like tools.
    pub prompts: Vec<String>,
    pub budget: Budget,
}

impl Default for AgentConfig {
    fn default() -> Self {
        Self {
            owner: None,
            purpose: None,
            version: "1".into(),
            level: Level::Propose,
            tools: Vec::new(),
            resources: BTreeMap::new(),
            prompts: Vec::new(),
            budget: Budget::default(),
        }
    }
}

/// What one session may spend.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Budget {
    /// Default: 1000.
    pub tool_calls: u64,
    /// When the session, and with it the budget, renews. Default: 1h.
    pub expires_in: Span,
}

impl Default for Budget {
    fn default() -> Self {
        Self { tool_calls: 1000, expires_in: Span::hours(1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct HoldsConfig {
    /// How long a request lingers for a decision. Default: 25s.
    pub wait: Span,
    /// How long a person has. Default: 24h.
    pub expire_after: Span,
}

impl Default for HoldsConfig {
    fn default() -> Self {
        Self { wait: Span::seconds(25), expire_after: Span::hours(24) }
    }
}

/// What an agent must show to act alone.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LicensesConfig {
    /// Default: 20.
    pub min_cases: u32,
    /// The share of cases that must pass, from 0 to 1. Default: 0.95.
    pub pass_rate: f64,
    /// Whether an owner may waive the license. Default: true.
    pub waivers: bool,
}

impl Default for LicensesConfig {
    fn default() -> Self {
        Self { min_cases: 20, pass_rate: 0.95, waivers: true }
    }
}
