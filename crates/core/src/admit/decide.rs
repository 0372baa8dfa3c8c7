//! What people, and a call's own caller, can do to it.

use super::{
    Claim, Judged, Principal, Refusal, Rows, Step, check_principal, covering, current, end,
    give_back, plan, record, spend, supervised,
};
use crate::{
    CallId, Name, NodeId, Reason, Status, Verdict,
    approval::{Consent, Pending, Tally, Terms},
    call::Call,
    event::{Attached, Cause, Ended, Event, Hold, Released, Sealed},
    license::Word,
    policy::Policy,
    review::Item,
    stop::Work,
};

#[derive(Debug)]
pub enum Decided {
    /// This request, and no other, must now run the call.
    Run(Call),
    /// It needs another approval, waits for its caller, or was denied when judged again.
    Kept(Call),
}

/// `judged` is the stored call judged again, as its asker's, under the active policy.
pub fn approve(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: CallId,
    consent: &Consent,
    judged: &Judged,
    node: NodeId,
) -> Step<Decided> {
    check_principal(rows, principal)?;
    let (call, hold) = held(rows, id)?;
    let tally =
        pending(&call, &hold, judged.judgement.terms.as_ref()).approve(consent, rows.now())?;
    // As it was asked, and as it would run: the agent's version or the call's action may have moved.
    let now = Work::of(&call.asked.by, &judged.policy)
        .on(judged.packet.as_deref())
        .calling(call.asked.session, &judged.judgement.target);
    if let Some(stop) =
        [call.asked.work(), now].iter().find_map(|work| covering(rows.stops(), work))
    {
        return Err(Refusal::Stopped(stop.clone()).into());
    }
    let approved = Event::Approved {
        call: id,
        by: principal.actor.clone(),
        via: principal.via,
        digest: consent.seen,
    };
    let call = record(rows, call, approved, Attached::default())?;
    supervised::decided(rows, &judged.policy, &principal.actor, Item::Call(id), Word::APPROVED)?;
    if tally == Tally::NeedsMore {
        return Ok(Decided::Kept(call));
    }
    let taken_by =
        (judged.judgement.verdict() == Verdict::HandOver).then(|| consent.person.clone());
    let (status, node) = if call.asked.run_by_caller {
        (Status::Approved, None)
    } else {
        (Status::Running, Some(node))
    };
    let call = release(rows, call, judged, status, node, taken_by)?;
    Ok(if call.status == Status::Running { Decided::Run(call) } else { Decided::Kept(call) })
}

/// Lets an approved call go ahead, unless it would be denied if it were asked now.
pub(super) fn release(
    rows: &mut dyn Rows,
    call: Call,
    judged: &Judged,
    status: Status,
    node: Option<NodeId>,
    taken_by: Option<Name>,
) -> Step<Call> {
    let mut judged = judged.clone();
    let history = judged.consider(rows, &spend::history_of(&call.asked))?;
    let judged = &judged;
    let approved_definition = call.asked.hold.as_ref().and_then(|hold| hold.definition);
    let moved = judged.judgement.definition != approved_definition
        || judged.judgement.target.upstream != call.asked.target.upstream;
    let stale =
        moved.then_some(Reason::DefinitionChanged).or_else(|| approval_lacks(&call, judged));
    let blocked = plan::recheck(rows, &call, judged)?;
    if let Some(cause) = judged.denial(rows, &history)?.or(stale.map(Cause::from)).or(blocked) {
        let attached = Attached { content: None, note: judged.note_for(&cause) };
        let evidence = judged.evidence.clone();
        let ended = Ended { evidence, ..Ended::new(call.id(), Status::Denied, cause) };
        return end(rows, call, ended, attached);
    }
    let once = judged.once.filter(|_| status == Status::Running);
    if let Some(once) = once {
        rows.put_claim(once, Some(Claim::lasting(call.id().seq)));
    }
    let mut limits = Vec::new();
    if status == Status::Running {
        spend::on_dispatch(rows, &call.asked, judged)?;
        limits = judged.limits();
    }
    let evidence = judged.evidence.clone();
    let released = Released {
        call: call.id(),
        status,
        policy: rows.policy_version(),
        node,
        taken_by,
        evidence,
        limits,
        once,
    };
    let call = record(rows, call, Event::Released(released), Attached::default())?;
    plan::follow(rows, &call)?;
    Ok(call)
}

