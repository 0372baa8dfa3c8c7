//! Drafts, and making a plan actionable.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Mover, PlanRefusal, check_actor, current, grounds, move_plan, progress, put, track_review,
    unlist,
};
use crate::{
    Digest, Key, PlanId, Status,
    admit::{Principal, Refusal, Rows, Step, check_principal, deliver, end},
    event::{Asked, Attached, Cause, Ended, Event, Sealed},
    packet::Packet,
    plan::{
        DRAFT_LASTS, Ground, Kept, Plan, PlanState, PlanStep, Receipt, References, StepKind, holder,
    },
    policy::Policy,
    task::{SessionState, history_name},
};

/// Of one author, on one task or outside any.
const MOST_OPEN: usize = 50;

/// What a plan says, checked, with its hashing and encrypting done.
pub struct Outline {
    pub text: Sealed,
    pub steps: Vec<PlanStep>,
    pub any_order: bool,
    pub references: References,
    pub evidence: Vec<Ground>,
    pub subjects: Vec<Key>,
}

impl Outline {
    fn put_into(self, plan: &mut Plan) -> Sealed {
        (plan.steps, plan.any_order, plan.subjects) = (self.steps, self.any_order, self.subjects);
        (plan.references, plan.evidence) = (self.references, self.evidence);
        plan.digest = self.text.digest;
        self.text
    }
}

pub enum Writing {
    New { random: u64 },
    Edit(PlanId),
}

/// Writes a draft, and no entry.
pub fn save(
    rows: &mut dyn Rows,
    principal: &Principal,
    (policy, packet): (&Policy, Option<&Packet>),
    writing: Writing,
    outline: Outline,
) -> Step<PlanId> {
    check_actor(rows, principal, policy)?;
    let mut plan = match writing {
        Writing::New { random } => blank(rows, principal, policy, packet, random)?,
        Writing::Edit(id) => draft(rows, id)?,
    };
    plan.session = packet.map(|packet| packet.session_id);
    plan.kept = Kept::Draft(hex::encode(outline.put_into(&mut plan).bytes));
    (plan.policy, plan.deadline) = (principal.policy, Some(rows.now() + DRAFT_LASTS));
    put(rows, &plan)?;
    Ok(plan.id)
}

fn blank(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    packet: Option<&Packet>,
    random: u64,
) -> Step<Plan> {
    let now = rows.now();
    let mut id = PlanId(now.0.unsigned_abs() << 20 | random >> 44);
    while rows.plan(&id)?.is_some() {
        id.0 += 1;
    }
    let plan = Plan {
        id,
        author: principal.actor.clone(),
        session: packet.map(|packet| packet.session_id),
        task: packet.map(|packet| Arc::new(packet.labels.clone())),
        subjects: Vec::new(),
        state: PlanState::Draft,
        stop_reason: None,
        note: None,
        kept: Kept::Draft(String::new()),
        digest: Digest([0; 32]),
        policy: principal.policy,
        untrusted: false,
        any_order: false,
        steps: Vec::new(),
        references: References::default(),
        evidence: Vec::new(),
        approvals: Vec::new(),
        decisions: Vec::new(),
        created_at: now,
        updated_at: now,
        deadline: None,
        lasts: policy.plans.config.expire_after,
    };
    let mut open = rows.open_plans(&plan.holder())?.unwrap_or_default();
    if open.len() >= MOST_OPEN {
        let why = "an author may have 50 unfinished plans; finish, stop or discard one";
        return Err(PlanRefusal::TooMany(why).into());
    }
    open.push(id);
    rows.put_open_plans(&plan.holder(), Some(open));
    Ok(plan)
}

fn draft(rows: &mut dyn Rows, id: PlanId) -> Step<Plan> {
    let plan = current(rows, id)?;
    if plan.state == PlanState::Draft { Ok(plan) } else { Err(PlanRefusal::Is(plan.state).into()) }
}

pub fn discard(rows: &mut dyn Rows, principal: &Principal, id: PlanId) -> Step<()> {
    check_principal(rows, principal)?;
    let plan = draft(rows, id)?;
    drop_draft(rows, &plan)
}

