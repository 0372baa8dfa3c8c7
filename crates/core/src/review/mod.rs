//! What people make of an output, or of a call after it ran.

pub mod sampling;
mod watch;

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
pub use watch::{WATCH_LASTS, Watch};

use crate::{
    Actor, CallId, Digest, Name, OutputId, Time, Via,
    task::Labels,
    words::{word_list, written_as_text},
};

word_list! {
    /// How work is reviewed, whoever its author is. From lightest to heaviest.
    #[derive(Default)]
    #[schema(as = ReviewMode)]
    pub enum Mode {
        /// It goes out, and some of it is reviewed afterwards.
        Sampled,
        /// It goes out only while a supervisor watches.
        Live,
        /// It waits for a person.
        #[default]
        Before,
        /// It waits for two distinct people.
        Second,
    }
}

word_list! {
    #[schema(as = ReviewOutcome)]
    pub enum Outcome { Accepted, Edited, Rejected, Ignored, Escalated }
}

impl Outcome {
    pub fn is_favourable(self) -> bool {
        matches!(self, Self::Accepted | Self::Edited)
    }
}

word_list! {
    pub enum ReviewReason {
        Correct, Wording, WrongFact, UnsupportedClaim, MissingInformation, Outdated,
        PolicyViolation, Harmful, Unfair, NotNeeded, NeedsExpert, Other,
    }
}

impl ReviewReason {
    pub fn is_serious(self) -> bool {
        matches!(self, Self::PolicyViolation | Self::Harmful | Self::Unfair)
    }
}

word_list! {
    /// Why something waits for a reviewer.
    pub enum Need {
        /// It does not go out until they accept it.
        Decision,
        /// A reviewer wants someone else to decide.
        Escalation,
        Sample,
        Feedback,
        /// Reviewers disagree.
        Adjudication,
    }
}

word_list! {
    /// What the world made of some work.
    pub enum FeedbackKind {
        Complaint, OptOut, Correction, Reversal,
        /// It overlooked something that regulation says must be acted on.
        MissedSignal,
        /// These two are ground truth.
        Correct, Incorrect,
    }
}

impl FeedbackKind {
    pub fn is_ground_truth(self) -> bool {
        matches!(self, Self::Correct | Self::Incorrect)
    }
}

/// What can be reviewed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Output(OutputId),
    Call(CallId),
}

impl Item {
    /// Its first entry.
    pub fn seq(self) -> u64 {
        match self {
            Self::Output(id) => id.0,
            Self::Call(id) => id.seq,
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Output(id) => id.fmt(f),
            Self::Call(id) => id.fmt(f),
        }
    }
}

impl FromStr for Item {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let item = text.parse().map(Self::Output).or_else(|_| text.parse().map(Self::Call));
        item.map_err(|_| "an id looks like output_1f or call_12_0123456789ab")
    }
}

written_as_text!(Item);

/// One person's word, as the ledger keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opinion {
    pub item: Item,
    pub by: Actor,
    pub via: Via,
    pub outcome: Outcome,
    pub reason: ReviewReason,
    /// It settles a disagreement.
    pub adjudicates: bool,
    /// What the reviewer relied on, and the lookups that read its facts again.
    pub evidence: Vec<CallId>,
    /// The text that it is about: the reviewer's own, if they edited.
    pub content: Digest,
    pub note: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Given {
    pub seq: u64,
    pub at: Time,
    pub opinion: Opinion,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub item: Item,
    pub author: Actor,
    pub version: Option<Name>,
    /// The output's type, or the call's action.
    pub name: Name,
    pub task: Option<Arc<Labels>>,
    pub need: Option<Need>,
    /// When it came to be needed.
    pub since: Time,
    /// Oldest first.
    pub given: Vec<Given>,
}

impl Review {
    pub fn has_heard(&self, person: &Actor) -> bool {
        self.given.iter().any(|given| given.opinion.by == *person)
    }

    pub fn adjudication(&self) -> Option<&Opinion> {
        self.given.iter().map(|given| &given.opinion).find(|opinion| opinion.adjudicates)
    }

    /// Each person's latest word.
    fn stances(&self) -> impl Iterator<Item = Outcome> {
        let is_latest = |given: &&Given| {
            !self.given.iter().any(|it| it.seq > given.seq && it.opinion.by == given.opinion.by)
        };
        self.given.iter().filter(is_latest).map(|given| given.opinion.outcome)
    }

    pub fn is_disputed(&self) -> bool {
        self.adjudication().is_none()
            && self.stances().any(Outcome::is_favourable)
            && self.stances().any(|stance| stance == Outcome::Rejected)
    }

    /// What became of the author's own work. None until people have settled that.
    pub fn outcome(&self) -> Option<Outcome> {
        if self.need.is_some_and(|need| need != Need::Feedback) {
            return None;
        }
        let was_edited = self.given.iter().any(|given| given.opinion.outcome == Outcome::Edited);
        let last_word = self.adjudication().map(|opinion| opinion.outcome).or_else(|| {
            let gravest = [Outcome::Rejected, Outcome::Edited, Outcome::Accepted, Outcome::Ignored];
            gravest.into_iter().find(|outcome| self.stances().any(|stance| stance == *outcome))
        })?;
        Some(if was_edited && last_word == Outcome::Accepted { Outcome::Edited } else { last_word })
    }
}
