//! Earning, using, losing and restoring licenses. The runtime has checked the caller's role.

use std::{collections::BTreeSet, sync::Arc};

use super::{Judged, Principal, Refusal, Rows, Step, check_principal, guard};
use crate::{
    Actor, Level, Name, Role, SessionId, Time,
    event::{Attached, Event, Sealed},
    license::{
        self, CaseKind, Demotion, DemotionCause, Edition, Leave, Licenses, Tested, WARNING, Wanted,
    },
    policy::Policy,
    review::Item,
    rollout::family,
};

/// Those who may review a demotion.
pub const RESTORERS: &[Role] = &[Role::Owner, Role::Operator, Role::Reviewer, Role::Approver];

pub struct EvalRun {
    /// A candidate's name, if the version is not the live one.
    pub agent: Name,
    pub version: Name,
    /// Whether the policy has this version.
    pub is_declared: bool,
    /// None if it does not, and the run does not say what it tested.
    pub edition: Option<Edition>,
    pub tested: Vec<Tested>,
    pub cases: u32,
    pub passed: u32,
    /// If a case had a never-event: randomness for the quarantine's id.
    pub never_event: Option<u64>,
    pub content: Sealed,
}

pub fn submit_eval(
    rows: &mut dyn Rows,
    principal: &Principal,
    eval: EvalRun,
) -> Step<Arc<Licenses>> {
    check_principal(rows, principal)?;
    let EvalRun {
        agent,
        version,
        is_declared,
        edition,
        tested,
        cases,
        passed,
        never_event,
        content,
    } = eval;
    let licenses = rows.licenses(&family(&agent))?;
    let earlier = licenses.versions.get(&version).and_then(|it| it.edition.as_ref());
    if earlier.zip(edition.as_ref()).is_some_and(|(was, is)| !was.covers(is)) {
        reset(rows, &agent, &version)?;
    }
    let actions: BTreeSet<_> = tested.iter().flat_map(|it| &it.actions).cloned().collect();
    let event = Event::EvalSubmitted {
        agent: agent.clone(),
        agent_version: version.clone(),
        actions: actions.into_iter().collect(),
        cases,
        cases_passed: passed,
        tested,
        by: principal.actor.clone(),
        via: principal.via,
        content: content.digest,
    };
    change_licenses(rows, &agent, &event, Attached::content(content))?;
    note_edition(rows, &agent, &version, edition, is_declared)?;
    if let Some(random) = never_event {
        guard::quarantine(rows, &agent, None, None, random)?;
    }
    Ok(rows.licenses(&family(&agent))?)
}

pub fn review_fairness(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    (agent, case_type): (Name, Name),
    approved: bool,
    findings: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    let version = &policy.agent(&agent).ok_or(Refusal::NoSuch("agent"))?.contract.version;
    let event = Event::FairnessReviewed {
        agent: agent.clone(),
        agent_version: version.clone(),
        case_type,
        approved,
        by: principal.actor.clone(),
        via: principal.via,
        note: findings.digest,
    };
    change_licenses(rows, &agent, &event, Attached::note(findings))?;
    bind(rows, policy, &agent, version)
}

pub fn waive(
    rows: &mut dyn Rows,
    principal: &Principal,
    agent: Name,
    version: Name,
    until: Time,
    reason: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    let (by, via) = (principal.actor.clone(), principal.via);
    let event = Event::WaiverGranted {
        agent: agent.clone(),
        agent_version: version,
        until,
        by,
        via,
        note: reason.digest,
    };
    change_licenses(rows, &agent, &event, Attached::note(reason))
}

/// Notes what the agent's waiver was lent to, so that another model, prompt or tool ends it.
pub fn bind_waiver(rows: &mut dyn Rows, policy: &Policy, agent: &Name) -> Step<()> {
    let live = family(agent);
    let mut licenses = Licenses::clone(&*rows.licenses(&live)?);
    if let Some(waiver) = licenses.waivers.get_mut(agent) {
        waiver.edition = Edition::of(policy, agent);
        rows.put_licenses(&live, licenses);
    }
    Ok(())
}

pub fn end_waiver(rows: &mut dyn Rows, principal: &Principal, agent: Name) -> Step<()> {
    check_principal(rows, principal)?;
    rows.licenses(&family(&agent))?.waivers.get(&agent).ok_or(Refusal::NoSuch("waiver"))?;
    let (by, via) = (principal.actor.clone(), principal.via);
    let event = Event::WaiverEnded { agent: agent.clone(), by, via };
    change_licenses(rows, &agent, &event, Attached::default())
}

pub fn demote_by_hand(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    agent: &Name,
    reason: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    let by = Some((principal.actor.clone(), reason));
    record_demotion(rows, policy, agent, DemotionCause::ByPerson, None, by)
}

