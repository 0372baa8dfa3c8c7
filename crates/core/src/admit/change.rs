//! Changes of policy: at once, or by way of a second owner.

use super::{Principal, Refusal, Rows, Step, check_principal, govern};
use crate::{
    ChangeId, Span, Time,
    approval::{Consent, Pending, Proof, Terms},
    compare::Direction,
    event::{Attached, Change, Entry, Event, Sealed},
    policy::Policy,
};

/// How long a second owner has.
pub const PROPOSAL_LASTS: Span = Span::days(7);

/// A new version, with what its author was shown of it.
pub struct Draft {
    pub source: Sealed,
    /// A tenant's first version has none.
    pub preview: Option<Sealed>,
    pub direction: Direction,
    pub from_file: bool,
    /// The earlier version that it brings back.
    pub rolls_back_to: Option<u64>,
}

impl Draft {
    fn made_by(self, principal: &Principal, seq: u64) -> (Change, Attached) {
        let change = Change {
            change: ChangeId(seq),
            base: principal.policy,
            by: principal.actor.clone(),
            via: principal.via,
            direction: self.direction,
            from_file: self.from_file,
            rolls_back_to: self.rolls_back_to,
            content: self.source.digest,
            preview: self.preview.as_ref().map(|preview| preview.digest),
        };
        (change, Attached { content: Some(self.source), note: self.preview })
    }
}

/// Makes `policy` the version after the principal's.
pub fn change(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    draft: Draft,
) -> Step<ChangeId> {
    check_principal(rows, principal)?;
    let (change, attached) = draft.made_by(principal, rows.next_seq());
    activate(rows, principal, policy, change, None, attached)
}

pub fn propose(rows: &mut dyn Rows, principal: &Principal, draft: Draft) -> Step<ChangeId> {
    check_principal(rows, principal)?;
    let (change, attached) = draft.made_by(principal, rows.next_seq());
    let id = change.change;
    rows.append(&Event::ChangeProposed(change), attached)?;
    Ok(id)
}

/// `owners` are those of the active policy, and `policy` is the proposal's source, loaded.
pub fn approve_change(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: ChangeId,
    consent: &Consent,
    owners: &Terms,
    policy: &Policy,
) -> Step<ChangeId> {
    let (change, deadline) = proposal(rows, principal, id)?;
    pending(&change, owners, deadline).approve(consent, rows.now())?;
    activate(rows, principal, policy, change, Some(principal), Attached::default())
}

/// Any owner may, its author too.
pub fn reject_change(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: ChangeId,
    owners: &Terms,
    reason: Sealed,
) -> Step<()> {
    let (change, deadline) = proposal(rows, principal, id)?;
    pending(&change, owners, deadline).may_decide(&principal.actor.name().into(), rows.now())?;
    let rejected = Event::ChangeRejected {
        change: id,
        by: principal.actor.clone(),
        via: principal.via,
        note: reason.digest,
    };
    Ok(rows.append(&rejected, Attached::note(reason))?)
}

fn proposal(rows: &mut dyn Rows, principal: &Principal, id: ChangeId) -> Step<(Change, Time)> {
    check_principal(rows, principal)?;
    match rows.thread(id.0)?.as_slice() {
        [Entry { event: Event::ChangeProposed(change), .. }]
            if change.base != rows.policy_version() =>
        {
            Err(Refusal::PolicyChanged.into())
        }
        [Entry { event: Event::ChangeProposed(change), at, .. }] => {
            Ok((change.clone(), *at + PROPOSAL_LASTS))
        }
        [Entry { event: Event::ChangeProposed(_) | Event::PolicyChanged { .. }, .. }, ..] => {
            Err(Refusal::ChangeDecided.into())
        }
        _ => Err(Refusal::NoSuch("change").into()),
    }
}

fn pending<'a>(change: &'a Change, terms: &'a Terms, deadline: Time) -> Pending<'a> {
    // A sole owner's change waits only for their own passkey.
    let is_alone = terms.proof == Proof::Passkey && terms.approvers.len() == 1;
    let asker = if is_alone { &crate::Actor::Host } else { &change.by };
    Pending { digest: change.content, asker, terms, deadline, given: &[] }
}

fn activate(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    change: Change,
    reviewer: Option<&Principal>,
    attached: Attached,
) -> Step<ChangeId> {
    let (id, version) = (change.change, change.base + 1);
    let (reviewer, reviewer_via) =
        reviewer.map(|reviewer| (reviewer.actor.clone(), reviewer.via)).unzip();
    rows.set_policy_version(version);
    rows.append(&Event::PolicyChanged { version, change, reviewer, reviewer_via }, attached)?;
    super::license::follow_policy(rows, principal, policy)?;
    // Otherwise a later namesake would inherit them.
    for token in rows.tokens()?.into_iter().filter(|token| !policy.knows(&token.holder)) {
        govern::revoke(rows, principal, token)?;
    }
    super::people::follow_policy(rows, principal, policy)?;
    Ok(id)
}
