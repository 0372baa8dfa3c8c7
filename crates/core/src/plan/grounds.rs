//! What a plan or a session rests on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Actor, CallId, Digest, Key, Name, Time, call::Call, judge::Target, review::Item};

/// Each names something that Ambit has on record, and is checked against that before it is kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct References {
    /// `read` tools.
    pub sources: Vec<Name>,
    /// Upstreams.
    pub systems: Vec<Name>,
    /// Facts of the policy, each of which says how a value is read and how fresh it must be.
    pub retrieval_policies: Vec<Name>,
    /// Completed calls, and the `evidenceId`s of a packet's facts.
    pub evidence: Vec<CallId>,
    /// Outputs, and calls that have been put before reviewers.
    pub reviews: Vec<Item>,
}

impl References {
    pub const MOST: usize = 500;

    pub fn count(&self) -> usize {
        let Self { sources, systems, retrieval_policies, evidence, reviews } = self;
        sources.len() + systems.len() + retrieval_policies.len() + evidence.len() + reviews.len()
    }

    /// Keeps each once.
    pub fn add(&mut self, more: Self) {
        fn add<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
            for item in more {
                if !list.contains(&item) {
                    list.push(item);
                }
            }
        }
        add(&mut self.sources, more.sources);
        add(&mut self.systems, more.systems);
        add(&mut self.retrieval_policies, more.retrieval_policies);
        add(&mut self.evidence, more.evidence);
        add(&mut self.reviews, more.reviews);
    }
}

/// What the preflight needs of one piece of evidence. A completed call never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ground {
    pub call: CallId,
    pub target: Target,
    pub at: Time,
    pub subject: Option<Key>,
}

impl From<&Call> for Ground {
    fn from(call: &Call) -> Self {
        let asked = &call.asked;
        Self {
            call: call.id(),
            target: asked.target.clone(),
            at: call.asked_at,
            subject: asked.subject,
        }
    }
}

/// An approval of a session's call or plan, as it stood when it was given.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ApprovalSnapshot)]
pub struct Snapshot {
    /// The call's or the plan's id.
    pub of: String,
    pub digest: Digest,
    pub approved_by: Vec<Actor>,
    pub at: Time,
    pub policy_version: u64,
}

/// What a session on a task carries, besides its packet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grounds {
    pub references: References,
    pub plans: Vec<crate::PlanId>,
    pub approvals: Vec<Snapshot>,
}
