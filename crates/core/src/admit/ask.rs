//! Admitting a new call.

use std::sync::Arc;

use super::{
    Claim, Principal, Refusal, Rows, Session, Step, covering, decide, govern, guard, record, settle,
};
use crate::{
    CallId, Key, Level, Name, NodeId, Reason, SessionId, Span, Status, Verdict,
    call::Call,
    event::{Asked, Attached, Cause, Event, Hold, Sealed},
    judge::Judgement,
    license::Leave,
    policy::Policy,
    stop::Work,
};

const REPLAYS_FOR: Span = Span::hours(24);

/// A judgement, with its hashing and encrypting done.
#[derive(Clone)]
pub struct Judged {
    pub policy: Arc<Policy>,
    pub judgement: Judgement,
    /// The detail of its objection.
    pub note: Option<Sealed>,
    pub once: Option<Key>,
}

impl Judged {
    pub(super) fn cause(&self) -> Cause {
        let objection = self.judgement.objection.as_ref();
        Cause {
            reason: self.judgement.reason(),
            rule: objection.and_then(|objection| objection.rule.clone()),
            note: self.note.as_ref().map(|note| note.digest),
            ..Cause::default()
        }
    }

    /// Why it must be denied, whatever the budget or approvers say.
    pub(super) fn denial(&self, rows: &mut dyn Rows) -> Step<Option<Cause>> {
        if self.judgement.verdict() == Verdict::Deny {
            return Ok(Some(self.cause()));
        }
        let used = self.once.map(|once| rows.claim(once)).transpose()?.flatten();
        Ok(used.map(|_| Reason::Duplicate.into()))
    }

    pub(super) fn note_for(&self, cause: &Cause) -> Option<Sealed> {
        cause.note.and(self.note.clone())
    }
}

/// An idempotency key, and what is being asked with it.
#[derive(Clone, Copy)]
pub struct Replay {
    pub key: Key,
    pub request: Key,
}

pub struct Ask {
    pub principal: Principal,
    pub judged: Judged,
    /// The caller, upstream, name and exact arguments.
    pub content: Sealed,
    pub random: u64,
    /// The node that will send it; none if the caller runs it.
    pub node: Option<NodeId>,
    pub repeat: Option<Key>,
    pub replay: Option<Replay>,
    pub handle: Option<Key>,
}

#[derive(Debug)]
pub enum Admission {
    /// This request, and no other, must now run the call.
    Run(Call),
    /// A new call that is held or denied.
    Kept(Call),
    Joined(Call),
    /// The idempotency key belongs to this call.
    Replayed(Call),
}

pub fn ask(rows: &mut dyn Rows, ask: Ask) -> Step<Admission> {
    super::check_principal(rows, &ask.principal)?;
    let Some(Replay { key, request }) = ask.replay else { return decide_on(rows, ask) };
    if let Some((claim, earlier)) = claimant(rows, key)? {
        let same = claim.request == Some(request);
        return if same {
            Ok(Admission::Replayed(earlier))
        } else {
            Err(Refusal::KeyReused.into())
        };
    }
    let admission = decide_on(rows, ask)?;
    let (Admission::Run(call)
    | Admission::Kept(call)
    | Admission::Joined(call)
    | Admission::Replayed(call)) = &admission;
    let expires_at = Some(call.deadline().unwrap_or(rows.now()) + REPLAYS_FOR);
    rows.put_claim(key, Some(Claim { call: call.id().seq, request: Some(request), expires_at }));
    Ok(admission)
}

fn claimant(rows: &mut dyn Rows, key: Key) -> Step<Option<(Claim, Call)>> {
    let Some(claim) = rows.claim(key)?.filter(|claim| claim.stands(rows.now())) else {
        return Ok(None);
    };
    // An unreadable claimant must not let its effect through a second time.
    let call =
        rows.call(claim.call)?.ok_or(Refusal::NoSuch("earlier call, though a key names one"))?;
    Ok(Some((claim, settle::end_if_due(rows, call)?)))
}

fn decide_on(rows: &mut dyn Rows, mut ask: Ask) -> Step<Admission> {
    let policy = Arc::clone(&ask.judged.policy);
    let agent =
        ask.principal.actor.agent().and_then(|name| Some((name.clone(), policy.agent(name)?)));
    let standing = agent
        .as_ref()
        .map(|(name, _)| rows.session(name))
        .transpose()?
        .flatten()
        .map(|session| session.id);
    let work =
        Work::of(&ask.principal.actor, &policy).calling(standing, &ask.judged.judgement.target);
    if let Some(stop) = covering(rows.stops(), &work) {
        let cause = stop.into();
        return open(rows, ask, Decision::denied(None, cause));
    }
    let session = match &agent {
        Some((name, agent)) => {
            Some(standing_session(rows, name, agent.contract.budget.expires_in)?)
        }
        None => None,
    };
    let id = session.map(|session| session.id);
    if let Some((_, earlier)) = ask.repeat.map(|key| claimant(rows, key)).transpose()?.flatten() {
        return join(rows, earlier, &ask);
    }
    if let Some(cause) = ask.judged.denial(rows)? {
        let (offence, random) = (ask.judged.judgement.offence.take(), ask.random);
        let denied = open(rows, ask, Decision::denied(id, cause))?;
        if let (Admission::Kept(call), Some((_, agent))) = (&denied, &agent) {
            guard::after_denial(rows, call, &agent.contract, offence, random)?;
        }
        return Ok(denied);
    }
    let mut leave = None;
    if let (Some((name, agent)), Some(session)) = (&agent, session) {
        if session.calls >= agent.contract.budget.tool_calls {
            let cause = Cause { until: Some(session.expires_at), ..Reason::BudgetExhausted.into() };
            return open(rows, ask, Decision::denied(id, cause));
        }
        leave = apply_license(rows, &mut ask.judged, name, &agent.contract.version)?;
        rows.put_session(name, Some(Session { calls: session.calls + 1, garbled: 0, ..session }));
    }
    let status =
        if ask.judged.judgement.verdict() == Verdict::Run { Status::Running } else { Status::Held };
    let cause = ask.judged.cause();
    open(rows, ask, Decision { status, cause, session: id, leave })
}

