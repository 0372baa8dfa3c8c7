//! Stops, licenses, tokens and changes of policy. The runtime has checked the caller's role.

use super::{ActiveStop, Principal, Refusal, Rows, Step, Token, check_principal};
use crate::{
    CallId, Key, Name, StopId, Time, TokenId,
    event::{Attached, Event, Sealed},
    license::{self, Licenses, Run, Waiver},
    policy::Policy,
    stop::Stop,
};

/// Who made or lifted a stop, and why. `from` is their tenant, if that is another.
#[derive(Clone, Debug)]
pub struct Order {
    pub principal: Principal,
    pub from: Option<Name>,
    pub reason: Sealed,
}

/// Nothing can refuse a stop, and making the same one again changes nothing.
pub fn stop(rows: &mut dyn Rows, stop: Stop, order: Order) -> Step<()> {
    if rows.stops().iter().any(|active| active.stop.stop == stop.stop) {
        return Ok(());
    }
    let active = ActiveStop { stop: stop.clone(), seq: rows.next_seq() };
    let Order { principal: Principal { actor: by, via, .. }, from, reason } = order;
    rows.append(
        &Event::StopMade { stop, by, via, from, note: reason.digest },
        Attached::note(reason),
    )?;
    Ok(rows.put_stops(rows.stops().iter().cloned().chain([active]).collect())?)
}

pub fn lift(rows: &mut dyn Rows, id: StopId, order: Order) -> Step<()> {
    if order.from.is_none() {
        check_principal(rows, &order.principal)?;
    }
    let others: Vec<_> =
        rows.stops().iter().filter(|active| active.stop.stop != id).cloned().collect();
    if others.len() == rows.stops().len() {
        return Err(Refusal::NoSuch("stop in force").into());
    }
    let Order { principal: Principal { actor: by, via, .. }, from, reason } = order;
    rows.append(
        &Event::StopLifted { stop: id, by, via, from, note: reason.digest },
        Attached::note(reason),
    )?;
    Ok(rows.put_stops(others)?)
}

pub struct EvalRun {
    pub agent: Name,
    pub version: Name,
    pub actions: Vec<Name>,
    pub cases: u32,
    pub passed: u32,
    pub content: Sealed,
}

pub fn submit_eval(rows: &mut dyn Rows, principal: &Principal, eval: EvalRun) -> Step<Run> {
    check_principal(rows, principal)?;
    let EvalRun { agent, version, actions, cases, passed, content } = eval;
    let run = Run { at: rows.now(), cases, passed };
    let mut licenses = Licenses::clone(&*rows.licenses(&agent)?);
    // CI submits a version for every build, so those that can no longer license are dropped.
    let recent = |old: &Run| run.at < old.at + license::VALID_FOR;
    licenses.runs.retain(|other, runs| *other == version || runs.values().any(recent));
    licenses
        .runs
        .entry(version.clone())
        .or_default()
        .extend(actions.iter().map(|a| (a.clone(), run)));
    rows.put_licenses(&agent, licenses);
    let event = Event::EvalSubmitted {
        agent,
        agent_version: version,
        actions,
        cases,
        cases_passed: passed,
        by: principal.actor.clone(),
        via: principal.via,
        content: content.digest,
    };
    rows.append(&event, Attached::content(content))?;
    Ok(run)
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
    let waiver = Waiver { version: version.clone(), until, by: by.clone(), seq: rows.next_seq() };
    let runs = rows.licenses(&agent)?.runs.clone();
    rows.put_licenses(&agent, Licenses { runs, waiver: Some(waiver) });
    let event =
        Event::WaiverGranted { agent, agent_version: version, until, by, via, note: reason.digest };
    Ok(rows.append(&event, Attached::note(reason))?)
}

