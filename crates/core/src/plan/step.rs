//! One step of a plan.

use serde::{Deserialize, Serialize};

use super::PreflightFinding;
use crate::{CallId, Digest, Key, Name, StopReason, Time, judge::Target, words::word_list};

word_list! {
    pub enum StepKind {
        Observe, Reason, Retrieve, Draft, Compare, Recommend,
        RequestApproval, Execute, Wait, Stop, RollBack, HandOff,
    }
}

impl StepKind {
    /// It is its author's own work, of which Ambit sees nothing.
    pub fn is_thought(self) -> bool {
        self <= Self::Recommend
    }
}

word_list! {
    pub enum StepState {
        Pending,
        /// Its call was refused or never sent, and can be tried again.
        Blocked,
        Held,
        Running,
        Unknown,
        Done,
        Skipped,
        Stopped,
    }
}

impl StepState {
    pub fn is_startable(self) -> bool {
        matches!(self, Self::Pending | Self::Blocked)
    }

    pub fn is_in_flight(self) -> bool {
        matches!(self, Self::Held | Self::Running | Self::Unknown)
    }

    pub fn is_settled(self) -> bool {
        matches!(self, Self::Done | Self::Skipped | Self::Stopped)
    }
}

/// The exact call that a step stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub target: Target,
    pub definition: Digest,
    /// Of its caller, tool and argument values. None for the undo of a step, whose arguments are
    /// known only once that has run.
    pub key: Option<Key>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanStep {
    pub number: usize,
    pub kind: StepKind,
    pub state: StepState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed: Option<Listed>,
    /// The earlier step that it takes back, if the plan stops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    /// The person that it is handed off to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Name>,
    /// Why it is blocked or stopped; for a `stop` step, why it will stop the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<StopReason>,
    /// The latest call that was made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<CallId>,
    /// What blocked that call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<PreflightFinding>,
    /// The entry that holds the words of whoever moved it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<(u64, Digest)>,
}

impl PlanStep {
    /// Later steps wait for it.
    pub fn holds_up_others(&self) -> bool {
        !self.kind.is_thought() && self.undoes.is_none()
    }

    /// Its call, if that is exact and still to be made, and so can be approved beforehand.
    pub fn approvable(&self) -> Option<&Listed> {
        self.listed.as_ref().filter(|listed| listed.key.is_some() && self.state.is_startable())
    }
}
