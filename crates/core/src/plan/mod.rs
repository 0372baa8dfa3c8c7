//! A plan: what its author means to do, step by step, and how far that has got.
//!
//! Its words and its calls' arguments are sealed. What is here is safe for the ledger.

mod approval;
mod entry;
mod grounds;
mod preflight;
mod step;

use std::sync::Arc;

pub use approval::{Approval, Ruling, SystemDecision};
pub use entry::*;
pub use grounds::{Ground, Grounds, References, Snapshot};
pub use preflight::{Flaw, PreflightCheck, PreflightFinding, Standing, SystemStanding};
use serde::{Deserialize, Serialize};
pub use step::{Listed, PlanStep, StepKind, StepState};

use crate::{
    Actor, Digest, Key, Name, PlanId, SessionId, Span, StopReason, Time, task::Labels,
    words::word_list,
};

/// A draft that nobody has touched for this long is dropped.
pub const DRAFT_LASTS: Span = Span::days(7);

word_list! {
    pub enum PlanState {
        /// Its author can edit it, and the ledger knows nothing of it.
        Draft,
        /// It is recorded. Each of its calls is held or run as it would be alone.
        Ready,
        InReview,
        /// Its listed calls need no hold.
        Approved,
        /// It goes no further, and has a call in flight or a roll-back to offer.
        Stopping,
        Completed,
        Stopped,
    }
}

impl PlanState {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Stopped)
    }

    /// Its steps can go forward.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Ready | Self::InReview | Self::Approved)
    }

    /// The whole state machine.
    pub fn may_become(self, to: Self) -> bool {
        use PlanState::*;
        match self {
            Draft => matches!(to, Ready | InReview),
            Ready => matches!(to, InReview | Completed | Stopping | Stopped),
            InReview => matches!(to, Approved | Completed | Stopping | Stopped),
            Approved => matches!(to, Completed | Stopping | Stopped),
            Stopping => to == Stopped,
            Completed | Stopped => false,
        }
    }
}

/// Where a plan's sealed words and arguments are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    /// In its own row, as hex, since a vault item needs an entry.
    Draft(String),
    /// In the vault, with this entry.
    Receipt(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub id: PlanId,
    pub author: Actor,
    /// For one that was made on a task.
    pub session: Option<SessionId>,
    pub task: Option<Arc<Labels>>,
    pub subjects: Vec<Key>,
    pub state: PlanState,
    pub stop_reason: Option<StopReason>,
    /// The entry that holds the words of whoever stopped it.
    pub note: Option<(u64, Digest)>,
    pub kept: Kept,
    /// What an approval names.
    pub digest: Digest,
    pub policy: u64,
    /// Its author had been given untrusted content before it was recorded.
    pub untrusted: bool,
    /// Its calls need not wait for each other.
    pub any_order: bool,
    pub steps: Vec<PlanStep>,
    pub references: References,
    pub evidence: Vec<Ground>,
    pub approvals: Vec<Approval>,
    pub decisions: Vec<SystemDecision>,
    pub created_at: Time,
    pub updated_at: Time,
    pub deadline: Option<Time>,
    /// How long it has after being approved, or to roll back.
    pub lasts: Span,
}

/// Whose plans a call may belong to: its caller's, on the same task. A later attempt at a task
/// takes over an earlier one's, and a child session keeps to its own.
pub fn holder(by: &Actor, session: Option<SessionId>, task: Option<&Labels>) -> Name {
    match (task, session) {
        (Some(task), Some(session)) if !task.delegated_by.is_empty() => session.to_string().into(),
        (Some(task), _) => format!("{by}:{}", task.task_id).into(),
        (None, _) => by.to_string().into(),
    }
}

impl Plan {
    pub fn holder(&self) -> Name {
        holder(&self.author, self.session, self.task.as_deref())
    }

    pub fn receipt(&self) -> Option<u64> {
        match self.kept {
            Kept::Draft(_) => None,
            Kept::Receipt(seq) => Some(seq),
        }
    }

    /// A draft's sealed text.
    pub fn draft(&self) -> Option<Vec<u8>> {
        match &self.kept {
            Kept::Draft(sealed) => hex::decode(sealed).ok(),
            Kept::Receipt(_) => None,
        }
    }

    /// Steps are numbered from 1.
    pub fn step(&self, number: usize) -> Option<&PlanStep> {
        self.steps.get(number.checked_sub(1)?)
    }

    /// The step that must be settled before this one may start.
    pub fn ahead_of(&self, step: &PlanStep) -> Option<&PlanStep> {
        let mut open = self.steps.iter().filter(|other| !other.state.is_settled());
        match step.undoes {
            // What was done last is taken back first.
            Some(undoes) => open.find(|other| {
                other.undoes > Some(undoes) || other.undoes.is_none() && other.state.is_in_flight()
            }),
            None => open.take_while(|other| other.number < step.number).find(|other| {
                let is_beside = self.any_order && other.listed.is_some() && step.listed.is_some();
                other.holds_up_others() && !is_beside
            }),
        }
    }

    /// Whether the plan is at the stage to which this step belongs.
    pub fn offers(&self, step: &PlanStep) -> bool {
        match step.undoes {
            Some(_) => self.state == PlanState::Stopping,
            None => self.state.is_under_way(),
        }
    }

    pub fn is_in_turn(&self, step: &PlanStep) -> bool {
        step.state.is_startable() && self.offers(step) && self.ahead_of(step).is_none()
    }

    /// Whether applying may make this step's call now. What people are looking at waits for them,
    /// so that they are not asked twice.
    pub fn may_apply(&self, step: &PlanStep) -> bool {
        let asks_later =
            |it: &PlanStep| it.kind == StepKind::RequestApproval && it.number > step.number;
        step.listed.is_some()
            && self.is_in_turn(step)
            && (self.state != PlanState::InReview || self.steps.iter().any(asks_later))
    }

    /// When it next moves by itself.
    pub fn due(&self) -> Option<Time> {
        let waits = self.steps.iter().filter(|step| step.until.is_some() && self.is_in_turn(step));
        waits.filter_map(|step| step.until).chain(self.deadline).min()
    }
}
