//! What the ledger keeps of plans.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{PlanState, PlanStep, PreflightFinding, References, StepState, SystemStanding};
use crate::{
    Actor, CallId, Digest, Key, Name, PlanId, SessionId, StopReason, Via, approval::Proof,
    task::Labels,
};

/// One entry about a plan. Without `by`, it is Ambit's own doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About<T> {
    pub plan: PlanId,
    /// The plan's first entry. A draft has none.
    pub receipt: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Actor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<Digest>,
    #[serde(flatten)]
    pub what: T,
}

/// A plan has become actionable, and will never be edited again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub author: Actor,
    pub session: Option<SessionId>,
    pub task: Option<Arc<Labels>>,
    pub subjects: Vec<Key>,
    pub policy: u64,
    pub state: PlanState,
    pub untrusted: bool,
    pub any_order: bool,
    pub steps: Vec<PlanStep>,
    pub references: References,
    pub content: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Moved {
    pub state: PlanState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<StopReason>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agreed {
    pub digest: Digest,
    pub proof: Proof,
    pub steps: Vec<usize>,
    pub policy: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stepped {
    pub step: usize,
    pub state: StepState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<StopReason>,
}

/// The preflight was run beforehand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub blocked: Vec<usize>,
    /// Never-event rules that its calls would break.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Name>,
}

/// On a call that is a plan's step: its preflight, and the approval that stood in for a hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Planned {
    pub plan: PlanId,
    pub receipt: Option<u64>,
    pub step: usize,
    /// None if its author simply made the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied_by: Option<Actor>,
    pub systems: Vec<SystemStanding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<PreflightFinding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<Name>,
    /// For a hand-over: the person whose act it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_by: Option<Name>,
}

/// A request to make one step's call. Only Ambit makes one.
#[derive(Clone, Debug)]
pub struct Applying {
    pub plan: PlanId,
    pub step: usize,
    pub by: Actor,
}
