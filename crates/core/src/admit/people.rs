//! Passkeys and the directory. The runtime has checked the caller's role, and any signature.

use std::sync::Arc;

use super::{Claim, Form, Principal, Refusal, Rows, Step, Token, check_principal, govern};
use crate::{
    Actor, Digest, Name, PasskeyId, Span,
    config::IdentityConfig,
    directory::{self, Directory, Roster},
    event::{Attached, Event},
    passkey::{MOST_PASSKEYS, Passkey, PasskeyError, Signed},
    policy::Policy,
};

/// How long a challenge can be answered.
pub const CHALLENGE_LASTS: Span = Span::minutes(5);

/// An assertion that has been verified and not yet spent.
#[derive(Clone, Copy, Debug)]
pub struct Asserted {
    pub passkey: PasskeyId,
    pub challenge: Digest,
    pub counter: u32,
}

/// What a person's consent rests on, besides the policy version.
#[derive(Clone, Debug)]
pub struct Backing {
    /// The directory's revision, if it has a say in who may approve.
    pub directory: Option<u64>,
    pub signed: Option<(Signed, Asserted)>,
}

fn directory(rows: &mut dyn Rows) -> Step<Arc<Directory>> {
    Ok(rows.directory(&())?.unwrap_or_default())
}

/// Goes before the approval that it backs, in the same step.
pub fn spend_assertion(rows: &mut dyn Rows, principal: &Principal, backing: Backing) -> Step<()> {
    check_principal(rows, principal)?;
    if let Some(revision) = backing.directory
        && directory(rows)?.revision() != revision
    {
        return Err(Refusal::PolicyChanged.into());
    }
    let Some((signed, asserted)) = backing.signed else { return Ok(()) };
    use_passkey(rows, &signed.person, asserted)?;
    Ok(rows.append(&Event::PasskeySigned(Box::new(signed)), Attached::default())?)
}

pub fn use_passkey(rows: &mut dyn Rows, person: &Name, asserted: Asserted) -> Step<()> {
    let mut passkeys = rows.passkeys(person)?.unwrap_or_default();
    let passkey = passkeys.iter_mut().find(|passkey| passkey.key.id() == asserted.passkey);
    let passkey = passkey.ok_or(PasskeyError::Unknown)?;
    spend_challenge(rows, asserted.challenge)?;
    // Passkeys that are synchronised between devices always say zero.
    if passkey.counter != 0 && asserted.counter <= passkey.counter {
        return Err(PasskeyError::Cloned.into());
    }
    (passkey.counter, passkey.last_used_at) = (asserted.counter, Some(rows.now()));
    rows.put_passkeys(person, Some(passkeys));
    Ok(())
}

/// It is remembered for longer than any node's clock could take it to be fresh.
pub fn spend_challenge(rows: &mut dyn Rows, challenge: Digest) -> Step<()> {
    if rows.claim(challenge.into())?.is_some() {
        return Err(PasskeyError::Stale.into());
    }
    let expires_at = Some(rows.now() + Span::hours(1));
    let claim = Claim { expires_at, ..Claim::lasting(rows.next_seq()) };
    rows.put_claim(challenge.into(), Some(claim));
    Ok(())
}

pub fn enrol(
    rows: &mut dyn Rows,
    principal: &Principal,
    passkey: Passkey,
    challenge: Digest,
) -> Step<()> {
    check_principal(rows, principal)?;
    let person: Name = principal.actor.name().into();
    let mut passkeys = rows.passkeys(&person)?.unwrap_or_default();
    let id = passkey.key.id();
    if passkeys.iter().any(|own| own.credential == passkey.credential || own.key.id() == id) {
        return Err(PasskeyError::Enrolled.into());
    }
    if passkeys.len() >= MOST_PASSKEYS {
        return Err(PasskeyError::TooMany.into());
    }
    spend_challenge(rows, challenge)?;
    let (key, via) = (passkey.key.clone(), principal.via);
    let enrolled = Event::PasskeyEnrolled { passkey: id, person: person.clone(), via, key };
    rows.append(&enrolled, Attached::default())?;
    passkeys.push(passkey);
    rows.put_passkeys(&person, Some(passkeys));
    let mut directory = directory(rows)?;
    Arc::make_mut(&mut directory).enrolled.insert(person);
    rows.put_directory(&(), Some(directory));
    Ok(())
}

/// Also signs out the person's other browsers, since a lost device may hold one.
pub fn remove_passkey(
    rows: &mut dyn Rows,
    principal: &Principal,
    person: &Name,
    id: PasskeyId,
) -> Step<()> {
    check_principal(rows, principal)?;
    if drop_passkeys(rows, principal, person, |passkey| passkey == id)? == 0 {
        return Err(Refusal::NoSuch("passkey").into());
    }
    let holder = Actor::Person(person.clone());
    revoke_where(rows, principal, |token| {
        token.holder == holder
            && token.form.is_browser()
            && principal.via != crate::Via::Token(token.id)
    })
}

fn drop_passkeys(
    rows: &mut dyn Rows,
    principal: &Principal,
    person: &Name,
    is_dropped: impl Fn(PasskeyId) -> bool,
) -> Step<usize> {
    let all = rows.passkeys(person)?.unwrap_or_default();
    let (dropped, kept): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| is_dropped(it.key.id()));
    for passkey in &dropped {
        let removed = Event::PasskeyRemoved {
            passkey: passkey.key.id(),
            person: person.clone(),
            by: principal.actor.clone(),
            via: principal.via,
        };
        rows.append(&removed, Attached::default())?;
    }
    if !dropped.is_empty() {
        rows.put_passkeys(person, Some(kept).filter(|kept| !kept.is_empty()));
    }
    Ok(dropped.len())
}

