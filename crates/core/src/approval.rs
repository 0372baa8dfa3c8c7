//! The one approval machine: which digest, who may, how many, with what proof, by when.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Actor, Digest, Name, Time, words::word_list};

word_list! {
    /// What an approver shows, from weaker to stronger.
    pub enum Proof { Token, Passkey }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Terms {
    #[schema(value_type = Vec<String>)]
    pub approvers: Arc<[Name]>,
    /// How many distinct people must agree.
    pub approvals: u8,
    pub proof: Proof,
}

/// Something that waits for people.
#[derive(Clone, Copy)]
pub struct Pending<'a> {
    pub digest: Digest,
    pub asker: &'a Actor,
    pub terms: &'a Terms,
    pub deadline: Time,
    pub given: &'a [Name],
}

/// One person's yes, to the thing that they saw.
#[derive(Clone, Debug)]
pub struct Consent {
    pub person: Name,
    pub seen: Digest,
    pub proof: Proof,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Complete,
    NeedsMore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApprovalError {
    #[error("you are not among those who may decide this")]
    NotAnApprover,
    #[error("nobody approves their own request")]
    OwnRequest,
    #[error("the digest is not that of what is stored; look at it again")]
    DigestMismatch,
    #[error("you have approved this already, and it needs someone else too")]
    AlreadyApproved,
    #[error("this takes a passkey, so approve it in the console")]
    PasskeyRequired,
    #[error("its deadline has passed")]
    Expired,
}

impl Pending<'_> {
    /// Whether this person has a say at all, for or against.
    pub fn may_decide(&self, person: &Name, now: Time) -> Result<(), ApprovalError> {
        if !self.terms.approvers.contains(person) {
            return Err(ApprovalError::NotAnApprover);
        }
        if now >= self.deadline {
            return Err(ApprovalError::Expired);
        }
        Ok(())
    }

    pub fn approve(&self, consent: &Consent, now: Time) -> Result<Tally, ApprovalError> {
        if matches!(self.asker, Actor::Person(asker) if *asker == consent.person) {
            return Err(ApprovalError::OwnRequest);
        }
        self.may_decide(&consent.person, now)?;
        if consent.seen != self.digest {
            return Err(ApprovalError::DigestMismatch);
        }
        if consent.proof < self.terms.proof {
            return Err(ApprovalError::PasskeyRequired);
        }
        // An earlier yes counts only while its giver may still approve.
        let counts =
            |person: &&Name| **person != consent.person && self.terms.approvers.contains(person);
        if self.given.iter().filter(counts).count() + 1 >= usize::from(self.terms.approvals) {
            Ok(Tally::Complete)
        } else if self.given.contains(&consent.person) {
            Err(ApprovalError::AlreadyApproved)
        } else {
            Ok(Tally::NeedsMore)
        }
    }
}
