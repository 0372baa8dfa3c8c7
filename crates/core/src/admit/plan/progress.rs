//! What happens to a plan by itself: as its calls end, as time passes, and when it stops.

use super::{Mover, draft, grounds, load, move_plan, put, set_step};
use crate::{
    PlanId, Reason, Status, StopReason,
    admit::{Rows, Step, deliver, end},
    call::Call,
    event::{Attached, Cause, Ended},
    plan::{Plan, PlanState, PlanStep, PreflightFinding, StepKind, StepState, holder},
    task::TaskSession,
};

fn numbers(plan: &Plan, wanted: impl Fn(&PlanStep) -> bool) -> Vec<usize> {
    plan.steps.iter().filter(|step| wanted(step)).map(|step| step.number).collect()
}

fn skip(rows: &mut dyn Rows, plan: &mut Plan, steps: Vec<usize>) -> Step<()> {
    let skipped = (StepState::Skipped, plan.stop_reason);
    steps.into_iter().try_for_each(|step| set_step(rows, plan, step, skipped, Mover::default()))
}

/// Takes every step that is Ambit's own to take, finishes the plan if nothing is left, and keeps it.
pub(super) fn advance(rows: &mut dyn Rows, mut plan: Plan) -> Step<()> {
    let now = rows.now();
    let is_ripe = |plan: &Plan, step: &PlanStep| match step.kind {
        StepKind::RequestApproval => plan.state == PlanState::Approved,
        StepKind::Wait => step.until.is_some_and(|until| until <= now),
        StepKind::Stop => true,
        _ => false,
    };
    while let Some(step) = plan.steps.iter().find(|it| is_ripe(&plan, it) && plan.is_in_turn(it)) {
        let (number, why) = (step.number, step.stop_reason);
        set_step(rows, &mut plan, number, (StepState::Done, why), Mover::default())?;
        if let Some(why) = why {
            return halt(rows, plan, why, Mover::default());
        }
    }
    let is_open = |step: &PlanStep| !step.state.is_settled();
    if plan.state == PlanState::Stopping {
        let idle = numbers(&plan, |it| it.state.is_startable() && !may_be_needed(&plan, it));
        skip(rows, &mut plan, idle)?;
        if !plan.steps.iter().any(is_open) {
            move_plan(rows, &mut plan, PlanState::Stopped, Mover::default())?;
        }
    } else if plan.state.is_under_way()
        && !plan.steps.iter().any(|step| is_open(step) && step.undoes.is_none())
    {
        let unneeded = numbers(&plan, is_open);
        skip(rows, &mut plan, unneeded)?;
        move_plan(rows, &mut plan, PlanState::Completed, Mover::default())?;
    }
    put(rows, &plan)?;
    Ok(())
}

/// Whether it is the undo of a step that has had, or may yet have, its effect.
fn may_be_needed(plan: &Plan, step: &PlanStep) -> bool {
    let undone = step.undoes.and_then(|number| plan.step(number));
    plan.deadline.is_some()
        && undone.is_some_and(|it| {
            matches!(it.state, StepState::Done | StepState::Running | StepState::Unknown)
        })
}

/// Ends the plan's way forward. Its roll-backs stay on offer.
pub(super) fn halt(
    rows: &mut dyn Rows,
    mut plan: Plan,
    why: StopReason,
    mover: Mover<'_>,
) -> Step<()> {
    plan.deadline = Some(rows.now() + plan.lasts);
    wind_up(rows, plan, why, mover)
}

/// Without a deadline, nothing is rolled back either.
fn wind_up(rows: &mut dyn Rows, mut plan: Plan, why: StopReason, mover: Mover<'_>) -> Step<()> {
    plan.stop_reason.get_or_insert(why);
    let is_dropped = |step: &PlanStep| {
        (step.state.is_startable() || step.state == StepState::Held) && !may_be_needed(&plan, step)
    };
    let dropped = numbers(&plan, is_dropped);
    let held = plan.steps.iter().filter(|step| step.state == StepState::Held && is_dropped(step));
    let held: Vec<_> = held.filter_map(|step| step.call).collect();
    skip(rows, &mut plan, dropped)?;
    let is_over = plan.steps.iter().all(|step| step.state.is_settled());
    let to = if is_over { PlanState::Stopped } else { PlanState::Stopping };
    if plan.state != to {
        move_plan(rows, &mut plan, to, mover)?;
    }
    // Kept first, since ending a call looks its plan up.
    put(rows, &plan)?;
    for id in held {
        let is_waiting = |call: &Call| matches!(call.status, Status::Held | Status::Approved);
        if let Some(call) = rows.call(id.seq)?.filter(is_waiting) {
            let ended = Ended::new(id, Status::Cancelled, Reason::PlanStopped.into());
            let call = end(rows, call, ended, Attached::default())?;
            deliver(rows, &call)?;
        }
    }
    Ok(())
}

