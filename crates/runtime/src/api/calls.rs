use ambit_core::{
    Actor, CallId, Digest, Level, Name, Reason, Status, Tier, Time, approval::Terms,
    judge::Operation,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

/// What the caller of a call is told.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// Absent only when the ledger could not record the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<CallId>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Name>,
    /// Why, in words, with any rule's message or person's reason. Absent when it simply ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// This request repeated an earlier call, and got that call's answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    /// When a hold expires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Time>,
    /// When an exhausted budget renews.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renews_at: Option<Time>,
}

/// A decision, with the upstream's reply if there is one.
#[derive(Clone, Debug)]
pub struct Answer {
    pub decision: Decision,
    /// The upstream's MCP result, untouched.
    pub result: Option<Box<RawValue>>,
    /// The upstream's JSON-RPC error, untouched.
    pub error: Option<Box<RawValue>>,
    /// How far the result can be relied on. A fenced one has been wrapped already.
    pub content: ambit_core::config::Content,
    pub asked_at: Time,
    pub updated_at: Time,
}

/// A call as it is looked up. It starts with the fields of its `Decision`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallView {
    pub call_id: CallId,
    pub status: Status,
    pub reason: Option<Reason>,
    pub tier: Option<Tier>,
    pub rule: Option<Name>,
    pub message: Option<String>,
    pub deadline: Option<Time>,
    pub by: Actor,
    /// The agent's name, if an agent asked.
    pub agent: Option<Name>,
    /// The person whose act a hand-over became.
    pub taken_by: Option<Name>,
    pub operation: Operation,
    /// The tool or prompt asked for, or the resource's URI. It may be the caller's own text.
    pub tool: Option<String>,
    pub action: Option<Name>,
    pub upstream: Option<Name>,
    pub level: Level,
    pub policy_version: u64,
    pub asked_at: Time,
    pub updated_at: Time,
    /// Binds caller, upstream, tool and exact arguments. An approval must name it.
    pub digest: Digest,
    /// For a call that was held: what it takes to approve it.
    pub terms: Option<Terms>,
    pub approved_by: Vec<Name>,
    pub session_id: Option<ambit_core::SessionId>,
    pub task_id: Option<ambit_core::TaskId>,
    /// For a hold: its session had been given untrusted content before it asked.
    pub untrusted: bool,
    /// Ambit did not run it, and knows of its outcome only what its caller said.
    pub run_by_caller: bool,
    /// Ambit made it, to read a fact.
    pub lookup: bool,
    /// The lookups that it was last judged with, and those made after it ran. Never given to an agent.
    pub evidence: Vec<CallId>,
    pub evidence_after: Vec<CallId>,
    /// The accepted outputs that its arguments are.
    pub outputs: Vec<ambit_core::OutputId>,
    /// The plan that it is a step of.
    pub plan_id: Option<ambit_core::PlanId>,
    /// What a request to a model was charged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metered: Option<ambit_core::model::Metered>,
    /// Both of those in full, for auditors and its approvers. Not in lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<LookupView>,
    /// What a person can do about it. Never given to an agent.
    pub advice: Option<String>,
    /// Its content has been erased, or has expired.
    pub erased: bool,
    /// For those who may see them. Lists leave out any over 64 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
    /// The upstream's result, if it was kept. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub result: Option<Box<RawValue>>,
    /// The upstream's JSON-RPC error. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub error: Option<Box<RawValue>>,
}

/// A call that Ambit made to read a fact.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LookupView {
    pub call_id: CallId,
    pub status: Status,
    pub at: Time,
    pub tool: String,
    #[schema(value_type = Object)]
    pub arguments: Box<RawValue>,
    /// What a fact's `result` was. If the lookup is erased, this and its arguments are null.
    pub result: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CallFilter {
    pub status: Option<Status>,
    /// Only this agent's calls.
    pub agent: Option<Name>,
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

/// A call explained.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Why {
    pub call: CallView,
    /// In the order in which they decide.
    pub layers: Vec<Layer>,
    /// What happened, one line for each of the call's ledger entries.
    pub history: Vec<Moment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Layer {
    pub name: String,
    pub outcome: LayerOutcome,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum LayerOutcome {
    Passed,
    Held,
    Denied,
    NotReached,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Moment {
    pub seq: u64,
    pub at: Time,
    pub kind: String,
    /// Who asked, approved or ended it.
    pub by: Option<Actor>,
    /// The status that this entry gave it.
    pub status: Option<Status>,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// As shown on the call.
    pub digest: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    pub outcome: Outcome,
    pub reason: String,
}
