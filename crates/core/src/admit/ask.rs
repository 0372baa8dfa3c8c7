//! Admitting a new call.

use std::sync::Arc;

use super::{
    Claim, Principal, Refusal, Rows, Step, conduct, covering, decide, guard, output, plan, record,
    settle,
    spend::{self, Seat},
    task, watch,
};
use crate::{
    CallId, Key, Name, NodeId, Reason, SessionId, Span, Status, Verdict, Via,
    call::Call,
    config::{AgentConfig, Content},
    event::{Asked, Attached, Cause, Event, Hold, Sealed},
    history::History,
    judge::{Judgement, Objection},
    license::Leave,
    packet::Packet,
    policy::Policy,
    review::Item,
    stop::Work,
    task::history_name,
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
    /// For a session on a task.
    pub packet: Option<Arc<Packet>>,
    /// The lookups that it was judged with.
    pub evidence: Vec<CallId>,
}

impl Judged {
    /// Narrows by what only has an order here: history, outputs' states and supervision. The note
    /// was sealed for the judge's objection, and says nothing of these.
    pub(super) fn consider(&mut self, rows: &mut dyn Rows, name: &Name) -> Step<Arc<History>> {
        let history = rows.history(name)?.unwrap_or_default();
        let unmet = output::unmet(rows, &self.judgement.demands)?.map(Objection::denial);
        let supervision = watch::objection(rows, &self.policy, name, &self.judgement)?;
        if self.judgement.reads_history() || unmet.is_some() || supervision.is_some() {
            let before = self.judgement.objection.clone();
            self.judgement.consider(&history);
            unmet.into_iter().chain(supervision).for_each(|it| self.judgement.narrow(it));
            self.note = self.note.take().filter(|_| self.judgement.objection == before);
        }
        Ok(history)
    }

