//! Each destination's progress. A step that was worked out from a stale row changes nothing.

use super::{Principal, Refusal, Rows, Step, check_principal};
use crate::{
    FollowUpId, Key, Name, NodeId, Span,
    destination::{Progress, Trouble},
    event::{Attached, Event},
};

/// A shorter outage is nobody's business.
const RECORD_TROUBLE_AFTER: Span = Span::minutes(1);

/// Makes `node` the one that sends, unless another has it whose lease has not `lapsed`.
pub fn take_destination(
    rows: &mut dyn Rows,
    destination: Name,
    course: Key,
    node: NodeId,
    lapsed: Option<NodeId>,
) -> Step<Option<Progress>> {
    let progress = match rows.progress(&destination)? {
        Some(known) if known.node != node && Some(known.node) != lapsed => return Ok(None),
        Some(known) if known.course == course => Progress { node, ..known },
        _ => {
            clear_trouble(rows, &destination)?;
            Progress { destination, course, cursor: 0, node, sent_at: None, trouble: None }
        }
    };
    Ok(Some(put(rows, progress)))
}

/// What a destination's answer adds to a follow-up.
pub enum Told {
    /// A work tracker has this name for it.
    Tracked(FollowUpId, String),
    Escalated(FollowUpId),
}

/// Moves the cursor, past what was sent or past what is not for this destination.
pub fn advance_destination(
    rows: &mut dyn Rows,
    seen: &Progress,
    cursor: u64,
    was_sent: bool,
    told: Option<Told>,
) -> Step<Option<Progress>> {
    let Some(mut progress) = unchanged(rows, seen)? else { return Ok(None) };
    if let Some(Told::Tracked(id, _) | Told::Escalated(id)) = told
        && let Some(mut follow_up) = rows.follow_up(&id)?
    {
        match told {
            Some(Told::Tracked(_, reference)) => {
                follow_up.references.insert(seen.destination.clone(), reference);
            }
            _ => follow_up.escalated_at = follow_up.escalated_at.or(Some(rows.now())),
        }
        rows.put_follow_up(&id, Some(follow_up));
    }
    if was_sent {
        clear_trouble(rows, &seen.destination)?;
        (progress.sent_at, progress.trouble) = (Some(rows.now()), None);
    }
    Ok(Some(put(rows, Progress { cursor, ..progress })))
}

/// `wait` is None if it is gone for good.
pub fn fail_destination(
    rows: &mut dyn Rows,
    seen: &Progress,
    error: String,
    wait: Option<Span>,
) -> Step<()> {
    let Some(progress) = unchanged(rows, seen)? else { return Ok(()) };
    let now = rows.now();
    let (since, failures, was_recorded) = progress
        .trouble
        .as_ref()
        .map_or((now, 0, false), |it| (it.since, it.failures, it.recorded));
    let recorded = was_recorded || wait.is_none() || now >= since + RECORD_TROUBLE_AFTER;
    if recorded && !was_recorded {
        let destination = seen.destination.clone();
        rows.append(&Event::DestinationFailing { destination }, Attached::default())?;
    }
    let (failures, retry_at) = (failures.saturating_add(1), wait.map(|wait| now + wait));
    let trouble = Some(Trouble { since, failures, error, retry_at, recorded });
    put(rows, Progress { trouble, ..progress });
    Ok(())
}

/// Has a failing destination tried again at once. `skip` gives up on the notice that it is stuck at.
pub fn retry_destination(
    rows: &mut dyn Rows,
    principal: &Principal,
    destination: Name,
    skip: bool,
) -> Step<()> {
    check_principal(rows, principal)?;
    let failing = rows.progress(&destination)?.filter(|it| it.trouble.is_some());
    let mut progress = failing.ok_or(Refusal::NoSuch("failing destination"))?;
    progress.trouble.iter_mut().for_each(|trouble| trouble.retry_at = Some(rows.now()));
    let skipped = skip && progress.cursor < rows.posted(&super::OUTBOX)?.unwrap_or_default().0;
    progress.cursor += u64::from(skipped);
    let (by, via) = (principal.actor.clone(), principal.via);
    let event = Event::DestinationRetried { destination: destination.clone(), skipped, by, via };
    rows.append(&event, Attached::default())?;
    put(rows, progress);
    // The next notice may be long in coming, and nothing is owed until then.
    if skip { clear_trouble(rows, &destination) } else { Ok(()) }
}

pub fn clear_trouble(rows: &mut dyn Rows, destination: &Name) -> Step<()> {
    let Some(mut progress) = rows.progress(destination)? else { return Ok(()) };
    if progress.trouble.take().is_some_and(|trouble| trouble.recorded) {
        let destination = destination.clone();
        rows.append(&Event::DestinationCleared { destination }, Attached::default())?;
    }
    put(rows, progress);
    Ok(())
}

fn unchanged(rows: &mut dyn Rows, seen: &Progress) -> Step<Option<Progress>> {
    let place = |it: &Progress| (it.node, it.course, it.cursor);
    Ok(rows.progress(&seen.destination)?.filter(|now| place(now) == place(seen)))
}

fn put(rows: &mut dyn Rows, progress: Progress) -> Progress {
    rows.put_progress(&progress.destination, Some(progress.clone()));
    progress
}
