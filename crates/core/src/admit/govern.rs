//! Stops and tokens. The runtime has checked the caller's role.

use super::{ActiveStop, Principal, Refusal, Rows, Step, Token, check_principal};
use crate::{
    CallId, Key, Name, StopId, TokenId,
    event::{Attached, Event, Sealed},
    stop::{ScopeType, Stop},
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
    let made = rows
        .stops()
        .iter()
        .find(|active| active.stop.stop == id)
        .ok_or(Refusal::NoSuch("stop in force"))?
        .seq;
    let Order { principal: Principal { actor: by, via, .. }, from, reason } = order;
    rows.append(
        &Event::StopLifted { stop: id, made, by, via, from, note: reason.digest },
        Attached::note(reason),
    )?;
    Ok(rows.put_stops(others)?)
}

pub fn issue_token(rows: &mut dyn Rows, principal: &Principal, token: Token) -> Step<()> {
    check_principal(rows, principal)?;
    add_token(rows, principal, token)
}

/// For a token that its holder earns by a proof from elsewhere, which `spend` uses up.
pub fn earn_token(
    rows: &mut dyn Rows,
    principal: &Principal,
    token: Token,
    spend: impl FnOnce(&mut dyn Rows, &Principal) -> Step<()>,
) -> Step<Token> {
    if principal.policy != rows.policy_version() {
        return Err(Refusal::PolicyChanged.into());
    }
    if let Some(earned) = rows.token(token.id)? {
        return Ok(earned);
    }
    spend(rows, principal)?;
    add_token(rows, principal, token.clone())?;
    Ok(token)
}

fn add_token(rows: &mut dyn Rows, principal: &Principal, token: Token) -> Step<()> {
    let event = Event::TokenIssued {
        token: token.id,
        holder: token.holder.clone(),
        form: token.form,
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

/// And every passkey, since one can earn a token. Says how many tokens were not revoked already.
pub fn revoke_all_tokens(rows: &mut dyn Rows, principal: &Principal) -> Step<usize> {
    super::people::drop_all_passkeys(rows, principal)?;
    let standing = rows.tokens()?.into_iter().filter(|token| !token.revoked);
    standing.map(|token| revoke(rows, principal, token).map(|_| 1)).sum()
}

pub(super) fn revoke(rows: &mut dyn Rows, principal: &Principal, token: Token) -> Step<Token> {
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

/// Gives the agent's standing session its ending, if it is due one. One that is stopped does not
/// expire, since renewing would lift its stop.
pub fn expire_session(rows: &mut dyn Rows, agent: &Name) -> Step<()> {
    if let Some(session) = rows.session(agent)?.filter(|session| session.expires_at <= rows.now())
        && !is_stopped(rows, session.id)
    {
        let event = Event::SessionExpired {
            session: session.id,
            agent: agent.clone(),
            calls: session.calls,
        };
        rows.append(&event, Attached::default())?;
        rows.put_session(agent, None);
        super::conduct::session_ended(rows, agent, session.id, session.calls)?;
    }
    Ok(())
}

fn is_stopped(rows: &dyn Rows, session: crate::SessionId) -> bool {
    let mut stops =
        rows.stops().iter().filter(|active| active.stop.scope_type == ScopeType::Session);
    stops.any(|active| {
        active.stop.scope_ref.as_deref().and_then(|id| id.parse().ok()) == Some(session)
    })
}

pub fn expire_repeat(rows: &mut dyn Rows, key: Key) -> Step<()> {
    if rows.repeat(key)?.is_some_and(|claim| !claim.stands(rows.now())) {
        rows.put_repeat(key, None)?;
    }
    Ok(())
}

pub fn expire_claim(rows: &mut dyn Rows, key: Key) -> Step<()> {
    if rows.claim(key)?.is_some_and(|claim| !claim.stands(rows.now())) {
        rows.put_claim(key, None);
    }
    Ok(())
}
