use ambit_core::{Actor, CallId, Level, Name, Reason, Tier, Verdict, approval::Terms};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};
use utoipa::ToSchema;

use super::Layer;

/// Either `callId`, or else `caller` and `tool`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Simulate {
    /// A recorded call, to judge again in its own session and with the facts that it had.
    pub call_id: Option<CallId>,
    /// An agent or a person, outside any task.
    pub caller: Option<Name>,
    pub tool: Option<String>,
    /// Default: `{}`.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
    /// The values of facts, since none is looked up.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub facts: Map<String, Value>,
}

/// What the gate would answer now, if the call were new.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Simulation {
    pub caller: Actor,
    pub action: Option<Name>,
    pub tier: Option<Tier>,
    pub level: Level,
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    pub rule: Option<Name>,
    pub message: Option<String>,
    /// What approving it would take.
    pub terms: Option<Terms>,
    /// In the order in which they decide.
    pub layers: Vec<Layer>,
}
