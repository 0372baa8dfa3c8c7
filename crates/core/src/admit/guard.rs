//! Guardrails: what a denied call costs its agent.

use super::{ActiveStop, Rows, Session, Step, license};
use crate::{
    CallId, Name, Reason, StopId,
    call::Call,
    config::AgentConfig,
    event::{Attached, Event},
    judge::Offence,
    license::DemotionCause,
    policy::Policy,
    review::Item,
    stop::{ScopeType, Stop, StopKind},
};

pub(super) fn after_denial(
    rows: &mut dyn Rows,
    call: &Call,
    (policy, contract): (&Policy, &AgentConfig),
    offence: Option<Offence>,
    random: u64,
) -> Step<()> {
    let Some(agent) = call.asked.by.agent() else { return Ok(()) };
    match offence {
        Some(Offence::PromptChanged) => {
            match call.asked.session.filter(|_| call.asked.task.is_some()) {
                Some(session) => super::task::hand_to_person(rows, session),
                None => quarantine(rows, agent, Some(call.id()), Some("prompt".into()), random),
            }
        }
        Some(Offence::NeverEvent { rule }) => {
            quarantine(rows, agent, Some(call.id()), Some(rule), random)
        }
        Some(Offence::Prohibited) => license::demote(
            rows,
            policy,
            agent,
            DemotionCause::ForbiddenAttempt,
            Item::Call(call.id()),
        ),
        None if call.asked.cause.reason == Some(Reason::InvalidArguments)
            && call.asked.task.is_some() =>
        {
            let Some((most, id)) = contract.on_failure.garbled_calls.zip(call.asked.session) else {
                return Ok(());
            };
            let session = super::task::current_session(rows, id)?;
            let trips = session.garbled + 1 >= u64::from(most);
            super::task::put(
                rows,
                crate::task::TaskSession { garbled: session.garbled + 1, ..session },
            );
            if trips { quarantine(rows, agent, Some(call.id()), None, random) } else { Ok(()) }
        }
        None if call.asked.cause.reason == Some(Reason::InvalidArguments) => {
            let (Some(most), Some(session)) =
                (contract.on_failure.garbled_calls, rows.session(agent)?)
            else {
                return Ok(());
            };
            let trips = session.garbled + 1 >= u64::from(most);
            rows.put_session(
                agent,
                Some(Session { garbled: if trips { 0 } else { session.garbled + 1 }, ..session }),
            );
            if trips { quarantine(rows, agent, Some(call.id()), None, random) } else { Ok(()) }
        }
        None => Ok(()),
    }
}

/// In the same commit as the call that earned it, so the agent's very next call is refused.
pub(super) fn quarantine(
    rows: &mut dyn Rows,
    agent: &Name,
    call: Option<CallId>,
    rule: Option<Name>,
    random: u64,
) -> Step<()> {
    let stop = Stop {
        stop: StopId(random.rotate_left(32) >> 16),
        scope_type: ScopeType::Agent,
        scope_ref: Some(agent.clone()),
        stop_kind: StopKind::Quarantine,
    };
    let active = ActiveStop { stop: stop.clone(), seq: rows.next_seq() };
    rows.append(&Event::Quarantined { stop, call, rule }, Attached::default())?;
    Ok(rows.put_stops(rows.stops().iter().cloned().chain([active]).collect())?)
}

/// A candidate that goes live makes its quarantine the live agent's, so no later version sheds it.
pub(super) fn inherit_quarantines(rows: &mut dyn Rows, agent: &Name, version: &Name) -> Step<()> {
    let as_candidate = format!("{agent}@{version}");
    let is_inherited = |stop: &Stop| {
        stop.stop_kind == StopKind::Quarantine && stop.scope_ref.as_deref() == Some(&*as_candidate)
    };
    if rows.stops().iter().any(|active| is_inherited(&active.stop)) {
        let mut stops = rows.stops().to_vec();
        // A stored stop is made or lifted, never changed in place.
        rows.put_stops(
            stops.iter().filter(|active| !is_inherited(&active.stop)).cloned().collect(),
        )?;
        for active in stops.iter_mut().filter(|active| is_inherited(&active.stop)) {
            active.stop.scope_ref = Some(agent.clone());
        }
        rows.put_stops(stops)?;
    }
    Ok(())
}
