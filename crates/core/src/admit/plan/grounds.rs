//! What a session on a task carries: references, its plans, and snapshots of its approvals.

use super::PlanRefusal;
use crate::{
    Actor, Digest, Name, SessionId, Status,
    admit::{Principal, Rows, Step, check_principal, task},
    call::Call,
    event::{Attached, Event},
    plan::{Grounds, Plan, References, Snapshot},
};

/// Past this many of either, a session's row leaves the rest to the ledger.
const MOST_KEPT: usize = 1000;

/// The runtime has checked the references, and that the caller may add them.
pub fn add_references(
    rows: &mut dyn Rows,
    principal: &Principal,
    session: SessionId,
    references: References,
) -> Step<()> {
    check_principal(rows, principal)?;
    let task = task::running_session(rows, session)?.labels.task_id;
    let mut grounds = rows.grounds(&session)?.unwrap_or_default();
    let before = grounds.references.count();
    grounds.references.add(references.clone());
    match grounds.references.count() {
        count if count == before => return Ok(()),
        count if count > References::MOST => {
            return Err(PlanRefusal::TooMany("a session may carry 500 references").into());
        }
        _ => {}
    }
    let (by, via, policy) = (principal.actor.clone(), principal.via, principal.policy);
    let references = Box::new(references);
    let event = Event::SessionReferenced { session, task, by, via, policy, references };
    rows.append(&event, Attached::default())?;
    rows.put_grounds(&session, Some(grounds));
    Ok(())
}

fn change(
    rows: &mut dyn Rows,
    session: Option<SessionId>,
    change: impl FnOnce(&mut Grounds),
) -> Step<()> {
    let Some(session) = session else { return Ok(()) };
    let mut grounds = rows.grounds(&session)?.unwrap_or_default();
    change(&mut grounds);
    grounds.plans.truncate(MOST_KEPT);
    grounds.approvals.truncate(MOST_KEPT);
    rows.put_grounds(&session, Some(grounds));
    Ok(())
}

pub(super) fn note_plan(rows: &mut dyn Rows, plan: &Plan) -> Step<()> {
    change(rows, plan.session, |grounds| grounds.plans.push(plan.id))
}

fn snapshot<'a>(
    rows: &dyn Rows,
    of: String,
    digest: Digest,
    people: impl Iterator<Item = &'a Name>,
) -> Snapshot {
    let people: std::collections::BTreeSet<_> = people.cloned().collect();
    let approved_by = people.into_iter().map(Actor::Person).collect();
    Snapshot { of, digest, approved_by, at: rows.now(), policy_version: rows.policy_version() }
}

pub(super) fn note_plan_approval(rows: &mut dyn Rows, plan: &Plan) -> Step<()> {
    let people = plan.approvals.iter().map(|approval| &approval.person);
    let snapshot = snapshot(rows, plan.id.to_string(), plan.digest, people);
    change(rows, plan.session, |grounds| grounds.approvals.push(snapshot))
}

/// For a hold, at the moment when it is let run.
pub(super) fn note_call_approval(rows: &mut dyn Rows, call: &Call) -> Step<()> {
    let asked = &call.asked;
    if call.status != Status::Running || asked.hold.is_none() || asked.task.is_none() {
        return Ok(());
    }
    let snapshot = snapshot(rows, call.id().to_string(), asked.digest, call.approved_by.iter());
    change(rows, asked.session, |grounds| grounds.approvals.push(snapshot))
}