/// The policy can ask for more between a call's approval and its caller claiming it.
fn approval_lacks(call: &Call, judged: &Judged) -> Option<Reason> {
    let hold = call.asked.hold.as_ref().filter(|_| call.status == Status::Approved)?;
    if judged.judgement.verdict() == Verdict::HandOver && call.taken_by.is_none() {
        return Some(Reason::PersonOnly);
    }
    let terms = judged.judgement.terms.as_ref()?;
    let given = terms.approvers.iter().filter(|person| call.approved_by.contains(person)).count();
    let is_short = given < usize::from(terms.approvals) || terms.proof > hold.terms.proof;
    is_short.then_some(Reason::NeedsApproval)
}

pub fn reject(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    id: CallId,
    terms: Option<&Terms>,
    reason: Sealed,
) -> Step<Call> {
    check_principal(rows, principal)?;
    let (call, hold) = held(rows, id)?;
    pending(&call, &hold, terms).may_decide(&principal.actor.name().into(), rows.now())?;
    let call = end_by(rows, principal, call, Status::Rejected, Some(reason))?;
    supervised::decided(rows, policy, &principal.actor, Item::Call(id), Word::REJECTED)?;
    Ok(call)
}

/// Ends the caller's own hold, or asks the node that runs its call to give up.
pub fn cancel(rows: &mut dyn Rows, principal: &Principal, id: CallId) -> Step<Call> {
    super::check_token(rows, principal.via)?;
    let call = current(rows, id)?;
    if call.asked.by != principal.actor || call.asked.lookup {
        return Err(Refusal::NoSuch("call").into());
    }
    match call.status {
        Status::Running if call.cancelling => Ok(call),
        Status::Running => record(
            rows,
            call,
            Event::Cancelling { call: id, via: principal.via },
            Attached::default(),
        ),
        _ => {
            let call = end_by(rows, principal, call, Status::Cancelled, None)?;
            super::deliver(rows, &call)?;
            Ok(call)
        }
    }
}

pub(super) fn cancel_with_session(rows: &mut dyn Rows, call: Call) -> Step<()> {
    let ended = Ended::new(call.id(), Status::Cancelled, Reason::SessionEnded.into());
    // Whoever takes the task next must be able to ask afresh.
    let call = end(rows, call, ended, Attached::default())?;
    super::deliver(rows, &call)
}

/// Says what became of an unknown call, or that a failed one had no effect.
pub fn resolve(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: CallId,
    outcome: Status,
    reason: Sealed,
) -> Step<Call> {
    check_principal(rows, principal)?;
    let call = current(rows, id)?;
    let holds_once = call.once.map(|once| rows.claim(once)).transpose()?.flatten();
    let holds_once = holds_once.is_some_and(|claim| claim.call == id.seq);
    if !(call.status == Status::Unknown || call.status == Status::Failed && holds_once) {
        return Err(Refusal::CallIs(call.status).into());
    }
    if let Some(until) =
        call.cause().and_then(|cause| cause.until).filter(|until| rows.now() < *until)
    {
        return Err(Refusal::TooEarly(until).into());
    }
    if outcome == Status::Failed {
        give_back(rows, &call)?;
    }
    end_by(rows, principal, call, outcome, Some(reason))
}

fn held(rows: &mut dyn Rows, id: CallId) -> Step<(Call, Hold)> {
    let call = current(rows, id)?;
    match call.asked.hold.clone().filter(|_| call.status == Status::Held) {
        Some(hold) => Ok((call, hold)),
        None => Err(Refusal::CallIs(call.status).into()),
    }
}

/// The active policy says who decides. If it no longer covers the call, those it was held for do.
fn pending<'a>(call: &'a Call, hold: &'a Hold, terms: Option<&'a Terms>) -> Pending<'a> {
    Pending {
        digest: call.asked.digest,
        asker: &call.asked.by,
        terms: terms.unwrap_or(&hold.terms),
        deadline: hold.deadline,
        given: &call.approved_by,
    }
}

fn end_by(
    rows: &mut dyn Rows,
    principal: &Principal,
    call: Call,
    status: Status,
    note: Option<Sealed>,
) -> Step<Call> {
    let cause = Cause { note: note.as_ref().map(|note| note.digest), ..Cause::default() };
    let (by, via) = (Some(principal.actor.clone()), Some(principal.via));
    let ended = Ended { by, via, ..Ended::new(call.id(), status, cause) };
    end(rows, call, ended, Attached { content: None, note })
}
