//! The keys of `ambit.yaml`. The comments here are what editors show.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::{
    AgentConfig, CeilingsConfig, Content, FactConfig, LicensesConfig, LimitConfig, MarkConfig,
    OutputConfig, SamplingConfig, TaskTypeConfig,
};
use crate::{
    Name, Role, Span, Tier, approval::Proof, contract::Question, review::Mode, words::word_list,
};

/// One tenant's policy.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "ambit.yaml")]
pub struct Config {
    /// The tenant's name. Default: `default`.
    #[serde(deserialize_with = "stated")]
    pub tenant: Option<Name>,
    /// Shared files, relative to this one, whose entries are added to it.
    pub include: Vec<String>,
    pub people: BTreeMap<Name, PersonConfig>,
    /// Programs that are not models, such as CI.
    pub services: BTreeMap<Name, ServiceConfig>,
    /// MCP servers, in the shape of a client's `mcpServers`, and HTTP APIs.
    pub upstreams: BTreeMap<Name, UpstreamConfig>,
    /// By name or pattern. A tool that is not listed is never shown and never runs.
    pub tools: BTreeMap<String, ToolConfig>,
    pub facts: BTreeMap<Name, FactConfig>,
    pub history: BTreeMap<Name, MarkConfig>,
    pub rules: Vec<RuleConfig>,
    pub limits: Vec<LimitConfig>,
    pub task_types: BTreeMap<Name, TaskTypeConfig>,
    pub ceilings: Option<CeilingsConfig>,
    pub outputs: BTreeMap<Name, OutputConfig>,
    #[serde(deserialize_with = "stated")]
    pub sampling: Option<SamplingConfig>,
    /// Where the ledger, follow-ups and notifications are sent.
    pub destinations: BTreeMap<Name, super::DestinationConfig>,
    #[serde(deserialize_with = "stated")]
    pub plans: Option<super::PlansConfig>,
    /// Where models are reached. Ambit holds their keys.
    pub providers: BTreeMap<Name, super::ProviderConfig>,
    /// By the name that agents ask for.
    pub models: BTreeMap<Name, super::ModelConfig>,
    pub spend_limits: Vec<super::SpendLimitConfig>,
    pub agents: BTreeMap<Name, AgentConfig>,
    #[serde(deserialize_with = "stated")]
    pub holds: Option<HoldsConfig>,
    #[serde(deserialize_with = "stated")]
    pub licenses: Option<LicensesConfig>,
    #[serde(deserialize_with = "stated")]
    pub stops: Option<StopsConfig>,
    #[serde(deserialize_with = "stated")]
    pub contracts: Option<ContractsConfig>,
    #[serde(deserialize_with = "stated")]
    pub retention: Option<crate::retention::RetentionConfig>,
    /// How people sign in, and whose JWTs are trusted.
    #[serde(deserialize_with = "stated")]
    pub identity: Option<super::IdentityConfig>,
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
    /// Output types that the person may write.
    pub outputs: Vec<Name>,
    /// Whether the person may record plans.
    pub plans: bool,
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
    /// A Streamable HTTP endpoint; or with `openapi` or `endpoints`, where that API is.
    pub url: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// An OpenAPI 3.0 or 3.1 document, relative to this file. Each operation becomes a tool.
    pub openapi: Option<String>,
    /// Operations of an HTTP API, declared by hand.
    #[serde(default)]
    pub endpoints: BTreeMap<Name, super::EndpointConfig>,
    /// For an HTTP API.
    pub oauth: Option<super::OAuthConfig>,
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

impl UpstreamConfig {
    pub fn is_api(&self) -> bool {
        self.openapi.is_some() || !self.endpoints.is_empty()
    }
}

impl Default for UpstreamConfig {
    fn default() -> Self {
        Self {
            transport: None,
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            openapi: None,
            endpoints: BTreeMap::new(),
            oauth: None,
            prefix: None,
            timeout: default_timeout(),
            shared: false,
            roots: false,
        }
    }
}

fn default_timeout() -> Span {
    Span::minutes(5)
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolConfig {
    pub tier: Tier,
    /// For a tool with no upstream: who runs it, once Ambit has let them.
    #[serde(default, deserialize_with = "stated")]
    pub run_by: Option<super::RunBy>,
    /// With `run_by`: the JSON Schema of its arguments. Default: any object.
    #[serde(default, deserialize_with = "stated")]
    pub schema: Option<serde_json::Value>,
    /// Tiers each call by what its command, query or paths would do. `tier` is then for what is not understood.
    #[serde(default, deserialize_with = "stated")]
    pub classify: Option<super::ClassifyConfig>,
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
    #[serde(default, deserialize_with = "stated")]
    pub proof: Option<Proof>,
    /// CEL. The tool never runs twice for one value of it.
    #[serde(default, deserialize_with = "stated")]
    pub once: Option<String>,
    /// Keep a read's result in the vault. Other results are always kept.
    #[serde(default)]
    pub keep_result: bool,
    /// How far its results can be relied on. Default: `untrusted`.
    #[serde(default)]
    pub content: Content,
    /// CEL for whom a call is about. In a session on a task it must be the task's subject.
    #[serde(default, deserialize_with = "stated")]
    pub subject: Option<String>,
    /// A fact to look up before and after each call, as evidence of what changed.
    pub record: Option<Name>,
    /// Classes of data that it touches. An agent needs them all under its own `data`.
    #[serde(default)]
    pub data: Vec<Name>,
    /// How its calls are reviewed, whoever makes them. Default: as tier and level have it.
    #[serde(default, deserialize_with = "stated")]
    pub review: Option<Mode>,
    /// Arguments that must be the content of an accepted output, each with the output's type.
    #[serde(default)]
    pub outputs: BTreeMap<String, Name>,
    /// What a plan's roll-back calls.
    #[serde(default, deserialize_with = "stated")]
    pub undo: Option<super::UndoConfig>,
    /// CEL over `result` and `args`: what the upstream calls the record. A plan's step keeps it.
    #[serde(default, deserialize_with = "stated")]
    pub reference: Option<String>,
}

fn one() -> u8 {
    1
}

/// A key left without a value is not the same as no key, which would fall back to the default.
pub(super) fn stated<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionConfig {
    /// CEL over `args`, `agent` and `now`.
    pub when: String,
    pub tier: Tier,
    /// Default: its tool's.
    #[serde(default, deserialize_with = "stated")]
    pub review: Option<Mode>,
}

word_list! {
    /// From strictest to most lenient.
    #[derive(Default)]
    pub enum Otherwise {
        /// Deny, and stop the agent until a person has reviewed it.
        Quarantine,
        #[default]
        Deny,
        Hold,
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleConfig {
    pub name: Name,
    /// By name or pattern.
    pub tools: Vec<String>,
    /// CEL over `args`, `facts`, `agent`, `task`, `session`, `history` and `now`. An error denies.
    pub require: String,
    /// What happens when `require` is false. Default: `deny`.
    #[serde(default, rename = "else")]
    pub otherwise: Otherwise,
    /// What the caller is told.
    pub message: Option<String>,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct StopsConfig {
    /// Every lift takes cause, remediation, validation evidence and monitoring plan, as a
    /// quarantine's always does.
    pub full_record: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ContractsConfig {
    /// Questions that every agent's contract must answer itself, rather than by default.
    pub require: Vec<Question>,
}
