//! The steps of the sequencer that concern plans.

mod decide;
mod draft;
mod gate;
mod grounds;
mod progress;

use std::sync::Arc;

pub use decide::{approve, decide, move_step, reject, stop};
pub use draft::{Outline, Writing, discard, request_review, save, submit};
pub use gate::{Forecast, check_applicable, preflight};
pub(super) use gate::{bind, cover, recheck, seat};
pub use grounds::add_references;
pub use progress::{abandon, expire};
pub(super) use progress::{after_failure, follow};

use super::{Principal, Refusal, Rows, Step, check_live, check_principal, task};
use crate::{
    PlanId, StopReason,
    event::{Attached, Event, Sealed},
    plan::{About, Moved, Plan, PlanState, StepState, Stepped},
    policy::Policy,
};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PlanRefusal {
    #[error("the plan is {0}")]
    Is(PlanState),
    #[error("step {0} is {1}")]
    StepIs(usize, StepState),
    #[error("step {0} comes first")]
    Behind(usize),
    #[error("the draft has been edited meanwhile; look at it again")]
    Edited,
    #[error("{0}")]
    NotAllowed(&'static str),
    #[error("{0}")]
    Cannot(&'static str),
    #[error("{0}")]
    TooMany(&'static str),
}

impl From<PlanRefusal> for super::Halt {
    fn from(refusal: PlanRefusal) -> Self {
        Refusal::Plan(refusal).into()
    }
}

/// Who moved a plan, and their words. With neither, Ambit did.
#[derive(Default)]
struct Mover<'a> {
    by: Option<&'a Principal>,
    note: Option<Sealed>,
}

impl<'a> From<&'a Principal> for Mover<'a> {
    fn from(principal: &'a Principal) -> Self {
        Self { by: Some(principal), note: None }
    }
}

impl Mover<'_> {
    fn about<T>(&self, plan: &Plan, what: T) -> About<T> {
        About {
            plan: plan.id,
            receipt: plan.receipt(),
            by: self.by.map(|by| by.actor.clone()),
            via: self.by.map(|by| by.via),
            note: self.note.as_ref().map(|note| note.digest),
            what,
        }
    }

    /// Gives where the words are kept, if there are any.
    fn write(self, rows: &mut dyn Rows, event: &Event) -> Step<Option<(u64, crate::Digest)>> {
        let kept = self.note.as_ref().map(|note| (rows.next_seq(), note.digest));
        rows.append(event, Attached { content: None, note: self.note })?;
        Ok(kept)
    }
}

fn load(rows: &mut dyn Rows, id: PlanId) -> Step<Plan> {
    Ok(Arc::unwrap_or_clone(rows.plan(&id)?.ok_or(Refusal::NoSuch("plan"))?))
}

/// The plan as it stands now: whatever has fallen due is recorded first.
fn current(rows: &mut dyn Rows, id: PlanId) -> Step<Plan> {
    expire(rows, id)?;
    load(rows, id)
}

fn put(rows: &mut dyn Rows, plan: &Plan) -> Step<()> {
    rows.put_plan(&plan.id, Some(Arc::new(Plan { updated_at: rows.now(), ..plan.clone() })));
    Ok(super::follow::follow_plan(rows, plan)?)
}

/// Takes the plan off its holder's list, so that no call looks at it again.
fn unlist(rows: &mut dyn Rows, plan: &Plan) -> Step<()> {
    let mut open = rows.open_plans(&plan.holder())?.unwrap_or_default();
    open.retain(|id| *id != plan.id);
    rows.put_open_plans(&plan.holder(), Some(open).filter(|open| !open.is_empty()));
    Ok(())
}

/// An agent must be at work. A person may see to a plan under a stop, since its calls still meet that.
fn check_actor(rows: &mut dyn Rows, principal: &Principal, policy: &Policy) -> Step<()> {
    match principal.actor.agent() {
        Some(_) => check_live(rows, principal, policy),
        None => check_principal(rows, principal),
    }
}

/// The only way that a recorded plan changes state: by an entry that its state machine allows.
fn move_plan(rows: &mut dyn Rows, plan: &mut Plan, to: PlanState, mover: Mover<'_>) -> Step<()> {
    if !plan.state.may_become(to) {
        return Err(PlanRefusal::Is(plan.state).into());
    }
    let was = std::mem::replace(&mut plan.state, to);
    let moved = mover.about(plan, Moved { state: to, stop_reason: plan.stop_reason });
    plan.note = mover.write(rows, &Event::PlanMoved(moved))?.or(plan.note);
    if to.is_finished() {
        plan.deadline = None;
        unlist(rows, plan)?;
    }
    if [was, to].contains(&PlanState::InReview) {
        track_review(rows, plan)?;
    }
    Ok(())
}

/// Like a hold, a plan in review keeps its task from being queued again.
fn track_review(rows: &mut dyn Rows, plan: &Plan) -> Step<()> {
    let Some((labels, receipt)) = plan.task.as_ref().zip(plan.receipt()) else { return Ok(()) };
    task::track_hold(rows, labels.task_id, receipt, plan.state == PlanState::InReview)
}

fn set_step(
    rows: &mut dyn Rows,
    plan: &mut Plan,
    number: usize,
    (state, stop_reason): (StepState, Option<StopReason>),
    mover: Mover<'_>,
) -> Step<()> {
    let call = plan.step(number).and_then(|step| step.call);
    let stepped = mover.about(plan, Stepped { step: number, state, call, stop_reason });
    let note = mover.write(rows, &Event::PlanStepped(stepped))?;
    for step in plan.steps.iter_mut().filter(|step| step.number == number) {
        (step.state, step.stop_reason, step.note) = (state, stop_reason, note);
    }
    Ok(())
}
