//! Live supervision: watching a session, stepping in, and what that does to its calls.

use super::{Principal, Refusal, Rows, Step, check_principal, task};
use crate::{
    Name, Reason, SessionId, Verdict,
    approval::ApprovalError,
    event::{Attached, Event},
    judge::{Judgement, Objection},
    policy::Policy,
    review::{Item, WATCH_LASTS, Watch},
    task::history_name,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Watching {
    /// Starts or renews the watch, and steps in or out if it says so.
    On {
        step_in: Option<bool>,
    },
    Off,
}

/// `target` is a session on a task, or the name of a caller that works outside tasks. Watching a
/// session watches its whole chain.
pub fn watch(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    target: Name,
    watching: Watching,
) -> Step<Watch> {
    check_principal(rows, principal)?;
    let (by, now) = (&principal.actor, rows.now());
    let (name, target) = match target.parse::<SessionId>() {
        Ok(id) if policy.actor(&target).is_none() => {
            let session = task::current_session(rows, id)?;
            if watching != Watching::Off && !session.state.is_open() {
                return Err(Refusal::SessionIs(session.state).into());
            }
            let first = session.labels.delegated_by.first().map_or(id, |it| it.session_id);
            let name = history_name(&session.member.agent, Some(id), Some(&session.labels));
            (name, first.to_string().into())
        }
        _ => match policy.actor(&target).ok_or(Refusal::NoSuch("session or caller"))? {
            own if own == *by => return Err(ApprovalError::OwnRequest.into()),
            _ => (target.clone(), target),
        },
    };
    let before = rows.watch(&name)?;
    let was = before.as_ref().map(|it| (it.by.clone(), it.is_live(policy, now), it.stepped_in));
    let (stepped_in, recent) = before.map(|it| (it.stepped_in, it.recent)).unwrap_or_default();
    let (until, stepped_in) = match watching {
        Watching::On { step_in } => (now + WATCH_LASTS, step_in.unwrap_or(stepped_in)),
        Watching::Off => (now, stepped_in),
    };
    let watch = Watch { target, by: by.clone(), until, stepped_in, recent };
    let is_watching = watching != Watching::Off;
    // Looking again is no news.
    if was != Some((by.clone(), is_watching, stepped_in)) {
        let (target, by, via) = (watch.target.clone(), by.clone(), principal.via);
        let event = Event::Watched { target, watching: is_watching, stepped_in, by, via };
        rows.append(&event, Attached::default())?;
    }
    rows.put_watch(&name, Some(watch.clone()).filter(|_| is_watching || stepped_in));
    Ok(watch)
}

pub(super) fn objection(
    rows: &mut dyn Rows,
    policy: &Policy,
    name: &Name,
    judgement: &Judgement,
) -> Step<Option<Objection>> {
    let (watch, now) = (rows.watch(name)?, rows.now());
    if judgement.must_be_watched && !watch.as_ref().is_some_and(|it| it.is_live(policy, now)) {
        return Ok(Some(Objection::denial(Reason::Unwatched)));
    }
    let holds = watch.is_some_and(|watch| watch.stepped_in) && judgement.target.is_effect();
    Ok(holds.then(|| Objection::new(Verdict::Hold, Reason::SteppedIn)))
}

pub(super) fn note(rows: &mut dyn Rows, name: &Name, item: Item) -> Step<()> {
    if let Some(mut watch) = rows.watch(name)? {
        watch.note(item);
        rows.put_watch(name, Some(watch));
    }
    Ok(())
}

/// Drops a watch whose supervisor has left.
pub fn expire_watch(rows: &mut dyn Rows, name: &Name) -> Step<()> {
    if rows.watch(name)?.is_some_and(|watch| !watch.stepped_in && watch.until <= rows.now()) {
        rows.put_watch(name, None);
    }
    Ok(())
}
