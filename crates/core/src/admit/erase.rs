//! Ends the work that cannot go on once its content is erased.

use super::{Rows, Step, current, deliver, end, follow::put_review, output, plan, task};
use crate::{
    CallId, OutputId, PlanId, Reason, Status, StopReason, TaskId,
    event::{Attached, Ended},
    output::State,
    review::Review,
};

/// The work that is about one subject.
#[derive(Clone, Debug, Default)]
pub struct Works {
    pub calls: Vec<CallId>,
    pub outputs: Vec<OutputId>,
    pub tasks: Vec<TaskId>,
    pub plans: Vec<PlanId>,
}

/// Cancels whatever of it is open, and gives that.
pub fn cancel_for_erasure(rows: &mut dyn Rows, works: &Works) -> Step<Works> {
    let mut cancelled = Works::default();
    for id in &works.calls {
        let call = current(rows, *id)?;
        if matches!(call.status, Status::Held | Status::Approved) {
            let ended = Ended::new(*id, Status::Cancelled, Reason::Erased.into());
            let call = end(rows, call, ended, Attached::default())?;
            deliver(rows, &call)?;
            cancelled.calls.push(*id);
        }
        withdraw_review(rows, id.seq)?;
    }
    for id in &works.outputs {
        let output = output::current_output(rows, *id)?;
        if output.state.is_open() {
            output::move_to(rows, output, State::Cancelled)?;
            cancelled.outputs.push(*id);
        }
        withdraw_review(rows, id.0)?;
    }
    for id in &works.plans {
        if rows.plan(id)?.is_some() {
            plan::abandon(rows, *id, StopReason::PolicyDenied)?;
        }
    }
    for id in &works.tasks {
        cancelled.tasks.extend(task::cancel_task(rows, *id)?.then_some(*id));
    }
    Ok(cancelled)
}

/// Nobody can review what they cannot read.
fn withdraw_review(rows: &mut dyn Rows, item: u64) -> Step<()> {
    if let Some(review) = rows.review(&item)?.filter(|review| review.need.is_some()) {
        put_review(rows, Review { need: None, ..review })?;
    }
    Ok(())
}