pub(super) fn drop_all_passkeys(rows: &mut dyn Rows, principal: &Principal) -> Step<()> {
    for person in &directory(rows)?.enrolled {
        drop_passkeys(rows, principal, person, |_| true)?;
    }
    Ok(())
}

fn revoke_where(
    rows: &mut dyn Rows,
    principal: &Principal,
    is_ended: impl Fn(&Token) -> bool,
) -> Step<()> {
    let now = rows.now();
    let mut ended = rows.tokens()?.into_iter().filter(|it| it.is_live(now) && is_ended(it));
    ended.try_for_each(|token| govern::revoke(rows, principal, token).map(drop))
}

/// Drops the passkeys of names that are gone for good, or a later namesake would inherit them.
fn forget_enrolled(
    rows: &mut dyn Rows,
    principal: &Principal,
    directory: &mut Directory,
    is_gone: impl Fn(&Directory, &Name) -> bool,
) -> Step<bool> {
    let gone = directory.enrolled.iter().filter(|person| is_gone(directory, person));
    let gone: Vec<Name> = gone.cloned().collect();
    for person in &gone {
        drop_passkeys(rows, principal, person, |_| true)?;
        directory.enrolled.remove(person);
    }
    Ok(!gone.is_empty())
}

/// What a new policy does to passkeys and JWTs.
pub(super) fn follow_policy(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
) -> Step<()> {
    let mut directory = directory(rows)?;
    let is_gone =
        |_: &Directory, name: &Name| !directory::is_provided(name) && !policy.declares(name);
    if forget_enrolled(rows, principal, Arc::make_mut(&mut directory), is_gone)? {
        rows.put_directory(&(), Some(directory));
    }
    let trusted = || policy.identity.issuers.values().flat_map(|issuer| issuer.subjects.values());
    revoke_where(rows, principal, |token| {
        token.form == Form::Jwt && !trusted().any(|name| **name == *token.holder.name())
    })
}

/// Makes the edit unless it fails. Whoever loses a role by it loses every token in the same
/// commit, which is what makes it hold at once on every node. The caller checks the principal.
pub fn edit_directory<T, E>(
    rows: &mut dyn Rows,
    principal: &Principal,
    identity: &IdentityConfig,
    edit: impl FnOnce(&mut Directory) -> Result<T, E>,
) -> Step<Result<T, E>> {
    if principal.policy != rows.policy_version() {
        return Err(Refusal::PolicyChanged.into());
    }
    let before = directory(rows)?;
    let mut after = Directory::clone(&before);
    let outcome = edit(&mut after);
    if outcome.is_err() || after == *before {
        return Ok(outcome);
    }
    after.tidy(identity);
    let (was, is) = (before.roster(identity), after.roster(identity));
    let changed = was.keys().chain(is.keys()).filter(|name| was.get(*name) != is.get(*name));
    let (mut roles, mut shut_out, mut let_in) = (Roster::new(), Vec::new(), Vec::new());
    let mut losers = Vec::new();
    for name in changed.collect::<std::collections::BTreeSet<_>>() {
        match (was.get(name), is.get(name)) {
            (old, Some(Some(new))) => {
                if old.into_iter().flatten().flatten().any(|role| !new.contains(role)) {
                    losers.push(name);
                }
                roles.insert(name.clone(), Some(new.clone()));
            }
            (Some(None), None) => let_in.push(name.clone()),
            _ => {
                losers.push(name);
                shut_out.push(name.clone());
            }
        }
    }
    after.advance();
    let (by, via) = (principal.actor.clone(), principal.via);
    rows.append(
        &Event::DirectoryChanged { by, via, roles, shut_out, let_in },
        Attached::default(),
    )?;
    if !losers.is_empty() {
        revoke_where(
            rows,
            principal,
            |token| matches!(&token.holder, Actor::Person(name) if losers.binary_search(&name).is_ok()),
        )?;
    }
    if after.users().len() < before.users().len() {
        forget_enrolled(rows, principal, &mut after, |directory, name| {
            directory::is_provided(name) && !directory.has_user_called(name)
        })?;
    }
    rows.put_directory(&(), Some(Arc::new(after)));
    Ok(outcome)
}

/// Unties a person from their account, and ends whatever was got by it.
pub fn forget_account(
    rows: &mut dyn Rows,
    principal: &Principal,
    identity: &IdentityConfig,
    person: &Name,
) -> Step<()> {
    check_principal(rows, principal)?;
    edit_directory(rows, principal, identity, |directory| directory.forget(identity, person))?
        .map_err(|_| Refusal::NoSuch("account"))?;
    drop_passkeys(rows, principal, person, |_| true)?;
    revoke_where(rows, principal, |token| token.holder == Actor::Person(person.clone()))
}

/// Refuses someone whom the directory, as it is in this step, gives no access.
pub fn check_access(rows: &mut dyn Rows, identity: &IdentityConfig, person: &Name) -> Step<()> {
    let has_access = match directory(rows)?.roster(identity).get(person) {
        Some(roles) => roles.is_some(),
        None => !directory::is_provided(person),
    };
    if has_access { Ok(()) } else { Err(Refusal::NoAccess.into()) }
}

impl From<PasskeyError> for super::Halt {
    fn from(error: PasskeyError) -> Self {
        Self::Refused(Refusal::Passkey(error))
    }
}
