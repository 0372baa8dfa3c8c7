//! Facts, history, limits and task types, as `ambit.yaml` writes them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::file::stated;
use crate::{Amount, Level, Name, Span, words::word_list};

word_list! {
    /// How far what a tool or fact says can be relied on, from least to most.
    #[derive(Default)]
    pub enum Content {
        /// Untrusted, and wrapped as data before an agent sees it.
        Fenced,
        #[default]
        Untrusted,
        Trusted,
    }
}

word_list! {
    pub enum Mask { All, LastFour }
}

/// A value from a system of record, looked up through a `read` tool.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FactConfig {
    pub tool: Name,
    /// Each is CEL over `args`, `task`, `agent`, `now` and other `facts`.
    #[serde(default)]
    pub args: BTreeMap<String, String>,
    /// CEL that gives a list. The tool is called for each `item`, and the fact maps items to values.
    pub each: Option<String>,
    /// CEL over `result`. Default: all of it.
    pub value: Option<String>,
    /// CEL over `result`: when the source last knew it, as RFC 3339. Default: when it was looked up.
    pub as_of: Option<String>,
    /// Older than this, it counts as missing.
    #[serde(default, deserialize_with = "stated")]
    pub max_age: Option<Span>,
    /// CEL over `result`. A packet pins it, and once it has moved the session can no longer write.
    pub version: Option<String>,
    /// It is put only in the packets of agents that have this among their `fact_groups`.
    #[serde(default, deserialize_with = "stated")]
    pub group: Option<Name>,
    /// Classes of data, besides its tool's. It is put only in the packets of agents that have them.
    #[serde(default)]
    pub data: Vec<Name>,
    /// How a packet hides it. Rules see it whole.
    #[serde(default, deserialize_with = "stated")]
    pub mask: Option<Mask>,
    /// Default: its tool's.
    pub content: Option<Content>,
    /// A session may open without it.
    #[serde(default)]
    pub optional: bool,
}

/// Calls that a session remembers, for rules to read as `history.NAME.started` and `.completed`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkConfig {
    /// By name or pattern.
    pub tools: Vec<String>,
    /// CEL. One that reads `result` decides only whether the call counts as completed.
    #[serde(default, deserialize_with = "stated")]
    pub when: Option<String>,
    /// CEL over `args`. A call then sees only the earlier calls that had the same value.
    #[serde(default, deserialize_with = "stated")]
    pub per: Option<String>,
}

/// Across sessions and nodes, over a sliding window.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LimitConfig {
    pub name: Name,
    /// By name or pattern.
    pub tools: Vec<String>,
    /// CEL. Each value has a limit of its own. Default: one for the whole tenant.
    #[serde(default, deserialize_with = "stated")]
    pub per: Option<String>,
    /// CEL for the amount that a call uses. Default: 1.
    #[serde(default, deserialize_with = "stated")]
    pub sum: Option<String>,
    #[schemars(with = "f64")]
    pub max: Amount,
    pub window: Span,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TaskTypeConfig {
    /// Default: the type's name.
    pub queue: Option<Name>,
    /// A ceiling. Default: none.
    pub level: Level,
    /// For the packet.
    pub facts: Vec<Name>,
    /// By name or pattern. An agent gets those that it is granted too.
    pub tools: Vec<String>,
    pub outputs: Vec<Name>,
    /// Each of its outputs needs both verifiers, and it cannot complete until one has had them.
    pub verified: bool,
    /// Tools, or names under `history`, that must have completed for the task before a session can.
    pub requires: Vec<Name>,
    pub budget: TaskBudget,
    /// After this many sessions have not completed it, a task goes to a person. Default: 3.
    pub attempts: u32,
}

impl Default for TaskTypeConfig {
    fn default() -> Self {
        let (queue, facts, tools, outputs, requires, budget, verified) = Default::default();
        Self {
            queue,
            level: Level::Act,
            facts,
            tools,
            outputs,
            requires,
            budget,
            verified,
            attempts: 3,
        }
    }
}

/// A session gets the lower of these and its agent's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TaskBudget {
    #[serde(deserialize_with = "stated")]
    pub tool_calls: Option<u64>,
    /// Of models, input and output together. Default: no bound.
    #[serde(deserialize_with = "stated")]
    pub tokens: Option<u64>,
    /// On models. Default: no bound.
    #[serde(deserialize_with = "stated")]
    #[schemars(with = "Option<f64>")]
    pub usd: Option<crate::Amount>,
    #[serde(deserialize_with = "stated")]
    pub expires_in: Option<Span>,
    /// With no call for this long, its agent is taken to have vanished.
    #[serde(deserialize_with = "stated")]
    pub idle_for: Option<Span>,
}

/// The highest level for tasks with each value. Where values are listed, a task cannot have
/// another, and one with none gets the lowest.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CeilingsConfig {
    pub channel: BTreeMap<Name, Level>,
    pub sensitivity: BTreeMap<Name, Level>,
    pub jurisdiction: BTreeMap<Name, Level>,
}

/// The spaces of notes that an agent may use.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct MemoryGrant {
    pub read: Vec<Name>,
    pub write: Vec<Name>,
}
