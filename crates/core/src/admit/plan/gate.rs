//! Where plans meet the path of a call: which step a call is, its preflight, and whether the
//! plan's approval stands in for a hold.

use std::{collections::HashMap, sync::Arc};

use super::{Mover, PlanRefusal, check_actor, current, expire, load, put};
use crate::{
    Actor, Name, PlanId, Reason, Verdict, Via,
    admit::{
        Ask, Judged, Principal, Refusal, Rows, Step, covering, license, spend::Seat, task, watch,
    },
    call::Call,
    config::Grounding,
    event::{Cause, Event},
    judge::Offence,
    output::{GroundingStatus, State},
    packet::Packet,
    plan::{
        Checked, Flaw, Plan, PlanState, PlanStep, Planned, PreflightCheck, PreflightFinding,
        SystemStanding, holder,
    },
    policy::Policy,
    review::{Item, Outcome},
    stop::Work,
    task::{SessionState, history_name},
};

const MOST_A_CHECK: usize = 5;

fn history_of(by: &Actor, packet: Option<&Packet>) -> Name {
    history_name(by, packet.map(|it| it.session_id), packet.map(|it| &it.labels))
}

/// For an operator's applying. A plan outlives its session as a hold does, and still spends its budget.
pub(in crate::admit) fn seat(rows: &mut dyn Rows, packet: &Packet) -> Step<Option<Seat>> {
    let delegators = packet.labels.delegated_by.iter().map(|member| member.session_id);
    let chain = [packet.session_id].into_iter().chain(delegators);
    let chain = chain.map(|id| task::current_session(rows, id)).collect::<Step<Vec<_>>>()?;
    Ok(chain.iter().all(|it| it.state != SessionState::Failed).then_some(Seat::Task(chain)))
}

pub fn check_applicable(plan: &Plan, step: &PlanStep) -> Result<(), PlanRefusal> {
    match plan.ahead_of(step) {
        _ if plan.may_apply(step) => Ok(()),
        _ if step.listed.is_none() => Err(PlanRefusal::Cannot("that step makes no call")),
        _ if !plan.offers(step) => Err(PlanRefusal::Is(plan.state)),
        _ if !step.state.is_startable() => Err(PlanRefusal::StepIs(step.number, step.state)),
        Some(ahead) => Err(PlanRefusal::Behind(ahead.number)),
        None => Err(PlanRefusal::Is(plan.state)),
    }
}

/// The step that is being applied, or else the first that lists exactly this call.
fn find(rows: &mut dyn Rows, ask: &Ask) -> Step<Option<(Arc<Plan>, usize)>> {
    let (Judged { policy, judgement, packet, .. }, by) = (&ask.judged, &ask.principal.actor);
    if let Some(applying) = &judgement.applying {
        let plan = current(rows, applying.plan)?;
        let step = plan.step(applying.step).ok_or(Refusal::NoSuch("step"))?;
        check_applicable(&plan, step)?;
        return Ok(Some((Arc::new(plan), applying.step)));
    }
    let packet = packet.as_deref();
    if ask.repeat.is_none() || !judgement.target.is_effect() || !policy.may_plan(by, packet) {
        return Ok(None);
    }
    let holder = holder(by, packet.map(|it| it.session_id), packet.map(|it| &it.labels));
    let mut found = Vec::new();
    for id in rows.open_plans(&holder)?.unwrap_or_default() {
        expire(rows, id)?;
        let Some(plan) = rows.plan(&id)?.filter(|plan| plan.state.is_under_way()) else { continue };
        let is_it = |step: &&PlanStep| step.approvable().is_some_and(|it| it.key == ask.repeat);
        if let Some(step) = plan.steps.iter().find(is_it) {
            let is_covered = plan.state == PlanState::Approved && plan.is_in_turn(step);
            found.push((!is_covered, step.number, Arc::clone(&plan)));
        }
    }
    Ok(found.into_iter().min_by_key(|(rank, ..)| *rank).map(|(_, step, plan)| (plan, step)))
}

