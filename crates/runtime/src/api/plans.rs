use ambit_core::{
    Actor, CallId, Digest, Level, Name, PlanId, Reason, SessionId, Span, StopReason, TaskId, Tier,
    Time, Verdict,
    approval::Terms,
    config::SystemMatter,
    plan::{
        Approval, PlanState, PreflightCheck, References, Snapshot, StepKind, StepState,
        SystemStanding,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::Decision;

/// A plan as its author writes it. Its state, approvals and preflight are Ambit's to say.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PlanText {
    pub intent: String,
    pub steps: Vec<StepText>,
    /// What it does not cover, or could not find out.
    #[serde(default)]
    pub limitations: Vec<String>,
    /// The sources and systems of its evidence and calls are added to these.
    #[serde(default)]
    pub references: References,
    /// Whom it is about, for search and erasure, where neither its task nor its calls say.
    pub subject: Option<String>,
    /// Its calls need not wait for each other.
    #[serde(default)]
    pub any_order: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StepText {
    pub kind: StepKind,
    pub summary: String,
    /// For `execute`.
    pub tool: Option<Name>,
    /// For `execute`. They are approved and sent digit for digit.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
    /// For `roll_back`: the earlier step to take back if the plan stops. Steps count from 1.
    pub undoes_step: Option<usize>,
    /// For `roll_back`: a completed call to take back in this step's turn.
    pub undoes_call: Option<CallId>,
    /// For `wait`. Without it, the wait lasts until someone moves the step on.
    pub until: Option<Time>,
    /// For `hand_off`: a person.
    pub to: Option<Name>,
    /// For `stop`.
    pub stop_reason: Option<StopReason>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanView {
    pub plan_id: PlanId,
    pub state: PlanState,
    pub stop_reason: Option<StopReason>,
    /// The words of whoever stopped it.
    pub reason: Option<String>,
    /// How it stands, and what it waits for.
    pub message: String,
    pub author: Actor,
    pub session_id: Option<SessionId>,
    pub task_id: Option<TaskId>,
    /// Binds its words, steps, exact arguments and references. An approval must name it.
    pub digest: Digest,
    /// The position of its first ledger entry. A draft has none.
    pub receipt: Option<u64>,
    pub policy_version: u64,
    /// Its author had been given untrusted content before it was recorded.
    pub untrusted: bool,
    pub any_order: bool,
    pub created_at: Time,
    pub updated_at: Time,
    pub deadline: Option<Time>,
    /// This and other words are for its author, operators, auditors, and those who must decide.
    pub intent: Option<String>,
    pub limitations: Vec<String>,
    pub references: References,
    pub steps: Vec<StepView>,
    /// Never given to an agent.
    pub systems: Vec<SystemStanding>,
    pub decisions_owed: Vec<DecisionOwed>,
    /// Never given to an agent.
    pub approvals: Vec<Approval>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepView {
    pub step: usize,
    pub kind: StepKind,
    pub state: StepState,
    pub stop_reason: Option<StopReason>,
    /// Not in lists.
    pub summary: Option<String>,
    pub tool: Option<Name>,
    pub action: Option<Name>,
    pub system: Option<Name>,
    pub tier: Option<Tier>,
    /// For its author, auditors, and those who decide on this call. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
    pub undoes_step: Option<usize>,
    pub undoes_call: Option<CallId>,
    pub until: Option<Time>,
    pub to: Option<Name>,
    /// What it takes to approve its call. Never given to an agent.
    pub terms: Option<Terms>,
    pub approved_by: Vec<Name>,
    /// Applying the plan would make its call now.
    pub can_apply: bool,
    pub call_id: Option<CallId>,
    /// What the system that owns the record calls it. Not in lists.
    pub reference: Option<String>,
    /// What blocked its call.
    pub blocked_by: Vec<String>,
    /// The words of whoever moved it on. Not in lists.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DecisionOwed {
    pub system: Name,
    pub matter: SystemMatter,
    /// Never given to an agent. With none, only the policy can decide it.
    pub deciders: Vec<Name>,
}

/// Newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PlanFilter {
    pub state: Option<PlanState>,
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preflight {
    pub plan_id: PlanId,
    pub passed: bool,
    /// Each call that is still to be made, as if its turn came now.
    pub steps: Vec<StepPreflight>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepPreflight {
    pub step: usize,
    pub tool: Option<Name>,
    pub verdict: Verdict,
    /// What the gate has against the call by itself.
    pub reason: Option<Reason>,
    pub rule: Option<Name>,
    /// The plan's approval stands in for a hold.
    pub approved: bool,
    pub checks: Vec<PreflightResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PreflightResult {
    pub check: PreflightCheck,
    pub passed: bool,
    pub details: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPlan {
    /// Default: each call in its turn, until one does not complete.
    pub step: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanApplied {
    pub calls: Vec<StepCall>,
    pub plan: PlanView,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StepCall {
    pub step: usize,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecideSystem {
    pub system: Name,
    pub matter: SystemMatter,
    /// A no stops the plan.
    pub allowed: bool,
    /// For a yes on `classification`.
    pub classification: Option<Name>,
    /// For a yes on `retention`.
    pub retention: Option<Span>,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveStep {
    pub step: usize,
    /// `done` or `skipped`.
    pub state: StepState,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StopPlan {
    pub stop_reason: StopReason,
    pub reason: String,
}

/// What a session on a task rests on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionGrounds {
    pub session_id: SessionId,
    /// Its own, its packet's and its plans'.
    pub references: References,
    pub plans: Vec<PlanId>,
    /// None if it never had a packet.
    pub policy: Option<PolicySnapshot>,
    /// Never given to an agent.
    pub approvals: Vec<Snapshot>,
}

/// What the policy allowed a session when it opened.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicySnapshot {
    pub version: u64,
    pub agent_version: Name,
    pub level: Level,
    pub tools: Vec<Name>,
    pub packet_digest: Option<Digest>,
}
