//! What happens to a call by itself: its outcome, its deadline, its node's death.

use super::{Claim, Principal, Refusal, Rows, Step, check_token, current, end, give_back, record};
use crate::{
    CallId, NodeId, Reason, Span, Status, Time,
    call::{self, Call},
    event::{Attached, Cause, Ended, Event, Sealed},
};

/// Records what came of sending a call. Repeating it after an unclear commit changes nothing.
pub fn settle(rows: &mut dyn Rows, ended: Ended, attached: Attached, was_sent: bool) -> Step<Call> {
    let call = current(rows, ended.call)?;
    let recorded = |had: &Ended| {
        (had.status, had.result, &had.cause) == (ended.status, ended.result, &ended.cause)
    };
    if call.ended.as_deref().is_some_and(recorded) {
        return Ok(call);
    }
    if call.status == Status::Running {
        if !was_sent {
            give_back(rows, &call)?;
        }
        return end(rows, call, ended, attached);
    }
    // Another node gave this one up for dead. What it learnt is flagged, and ends the doubt.
    let call = record(rows, call, Event::Late(ended.clone()), attached.clone())?;
    if call.status == Status::Unknown && call::may_become(call.status, ended.status) {
        if !was_sent {
            give_back(rows, &call)?;
        }
        return end(rows, call, ended, attached);
    }
    // A person took it for failed and freed its `once` value, but the effect did happen.
    if let Some(once) = call.once.filter(|_| ended.status == Status::Completed)
        && rows.claim(once)?.is_none()
    {
        rows.put_claim(once, Some(Claim::lasting(call.id().seq)));
    }
    Ok(call)
}

/// Ends a call that was never sent, if the unconfirmed commit that let it run did land. `released`
/// tells that commit's entry from one by which someone else has since let the same call run.
pub fn abandon(
    rows: &mut dyn Rows,
    ended: Ended,
    released: (u64, Time, Option<NodeId>),
) -> Step<()> {
    let call = current(rows, ended.call)?;
    if call.status == Status::Running && (call.status_seq, call.since, call.node) == released {
        settle(rows, ended, Attached::default(), false)?;
    }
    Ok(())
}

/// The caller has the outcome, so the same request from now on is a new call.
pub fn deliver(rows: &mut dyn Rows, call: &Call) -> Step<()> {
    if let Some(repeat) = call.asked.repeat.filter(|_| !call.status.is_open())
        && rows.repeat(repeat)?.is_some_and(|claim| claim.call == call.id().seq)
    {
        rows.put_repeat(repeat, None)?;
    }
    Ok(())
}

/// Ends the call that starts at this entry, if its deadline has passed.
pub fn expire(rows: &mut dyn Rows, seq: u64) -> Step<()> {
    rows.call(seq)?.map(|call| end_if_due(rows, call)).transpose().map(drop)
}

pub(super) fn end_if_due(rows: &mut dyn Rows, call: Call) -> Step<Call> {
    if call.deadline().is_none_or(|deadline| rows.now() < deadline) {
        return Ok(call);
    }
    let ended = match call.status {
        Status::Running if call.asked.report_optional => {
            Ended::new(call.id(), Status::Expired, Reason::NotReported.into())
        }
        Status::Running => lost(&call, Reason::NoReply.into()),
        _ => Ended::new(call.id(), Status::Expired, Cause::default()),
    };
    end(rows, call, ended, Attached::default())
}

/// Ends a call whose node is gone. `patience` says how long an upstream may still be working on it.
pub fn interrupt(
    rows: &mut dyn Rows,
    seq: u64,
    node: NodeId,
    patience: &dyn Fn(&str) -> Option<Span>,
) -> Step<()> {
    let in_flight = |call: &Call| call.status == Status::Running && call.node == Some(node);
    if let Some(call) = rows.call(seq)?.filter(in_flight) {
        let upstream =
            call.asked.target.upstream.as_deref().filter(|_| call.asked.target.is_effect());
        let until = upstream.and_then(patience).map(|patience| rows.now() + patience);
        let ended = lost(&call, Cause { until, ..Reason::Interrupted.into() });
        end(rows, call, ended, Attached::default())?;
    }
    Ok(())
}

/// Ends a call that was unfinished in a backup, and names it if it is now unknown. Even a held one
/// may have been approved and run since, so it takes its `once` value with it.
pub fn forget(rows: &mut dyn Rows, seq: u64) -> Step<Option<CallId>> {
    let Some(call) = rows.call(seq)?.filter(|call| call.status.is_pending()) else {
        return Ok(None);
    };
    let status = if call.asked.target.is_effect() { Status::Unknown } else { Status::Cancelled };
    let ended = Ended::new(call.id(), status, Reason::Interrupted.into());
    let call = end(rows, call, ended, Attached::default())?;
    if let Some(once) = call.once
        && rows.claim(once)?.is_none()
    {
        rows.put_claim(once, Some(super::Claim::lasting(seq)));
    }
    Ok((status == Status::Unknown).then_some(call.id()))
}

/// The ending of a call that was sent and never answered. A read is never unknown.
pub fn lost(call: &Call, cause: Cause) -> Ended {
    let status = if call.asked.target.is_effect() { Status::Unknown } else { Status::Failed };
    Ended::new(call.id(), status, cause)
}

/// Records the upstream's request for input, and gives its number.
pub fn question(rows: &mut dyn Rows, id: CallId, content: Sealed) -> Step<u64> {
    let call = current(rows, id)?;
    if call.status != Status::Running {
        return Err(Refusal::CallIs(call.status).into());
    }
    let seq = rows.next_seq();
    record(
        rows,
        call,
        Event::Questioned { call: id, content: content.digest },
        Attached::content(content),
    )?;
    Ok(seq)
}

pub fn answer(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: CallId,
    question: u64,
    content: Sealed,
) -> Step<()> {
    check_token(rows, principal.via)?;
    let call = current(rows, id)?;
    if call.asked.by != principal.actor || call.open_question() != Some(question) {
        return Err(Refusal::NoOpenQuestion.into());
    }
    if let Some(stop) = super::covering(rows.stops(), &call.asked.work()) {
        return Err(Refusal::Stopped(stop.clone()).into());
    }
    let answered = Event::Answered { call: id, via: principal.via, content: content.digest };
    record(rows, call, answered, Attached::content(content)).map(drop)
}
