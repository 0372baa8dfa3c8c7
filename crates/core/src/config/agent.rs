//! An agent's contract, as `ambit.yaml` writes it. The comments here are what editors show.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CandidateConfig, MemoryGrant, Thresholds, VerifiesConfig, file::stated};
use crate::{Level, Name, Span, rollout::Stage, task::Labels};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AgentConfig {
    /// The person who answers for it.
    pub owner: Option<Name>,
    pub purpose: Option<String>,
    /// What runs it, such as a framework or a client.
    pub adapter: Option<String>,
    /// Licenses and waivers are for one version. Default: "1".
    pub version: Name,
    /// The model that this version is declared to use. Default: its only one under `models`.
    pub model: Option<Name>,
    /// Whose model that is. An adversarial verifier must be of another family than the author.
    pub model_family: Option<Name>,
    /// The name or version of its prompt. `sha256:HEX` pins the system prompt to that hash.
    pub prompt: Option<String>,
    /// The models that it may use through Ambit.
    pub models: Vec<Name>,
    /// Tools that a provider may run for it, out of Ambit's sight, by type or pattern.
    pub provider_tools: Vec<String>,
    /// Tools of its own that the policy does not list, and that a model may still be offered.
    pub local_tools: Vec<String>,
    /// A ceiling. Default: `propose`.
    pub level: Level,
    /// How far this version has been let out. Default: `general`.
    pub stage: Stage,
    /// At the stage `canary`, the share of tasks on which it acts alone. Default: 0.1.
    pub canary_share: f64,
    #[serde(deserialize_with = "stated")]
    pub candidate: Option<CandidateConfig>,
    /// By name or pattern.
    pub tools: Vec<String>,
    /// Narrows its tools to these actions, by name or pattern. Default: all of them.
    #[serde(deserialize_with = "stated")]
    pub actions: Option<Vec<String>>,
    /// Tools that it never gets, whatever `tools` says. Trying one demotes it.
    #[serde(deserialize_with = "stated")]
    pub prohibited: Option<Vec<String>>,
    /// Classes of data that it may touch. Default: none.
    pub data: Option<Vec<Name>>,
    pub fact_groups: Vec<Name>,
    /// For each upstream, the resources that it may read, by URI or pattern.
    pub resources: BTreeMap<Name, Vec<String>>,
    /// By name or pattern. Prompts are prefixed like tools.
    pub prompts: Vec<String>,
    /// The tasks that it may take. With any, it has no standing session unless `standing` says so.
    pub task_types: Vec<Name>,
    /// Narrows its task types to those in these queues.
    pub queues: Vec<Name>,
    /// How many tasks it may work on at once. Default: 100.
    pub capacity: Option<u32>,
    /// Whether it may work outside a task. Default: only if it has no task types.
    #[serde(deserialize_with = "stated")]
    pub standing: Option<bool>,
    /// Output types that it may make. Default: those of its task types, and none outside a task.
    pub outputs: Option<Vec<Name>>,
    /// By task type, or `default` outside tasks: the scores at which its outputs change band.
    pub thresholds: BTreeMap<Name, Thresholds>,
    #[serde(deserialize_with = "stated")]
    pub verifies: Option<VerifiesConfig>,
    /// The agents that its sessions may hand work to.
    pub delegates: Vec<Name>,
    /// Whether it may record plans.
    pub plans: bool,
    pub memory: MemoryGrant,
    pub budget: Budget,
    /// In words: what goes in and what comes out.
    pub shapes: Option<String>,
    /// In words: what it must cite, and what it does when sources conflict.
    pub citations: Option<String>,
    /// In words: what its scores mean, and what they were calibrated on.
    pub confidence: Option<String>,
    pub escalation: Escalation,
    pub on_failure: OnFailure,
    /// In words: what is watched, besides the ledger.
    pub monitoring: Option<String>,
    /// In words: how its data are kept, shared with vendors and handled in an incident.
    pub data_handling: Option<String>,
}

impl AgentConfig {
    pub fn may_take(&self, task: &Labels) -> bool {
        self.task_types.contains(&task.task_type)
            && (self.queues.is_empty() || self.queues.contains(&task.queue))
    }

    pub fn declared_model(&self) -> Option<&Name> {
        self.model.as_ref().or(self.models.first().filter(|_| self.models.len() == 1))
    }

    pub fn pinned_prompt(&self) -> Option<&str> {
        self.prompt.as_deref().filter(|prompt| prompt.starts_with(crate::model::PINNED))
    }

    pub fn is_standing(&self) -> bool {
        self.standing.unwrap_or(self.task_types.is_empty())
    }
}

impl Default for AgentConfig {
    fn default() -> Self {
        Self {
            version: "1".into(),
            level: Level::Propose,
            stage: Stage::General,
            canary_share: 0.1,
            candidate: None,
            owner: Default::default(),
            purpose: Default::default(),
            adapter: Default::default(),
            model: Default::default(),
            prompt: Default::default(),
            models: Default::default(),
            provider_tools: Default::default(),
            local_tools: Default::default(),
            tools: Default::default(),
            actions: Default::default(),
            prohibited: Default::default(),
            data: Default::default(),
            fact_groups: Default::default(),
            resources: Default::default(),
            prompts: Default::default(),
            task_types: Default::default(),
            queues: Default::default(),
            capacity: Default::default(),
            standing: Default::default(),
            outputs: Default::default(),
            thresholds: Default::default(),
            verifies: Default::default(),
            model_family: Default::default(),
            delegates: Default::default(),
            plans: Default::default(),
            memory: Default::default(),
            budget: Default::default(),
            shapes: Default::default(),
            citations: Default::default(),
            confidence: Default::default(),
            escalation: Default::default(),
            on_failure: Default::default(),
            monitoring: Default::default(),
            data_handling: Default::default(),
        }
    }
}

/// What one session may spend.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Budget {
    /// Default: 1000.
    pub tool_calls: u64,
    /// Of models, input and output together. Default: no bound.
    #[serde(deserialize_with = "stated")]
    pub tokens: Option<u64>,
    /// On models. Default: no bound.
    #[serde(deserialize_with = "stated")]
    #[schemars(with = "Option<f64>")]
    pub usd: Option<crate::Amount>,
    /// When the session ends. A standing one then renews, with its budget. Default: 1h.
    pub expires_in: Span,
}

impl Default for Budget {
    fn default() -> Self {
        Self { tool_calls: 1000, tokens: None, usd: None, expires_in: Span::hours(1) }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let models = crate::model::Allowance::from(*self).in_words().map(|it| format!(", {it}"));
        write!(f, "{} calls{} in {}", self.tool_calls, models.unwrap_or_default(), self.expires_in)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Escalation {
    /// In words: when it should ask a person, besides when Ambit holds a call.
    pub when: Option<String>,
    /// Its holds expire after this, if that is sooner than `holds.expire_after`.
    #[serde(deserialize_with = "stated")]
    pub answer_within: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OnFailure {
    /// This many calls in a row with invalid arguments quarantine it.
    #[serde(deserialize_with = "stated")]
    pub garbled_calls: Option<u32>,
    /// In words: who or what takes over its work.
    pub fallback: Option<String>,
}