    pub(super) fn limits(&self) -> Vec<Key> {
        self.judgement.charges.iter().map(|charge| charge.key).collect()
    }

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
    pub(super) fn denial(&self, rows: &mut dyn Rows, history: &History) -> Step<Option<Cause>> {
        if self.judgement.verdict() == Verdict::Deny {
            return Ok(Some(self.cause()));
        }
        let used = self.once.map(|once| rows.claim(once)).transpose()?.flatten();
        if used.is_some() {
            Ok(Some(Reason::Duplicate.into()))
        } else {
            spend::shortage(rows, self, history)
        }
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
    /// Ambit makes it, to read a fact.
    pub lookup: bool,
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
    let claim = rows.claim(key)?;
    if let Some((claim, earlier)) = claimant(rows, claim)? {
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

fn claimant(rows: &mut dyn Rows, claim: Option<Claim>) -> Step<Option<(Claim, Call)>> {
    let Some(claim) = claim.filter(|claim| claim.stands(rows.now())) else {
        return Ok(None);
    };
    // An unreadable claimant must not let its effect through a second time.
    let call =
        rows.call(claim.call)?.ok_or(Refusal::NoSuch("earlier call, though a key names one"))?;
    Ok(Some((claim, settle::end_if_due(rows, call)?)))
}

fn decide_on(rows: &mut dyn Rows, mut ask: Ask) -> Step<Admission> {
    let (policy, packet) = (Arc::clone(&ask.judged.policy), ask.judged.packet.clone());
    let agent = ask
        .principal
        .actor
        .agent()
        .and_then(|name| Some((name.clone(), &policy.agent(name)?.contract)));
    let named = match (&packet, &agent) {
        (Some(packet), _) => Some(packet.session_id),
        (None, Some((name, _))) => rows.session(name)?.map(|session| session.id),
        (None, None) => None,
    };
    let work = Work::of(&ask.principal.actor, &policy)
        .on(packet.as_deref())
        .calling(named, &ask.judged.judgement.target);
    if let Some(cause) = covering(rows.stops(), &work).map(Cause::from) {
        let in_session = named.filter(|_| packet.is_some());
        let denied = open(rows, ask, Decision::denied(in_session, cause))?;
        in_session.map(|id| task::session_at_boundary(rows, id)).transpose()?;
        return Ok(denied);
    }
    let Some(seat) = seat(rows, &ask, agent.as_ref())? else {
        return open(rows, ask, Decision::denied(named, Reason::SessionEnded.into()));
    };
    let session = seat.id().or(named.filter(|_| ask.lookup));
    let history_name =
        history_name(&ask.principal.actor, session, packet.as_deref().map(|packet| &packet.labels));
    let is_effect = ask.judged.judgement.target.is_effect();
    let repeat = ask.repeat.filter(|_| is_effect || ask.node.is_none());
    let claim = repeat.map(|key| rows.repeat(key)).transpose()?.flatten();
    if let Some((_, earlier)) = claimant(rows, claim)? {
        // It may be another session's call, whose result this one is about to read.
        if earlier.asked.content != Content::Trusted && earlier.asked.session != session {
            spend::mark_untrusted(rows, &history_name)?;
        }
        return join(rows, earlier, &ask);
    }
    let history = ask.judged.consider(rows, &history_name)?;
    super::model::fit(rows, &mut ask.judged, &seat)?;
    let denial = ask.judged.denial(rows, &history)?.or_else(|| seat.exhaustion(&ask.judged));
    if let Some(cause) = plan::bind(rows, &mut ask, denial)? {
        let refusal = ask.repeat;
        let (offence, random, is_own) =
            (ask.judged.judgement.offence.take(), ask.random, !ask.lookup);
        let denied = open(rows, ask, Decision::denied(session, cause))?;
        if let (Admission::Kept(call), Some((_, contract)), true) = (&denied, &agent, is_own) {
            guard::after_denial(rows, call, (&policy, contract), offence, random)?;
            conduct::refused(rows, &policy, &call.asked, refusal)?;
        }
        return Ok(denied);
    }
    let (untrusted, now) = (history.untrusted, rows.now());
    if let Some(key) = ask.repeat.filter(|_| agent.is_some() && (is_effect || packet.is_some()))
        && spend::change_history(rows, &history_name, |history| {
            history.is_runaway(key, is_effect, now)
        })?
    {
        return open(rows, ask, Decision::denied(session, Reason::LoopDetected.into()));
    }
    let leave = super::license::apply(rows, &ask.principal.actor, session, &mut ask.judged)?;
    plan::cover(rows, &mut ask.judged)?;
    if ask.judged.judgement.inference.is_none() {
        seat.charge(rows);
    }
    let status =
        if ask.judged.judgement.verdict() == Verdict::Run { Status::Running } else { Status::Held };
    let cause = ask.judged.cause();
    open(rows, ask, Decision { status, cause, session, leave, untrusted })
}

/// None if its session has ended.
fn seat(
    rows: &mut dyn Rows,
    ask: &Ask,
    agent: Option<&(Name, &AgentConfig)>,
) -> Step<Option<Seat>> {
    match (ask.lookup, ask.principal.via, &ask.judged.packet, agent) {
        (true, Via::Session(id), ..) => Ok(Seat::task(rows, id)?.map(|_| Seat::Free)),
        (false, Via::Token(_) | Via::Host, Some(packet), _)
            if ask.judged.judgement.applying.is_some() =>
        {
            plan::seat(rows, packet)
        }
        (false, _, Some(packet), _) => Seat::task(rows, packet.session_id),
        (false, _, None, Some((name, contract))) if contract.is_standing() => {
            Seat::standing(rows, name, contract.budget).map(Some)
        }
        _ => Ok(Some(Seat::Free)),
    }
}

fn join(rows: &mut dyn Rows, earlier: Call, ask: &Ask) -> Step<Admission> {
    let joined = Event::Joined { call: earlier.id(), via: ask.principal.via };
    let earlier = record(rows, earlier, joined, Attached::default())?;
    if earlier.status != Status::Approved || ask.node.is_some() {
        return Ok(Admission::Joined(earlier));
    }
    let claimed = decide::release(rows, earlier, &ask.judged, Status::Running, None, None)?;
    if let Some(repeat) = claimed.asked.repeat.filter(|_| claimed.asked.report_optional) {
        rows.put_repeat(repeat, None)?;
    }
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
    untrusted: bool,
}

impl Decision {
    fn denied(session: Option<SessionId>, cause: Cause) -> Self {
        Self { status: Status::Denied, cause, session, leave: None, untrusted: false }
    }
}

fn open(rows: &mut dyn Rows, ask: Ask, decision: Decision) -> Step<Admission> {
    let Decision { status, cause, session, leave, untrusted } = decision;
    let (seq, now) = (rows.next_seq(), rows.now());
    let (runs, lives) = (status == Status::Running, status != Status::Denied);
    let note = ask.judged.note_for(&cause);
    let Judged { policy, judgement, once, packet, evidence, .. } = &ask.judged;
    let contract = policy.contract_of(&ask.principal.actor);
    let hold = judgement.terms.clone().filter(|_| status == Status::Held).map(|terms| Hold {
        terms,
        deadline: now + policy.time_to_answer(&ask.principal.actor),
        untrusted,
        definition: judgement.definition,
    });
    let report_optional = judgement.is_report_optional();
    let is_joinable = if report_optional { !runs } else { judgement.target.is_effect() };
    let asked = Arc::new(Asked {
        call: CallId::new(seq, ask.random),
        by: ask.principal.actor,
        via: ask.principal.via,
        session,
        version: contract.map(|contract| contract.version.clone()),
        model: contract.and_then(|contract| contract.declared_model().cloned()),
        level: judgement.level,
        leave,
        policy: ask.principal.policy,
        status,
        cause,
        digest: ask.content.digest,
        hold,
        node: ask.node.filter(|_| runs),
        run_by_caller: ask.node.is_none(),
        report_optional: report_optional && lives,
        repeat: ask.repeat.filter(|_| lives && is_joinable),
        once: once.filter(|_| lives),
        handle: ask.handle.filter(|_| runs || lives && ask.node.is_none()),
        target: judgement.target.clone(),
        task: packet.as_ref().map(|packet| Arc::new(packet.labels.clone())),
        lookup: ask.lookup,
        evidence: evidence.clone(),
        outputs: judgement.demands.iter().filter_map(|demand| Some(demand.met?.0)).collect(),
        planned: judgement.planned.clone(),
        subject: judgement.subject,
        limits: if runs { ask.judged.limits() } else { Vec::new() },
        content: judgement.content,
        reservation: judgement.inference.as_ref().map(|it| Box::new(it.reservation.clone())),
    });
    rows.append(&Event::Asked(Arc::clone(&asked)), Attached { content: Some(ask.content), note })?;
    let call = Call::new(asked, now);
    if let Some(repeat) = call.asked.repeat {
        rows.put_repeat(repeat, Some(Claim::lasting(seq)))?;
    }
    if let Some(once) = call.once {
        rows.put_claim(once, Some(Claim::lasting(seq)));
    }
    // A denial is final, and only an idempotency key would look for it in this same batch.
    if lives || ask.replay.is_some() {
        rows.put_call(call.clone());
    }
    match (status, &call.asked.task) {
        (Status::Running, _) => spend::on_dispatch(rows, &call.asked, &ask.judged)?,
        (Status::Held, Some(labels)) if !labels.shadow => {
            task::track_hold(rows, labels.task_id, seq, true)?
        }
        _ => {}
    }
    if !call.asked.lookup {
        watch::note(rows, &spend::history_of(&call.asked), Item::Call(call.id()))?;
    }
    plan::follow(rows, &call)?;
    if lives {
        conduct::admitted(rows, policy, &call.asked)?;
    }
    Ok(if runs { Admission::Run(call) } else { Admission::Kept(call) })
}
