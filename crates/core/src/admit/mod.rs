//! The half of a decision that needs order: stops, sessions, licenses, budgets and repeats.
//!
//! Each function here is one step of the sequencer. It reads and writes [`Rows`] and nothing else,
//! and the steps of one batch are committed together.

mod ask;
mod change;
mod conduct;
mod decide;
mod erase;
mod follow;
mod govern;
mod guard;
mod license;
mod model;
mod notes;
mod output;
mod people;
pub mod plan;
mod progress;
mod rehearse;
mod report;
mod review;
mod rows;
mod sample;
mod settle;
mod spend;
mod supervised;
mod task;
mod watch;

pub use ask::{Admission, Ask, Judged, Replay, ask};
pub use change::*;
pub use decide::{Decided, approve, cancel, reject, resolve};
pub use erase::{Works, cancel_for_erasure};
pub use follow::{OUTBOX, assign_follow_up, dismiss_follow_up, expire_follow_up, follow};
pub use govern::*;
pub use license::{
    EvalRun, RESTORERS, bind_waiver, demote_by_hand, end_waiver, restore, restorers,
    review_fairness, submit_eval, waive, warn_of_lapse,
};
pub use notes::*;
pub use output::{Finding, NewOutput, current_output, make_output, verifier_for, verify_output};
pub use people::*;
pub use progress::*;
pub use rehearse::rehearse;
pub use report::report_outcome;
pub use review::{Reviewing, give_feedback, review};
pub use rows::{ActiveStop, Claim, Form, Rows, Session, Token, Unavailable};
pub use settle::{abandon, answer, deliver, expire, forget, interrupt, lost, question, settle};
pub use spend::{count_completed, expire_window, mark_untrusted};
pub use task::{
    Opening, Required, abandon_session, create_task, current_session, decide_task, end_session,
    open_session, revoke_session, rotate_session_token, start_session,
};
pub use watch::{Watching, expire_watch, watch};

use crate::{
    Actor, CallId, Status, Time, Via,
    approval::ApprovalError,
    call::{self, Call},
    event::{Attached, Ended, Event},
    stop::{Stop, Work},
};

