use ambit_core::{Actor, Level, Name, Reason, SessionId, Span, StopId, Tier, Time, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Active,
    /// Below its configured level for some action.
    Degraded,
    /// A stop covers it.
    Paused,
    Declined,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    pub name: Name,
    pub owner: Option<Name>,
    pub purpose: Option<String>,
    pub version: Name,
    pub state: AgentState,
    /// Why it is not active.
    pub reason: Option<Reason>,
    /// The ceiling in its contract.
    pub level: Level,
    pub waiver: Option<WaiverView>,
    pub stops: Vec<StopId>,
    pub session: Option<SessionView>,
    /// Every action that it is granted. Empty in lists.
    pub reach: Vec<ActionView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActionView {
    pub action: Name,
    pub upstream: Name,
    pub tier: Tier,
    /// The level for this action, now.
    pub level: Level,
    /// What tier and level alone decide.
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    pub licensed_until: Option<Time>,
    /// It runs alone only thanks to a waiver.
    pub waived: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    pub session_id: SessionId,
    pub expires_at: Time,
    pub calls_used: u64,
    pub calls_allowed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WaiverView {
    pub by: Actor,
    pub until: Time,
    /// Never given to an agent.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Waive {
    pub reason: String,
    /// At most, and by default, `14d`.
    pub expires_in: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SubmitEval {
    pub agent: Name,
    pub agent_version: Name,
    /// The actions that the cases tested, by name or pattern.
    pub actions: Vec<String>,
    pub cases: Vec<EvalCase>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvalCase {
    pub id: String,
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_type: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvalView {
    pub agent: Name,
    pub agent_version: Name,
    pub actions: Vec<Name>,
    pub cases: u32,
    pub cases_passed: u32,
    /// Whether the run meets the tenant's thresholds.
    pub passed: bool,
    pub licensed_until: Option<Time>,
    pub message: String,
}
