//! What agents put on record besides calls. No decision ever reads it.

use super::{Principal, Refusal, Rows, Step, check_principal, covering, task};
use crate::{
    CallId, Name, Reason, Via,
    event::{Attached, Event, Sealed},
    policy::Policy,
    rollout::Stage,
    stop::Work,
};

/// Refuses an agent that is stopped, or whose session is not running.
pub fn check_at_work(rows: &mut dyn Rows, principal: &Principal, policy: &Policy) -> Step<()> {
    check_principal(rows, principal)?;
    if Stage::of(policy, &principal.actor, None) == Stage::Replay {
        return Err(Refusal::NotEligible(Reason::NotLive.meaning()).into());
    }
    if let Via::Session(id) = principal.via {
        return task::running_session(rows, id).map(drop);
    }
    let standing = principal.actor.agent().map(|agent| rows.session(agent)).transpose()?.flatten();
    let work =
        Work { session: standing.map(|session| session.id), ..Work::of(&principal.actor, policy) };
    covering(rows.stops(), &work)
        .map_or(Ok(()), |stop| Err(Refusal::StoppedWork(stop.clone()).into()))
}

/// As `check_at_work`, for what others would see or rely on, which a shadow may not do.
pub fn check_live(rows: &mut dyn Rows, principal: &Principal, policy: &Policy) -> Step<()> {
    check_at_work(rows, principal, policy)?;
    let labels = match principal.via {
        Via::Session(id) => rows.task_session(&id)?.map(|session| session.labels),
        _ => None,
    };
    if Stage::of(policy, &principal.actor, labels.as_deref()) <= Stage::Shadow {
        return Err(Refusal::NotEligible("it runs in shadow, and has no effect").into());
    }
    Ok(())
}

/// Gives the note's number.
pub fn remember(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    space: Name,
    note: Sealed,
) -> Step<u64> {
    check_live(rows, principal, policy)?;
    let (seq, by, via) = (rows.next_seq(), principal.actor.clone(), principal.via);
    rows.append(
        &Event::Remembered { space, by, via, content: note.digest },
        Attached::content(note),
    )?;
    Ok(seq)
}

/// An instruction that an agent found in content. A stop does not keep it from saying so.
pub fn report(
    rows: &mut dyn Rows,
    principal: &Principal,
    call: Option<CallId>,
    text: Sealed,
) -> Step<u64> {
    super::check_token(rows, principal.via)?;
    let (seq, by, via) = (rows.next_seq(), principal.actor.clone(), principal.via);
    rows.append(&Event::Reported { call, by, via, note: text.digest }, Attached::note(text))?;
    Ok(seq)
}

/// Clears a standing session's history and its untrusted mark.
pub fn reset_history(
    rows: &mut dyn Rows,
    principal: &Principal,
    agent: Name,
    reason: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    rows.put_history(&agent, None);
    let reset = Event::HistoryReset {
        agent,
        by: principal.actor.clone(),
        via: principal.via,
        note: reason.digest,
    };
    Ok(rows.append(&reset, Attached::note(reason))?)
}