/// Records whatever of the plan has fallen due.
pub fn expire(rows: &mut dyn Rows, id: PlanId) -> Step<()> {
    let now = rows.now();
    if rows.plan(&id)?.and_then(|plan| plan.due()).is_none_or(|due| now < due) {
        return Ok(());
    }
    let plan = load(rows, id)?;
    let blocked = plan.steps.iter().find(|step| step.state == StepState::Blocked);
    let why = blocked.and_then(|step| step.stop_reason).unwrap_or(StopReason::BudgetExhausted);
    match plan.state {
        _ if plan.deadline.is_none_or(|deadline| now < deadline) => advance(rows, plan),
        PlanState::Draft | PlanState::Stopping => abandon(rows, id, why),
        _ => halt(rows, plan, why, Mover::default()),
    }
}

/// Drops a draft, or stops a plan with no roll-back: after a restore, or an erasure.
pub fn abandon(rows: &mut dyn Rows, id: PlanId, why: StopReason) -> Step<()> {
    let plan = load(rows, id)?;
    match plan.state {
        PlanState::Draft => draft::drop_draft(rows, &plan),
        PlanState::Completed | PlanState::Stopped => Ok(()),
        _ => wind_up(rows, Plan { deadline: None, ..plan }, why, Mover::default()),
    }
}

/// A failed session takes its plans with it, as it does its holds.
pub(in crate::admit) fn after_failure(
    rows: &mut dyn Rows,
    session: &TaskSession,
    why: StopReason,
) -> Step<()> {
    let holder = holder(&session.member.agent, Some(session.id()), Some(&session.labels));
    for id in rows.open_plans(&holder)?.unwrap_or_default() {
        if rows.plan(&id)?.is_some_and(|plan| plan.session == Some(session.id())) {
            abandon(rows, id, why)?;
        }
    }
    Ok(())
}

/// Where a call's status puts its step. One that was never sent leaves the step to be tried again.
fn step_for(call: &Call, findings: &[PreflightFinding]) -> (StepState, Option<StopReason>) {
    let reason = call.cause().and_then(|cause| cause.reason);
    let why = findings.first().map(PreflightFinding::stop_reason).or(reason.map(StopReason::from));
    match call.status {
        Status::Held | Status::Approved => (StepState::Held, None),
        Status::Running => (StepState::Running, None),
        Status::Unknown => (StepState::Unknown, None),
        Status::Completed => (StepState::Done, None),
        Status::Denied => (StepState::Blocked, why),
        Status::Failed if reason == Some(Reason::NotSent) => (StepState::Blocked, why),
        Status::Failed => (StepState::Stopped, Some(StopReason::ProviderUnavailable)),
        Status::Rejected => (StepState::Stopped, Some(StopReason::ReviewerRejected)),
        Status::Expired => (StepState::Blocked, Some(StopReason::BudgetExhausted)),
        Status::Cancelled => (StepState::Pending, None),
    }
}

/// For a call that has been asked, released or ended: moves its step, if it is one.
pub(in crate::admit) fn follow(rows: &mut dyn Rows, call: &Call) -> Step<()> {
    grounds::note_call_approval(rows, call)?;
    let Some(planned) = &call.asked.planned else { return Ok(()) };
    let (mut plan, number) = (load(rows, planned.plan)?, planned.step);
    let is_new = call.status_seq == call.id().seq;
    let Some(step) = plan.steps.iter_mut().find(|step| step.number == number) else {
        return Ok(());
    };
    if is_new {
        (step.call, step.findings) = (Some(call.id()), planned.findings.clone());
    } else if step.call != Some(call.id()) || !step.state.is_in_flight() {
        return Ok(());
    }
    if let Some(Cause { reason: Some(reason), rule, .. }) = call.cause()
        && call.status == Status::Denied
        && step.findings.is_empty()
    {
        step.findings.push(PreflightFinding::denial(*reason, rule.clone()));
    }
    let to = step_for(call, &step.findings);
    if is_new || to.0 != step.state {
        set_step(rows, &mut plan, number, to, Mover::default())?;
    }
    if to.0 == StepState::Done {
        let passed =
            |it: &PlanStep| it.number < number && it.kind.is_thought() && it.state.is_startable();
        for thought in numbers(&plan, passed) {
            set_step(rows, &mut plan, thought, (StepState::Skipped, None), Mover::default())?;
        }
    }
    match to {
        (StepState::Stopped, Some(why)) if plan.state.is_under_way() => {
            halt(rows, plan, why, Mover::default())
        }
        _ => advance(rows, plan),
    }
}