/// In the same commit as what earned it, so the agent's very next call is held.
pub(super) fn demote(
    rows: &mut dyn Rows,
    policy: &Policy,
    agent: &Name,
    cause: DemotionCause,
    item: Item,
) -> Step<()> {
    let Some(contract) = policy.agent(agent).map(|it| &it.contract) else { return Ok(()) };
    let (licenses, now) = (rows.licenses(&family(agent))?, rows.now());
    // An agent that is still learning may slip without a review. It may not offend without one.
    let is_offence =
        matches!(cause, DemotionCause::ForbiddenAttempt | DemotionCause::SeriousReview);
    let has_leave = || {
        let evidence = licenses.versions.get(&contract.version);
        licenses.waiver(policy, agent, now).is_some()
            || evidence.is_some_and(|it| it.licensed(&policy.licenses, now).next().is_some())
    };
    let is_known = licenses.demotions.iter().any(|it| it.agent == *agent && it.cause == cause);
    if contract.level == Level::Act && !is_known && (is_offence || has_leave()) {
        record_demotion(rows, policy, agent, cause, Some(item), None)?;
    }
    Ok(())
}

fn record_demotion(
    rows: &mut dyn Rows,
    policy: &Policy,
    agent: &Name,
    cause: DemotionCause,
    item: Option<Item>,
    by: Option<(Actor, Sealed)>,
) -> Step<()> {
    let contract = &policy.agent(agent).ok_or(Refusal::NoSuch("agent"))?.contract;
    let (by, note) = by.unzip();
    let (call, output) = match item {
        Some(Item::Call(id)) => (Some(id), None),
        Some(Item::Output(id)) => (None, Some(id)),
        None => (None, None),
    };
    let event = Event::LicenseLost {
        agent: agent.clone(),
        agent_version: contract.version.clone(),
        cause,
        owner: contract.owner.clone(),
        call,
        output,
        by,
        note: note.as_ref().map(|note| note.digest),
    };
    change_licenses(rows, agent, &event, Attached { content: None, note })
}

/// Those who may restore the agent: anyone but its owner, wherever there is anyone else.
pub fn restorers(policy: &Policy, licenses: &Licenses, agent: &Name) -> Vec<Name> {
    let Some(contract) = policy.agent(agent).map(|it| &it.contract) else { return Vec::new() };
    let owners = licenses.demotions(agent, contract).map(|it| &it.owner).chain([&contract.owner]);
    let owners: Vec<_> = owners.collect();
    let people = policy.config.people.iter();
    let people = people.filter(|(_, it)| it.roles.iter().any(|role| RESTORERS.contains(role)));
    let (own, others): (Vec<_>, Vec<_>) = people.partition(|(name, person)| {
        owners.iter().any(|owner| match owner {
            Some(owner) => owner == *name,
            None => person.roles.contains(&Role::Owner),
        })
    });
    if others.is_empty() { own } else { others }.into_iter().map(|it| it.0.clone()).collect()
}

/// Ends every demotion that covers the agent. Its evidence counts again, as far as it still stands.
pub fn restore(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    agent: &Name,
    review: Sealed,
) -> Step<()> {
    check_principal(rows, principal)?;
    let contract = &policy.agent(agent).ok_or(Refusal::NoSuch("agent"))?.contract;
    let licenses = rows.licenses(&family(agent))?;
    let demotions: Vec<_> = licenses.demotions(agent, contract).map(|it| it.seq).collect();
    if demotions.is_empty() {
        return Err(Refusal::NoSuch("demotion").into());
    }
    let mut restorers = restorers(policy, &licenses, agent).into_iter().map(Actor::Person);
    if !restorers.any(|person| person == principal.actor) {
        return Err(Refusal::OwnAgent.into());
    }
    let (by, via, note) = (principal.actor.clone(), principal.via, review.digest);
    let event = Event::LicenseRestored { agent: agent.clone(), demotions, by, via, note };
    change_licenses(rows, agent, &event, Attached::note(review))?;
    super::conduct::change(rows, agent, |conduct| conduct.start_afresh())
}

/// Looked up here and not by the judge, so that a license cannot lapse between the two. Every agent
/// of a chain needs one.
pub(super) fn apply(
    rows: &mut dyn Rows,
    by: &Actor,
    session: Option<SessionId>,
    judged: &mut Judged,
) -> Step<Option<Leave>> {
    let Judged { judgement, policy, packet, .. } = judged;
    let needed =
        judgement.level == Level::Act && judgement.target.tier.is_some_and(|t| t.needs_license());
    let Some(action) = judgement.target.action_name().filter(|_| needed).cloned() else {
        return Ok(None);
    };
    let task = packet.as_ref().map(|packet| &packet.labels);
    let (kind, unit) = (CaseKind::of(task), task.map(|it| it.task_id.0).or(session.map(|it| it.0)));
    let delegators = packet.iter().flat_map(|packet| packet.chain(by).skip(1));
    let mut weakest = None;
    for agent in std::iter::once(by).chain(delegators).filter_map(Actor::agent) {
        let wanted = Wanted { agent, action: &action, kind, unit };
        match rows.licenses(&family(agent))?.leave(policy, wanted, rows.now()) {
            Ok(leave) => weakest = weakest.max(Some(leave)),
            Err(lack) => {
                judgement.limit_to(Level::Propose, Some(lack));
                return Ok(None);
            }
        }
    }
    // Nothing but reviewed samples can keep such a license.
    if weakest == Some(Leave::Record) && judgement.objection.is_none() {
        judgement.seed = judgement.license_seed;
    }
    Ok(weakest)
}

