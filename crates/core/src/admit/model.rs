//! A request to a model reserves its worst case when it is admitted, and settles once when it ends.

use super::{Judged, Rows, Step, spend::Seat, task};
use crate::{
    Actor, Key, Name, Reason, SessionId, Status,
    call::Call,
    event::{Asked, Cause, Ended},
    limit::Charge,
    model::{Allowance, Metered, Observed, Spend, Unit, meter_name},
    policy::Policy,
    task::{SessionState, TaskSession},
};

/// Chooses the request's cap, and sets what it would use of its budgets and limits.
pub(super) fn fit(rows: &mut dyn Rows, judged: &mut Judged, seat: &Seat) -> Step<()> {
    let Some(inference) = &mut judged.judgement.inference else { return Ok(()) };
    let (mut budget, mut renews_at) = (Allowance::UNBOUNDED, None);
    match seat {
        Seat::Free => {}
        Seat::Standing(agent, session, stated) => {
            let used = rows.meter(agent)?.unwrap_or_default().used(session.id);
            (budget, renews_at) = (Allowance::from(*stated).after(used), Some(session.expires_at));
        }
        Seat::Task(chain) => {
            for session in chain {
                budget = budget.within(left(rows, &judged.policy, session)?);
            }
        }
    }
    let mut room = budget;
    for (unit, charge) in &inference.limits {
        let used = rows.window(&charge.key)?.unwrap_or_default().used(charge.window, rows.now());
        room = room.within(Allowance::of(*unit, charge.max.minus(used)));
    }
    let cap = inference.worst_case.cap(room);
    let spend = inference.worst_case.spend(cap);
    (inference.reservation.cap, inference.reservation.spend) = (cap, spend);
    inference.exhaustion = budget.exceeded_by(spend).map(|unit| Cause {
        rule: Some(unit.to_string().into()),
        until: renews_at,
        ..Reason::BudgetExhausted.into()
    });
    let charges = inference.limits.iter();
    let charges = charges.map(|(unit, it)| Charge { amount: spend.of(*unit), ..it.clone() });
    judged.judgement.charges = charges.collect();
    Ok(())
}

/// Of the lower of its packet's budget and the active policy's.
pub(super) fn left(rows: &mut dyn Rows, policy: &Policy, session: &TaskSession) -> Step<Allowance> {
    let (agent, id) = (session.member.agent.name(), session.id());
    let used = rows.meter(&meter_name(agent, Some(id)))?.unwrap_or_default().used(id);
    let active = policy.allowance(agent, Some(&session.labels.task_type));
    Ok(session.spend_allowed.within(active).after(used))
}

/// The call's own session first, and then those that delegated to it.
fn meters(asked: &Asked) -> impl Iterator<Item = (Name, SessionId)> {
    let above = asked.task.iter().flat_map(|task| &task.delegated_by).map(|it| it.session_id);
    let sessions = asked.session.into_iter().chain(above);
    sessions.map(|id| (meter_name(asked.by.name(), asked.task.as_ref().map(|_| id)), id))
}

fn observed(asked: &Asked) -> Option<Observed> {
    let (model, prompt) = (asked.target.model()?.clone(), asked.reservation.as_ref()?.prompt);
    Some(Observed { version: asked.version.clone(), model, prompt })
}

pub(super) fn on_dispatch(rows: &mut dyn Rows, asked: &Asked) -> Step<()> {
    let Some(reservation) = &asked.reservation else { return Ok(()) };
    let mut seen = observed(asked);
    for (name, session) in meters(asked) {
        let mut meter = rows.meter(&name)?.unwrap_or_default();
        meter.reserve(session, reservation.spend);
        if let Some(seen) = seen.take() {
            meter.observe(seen);
        }
        rows.put_meter(&name, Some(meter));
    }
    keep_awake(rows, asked)
}

/// Asking a model, and getting its answer, show that the agent has not vanished.
fn keep_awake(rows: &mut dyn Rows, asked: &Asked) -> Step<()> {
    for (_, id) in meters(asked).filter(|_| asked.task.is_some()) {
        if let Some(session) =
            rows.task_session(&id)?.filter(|it| it.state == SessionState::Running)
        {
            let active_at = rows.now();
            task::put(rows, TaskSession { active_at, ..session });
        }
    }
    Ok(())
}

/// Puts what a request used in place of what it reserved, and gives its ending with that charge.
/// An ending that comes without one, as after a crash, is charged the reservation.
pub(super) fn settle(rows: &mut dyn Rows, call: &Call, ended: Ended) -> Step<Ended> {
    let running = call.asked.reservation.as_ref().filter(|_| call.status == Status::Running);
    let Some(reservation) = running else { return Ok(ended) };
    let metered = match &ended.metered {
        Some(metered) => **metered,
        None if ended.cause.reason == Some(Reason::NotSent) => Metered::default(),
        None => Metered::estimated(reservation.spend),
    };
    for (name, session) in meters(&call.asked) {
        let mut meter = rows.meter(&name)?.unwrap_or_default();
        meter.settle(session, reservation.spend, metered.spend);
        rows.put_meter(&name, Some(meter));
    }
    for key in &call.limits {
        let unit = if reservation.usd_limits.contains(key) { Unit::Usd } else { Unit::Tokens };
        if let Some(mut window) = rows.window(key)? {
            window.amend(call.id().seq, metered.spend.of(unit));
            rows.put_window(key, Some(window));
        }
    }
    if let Some(agent) = call.asked.by.agent().filter(|_| metered.spend != Spend::default()) {
        let mut spending = rows.spending(agent)?.unwrap_or_default();
        spending.add(call.asked_at, metered.spend);
        spending.latest = observed(&call.asked);
        rows.put_spending(agent, Some(spending));
    }
    keep_awake(rows, &call.asked)?;
    Ok(Ended { metered: Some(Box::new(metered)), ..ended })
}

/// What an output was made with: as observed in its session, or else as declared.
pub(super) struct Maker {
    pub model: Option<Name>,
    pub prompt: Option<Key>,
    pub families: Vec<Name>,
}

pub(super) fn maker(
    rows: &mut dyn Rows,
    policy: &Policy,
    (by, on_task): (&Actor, Option<SessionId>),
    declared_prompt: Option<Key>,
) -> Step<Maker> {
    let Some(contract) = policy.contract_of(by) else {
        return Ok(Maker { model: None, prompt: declared_prompt, families: Vec::new() });
    };
    let meter = rows.meter(&meter_name(by.name(), on_task))?.unwrap_or_default();
    Ok(match meter.latest.filter(|seen| seen.version.as_ref() == Some(&contract.version)) {
        Some(seen) => Maker {
            model: Some(seen.model),
            prompt: Some(seen.prompt),
            families: policy.config.families_of(contract, &meter.models),
        },
        None => Maker {
            model: contract.declared_model().cloned(),
            prompt: declared_prompt,
            families: policy.config.families(contract),
        },
    })
}
