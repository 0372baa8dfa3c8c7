//! What needs a person. A follow-up holds ids, names from the policy and fixed words, never content.

mod causes;
mod lapse;

use std::collections::BTreeMap;

pub(crate) use causes::{Effect, of_event, of_plan, of_review};
pub use lapse::{LAPSES, is_lapse_over};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Actor, FollowUpId, Name, Role, TaskId, Time, policy::Policy, words::word_list};

word_list! {
    #[schema(as = FollowUpKind)]
    #[schemars(rename = "FollowUpKind")]
    pub enum Kind {
        HeldCall,
        HeldOutput,
        /// Work that has gone out, and is owed a review.
        Review,
        /// A proposed change of policy.
        Change,
        /// A plan that is in review, or has a step that is blocked, handed off or to be rolled back.
        Plan,
        UnknownOutcome,
        Quarantine,
        Demotion,
        /// It is about to lapse, or is gone.
        License,
        /// It was blocked, failed or was stopped, and its task is still owed.
        Session,
        /// Its attempts are used up.
        Task,
        /// Nothing can be sent to it.
        Destination,
    }
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::HeldCall => "A call waits for approval",
            Self::HeldOutput => "An output waits for a reviewer",
            Self::Review => "A review is owed",
            Self::Change => "A change of policy waits for a second owner",
            Self::Plan => "A plan waits for a decision",
            Self::UnknownOutcome => "A call's outcome is unknown",
            Self::Quarantine => "An agent is quarantined",
            Self::Demotion => "An agent was demoted",
            Self::License => "An agent's license needs renewing",
            Self::Session => "A session ended with its task still owed",
            Self::Task => "A task needs a person",
            Self::Destination => "A destination cannot be reached",
        }
    }

    /// Whose job it is.
    fn role(self) -> Role {
        match self {
            Self::HeldCall | Self::Plan => Role::Approver,
            Self::HeldOutput | Self::Review => Role::Reviewer,
            Self::Change | Self::Demotion | Self::License => Role::Owner,
            Self::UnknownOutcome
            | Self::Quarantine
            | Self::Session
            | Self::Task
            | Self::Destination => Role::Operator,
        }
    }

    /// Nothing waits on it, so a person may accept it as it is.
    pub fn can_be_dismissed(self) -> bool {
        matches!(self, Self::Demotion | Self::License | Self::Session)
    }
}

word_list! {
    /// The most pressing comes first.
    pub enum Priority { Urgent, High, Normal, Low }
}

/// What a follow-up is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Matter {
    pub kind: Kind,
    pub priority: Priority,
    /// The id of the call, output, change, plan, stop, session or task, or else a name.
    pub about: Name,
    /// Its page in the console.
    pub path: String,
    /// A fixed word, or the name of a rule.
    pub reason: Option<Name>,
    /// Whose work it is.
    pub author: Option<Actor>,
    /// The action, output type or task type.
    pub name: Option<Name>,
    /// For a demotion or a license.
    pub agent_version: Option<Name>,
    /// Those whose license lapses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Name>,
    pub task_id: Option<TaskId>,
    /// Those who can still decide, where a hold names them.
    pub approvers: Option<Vec<Name>>,
    /// When it expires undecided, or lapses.
    pub deadline: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FollowUp {
    pub id: FollowUpId,
    /// The name that later entries find it by.
    pub concern: Name,
    pub matter: Matter,
    pub opened_at: Time,
    pub closed_at: Option<Time>,
    pub dismissed_by: Option<Actor>,
    pub assignee: Option<Name>,
    /// When a destination that waits was first told of it.
    pub escalated_at: Option<Time>,
    /// What each work tracker calls it, by destination.
    pub references: BTreeMap<Name, String>,
}

impl FollowUp {
    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    /// Its place in the queue: by priority, and then oldest first.
    pub fn rank(&self) -> Option<u64> {
        self.is_open().then_some((self.matter.priority as u64) << 56 | self.id.0)
    }

    /// When it closes by itself. Only a proposal expires without an entry that says so.
    pub fn due(&self) -> Option<Time> {
        self.matter.deadline.filter(|_| self.is_open() && self.matter.kind == Kind::Change)
    }

    /// Whether it is assigned to this person, or is theirs to deal with. This grants nothing.
    pub fn is_for(&self, person: &Name, policy: &Policy) -> bool {
        let (matter, actor) = (&self.matter, Actor::Person(person.clone()));
        let output_type = matter.name.as_ref().filter(|_| matter.about.starts_with("output_"));
        let reviewers = output_type.and_then(|name| policy.output_type(name));
        let named = matter.approvers.as_deref().or(reviewers.map(|it| &*it.reviewers));
        let of_plan = matter.reason.as_deref().filter(|_| matter.kind == Kind::Plan);
        let is_stuck = matches!(of_plan, Some("blocked" | "roll_back"));
        let role = if is_stuck { Role::Operator } else { matter.kind.role() };
        // A hand-off takes no role.
        let is_handed = of_plan == Some("hand_off") && named.is_some_and(|it| it.contains(person));
        let is_decision = role.is_for_people_only();
        let roles = if matter.kind == Kind::Demotion { crate::admit::RESTORERS } else { &[role] };
        let is_their_job = policy.roles(&actor).iter().any(|it| roles.contains(it))
            && named.is_none_or(|named| named.contains(person))
            && !(is_decision && matter.author.as_ref() == Some(&actor));
        is_their_job || is_handed || self.assignee.as_ref() == Some(person)
    }
}

word_list! {
    pub enum News { Opened, Changed, Assigned, Closed }
}

/// One row of the outbox: a follow-up as it stood after something happened to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub number: u64,
    pub at: Time,
    pub news: News,
    /// Its kind until then.
    pub was: Kind,
    pub follow_up: FollowUp,
}

/// How many notices a tenant's outbox has ever taken.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Posted(pub u64);