pub fn end_waiver(rows: &mut dyn Rows, principal: &Principal, agent: Name) -> Step<()> {
    check_principal(rows, principal)?;
    let licenses = rows.licenses(&agent)?;
    licenses.waiver.as_ref().ok_or(Refusal::NoSuch("waiver"))?;
    rows.put_licenses(&agent, Licenses { runs: licenses.runs.clone(), waiver: None });
    let event = Event::WaiverEnded { agent, by: principal.actor.clone(), via: principal.via };
    Ok(rows.append(&event, Attached::default())?)
}

/// Makes `policy` the version after the principal's, and gives its number.
pub fn change(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    source: Sealed,
    from_file: bool,
) -> Step<u64> {
    check_principal(rows, principal)?;
    let version = principal.policy + 1;
    let (by, via) = (principal.actor.clone(), principal.via);
    rows.set_policy_version(version);
    let event = Event::PolicyChanged { version, by, via, from_file, content: source.digest };
    rows.append(&event, Attached::content(source))?;
    // Otherwise a later namesake would inherit them.
    for token in rows.tokens()?.into_iter().filter(|token| !policy.knows(&token.holder)) {
        revoke(rows, principal, token)?;
    }
    Ok(version)
}

pub fn issue_token(rows: &mut dyn Rows, principal: &Principal, token: Token) -> Step<()> {
    check_principal(rows, principal)?;
    let event = Event::TokenIssued {
        token: token.id,
        holder: token.holder.clone(),
        expires_at: token.expires_at,
        by: principal.actor.clone(),
        via: principal.via,
    };
    rows.put_token(token);
    Ok(rows.append(&event, Attached::default())?)
}

pub fn revoke_token(rows: &mut dyn Rows, principal: &Principal, id: TokenId) -> Step<Token> {
    check_principal(rows, principal)?;
    let token = rows.token(id)?.ok_or(Refusal::NoSuch("token"))?;
    revoke(rows, principal, token)
}

/// Says how many were not revoked already.
pub fn revoke_all_tokens(rows: &mut dyn Rows, principal: &Principal) -> Step<usize> {
    let standing = rows.tokens()?.into_iter().filter(|token| !token.revoked);
    standing.map(|token| revoke(rows, principal, token).map(|_| 1)).sum()
}

fn revoke(rows: &mut dyn Rows, principal: &Principal, token: Token) -> Step<Token> {
    if token.revoked {
        return Ok(token);
    }
    let (by, via) = (principal.actor.clone(), principal.via);
    rows.append(
        &Event::TokenRevoked { token: token.id, holder: token.holder.clone(), by, via },
        Attached::default(),
    )?;
    let token = Token { revoked: true, ..token };
    rows.put_token(token.clone());
    Ok(token)
}

pub fn record_refusal(
    rows: &mut dyn Rows,
    principal: &Principal,
    operation: Name,
    code: Name,
    call: Option<CallId>,
) -> Step<()> {
    // An id that names no call is only the caller's text.
    let found = call.map(|id| rows.call(id.seq)).transpose()?.flatten();
    let call = call.filter(|id| found.is_some_and(|found| found.id() == *id));
    let event =
        Event::Refused { by: principal.actor.clone(), via: principal.via, operation, code, call };
    Ok(rows.append(&event, Attached::default())?)
}

/// Gives the agent's standing session its ending, if it is due one.
pub fn expire_session(rows: &mut dyn Rows, agent: &Name) -> Step<()> {
    if let Some(session) = rows.session(agent)?.filter(|session| session.expires_at <= rows.now()) {
        let event = Event::SessionExpired {
            session: session.id,
            agent: agent.clone(),
            calls: session.calls,
        };
        rows.append(&event, Attached::default())?;
        rows.put_session(agent, None);
    }
    Ok(())
}

pub fn expire_claim(rows: &mut dyn Rows, key: Key) -> Step<()> {
    if rows.claim(key)?.is_some_and(|claim| !claim.stands(rows.now())) {
        rows.put_claim(key, None);
    }
    Ok(())
}