/// Who is taking a step, and the policy version under which they were found entitled to.
#[derive(Clone, Debug)]
pub struct Principal {
    pub actor: Actor,
    pub via: Via,
    pub policy: u64,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the token is revoked or has expired")]
    Revoked,
    #[error("the policy has changed meanwhile")]
    PolicyChanged,
    #[error("there is no such {0}")]
    NoSuch(&'static str),
    #[error("the call is {0}")]
    CallIs(Status),
    #[error("its node may still report the outcome; it can be resolved from {0}")]
    TooEarly(Time),
    #[error("{} covers this call; it stays held, and can be approved once that is lifted", .0.stop)]
    Stopped(Stop),
    #[error("that change has been decided already")]
    ChangeDecided,
    #[error("the task is {0}")]
    TaskIs(crate::task::TaskState),
    #[error("the session is {0}")]
    SessionIs(crate::task::SessionState),
    #[error("the agent cannot take this: {0}")]
    NotEligible(&'static str),
    #[error("the agent is working on as many tasks as its capacity allows")]
    AtCapacity,
    #[error("{} ({})", .0.reason().meaning(), .0.stop)]
    StoppedWork(Stop),
    #[error("this work has been handed on too deeply, too widely, or in a circle")]
    Runaway,
    #[error("the task requires `{0}`, which has not completed yet")]
    WorkOwed(crate::Name),
    #[error("the output is {0}")]
    OutputIs(crate::output::State),
    #[error("too many outputs have been made for this task, or in this session's time")]
    TooManyOutputs,
    #[error("the task requires an output that both verifiers have approved")]
    VerificationOwed,
    #[error("you have had your say on this, and it needs someone else's")]
    AlreadyReviewed,
    #[error("this has been adjudicated, and that is final")]
    Adjudicated,
    #[error("that follow-up {0}")]
    FollowUp(&'static str),
    #[error("someone other than the agent's owner must review its demotion")]
    OwnAgent,
    #[error("that question is not open")]
    NoOpenQuestion,
    #[error("this idempotency key was used for another call")]
    KeyReused,
    #[error(transparent)]
    Plan(plan::PlanRefusal),
    #[error(transparent)]
    Approval(#[from] ApprovalError),
    #[error(transparent)]
    Passkey(crate::passkey::PasskeyError),
    #[error("your account has no access here")]
    NoAccess,
}

/// Why a step did not go through. A refusal leaves the batch to commit; a fault does not.
#[derive(Debug)]
pub enum Halt {
    Refused(Refusal),
    Fault(Unavailable),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<ApprovalError> for Halt {
    fn from(error: ApprovalError) -> Self {
        Self::Refused(error.into())
    }
}

impl From<Unavailable> for Halt {
    fn from(fault: Unavailable) -> Self {
        Self::Fault(fault)
    }
}

pub type Step<T> = Result<T, Halt>;

/// Refuses a token that has been revoked since it was looked up.
pub fn check_token(rows: &mut dyn Rows, via: Via) -> Step<()> {
    match via {
        Via::Token(id) if !rows.token(id)?.is_some_and(|token| token.is_live(rows.now())) => {
            Err(Refusal::Revoked.into())
        }
        Via::Token(_) | Via::Session(_) | Via::Host => Ok(()),
    }
}

/// Refuses also what was authorised or judged under a policy that is no longer the active one.
pub fn check_principal(rows: &mut dyn Rows, principal: &Principal) -> Step<()> {
    check_token(rows, principal.via)?;
    if principal.policy == rows.policy_version() {
        Ok(())
    } else {
        Err(Refusal::PolicyChanged.into())
    }
}

/// The widest stop that covers this work.
pub fn covering<'s>(stops: &'s [ActiveStop], work: &Work<'_>) -> Option<&'s Stop> {
    let covering = stops.iter().map(|active| &active.stop).filter(|stop| stop.covers(work));
    covering.min_by_key(|stop| (stop.scope_type, stop.stop_kind))
}

/// The call as it stands now: if its deadline has passed, that is recorded first.
fn current(rows: &mut dyn Rows, id: CallId) -> Step<Call> {
    let call = rows.call(id.seq)?.filter(|call| call.id() == id);
    settle::end_if_due(rows, call.ok_or(Refusal::NoSuch("call"))?)
}

/// The only way that a call changes: by an entry that its state machine allows.
fn record(rows: &mut dyn Rows, mut call: Call, event: Event, attached: Attached) -> Step<Call> {
    if event.status().is_some_and(|status| !call::may_become(call.status, status)) {
        return Err(Refusal::CallIs(call.status).into());
    }
    call.apply(rows.next_seq(), rows.now(), &event);
    rows.append(&event, attached)?;
    rows.put_call(call.clone());
    Ok(call)
}

/// Ends a call. Repeats go on joining it until its outcome is delivered or has grown old.
fn end(rows: &mut dyn Rows, call: Call, ended: Ended, attached: Attached) -> Step<Call> {
    let ended = model::settle(rows, &call, ended)?;
    let call = record(rows, call, Event::Ended(ended), attached)?;
    spend::on_end(rows, &call)?;
    plan::follow(rows, &call)?;
    if let Some(repeat) = call.asked.repeat
        && !call.status.is_open()
        && let Some(claim) = rows.repeat(repeat)?.filter(|claim| claim.call == call.id().seq)
    {
        rows.put_repeat(
            repeat,
            Some(Claim { expires_at: Some(rows.now() + call::GRACE), ..claim }),
        )?;
    }
    Ok(call)
}

/// The call had no effect, so its `once` value and what it reserved of any limit are free again.
fn give_back(rows: &mut dyn Rows, call: &Call) -> Step<()> {
    spend::settle_limits(rows, call, false)?;
    if let Some(once) = call.once
        && rows.claim(once)?.is_some_and(|claim| claim.call == call.id().seq)
    {
        rows.put_claim(once, None);
    }
    Ok(())
}
