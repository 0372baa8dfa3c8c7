//! Something an agent says. It is checked by schema and by rule, never by asking a model.

mod band;
mod calibration;
mod checks;
mod cite;
mod examine;
mod fill;
mod route;

use std::sync::Arc;

pub use band::{Band, BandReason, Signals, band};
pub use calibration::{Observation, Reviewed};
pub(crate) use checks::{Test, day_of};
pub use cite::Cited;
pub use examine::{Check, CheckKind, Examined, Occasion, TextSpan, examine};
pub use fill::fill;
pub use route::{Use, mode_for, people_needed, route};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Actor, CallId, Digest, Key, Level, Name, OutputId, SessionId, Time, Via, config::Verifier,
    review::Mode, stop::Work, task::Labels, words::word_list,
};

word_list! {
    #[derive(Default)]
    #[schema(as = OutputKind)]
    pub enum Kind { #[default] Draft, Recommendation }
}

word_list! {
    #[schema(as = OutputState)]
    pub enum State {
        /// It waits for reviewers or verifiers.
        Held,
        /// A reviewer has passed it on to another.
        Escalated,
        Accepted,
        Rejected,
        Ignored,
        /// Its level, its band or a hard gate rules it out.
        Denied,
        Expired,
        /// Its session failed.
        Cancelled,
        /// A shadow made it. It is recorded, can be reviewed, and never goes out.
        Shadow,
    }
}

impl State {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Held | Self::Escalated)
    }
}

word_list! {
    pub enum GroundingStatus { Grounded, Ungrounded }
}

/// What the ledger keeps of an output, for good.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Made {
    pub output: OutputId,
    pub output_type: Name,
    pub by: Actor,
    pub via: Via,
    pub session: Option<SessionId>,
    pub task: Option<Arc<Labels>>,
    pub subject: Option<Key>,
    pub version: Option<Name>,
    pub model: Option<Name>,
    /// Of every model that had a hand in it. Empty unless all are known.
    pub families: Vec<Name>,
    /// Of the prompt that was observed, or else the one that its contract names.
    pub prompt: Option<Key>,
    /// As the entry that issued the packet has it.
    pub packet: Option<Digest>,
    pub policy: u64,
    pub level: Level,
    /// The calls and lookups that it cites or was checked with.
    pub evidence: Vec<CallId>,
    pub grounding: GroundingStatus,
    /// The checks that it failed.
    pub failed: Vec<Name>,
    pub score: Option<f64>,
    /// Its author's scores were known to mean what they say.
    pub calibrated: bool,
    pub thresholds: Option<Name>,
    pub band: Band,
    pub band_reason: BandReason,
    pub review: Mode,
    pub state: State,
    pub content: Digest,
}

impl Made {
    pub fn work(&self) -> Work<'_> {
        Work {
            by: &self.by,
            version: self.version.as_ref(),
            model: self.model.as_ref(),
            session: self.session,
            task: self.task.as_deref(),
            target: None,
        }
    }
}

/// What the vault keeps of an output, or of a reviewer's edit of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Said {
    /// As its author wrote it.
    pub written: Value,
    /// With its variables filled in.
    pub content: Value,
    pub cited: Vec<Cited>,
    pub checks: Vec<Check>,
    pub uncertainty: Option<String>,
    pub alternatives: Vec<String>,
    /// Optional facts that its packet lacked.
    pub missing_facts: Vec<Name>,
    pub prompt: Option<String>,
    pub packet_digest: Option<Digest>,
}

impl Said {
    pub fn failed_gate(&self) -> Option<&Check> {
        self.checks.iter().find(|check| check.blocks())
    }

    pub fn grounding(&self) -> GroundingStatus {
        let is_about_evidence =
            |check: &&Check| matches!(check.kind, CheckKind::Citations | CheckKind::Figures);
        let is_supported = self.checks.iter().filter(is_about_evidence).all(|check| check.passed);
        if is_supported && !self.cited.is_empty() {
            GroundingStatus::Grounded
        } else {
            GroundingStatus::Ungrounded
        }
    }
}

/// The original, or an edit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    /// The entry whose vault item is the `Said`.
    pub seq: u64,
    pub digest: Digest,
    /// What a call's argument finds it by.
    pub key: Key,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification {
    pub seq: u64,
    pub at: Time,
    pub agent: Name,
    pub verifier: Verifier,
    pub approved: bool,
    pub evidence: Vec<CallId>,
    pub note: Digest,
}

/// An output as it stands now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub made: Arc<Made>,
    pub made_at: Time,
    pub state: State,
    pub deadline: Time,
    /// What goes out if it is accepted.
    pub text: Text,
    /// How many distinct people must accept that text, and those who have.
    pub approvals: u8,
    pub approved_by: Vec<Name>,
    pub needs_verifiers: bool,
    /// Of that text.
    pub verifications: Vec<Verification>,
    /// The first calls that were sent with it.
    pub used_by: Vec<CallId>,
}

impl Output {
    pub fn id(&self) -> OutputId {
        self.made.output
    }

    pub fn is_edited(&self) -> bool {
        self.text.seq != self.id().0
    }

    /// The band that a call goes by. An unusable output that a person rewrote is theirs to vouch for.
    pub fn band(&self) -> Band {
        if self.is_edited() { self.made.band.max(Band::C1) } else { self.made.band }
    }

    pub fn verifiers_owed(&self) -> impl Iterator<Item = Verifier> {
        let has_approved = |verifier: &Verifier| {
            self.verifications.iter().any(|given| given.verifier == *verifier && given.approved)
        };
        Verifier::ALL.iter().copied().filter(move |it| self.needs_verifiers && !has_approved(it))
    }

    pub fn due(&self) -> Option<Time> {
        self.state.is_open().then_some(self.deadline)
    }
}

/// An argument that must be an accepted output.
#[derive(Clone, Debug)]
pub struct Demand {
    pub argument: String,
    pub output_type: Name,
    pub key: Key,
    /// The output, and the text of it whose facts have just been read again.
    pub met: Option<(OutputId, Digest)>,
}

/// An output is of use to its task, or outside any to its author.
pub fn text_key(
    key: crate::judge::Keyed<'_>,
    by: &Actor,
    task: Option<&Labels>,
    output_type: &str,
    canonical: &[u8],
) -> Key {
    let holder = task.map_or_else(|| by.to_string(), |task| task.task_id.to_string());
    key("output", &[holder.as_bytes(), output_type.as_bytes(), canonical])
}
