//! Watching an agent's calls and outputs for what demotes it.

use std::{collections::BTreeMap, sync::Arc};

use super::{Rows, Step, license::demote};
use crate::{
    Digest, Key, Name, SessionId,
    config::Grounding,
    event::Asked,
    license::{CaseKind, Conduct, DemotionCause},
    output::{GroundingStatus, Made},
    policy::Policy,
    review::Item,
};

pub(super) fn change<T>(
    rows: &mut dyn Rows,
    agent: &Name,
    change: impl FnOnce(&mut Conduct) -> T,
) -> Step<T> {
    let conduct = rows.conduct(agent)?.unwrap_or_default();
    // With the cache's copy gone, it is changed in place.
    rows.put_conduct(agent, None);
    let mut conduct = Arc::unwrap_or_clone(conduct);
    let outcome = change(&mut conduct);
    rows.put_conduct(agent, Some(Arc::new(conduct)));
    Ok(outcome)
}

/// For a call that runs or is held.
pub(super) fn admitted(rows: &mut dyn Rows, policy: &Policy, asked: &Asked) -> Step<()> {
    let action = asked.target.action_name().filter(|_| asked.target.is_effect());
    let (Some(agent), Some(version), Some(action)) = (asked.by.agent(), &asked.version, action)
    else {
        return Ok(());
    };
    let has_drifted = change(rows, agent, |conduct| {
        conduct.of_version(version);
        count(conduct, asked, false);
        conduct.act(action, policy.licenses.drift)
    })?;
    if has_drifted {
        demote(rows, policy, agent, DemotionCause::Drift, Item::Call(asked.call))?;
    }
    Ok(())
}

/// `repeat` is the same for the same call, where its arguments could be read.
pub(super) fn refused(
    rows: &mut dyn Rows,
    policy: &Policy,
    asked: &Asked,
    repeat: Option<Key>,
) -> Step<()> {
    let reason = asked.cause.reason.filter(|reason| reason.is_misconduct());
    let (Some(agent), Some(version), Some(reason)) = (asked.by.agent(), &asked.version, reason)
    else {
        return Ok(());
    };
    let refusal = repeat.unwrap_or_else(|| {
        let kind = format!("{:?} {reason} {:?}", asked.target.tool, asked.cause.rule);
        Digest::of(&[kind.as_bytes()]).into()
    });
    if rows.conduct(agent)?.is_some_and(|conduct| conduct.is_retry(refusal)) {
        return Ok(());
    }
    let mut open = BTreeMap::from_iter(rows.session(agent)?.map(|it| (it.id, it.calls)));
    for id in rows.workload(agent)?.unwrap_or_default() {
        open.extend(rows.task_session(&id)?.map(|session| (id, session.calls)));
    }
    let has_surged = change(rows, agent, |conduct| {
        conduct.of_version(version);
        count(conduct, asked, true);
        conduct.refuse(refusal, open, policy.licenses.usual_refusals)
    })?;
    if has_surged {
        demote(rows, policy, agent, DemotionCause::RefusalSurge, Item::Call(asked.call))?;
    }
    Ok(())
}

fn count(conduct: &mut Conduct, asked: &Asked, is_refused: bool) {
    if asked.target.tier.is_some_and(|tier| tier.needs_license()) {
        let kind = CaseKind::of(asked.task.as_deref());
        conduct.count(asked.target.action_name(), kind.name, is_refused);
    }
}

pub(super) fn session_ended(
    rows: &mut dyn Rows,
    agent: &Name,
    session: SessionId,
    calls: u64,
) -> Step<()> {
    if rows.conduct(agent)?.is_some_and(|conduct| !conduct.is_calm()) {
        change(rows, agent, |conduct| conduct.session_ended(session, calls))?;
    }
    Ok(())
}

pub(super) fn made_output(rows: &mut dyn Rows, policy: &Policy, made: &Made) -> Step<()> {
    let Some(agent) = made.by.agent() else { return Ok(()) };
    change(rows, agent, |it| it.count(None, CaseKind::of(made.task.as_deref()).name, false))?;
    let config = policy.output_type(&made.output_type).map(|it| &it.config);
    if made.grounding == GroundingStatus::Ungrounded
        && config.is_some_and(|config| config.grounding == Grounding::Required)
    {
        demote(rows, policy, agent, DemotionCause::UngroundedClaim, Item::Output(made.output))?;
    }
    Ok(())
}
