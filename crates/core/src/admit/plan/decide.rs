//! What people, and a plan's author, can do to a recorded plan.

use super::{
    Mover, PlanRefusal, check_actor, current, grounds, move_plan,
    progress::{advance, halt},
    set_step,
};
use crate::{
    Actor, Name, PlanId, StopReason,
    admit::{Principal, Refusal, Rows, Step, check_principal, covering},
    approval::{ApprovalError, Consent, Proof, Terms},
    config::SystemMatter,
    event::{Event, Sealed},
    plan::{
        Agreed, Approval, Plan, PlanState, PlanStep, Ruling, StepKind, StepState, SystemDecision,
    },
    policy::Policy,
    stop::Work,
};

/// One yes, to each of the plan's calls that this person could have approved alone.
pub fn approve(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    id: PlanId,
    consent: &Consent,
) -> Step<()> {
    check_principal(rows, principal)?;
    let mut plan = current(rows, id)?;
    if plan.state != PlanState::InReview {
        return Err(PlanRefusal::Is(plan.state).into());
    }
    let (mut steps, mut refusal) = (Vec::new(), ApprovalError::NotAnApprover);
    for (step, terms) in plan.terms(policy) {
        let given = plan.approved_by(step, &terms);
        match plan.pending(&terms, &given).approve(consent, rows.now()) {
            Ok(_) if !given.contains(&consent.person) => steps.push(step),
            Err(ApprovalError::NotAnApprover) => {}
            Ok(_) | Err(ApprovalError::AlreadyApproved) => {
                if refusal == ApprovalError::NotAnApprover {
                    refusal = ApprovalError::AlreadyApproved;
                }
            }
            Err(other) => refusal = other,
        }
    }
    // What was lacking may have been made alone since, and then saying yes again is enough.
    let is_enough = refusal == ApprovalError::AlreadyApproved && is_approved(&plan, policy);
    if steps.is_empty() && !is_enough {
        return Err(refusal.into());
    }
    check_stops(rows, &plan, policy)?;
    let (proof, digest, at) = (consent.proof, consent.seen, rows.now());
    let (agreed, mover) = (
        Agreed { digest, proof, steps: steps.clone(), policy: principal.policy },
        Mover::from(principal),
    );
    let event = Event::PlanApproved(mover.about(&plan, agreed));
    mover.write(rows, &event)?;
    plan.approvals.push(Approval { person: consent.person.clone(), proof, at, steps });
    advance_review(rows, plan, policy)
}

/// The plan is approved once each of its remaining calls is.
fn advance_review(rows: &mut dyn Rows, mut plan: Plan, policy: &Policy) -> Step<()> {
    if plan.state == PlanState::InReview && is_approved(&plan, policy) {
        move_plan(rows, &mut plan, PlanState::Approved, Mover::default())?;
        plan.deadline = Some(rows.now() + plan.lasts);
        grounds::note_plan_approval(rows, &plan)?;
    }
    advance(rows, plan)
}

fn is_approved(plan: &Plan, policy: &Policy) -> bool {
    plan.terms(policy).iter().all(|(step, terms)| plan.has_approval(*step, terms))
}

/// As with a hold, nothing that a stop covers can be approved.
fn check_stops(rows: &dyn Rows, plan: &Plan, policy: &Policy) -> Step<()> {
    let work = Work {
        session: plan.session,
        task: plan.task.as_deref(),
        ..Work::of(&plan.author, policy)
    };
    let calls = plan.steps.iter().filter_map(PlanStep::approvable);
    let mut all = calls.map(|listed| work.calling(plan.session, &listed.target)).chain([work]);
    match all.find_map(|work| covering(rows.stops(), &work)) {
        Some(stop) => Err(Refusal::StoppedWork(stop.clone()).into()),
        None => Ok(()),
    }
}

/// Anyone who could approve one of its remaining calls may, even after it was approved.
pub fn reject(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    id: PlanId,
    reason: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    let (plan, person) = (under_way(rows, id)?, principal.actor.name().into());
    let has_say = |(_, terms): &(usize, Terms)| {
        plan.pending(terms, &[]).may_decide(&person, rows.now()).is_ok()
    };
    if !plan.terms(policy).iter().any(has_say) {
        return Err(ApprovalError::NotAnApprover.into());
    }
    halt(
        rows,
        plan,
        StopReason::ReviewerRejected,
        Mover { by: Some(principal), note: Some(reason) },
    )
}