/// Drops the evidence of each version that a new policy makes something else. That is for good, so
/// no later tightening can bring a license back.
pub(super) fn follow_policy(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
) -> Step<()> {
    for (agent, contract) in &policy.config.agents {
        inherit_demotions(rows, agent, &contract.version)?;
        super::guard::inherit_quarantines(rows, agent, &contract.version)?;
        let (licenses, version) = (rows.licenses(&family(agent))?, &contract.version);
        let waiver = licenses
            .waivers
            .get(agent)
            .filter(|it| it.version == *version && rows.now() < it.until);
        if let Some(was) = waiver.and_then(|waiver| waiver.edition.as_ref())
            && Edition::of(policy, agent).is_some_and(|is| !was.covers(&is))
        {
            let (by, via) = (principal.actor.clone(), principal.via);
            let event = Event::WaiverEnded { agent: agent.clone(), by, via };
            change_licenses(rows, agent, &event, Attached::default())?;
        }
        if licenses.is_outgrown(policy, agent) {
            reset(rows, agent, version)?;
        } else if licenses.versions.get(version).is_some_and(|it| it.since.is_none()) {
            bind(rows, policy, agent, version)?;
        }
    }
    Ok(())
}

/// A candidate that goes live makes its demotions the live agent's, so no later version sheds them.
fn inherit_demotions(rows: &mut dyn Rows, agent: &Name, version: &Name) -> Step<()> {
    if agent.contains('@') {
        return Ok(());
    }
    let is_inherited = |it: &Demotion| it.version == *version && it.agent != *agent;
    let licenses = rows.licenses(agent)?;
    if licenses.demotions.iter().any(is_inherited) {
        let mut licenses = Licenses::clone(&licenses);
        for demotion in &mut licenses.demotions {
            if is_inherited(demotion) {
                demotion.agent = agent.clone();
            }
        }
        rows.put_licenses(agent, licenses);
    }
    Ok(())
}

/// Records, once, that licenses of this agent or its candidate are about to lapse.
pub fn warn_of_lapse(rows: &mut dyn Rows, policy: &Policy, live: &Name) -> Step<()> {
    let (licenses, now) = (rows.licenses(live)?, rows.now());
    if licenses.warning_due().is_none_or(|due| now < due) {
        return Ok(());
    }
    for (version, evidence) in &licenses.versions {
        let Some(agent) = license::declared(policy, live, version) else { continue };
        let contract = policy.agent(agent).map(|it| &it.contract);
        let lapsing = evidence.licensed(&policy.licenses, now);
        let (actions, times): (BTreeSet<_>, Vec<_>) = lapsing
            .filter(|(_, until)| licenses.warned < *until && *until <= now + WARNING)
            .unzip();
        if let Some((until, contract)) = times.into_iter().min().zip(contract) {
            let event = Event::LicenseLapsing {
                agent: agent.clone(),
                agent_version: version.clone(),
                owner: contract.owner.clone(),
                until,
                actions: actions.into_iter().cloned().collect(),
            };
            rows.append(&event, Attached::default())?;
        }
    }
    rows.put_licenses(live, Licenses { warned: now + WARNING, ..Licenses::clone(&licenses) });
    Ok(())
}

fn reset(rows: &mut dyn Rows, agent: &Name, version: &Name) -> Step<()> {
    let event = Event::LicenseReset { agent: agent.clone(), agent_version: version.clone() };
    change_licenses(rows, agent, &event, Attached::default())
}

/// Notes what the evidence of a version that the policy declares is about.
pub(super) fn bind(rows: &mut dyn Rows, policy: &Policy, agent: &Name, version: &Name) -> Step<()> {
    note_edition(rows, agent, version, Edition::of(policy, agent), true)
}

fn note_edition(
    rows: &mut dyn Rows,
    agent: &Name,
    version: &Name,
    edition: Option<Edition>,
    is_declared: bool,
) -> Step<()> {
    let live = family(agent);
    let mut licenses = Licenses::clone(&*rows.licenses(&live)?);
    if let Some((evidence, edition)) = licenses.versions.get_mut(version).zip(edition) {
        evidence.edition = Some(edition);
        evidence.since = evidence.since.or(is_declared.then(|| rows.policy_version()));
        rows.put_licenses(&live, licenses);
    }
    Ok(())
}

pub(super) fn change_licenses(
    rows: &mut dyn Rows,
    agent: &Name,
    event: &Event,
    attached: Attached,
) -> Step<()> {
    let live = family(agent);
    let mut licenses = Licenses::clone(&*rows.licenses(&live)?);
    licenses.apply(rows.next_seq(), rows.now(), event);
    rows.put_licenses(&live, licenses);
    Ok(rows.append(event, attached)?)
}
