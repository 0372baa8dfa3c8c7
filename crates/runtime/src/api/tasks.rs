use ambit_core::{
    Actor, CallId, Level, Name, Reason, SessionId, TaskId, Time, Verdict,
    packet::{Case, Ceiling, Matter, Packet},
    task::{Ending, Labels, SessionState, TaskState},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NewTask {
    pub task_type: Name,
    /// Whom or what it is about. Tools with a `subject` refuse any other.
    pub subject: String,
    pub objective: String,
    pub case: Option<Case>,
    /// If given, it must be the task type's.
    pub queue: Option<Name>,
    pub channel: Option<Name>,
    pub sensitivity: Option<Name>,
    pub jurisdiction: Option<Name>,
    /// For sampling and fairness. The agent is not shown them.
    #[serde(default)]
    pub subgroups: Vec<Name>,
    pub language: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskView {
    #[serde(flatten)]
    pub labels: Labels,
    pub state: TaskState,
    /// For dispatchers, operators and auditors.
    #[serde(flatten)]
    pub matter: Option<Matter>,
    /// Its content has been erased, or has expired.
    pub erased: bool,
    pub created_at: Time,
    pub attempts_left: u32,
    /// Oldest first, children too. Empty in lists.
    pub sessions: Vec<TaskSessionView>,
    /// Its calls that were held and have not ended.
    pub holds: Vec<CallId>,
    /// Oldest first.
    pub outputs: Vec<ambit_core::OutputId>,
}

/// Oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TaskFilter {
    pub state: Option<TaskState>,
    /// Newest first, instead.
    #[serde(default)]
    pub newest: bool,
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskSessionView {
    pub session_id: SessionId,
    pub task_id: TaskId,
    pub agent: Name,
    pub parent: Option<SessionId>,
    pub state: SessionState,
    /// If Ambit ended it.
    pub ending: Option<Ending>,
    /// Unless it completed.
    pub stop_reason: Option<ambit_core::StopReason>,
    /// Whoever ended it gave none, and Ambit went by the state.
    pub stop_reason_assumed: bool,
    /// If Ambit did not end it: who did, and their words.
    pub ended_by: Option<Actor>,
    pub reason: Option<String>,
    pub opened_at: Time,
    pub expires_at: Time,
    pub ended_at: Option<Time>,
    pub calls_used: u64,
    pub calls_allowed: u64,
    /// On models, its children's included. Requests in flight count at their worst case.
    pub spend: ambit_core::model::Spend,
    pub spend_allowed: ambit_core::model::Allowance,
    /// It, or another session of its chain, has been given untrusted content.
    pub untrusted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OpenSession {
    pub task_id: TaskId,
    pub agent: Name,
    /// It can only lower the level.
    pub level: Option<Level>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimTask {
    /// Default: any of the agent's.
    pub queue: Option<Name>,
    pub level: Option<Level>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegate {
    pub agent: Name,
    /// The part of the task that it is to do.
    pub objective: String,
    pub level: Option<Level>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    pub session_id: SessionId,
    /// Given once. It is good for this session only.
    pub token: String,
    /// The highest level that any of its actions has.
    pub effective_level: Level,
    pub cut_by: Ceiling,
    pub actions: Vec<ActionLevel>,
    #[serde(flatten)]
    pub signed: SignedPacket,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActionLevel {
    pub action: Name,
    pub level: Level,
    pub cut_by: Ceiling,
    /// What is wrong with its license.
    pub reason: Option<Reason>,
    /// By tier and level alone.
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignedPacket {
    pub packet: Packet,
    /// A JWT whose claims are the packet, with `iss`, `sub`, `iat` and `exp`.
    pub signed_packet: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EndSession {
    /// `completed`, `declined`, `stopped` or `failed`.
    pub state: SessionState,
    /// Why it stopped short. Without one, Ambit assumes one from the state and says so.
    pub stop_reason: Option<ambit_core::StopReason>,
    /// Required unless it completed.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Remember {
    /// Default: the only one that the agent may write.
    pub space: Option<Name>,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Recall {
    /// Words to look for. Default: the latest notes.
    pub query: Option<String>,
    pub space: Option<Name>,
    /// From 1 to 500. Default: 10.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Note {
    /// The position of its ledger entry.
    pub seq: u64,
    /// Always `advice`: a note carries no authority.
    pub label: String,
    pub space: Name,
    pub author: Actor,
    pub at: Time,
    /// For an agent it is fenced.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Report {
    /// The instruction, as it was found.
    pub instruction: String,
    /// The call whose result held it.
    pub call_id: Option<CallId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Recorded {
    /// The position of its ledger entry.
    pub seq: u64,
}