/// The runtime has checked that the caller is its author or an operator.
pub fn stop(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: PlanId,
    why: StopReason,
    reason: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    let plan = under_way(rows, id)?;
    halt(rows, plan, why, Mover { by: Some(principal), note: Some(reason) })
}

fn under_way(rows: &mut dyn Rows, id: PlanId) -> Step<Plan> {
    let plan = current(rows, id)?;
    if plan.state.is_under_way() { Ok(plan) } else { Err(PlanRefusal::Is(plan.state).into()) }
}

/// Records an entitled person's decision about one system. A no stops the plan, and is final.
pub fn decide(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    id: PlanId,
    ruling: Ruling,
    reason: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    let (mut plan, person) = (current(rows, id)?, Name::from(principal.actor.name()));
    if plan.state == PlanState::Draft || plan.state.is_finished() {
        return Err(PlanRefusal::Is(plan.state).into());
    }
    if !plan.systems(policy).iter().any(|standing| standing.system == ruling.system) {
        return Err(Refusal::NoSuch("system among those that the plan's calls use").into());
    }
    let approvers = policy.plans.config.deciders(&ruling.system, ruling.matter).into();
    let terms = Terms { approvers, approvals: 1, proof: Proof::Token };
    let consent = Consent { person: person.clone(), seen: plan.digest, proof: Proof::Token };
    plan.pending(&terms, &[]).approve(&consent, rows.now())?;
    let is_same = |it: &SystemDecision| {
        (&it.ruling.system, it.ruling.matter) == (&ruling.system, ruling.matter)
    };
    if plan.decisions.iter().any(|it| is_same(it) && !it.ruling.allowed) {
        return Err(PlanRefusal::Cannot("that has been refused, and a no is final").into());
    }
    plan.decisions.retain(|it| !is_same(it));
    let mover = || Mover { by: Some(principal), note: Some(reason.clone()) };
    mover().write(rows, &Event::PlanDecided(mover().about(&plan, ruling.clone())))?;
    let (allowed, matter) = (ruling.allowed, ruling.matter);
    plan.decisions.push(SystemDecision { person, at: rows.now(), ruling });
    match matter {
        _ if allowed || !plan.state.is_under_way() => advance(rows, plan),
        SystemMatter::SourceOwner => halt(rows, plan, StopReason::SourceOwnerDenied, mover()),
        _ => halt(rows, plan, StopReason::ReviewerRejected, mover()),
    }
}

/// Marks a step done or skipped. `is_operator` is never true of the plan's own author.
pub fn move_step(
    rows: &mut dyn Rows,
    principal: &Principal,
    (policy, is_operator): (&Policy, bool),
    (id, number): (PlanId, usize),
    to: StepState,
    reason: Sealed,
) -> Step<()> {
    check_actor(rows, principal, policy)?;
    let mut plan = current(rows, id)?;
    let step = plan.step(number).ok_or(Refusal::NoSuch("step"))?;
    if plan.state.is_finished() || plan.state == PlanState::Draft {
        return Err(PlanRefusal::Is(plan.state).into());
    }
    if !step.state.is_startable() {
        return Err(PlanRefusal::StepIs(number, step.state).into());
    }
    may_move(&plan, step, &principal.actor, is_operator, to).map_err(PlanRefusal::NotAllowed)?;
    if let Some(ahead) =
        plan.ahead_of(step).filter(|_| to == StepState::Done && step.holds_up_others())
    {
        return Err(PlanRefusal::Behind(ahead.number).into());
    }
    set_step(
        rows,
        &mut plan,
        number,
        (to, None),
        Mover { by: Some(principal), note: Some(reason) },
    )?;
    advance_review(rows, plan, policy)
}

/// An author cannot leave out part of what people approved and keep the rest.
fn may_move(
    plan: &Plan,
    step: &PlanStep,
    by: &Actor,
    is_operator: bool,
    to: StepState,
) -> Result<(), &'static str> {
    let is_ambits =
        step.listed.is_some() || matches!(step.kind, StepKind::RequestApproval | StepKind::Stop);
    let is_own = *by == plan.author
        && (step.kind.is_thought() || step.kind == StepKind::Wait && step.until.is_none());
    let is_handed = matches!(by, Actor::Person(name) if step.to.as_ref() == Some(name));
    match to {
        StepState::Done if is_ambits => Err("Ambit alone says when such a step is done"),
        StepState::Done | StepState::Skipped if is_operator || is_own || is_handed => Ok(()),
        StepState::Done | StepState::Skipped => {
            Err("that step is not yours to move; its author can stop the plan instead")
        }
        _ => Err("a step is moved to `done` or `skipped`"),
    }
}