fn standing_session(rows: &mut dyn Rows, agent: &Name, lasts: Span) -> Step<Session> {
    govern::expire_session(rows, agent)?;
    if let Some(session) = rows.session(agent)? {
        return Ok(session);
    }
    let session = Session {
        id: SessionId(rows.next_seq()),
        expires_at: rows.now() + lasts,
        calls: 0,
        garbled: 0,
    };
    let opened = Event::SessionOpened {
        session: session.id,
        agent: agent.clone(),
        expires_at: session.expires_at,
    };
    rows.append(&opened, Attached::default())?;
    rows.put_session(agent, Some(session));
    Ok(session)
}

/// Looked up here and not by the judge, so that a license cannot lapse between the two.
fn apply_license(
    rows: &mut dyn Rows,
    judged: &mut Judged,
    agent: &Name,
    version: &str,
) -> Step<Option<Leave>> {
    let Judged { judgement, policy, .. } = judged;
    let needed =
        judgement.level == Level::Act && judgement.target.tier.is_some_and(|t| t.needs_license());
    let Some(action) = judgement.target.action_name().filter(|_| needed) else { return Ok(None) };
    let leave = rows.licenses(agent)?.leave(version, action, &policy.licenses, rows.now());
    Ok(leave.map_err(|lack| judgement.limit_to(Level::Propose, Some(lack))).ok())
}

fn join(rows: &mut dyn Rows, earlier: Call, ask: &Ask) -> Step<Admission> {
    let joined = Event::Joined { call: earlier.id(), via: ask.principal.via };
    let earlier = record(rows, earlier, joined, Attached::default())?;
    if earlier.status != Status::Approved || ask.node.is_some() {
        return Ok(Admission::Joined(earlier));
    }
    let claimed = decide::release(rows, earlier, &ask.judged, Status::Running, None, None)?;
    Ok(if claimed.status == Status::Running {
        Admission::Run(claimed)
    } else {
        Admission::Joined(claimed)
    })
}

struct Decision {
    status: Status,
    cause: Cause,
    session: Option<SessionId>,
    leave: Option<Leave>,
}

impl Decision {
    fn denied(session: Option<SessionId>, cause: Cause) -> Self {
        Self { status: Status::Denied, cause, session, leave: None }
    }
}

fn open(rows: &mut dyn Rows, ask: Ask, decision: Decision) -> Step<Admission> {
    let Decision { status, cause, session, leave } = decision;
    let (seq, now) = (rows.next_seq(), rows.now());
    let (runs, lives) = (status == Status::Running, status != Status::Denied);
    let note = ask.judged.note_for(&cause);
    let Judged { policy, judgement, once, .. } = ask.judged;
    let contract = ask
        .principal
        .actor
        .agent()
        .and_then(|name| policy.agent(name))
        .map(|agent| &agent.contract);
    let answer_within = contract.and_then(|contract| contract.escalation.answer_within);
    let hold = judgement.terms.filter(|_| status == Status::Held).map(|terms| Hold {
        terms,
        deadline: now
            + policy.holds.expire_after.min(answer_within.unwrap_or(policy.holds.expire_after)),
        definition: judgement.definition,
    });
    let asked = Arc::new(Asked {
        call: CallId::new(seq, ask.random),
        by: ask.principal.actor,
        via: ask.principal.via,
        session,
        version: contract.map(|contract| contract.version.clone()),
        model: contract.and_then(|contract| contract.model.clone()),
        level: judgement.level,
        leave,
        policy: ask.principal.policy,
        status,
        cause,
        digest: ask.content.digest,
        hold,
        node: ask.node.filter(|_| runs),
        run_by_caller: ask.node.is_none(),
        repeat: ask.repeat.filter(|_| lives && judgement.target.is_effect()),
        once: once.filter(|_| lives),
        handle: ask.handle.filter(|_| runs),
        target: judgement.target,
    });
    rows.append(&Event::Asked(Arc::clone(&asked)), Attached { content: Some(ask.content), note })?;
    let call = Call::new(asked, now);
    for key in call.asked.repeat.into_iter().chain(call.once) {
        rows.put_claim(key, Some(Claim::lasting(seq)));
    }
    // A denial is final, and only an idempotency key would look for it in this same batch.
    if lives || ask.replay.is_some() {
        rows.put_call(call.clone());
    }
    Ok(if runs { Admission::Run(call) } else { Admission::Kept(call) })
}