pub(super) fn drop_draft(rows: &mut dyn Rows, plan: &Plan) -> Step<()> {
    rows.put_plan(&plan.id, None);
    unlist(rows, plan)
}

/// Writes the receipt. `outline` is the draft with the digest `seen`, checked again.
pub fn submit(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    (id, seen): (PlanId, Digest),
    outline: Outline,
    for_review: bool,
) -> Step<()> {
    check_actor(rows, principal, policy)?;
    let mut plan = draft(rows, id)?;
    if plan.digest != seen {
        return Err(PlanRefusal::Edited.into());
    }
    let session = plan.session.map(|id| rows.task_session(&id)).transpose()?.flatten();
    if let Some(failed) = session.filter(|session| session.state == SessionState::Failed) {
        return Err(Refusal::SessionIs(failed.state).into());
    }
    let text = outline.put_into(&mut plan);
    take_over_holds(rows, principal, &plan)?;
    let for_review = for_review || plan.steps.iter().any(|it| it.kind == StepKind::RequestApproval);
    let history = history_name(&plan.author, plan.session, plan.task.as_deref());
    plan.untrusted = rows.history(&history)?.is_some_and(|history| history.untrusted);
    (plan.policy, plan.lasts) = (principal.policy, policy.plans.config.expire_after);
    let (state, time) = match for_review {
        true => (PlanState::InReview, policy.time_to_answer(&plan.author)),
        false => (PlanState::Ready, plan.lasts),
    };
    (plan.state, plan.deadline) = (state, Some(rows.now() + time));
    plan.kept = Kept::Receipt(rows.next_seq());
    let receipt = Receipt {
        author: plan.author.clone(),
        session: plan.session,
        task: plan.task.clone(),
        subjects: plan.subjects.clone(),
        policy: plan.policy,
        state,
        untrusted: plan.untrusted,
        any_order: plan.any_order,
        steps: plan.steps.clone(),
        references: plan.references.clone(),
        content: plan.digest,
    };
    let recorded = Box::new(Mover::from(principal).about(&plan, receipt));
    rows.append(&Event::PlanRecorded(recorded), Attached::content(text))?;
    if for_review {
        track_review(rows, &plan)?;
    }
    grounds::note_plan(rows, &plan)?;
    progress::advance(rows, plan)
}

/// A listed call that its author has asked already could otherwise run once by itself, and once
/// more as a step. So such a hold is cancelled, and a call that is further along refuses the plan.
fn take_over_holds(rows: &mut dyn Rows, principal: &Principal, plan: &Plan) -> Step<()> {
    let mut holds = BTreeMap::new();
    for key in plan.steps.iter().filter_map(|step| step.listed.as_ref()?.key) {
        let earlier = rows.repeat(key)?.map(|claim| rows.call(claim.call)).transpose()?.flatten();
        let Some(call) = earlier.filter(|call| call.status.is_open()) else { continue };
        let Asked { by, session, task, planned, .. } = &*call.asked;
        let is_own = holder(by, *session, task.as_deref()) == plan.holder() && planned.is_none();
        if !(is_own && call.status == Status::Held) {
            let why = "one of its calls has been made already, and has no outcome yet";
            return Err(PlanRefusal::Cannot(why).into());
        }
        holds.insert(key, call);
    }
    for call in holds.into_values() {
        let (by, via) = (Some(principal.actor.clone()), Some(principal.via));
        let ended = Ended { by, via, ..Ended::new(call.id(), Status::Cancelled, Cause::default()) };
        let call = end(rows, call, ended, Attached::default())?;
        deliver(rows, &call)?;
    }
    Ok(())
}

/// Sends a plan that is ready for approval as a whole.
pub fn request_review(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    id: PlanId,
) -> Step<()> {
    check_actor(rows, principal, policy)?;
    let mut plan = current(rows, id)?;
    if plan.state != PlanState::Ready {
        return Err(PlanRefusal::Is(plan.state).into());
    }
    move_plan(rows, &mut plan, PlanState::InReview, principal.into())?;
    plan.deadline = Some(rows.now() + policy.time_to_answer(&plan.author));
    put(rows, &plan)?;
    Ok(())
}
