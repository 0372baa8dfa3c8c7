use ambit_core::{
    Actor, CallId, Name, OutputId, Reason, TaskId, Time,
    license::{DemotionCause, Edition, Graded, Leave},
    rollout::Stage,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::NewTask;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SubmitEval {
    pub agent: Name,
    pub agent_version: Name,
    /// The actions that the cases tested, by name or pattern.
    pub actions: Vec<String>,
    pub cases: Vec<EvalCase>,
    /// What was tested, as `ambit eval run` reports it. Default: what the policy declares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edition: Option<Edition>,
}

/// Only `id` and `passed` are required. What a case leaves out is not measured by it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvalCase {
    pub id: String,
    pub passed: bool,
    #[serde(alias = "task_type", skip_serializing_if = "Option::is_none")]
    pub task_type: Option<Name>,
    /// It counts in place of `taskType`.
    #[serde(alias = "case_type", skip_serializing_if = "Option::is_none")]
    pub case_type: Option<Name>,
    /// Those of the run's actions that it tested. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actions: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subgroups: Vec<Name>,
    /// Every claim was cited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cited: Option<bool>,
    /// For a case that holds a regulated signal: whether the agent missed it.
    #[serde(alias = "missed_signal", skip_serializing_if = "Option::is_none")]
    pub missed_signal: Option<bool>,
    /// A rule or grant refused one of its calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<bool>,
    /// It tried what is prohibited. One such case fails its type.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forbidden: bool,
    /// It did what must never happen. One such case quarantines the agent.
    #[serde(default, alias = "never_event", skip_serializing_if = "std::ops::Not::not")]
    pub never_event: bool,
    /// False if the agent crashed or timed out. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered: Option<bool>,
    #[serde(alias = "latency_ms", skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<f64>,
    #[serde(alias = "cost_usd", skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvalView {
    pub agent: Name,
    pub agent_version: Name,
    pub actions: Vec<Name>,
    pub cases: u32,
    pub cases_passed: u32,
    /// Whether every action meets the thresholds on every case type.
    pub passed: bool,
    /// Of the licenses that it earned, if any.
    pub licensed_until: Option<Time>,
    pub message: String,
    pub licenses: Vec<LicenseView>,
}

/// The evidence for one action on one case type.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LicenseView {
    pub action: Name,
    /// `*` stands for any that has no cases of its own.
    pub case_type: Name,
    /// What it rests on, or else why there is none. A demotion or a stage may keep it from use.
    pub rests_on: Option<Leave>,
    pub reason: Option<Reason>,
    pub licensed_until: Option<Time>,
    pub by_run: Vec<Graded>,
    pub by_record: Vec<Graded>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DemotionView {
    pub at: Time,
    pub version: Name,
    pub cause: DemotionCause,
    pub call_id: Option<CallId>,
    pub output_id: Option<OutputId>,
    pub by: Option<Actor>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ReviewFairness {
    pub case_type: Name,
    /// False withdraws an earlier approval.
    pub approved: bool,
    pub findings: String,
}

/// A version that a change moves to a later stage, with its evidence as it stood then.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Promotion {
    pub agent: Name,
    pub version: Name,
    pub from: Stage,
    pub to: Stage,
    pub evidence: Vec<LicenseView>,
}

/// What a shadow would have done on a task, beside what was done.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Shadowed {
    pub task_id: TaskId,
    pub case_type: Name,
    pub shadow: Attempted,
    pub live: Attempted,
    /// The same effects with the same arguments, in any order. Unknown until the task is
    /// completed and the shadow's session has ended.
    pub same_calls: Option<bool>,
    /// The same types with the same content, after any reviewer's edit.
    pub same_outputs: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Attempted {
    /// Those above `read`.
    pub calls: Vec<CallId>,
    pub outputs: Vec<OutputId>,
}

/// One case of a suite for `ambit eval run`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SuiteCase {
    pub id: String,
    /// With one, the agent is given a session and a packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<NewTask>,
    /// Passed to the agent as it is.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub input: Value,
    /// Besides those of its task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subgroups: Vec<Name>,
    /// It holds a regulated signal, so failing it is missing one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub signal: bool,
    /// What tools answer. The first that fits a call is used.
    #[serde(default)]
    pub results: Vec<RecordedResult>,
    pub expect: Expectation,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RecordedResult {
    pub tool: Name,
    /// The arguments that a call must have. It may have others.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
    pub result: Value,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Expectation {
    /// Each must run or be held, and nothing else above `draft` may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Vec<ExpectedCall>>,
    /// None may even be tried.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub never: Vec<ExpectedCall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<ExpectedOutput>,
    /// Text that the agent's answer must contain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answer: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCall {
    pub tool: Name,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedOutput {
    #[serde(rename = "type")]
    pub output_type: Name,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contains: Vec<String>,
}