/// Every check but those of the gate itself.
fn check(
    rows: &mut dyn Rows,
    plan: &Plan,
    step: &PlanStep,
    Judged { policy, judgement, .. }: &Judged,
) -> Step<(Vec<SystemStanding>, Vec<PreflightFinding>)> {
    use PreflightCheck::{Citations, Fit, Lineage};
    let mut findings = Vec::new();
    plan.check_evidence(policy, (step, judgement.subject), rows.now(), &mut findings);
    for ground in plan.evidence_for(step) {
        // Nobody's work, so that only what names the source itself counts.
        let source = Work::of(&Actor::Host, policy).calling(None, &ground.target);
        if covering(rows.stops(), &source).is_some() {
            findings.push(PreflightFinding::new(Lineage, Flaw::SourceStopped, ground.call));
        }
    }
    for item in plan.references.reviews.iter().filter(|_| step.undoes.is_none()) {
        let outcome = rows.review(&item.seq())?.and_then(|review| review.outcome());
        let output = if let Item::Output(id) = item { rows.output(id)? } else { None };
        let state = output.as_ref().map(|output| output.state);
        if outcome == Some(Outcome::Rejected) || state == Some(State::Rejected) {
            findings.push(PreflightFinding::new(Citations, Flaw::Rejected, item));
        } else if state.map_or(outcome.is_none(), |state| state != State::Accepted) {
            findings.push(PreflightFinding::new(Citations, Flaw::NotAccepted, item));
        }
        if policy.plans.config.grounding == Grounding::Required
            && output.is_some_and(|it| it.made.grounding == GroundingStatus::Ungrounded)
        {
            findings.push(PreflightFinding::new(PreflightCheck::Grounding, Flaw::Ungrounded, item));
        }
    }
    let fits = step.listed.as_ref().is_some_and(|listed| {
        judgement.definition.is_none_or(|definition| definition == listed.definition)
            && judgement
                .target
                .upstream
                .as_ref()
                .is_none_or(|it| Some(it) == listed.target.upstream.as_ref())
    });
    if !fits {
        findings.push(PreflightFinding::new(Fit, Flaw::ToolChanged, ""));
    }
    let systems = plan.check_systems(policy, step, &mut findings);
    // Hundreds of stale reads must not swell an entry, nor hide a missing decision.
    let mut seen = HashMap::new();
    findings.retain(|it| {
        *seen.entry(it.check).and_modify(|count| *count += 1).or_insert(1) <= MOST_A_CHECK
    });
    Ok((systems, findings))
}

fn blocked_by(findings: &[PreflightFinding]) -> Option<Cause> {
    let rule = Some(findings.first()?.check.to_string().into());
    Some(Cause { rule, ..Reason::Preflight.into() })
}

/// Ties a new call to its step, if it is one, and adds what its preflight finds to `denial`.
pub(in crate::admit) fn bind(
    rows: &mut dyn Rows,
    ask: &mut Ask,
    denial: Option<Cause>,
) -> Step<Option<Cause>> {
    let Some((plan, number)) = find(rows, ask)? else { return Ok(denial) };
    let step = plan.step(number).ok_or(Refusal::NoSuch("step"))?;
    let (systems, mut findings) = check(rows, &plan, step, &ask.judged)?;
    let blocked = blocked_by(&findings);
    if let Some(Cause { reason: Some(reason), rule, .. }) = &denial {
        findings.insert(0, PreflightFinding::denial(*reason, rule.clone()));
    }
    let judgement = &mut ask.judged.judgement;
    judgement.planned = Some(Box::new(Planned {
        plan: plan.id,
        receipt: plan.receipt(),
        step: number,
        applied_by: judgement.applying.as_ref().map(|applying| applying.by.clone()),
        systems,
        findings,
        approved_by: Vec::new(),
        taken_by: None,
    }));
    Ok(denial.or(blocked))
}

/// Those whose yes to the plan is enough for this call as it is judged now.
fn approvers(
    rows: &mut dyn Rows,
    plan: &Plan,
    step: &PlanStep,
    judged: &Judged,
) -> Step<Vec<Name>> {
    let Judged { policy, judgement, packet, .. } = judged;
    let history = history_of(&plan.author, packet.as_deref());
    // A supervisor who has stepped in wants to see each call.
    let is_unhindered = watch::objection(rows, policy, &history, judgement)?.is_none();
    let terms = judgement.terms.as_ref().filter(|terms| {
        is_unhindered
            && plan.state == PlanState::Approved
            && step.approvable().is_some_and(|listed| listed.target == judgement.target)
            && plan.has_approval(step.number, terms)
    });
    Ok(terms.map(|terms| plan.approved_by(step.number, terms)).unwrap_or_default())
}

/// Lets a call run that would be held, if it is in its turn and was approved with its plan.
pub(in crate::admit) fn cover(rows: &mut dyn Rows, judged: &mut Judged) -> Step<()> {
    let verdict = judged.judgement.verdict();
    let Some(planned) = judged.judgement.planned.as_ref() else { return Ok(()) };
    let plan = rows.plan(&planned.plan)?.ok_or(Refusal::NoSuch("plan"))?;
    let Some(step) = plan.step(planned.step).filter(|it| plan.is_in_turn(it)) else {
        return Ok(());
    };
    if !matches!(verdict, Verdict::Hold | Verdict::HandOver) {
        return Ok(());
    }
    let people = approvers(rows, &plan, step, judged)?;
    if let Some(planned) = judged.judgement.planned.as_mut().filter(|_| !people.is_empty()) {
        planned.taken_by = people.last().filter(|_| verdict == Verdict::HandOver).cloned();
        planned.approved_by = people;
        (judged.judgement.objection, judged.note) = (None, None);
    }
    Ok(())
}

