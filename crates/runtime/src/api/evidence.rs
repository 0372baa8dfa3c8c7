use std::collections::BTreeMap;

use ambit_core::{Actor, CallId, Name, OutputId, PlanId, SessionId, Span, TaskId, Time};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

/// Everything given must hold. Newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Search {
    pub agent: Option<Name>,
    /// Or a service.
    pub person: Option<Name>,
    /// As the task or the tool's `subject` gave it.
    pub subject: Option<String>,
    /// Or an action.
    pub tool: Option<Name>,
    /// The status that the entry gave a call, the state that it gave anything else, or a review's outcome.
    pub status: Option<Name>,
    /// Such as `call.approved`.
    pub kind: Option<Name>,
    pub task: Option<TaskId>,
    pub session: Option<SessionId>,
    /// The id of a task's case.
    pub case: Option<String>,
    /// From this time on.
    pub from: Option<Time>,
    /// Before this time.
    pub to: Option<Time>,
    /// Only entries later than this position. Poll with the highest `seq` seen, for a stream.
    pub after: Option<u64>,
    pub cursor: Option<String>,
    /// From 1 to 500. Default: 50.
    pub limit: Option<u32>,
}

/// An entry, with what its call, session and task say about it. It holds no content.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventView {
    pub seq: u64,
    pub at: Time,
    pub kind: String,
    /// Who did this, unless it was Ambit or an upstream.
    pub by: Option<Actor>,
    /// Whose work it is about.
    pub agent: Option<Name>,
    pub tool: Option<Name>,
    pub status: Option<Name>,
    /// A reason, or the code of a refusal.
    pub reason: Option<String>,
    pub call_id: Option<CallId>,
    pub output_id: Option<OutputId>,
    pub plan_id: Option<PlanId>,
    pub session_id: Option<SessionId>,
    pub task_id: Option<TaskId>,
    /// Exactly as it was hashed.
    #[schema(value_type = Object)]
    pub entry: Box<RawValue>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ActivityFilter {
    /// Whole minutes up to an hour, whole hours up to a day, or up to 31 days. Default: `1h`.
    pub step: Option<Span>,
    /// From 1 to 400. Default: 24.
    pub steps: Option<u32>,
    /// Leave out the events up to this position.
    pub after: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    pub step: Span,
    /// Oldest first. The last holds the present.
    pub counts: Vec<Counts>,
    pub total: Counts,
    /// The latest 20, newest first, for those who may search.
    pub events: Vec<EventView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub from: Time,
    pub entries: u64,
    /// Each status but `running` that a call was given, and `refused` for what is not a call.
    pub outcomes: BTreeMap<String, u64>,
    /// Why calls were denied, and why the rest was refused.
    pub refusals: BTreeMap<String, u64>,
}

/// How the tenant stands.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Posture {
    pub tenant: Name,
    pub policy_version: u64,
    /// What deserves a look, gravest first.
    pub concerns: Vec<Concern>,
    /// How many are in each state.
    pub agents: BTreeMap<String, u64>,
    pub waivers: u64,
    pub stops: u64,
    pub held_calls: u64,
    pub oldest_hold: Option<Time>,
    pub unknown_calls: u64,
    pub reviews_waiting: u64,
    pub tasks_needing_a_person: u64,
    pub legal_holds: u64,
    /// This hour and the 23 before it.
    pub last_day: Counts,
    pub entries: u64,
    /// How many of them the latest checkpoint signs.
    pub entries_signed: u64,
    pub entries_indexed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Concern {
    /// Stable, such as `unknown_calls`.
    pub code: String,
    pub count: u64,
    pub message: String,
}

/// One piece of work, with everything that it rests on and led to. It holds no content.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Graph {
    pub root: String,
    /// In the order in which they began.
    pub nodes: Vec<GraphNode>,
    pub edges: Vec<GraphEdge>,
    pub contributions: Vec<Contribution>,
    /// There were more than 2,000 entries, and the oldest are left out.
    pub truncated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GraphNode {
    /// Its own id, `policy_VERSION`, or `entry_SEQ` for what has none.
    pub id: String,
    /// Such as `task`, `session`, `packet`, `fact`, `call`, `output`, `review`, `plan` or `policy`.
    #[serde(rename = "type")]
    pub node_type: String,
    /// Its tool, its task type, its output type or its agent.
    pub name: Option<String>,
    /// The latest.
    pub status: Option<Name>,
    /// Who started it.
    pub by: Option<Actor>,
    pub at: Time,
    /// The positions of its entries.
    pub entries: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct GraphEdge {
    pub from: String,
    pub to: String,
    /// `part_of`, `evidence`, `policy`, or else the member of the entry that names it.
    pub relation: String,
}

/// What one agent, person or service did.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Contribution {
    pub by: Actor,
    pub acts: Vec<Act>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Act {
    pub seq: u64,
    pub at: Time,
    pub kind: String,
    pub node: String,
    pub status: Option<Name>,
}