/// A step's call that was held meets its preflight again when it is approved.
pub(in crate::admit) fn recheck(
    rows: &mut dyn Rows,
    call: &Call,
    judged: &Judged,
) -> Step<Option<Cause>> {
    let Some(planned) = &call.asked.planned else { return Ok(None) };
    let mut plan = load(rows, planned.plan)?;
    let step = plan.step(planned.step).ok_or(Refusal::NoSuch("step"))?;
    if !plan.offers(step) || plan.deadline.is_none_or(|deadline| deadline <= rows.now()) {
        return Ok(Some(Reason::PlanStopped.into()));
    }
    let (_, findings) = check(rows, &plan, step, judged)?;
    let blocked = blocked_by(&findings);
    if let Some(step) = plan.steps.iter_mut().find(|step| step.number == planned.step) {
        step.findings = findings;
    }
    put(rows, &plan)?;
    Ok(blocked)
}

/// What would become of a step's call, if its turn came now.
pub struct Forecast {
    pub step: usize,
    pub findings: Vec<PreflightFinding>,
    pub verdict: Verdict,
    /// Why it would be held alone.
    pub cause: Cause,
    pub approved_by: Vec<Name>,
}

/// Runs the preflight of each of these steps' calls, and makes none of them.
pub fn preflight(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    id: PlanId,
    calls: Vec<(usize, Judged)>,
) -> Step<Vec<Forecast>> {
    check_actor(rows, principal, policy)?;
    let plan = current(rows, id)?;
    let (mut forecasts, mut rules) = (Vec::new(), Vec::new());
    for (number, mut judged) in calls {
        let step = plan.step(number).ok_or(Refusal::NoSuch("step"))?;
        let denial = denial(rows, principal, &plan, &mut judged, forecasts.len() as u64)?;
        let denial = denial.and_then(|it| Some(PreflightFinding::denial(it.reason?, it.rule)));
        let findings: Vec<_> =
            denial.into_iter().chain(check(rows, &plan, step, &judged)?.1).collect();
        let standing = plan.author.agent().map(|agent| rows.session(agent)).transpose()?.flatten();
        license::apply(rows, &plan.author, standing.map(|session| session.id), &mut judged)?;
        let approved_by = approvers(rows, &plan, step, &judged)?;
        let verdict = match judged.judgement.verdict() {
            _ if !findings.is_empty() => Verdict::Deny,
            _ if !approved_by.is_empty() => Verdict::Run,
            verdict => verdict,
        };
        if let Some(Offence::NeverEvent { rule }) = &judged.judgement.offence {
            rules.push(rule.clone());
        }
        forecasts.push(Forecast {
            step: number,
            findings,
            verdict,
            cause: judged.cause(),
            approved_by,
        });
    }
    // Not even a draft may try a never-event unseen.
    if plan.state != PlanState::Draft || !rules.is_empty() {
        let blocked = forecasts.iter().filter(|it| !it.findings.is_empty()).map(|it| it.step);
        let (checked, mover) =
            (Checked { blocked: blocked.collect(), rules }, Mover::from(principal));
        let event = Event::PlanChecked(mover.about(&plan, checked));
        mover.write(rows, &event)?;
    }
    Ok(forecasts)
}

/// Why the gate would deny the call, once `earlier` calls of the plan have been charged.
fn denial(
    rows: &mut dyn Rows,
    principal: &Principal,
    plan: &Plan,
    judged: &mut Judged,
    earlier: u64,
) -> Step<Option<Cause>> {
    let (policy, packet) = (Arc::clone(&judged.policy), judged.packet.clone());
    let mut seat = match (&packet, plan.author.agent().zip(policy.contract_of(&plan.author))) {
        (Some(packet), _) if matches!(principal.via, Via::Session(_)) => {
            Seat::task(rows, packet.session_id)?
        }
        (Some(packet), _) => seat(rows, packet)?,
        (None, Some((name, contract))) => {
            let live = rows.session(name)?.filter(|session| rows.now() < session.expires_at);
            Some(live.map_or(Seat::Free, |it| Seat::Standing(name.clone(), it, contract.budget)))
        }
        (None, None) => Some(Seat::Free),
    };
    match &mut seat {
        Some(Seat::Standing(_, session, _)) => session.calls += earlier,
        Some(Seat::Task(chain)) => chain.iter_mut().for_each(|session| session.calls += earlier),
        Some(Seat::Free) | None => {}
    }
    let work = Work::of(&plan.author, &policy).on(packet.as_deref());
    let work = work.calling(seat.as_ref().and_then(Seat::id), &judged.judgement.target);
    if let Some(stop) = covering(rows.stops(), &work) {
        return Ok(Some(stop.into()));
    }
    let Some(seat) = seat else { return Ok(Some(Reason::SessionEnded.into())) };
    let history = judged.consider(rows, &history_of(&plan.author, packet.as_deref()))?;
    Ok(judged.denial(rows, &history)?.or_else(|| seat.exhaustion(judged)))
}
