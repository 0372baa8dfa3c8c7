//! What the ledger records: ids, states, reasons, versions and digests, and never content.

mod call;

pub use call::*;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Actor, CallId, ChangeId, Digest, FollowUpId, Key, Name, OutputId, SessionId, Status, StopId,
    TaskId, Time, TokenId, Via,
    compare::Direction,
    config::Verifier,
    license::{DemotionCause, Tally, Tested},
    output::{self, Made},
    plan::{About, Agreed, Checked, Moved, Receipt, References, Ruling, Stepped},
    retention::{LegalHold, Scope},
    review::{FeedbackKind, Item, Opinion, sampling::Draw},
    stop::Stop,
    task::{Ending, Labels, Member, SessionState, TaskState},
    words::word_list,
};

/// Content for the vault, encrypted before it is queued. The entry holds only the digest.
#[derive(Clone, Debug)]
pub struct Sealed {
    pub digest: Digest,
    pub bytes: Arc<[u8]>,
}

/// What one entry puts in the vault.
#[derive(Clone, Debug, Default)]
pub struct Attached {
    /// Arguments, a result or a policy.
    pub content: Option<Sealed>,
    /// A person's reason, or the detail of a refusal.
    pub note: Option<Sealed>,
}

impl Attached {
    pub fn content(content: Sealed) -> Self {
        Self { content: Some(content), note: None }
    }

    pub fn note(note: Sealed) -> Self {
        Self { content: None, note: Some(note) }
    }

    pub fn bytes(&self) -> usize {
        self.content.iter().chain(&self.note).map(|sealed| sealed.bytes.len()).sum()
    }
}

/// An event as it is read back.
#[derive(Clone, Debug, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub at: Time,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all_fields = "camelCase")]
pub enum Event {
    #[serde(rename = "call.asked")]
    Asked(Arc<Asked>),
    /// A repeat was given this call's answer instead of becoming a call.
    #[serde(rename = "call.joined")]
    Joined { call: CallId, via: Via },
    #[serde(rename = "call.approved")]
    Approved { call: CallId, by: Actor, via: Via, digest: Digest },
    #[serde(rename = "call.released")]
    Released(Released),
    /// The upstream asked the caller for input.
    #[serde(rename = "call.questioned")]
    Questioned { call: CallId, content: Digest },
    #[serde(rename = "call.answered")]
    Answered { call: CallId, via: Via, content: Digest },
    #[serde(rename = "call.cancelling")]
    Cancelling { call: CallId, via: Via },
    #[serde(rename = "call.ended")]
    Ended(Ended),
    /// An outcome that arrived after the call was given up on and resolved.
    #[serde(rename = "call.late")]
    Late(Ended),
    #[serde(rename = "session.opened")]
    SessionOpened { session: SessionId, agent: Name, expires_at: Time },
    #[serde(rename = "session.expired")]
    SessionExpired { session: SessionId, agent: Name, calls: u64 },
    #[serde(rename = "task.created")]
    TaskCreated {
        #[serde(flatten)]
        labels: Labels,
        subject: Key,
        #[serde(skip_serializing_if = "Option::is_none")]
        case: Option<Key>,
        by: Actor,
        via: Via,
        content: Digest,
    },
    /// A session was opened on it.
    #[serde(rename = "task.taken")]
    TaskTaken {
        task: TaskId,
        #[serde(flatten)]
        member: Member,
        parent: Option<SessionId>,
        expires_at: Time,
        /// The session only shadows the task, which stays as it was.
        #[serde(default, skip_serializing_if = "is_false")]
        shadow: bool,
        by: Actor,
        via: Via,
    },
    #[serde(rename = "task.moved")]
    TaskMoved { task: TaskId, state: TaskState, by: Option<Actor>, note: Option<Digest> },
    #[serde(rename = "packet.issued")]
    PacketIssued { session: SessionId, content: Digest },
    /// Its opener asked again, so the token that it was given first is dead.
    #[serde(rename = "session.rotated")]
    SessionRotated { session: SessionId, by: Actor, via: Via },
    #[serde(rename = "session.ended")]
    SessionEnded {
        session: SessionId,
        task: TaskId,
        state: SessionState,
        ending: Option<Ending>,
        #[serde(skip_serializing_if = "Option::is_none")]
        stop_reason: Option<crate::StopReason>,
        /// Whoever ended it gave none, and Ambit went by the state.
        #[serde(default, skip_serializing_if = "is_false")]
        stop_reason_assumed: bool,
        calls: u64,
        by: Option<Actor>,
        note: Option<Digest>,
    },
    #[serde(rename = "history.reset")]
    HistoryReset { agent: Name, by: Actor, via: Via, note: Digest },
    /// The fact that its tool records was looked up again.
    #[serde(rename = "call.looked_after")]
    LookedAfter { call: CallId, evidence: Vec<CallId> },
    #[serde(rename = "content.reported")]
    Reported { call: Option<CallId>, by: Actor, via: Via, note: Digest },
    #[serde(rename = "memory.stored")]
    Remembered { space: Name, by: Actor, via: Via, content: Digest },
    #[serde(rename = "output.made")]
    OutputMade(Arc<Made>),
    #[serde(rename = "output.verified")]
    OutputVerified {
        output: OutputId,
        by: Actor,
        via: Via,
        verifier: Verifier,
        approved: bool,
        evidence: Vec<CallId>,
        content: Digest,
        note: Digest,
    },
    #[serde(rename = "output.moved")]
    OutputMoved { output: OutputId, state: output::State },
    #[serde(rename = "review.given")]
    Reviewed(Opinion),
    #[serde(rename = "review.drawn")]
    Drawn(Draw),
    #[serde(rename = "feedback.given")]
    FeedbackGiven {
        item: Item,
        author: Actor,
        feedback: FeedbackKind,
        by: Actor,
        via: Via,
        note: Option<Digest>,
    },
    #[serde(rename = "watch.changed")]
    Watched { target: Name, watching: bool, stepped_in: bool, by: Actor, via: Via },
    #[serde(rename = "follow_up.assigned")]
    FollowUpAssigned { follow_up: FollowUpId, assignee: Option<Name>, by: Actor, via: Via },
    #[serde(rename = "follow_up.dismissed")]
    FollowUpDismissed { follow_up: FollowUpId, by: Actor, via: Via, note: Digest },
    #[serde(rename = "destination.failing")]
    DestinationFailing { destination: Name },
    /// It takes what is sent again, or has left the policy.
    #[serde(rename = "destination.cleared")]
    DestinationCleared { destination: Name },
    #[serde(rename = "destination.retried")]
    DestinationRetried { destination: Name, skipped: bool, by: Actor, via: Via },
    #[serde(rename = "plan.recorded")]
    PlanRecorded(Box<About<Receipt>>),
    #[serde(rename = "plan.moved")]
    PlanMoved(About<Moved>),
    #[serde(rename = "plan.approved")]
    PlanApproved(About<Agreed>),
    #[serde(rename = "plan.decided")]
    PlanDecided(About<Ruling>),
    #[serde(rename = "plan.stepped")]
    PlanStepped(About<Stepped>),
    #[serde(rename = "plan.checked")]
    PlanChecked(About<Checked>),
    /// What the system that owns the record calls it is in the vault.
    #[serde(rename = "call.referenced")]
    Referenced { call: CallId, note: Digest },
    #[serde(rename = "session.referenced")]
    SessionReferenced {
        session: SessionId,
        task: TaskId,
        by: Actor,
        via: Via,
        policy: u64,
        references: Box<References>,
    },
    #[serde(rename = "breaker.opened")]
    BreakerOpened { upstream: Name },
    #[serde(rename = "breaker.closed")]
    BreakerClosed { upstream: Name },
    #[serde(rename = "stop.made")]
    StopMade {
        #[serde(flatten)]
        stop: Stop,
        by: Actor,
        via: Via,
        /// The tenant of whoever made it, if that is another.
        #[serde(skip_serializing_if = "Option::is_none")]
        from: Option<Name>,
        note: Digest,
    },
    /// Without a call, it was for a never-event in an eval run. With no rule, for garbled calls.
    #[serde(rename = "agent.quarantined")]
    Quarantined {
        #[serde(flatten)]
        stop: Stop,
        call: Option<CallId>,
        rule: Option<Name>,
    },
    #[serde(rename = "stop.lifted")]
    StopLifted {
        stop: StopId,
        /// The entry that made it.
        made: u64,
        by: Actor,
        via: Via,
        #[serde(skip_serializing_if = "Option::is_none")]
        from: Option<Name>,
        note: Digest,
    },
    #[serde(rename = "eval.submitted")]
    EvalSubmitted {
        agent: Name,
        agent_version: Name,
        actions: Vec<Name>,
        cases: u32,
        cases_passed: u32,
        tested: Vec<Tested>,
        by: Actor,
        via: Via,
        content: Digest,
    },
    #[serde(rename = "waiver.granted")]
    WaiverGranted {
        agent: Name,
        agent_version: Name,
        until: Time,
        by: Actor,
        via: Via,
        note: Digest,
    },
    #[serde(rename = "waiver.ended")]
    WaiverEnded { agent: Name, by: Actor, via: Via },
    /// A demotion.
    #[serde(rename = "license.lost")]
    LicenseLost {
        agent: Name,
        agent_version: Name,
        cause: DemotionCause,
        owner: Option<Name>,
        call: Option<CallId>,
        output: Option<OutputId>,
        by: Option<Actor>,
        note: Option<Digest>,
    },
    /// `demotions` are the entries that it ends.
    #[serde(rename = "license.restored")]
    LicenseRestored { agent: Name, demotions: Vec<u64>, by: Actor, via: Via, note: Digest },
    /// The version has another model, prompt or tool than its evidence was about.
    #[serde(rename = "license.reset")]
    LicenseReset { agent: Name, agent_version: Name },
    #[serde(rename = "license.lapsing")]
    LicenseLapsing {
        agent: Name,
        agent_version: Name,
        owner: Option<Name>,
        until: Time,
        actions: Vec<Name>,
    },
    /// A supervised record as it now stands. Without an action, it is that of outputs.
    #[serde(rename = "record.counted")]
    RecordCounted {
        agent: Name,
        agent_version: Name,
        action: Option<Name>,
        case_type: Name,
        fresh_at: Time,
        tally: Arc<Tally>,
    },
    #[serde(rename = "fairness.reviewed")]
    FairnessReviewed {
        agent: Name,
        agent_version: Name,
        case_type: Name,
        approved: bool,
        by: Actor,
        via: Via,
        note: Digest,
    },
    #[serde(rename = "change.previewed")]
    ChangePreviewed { by: Actor, via: Via, content: Digest },
    #[serde(rename = "change.proposed")]
    ChangeProposed(Change),
    #[serde(rename = "change.rejected")]
    ChangeRejected { change: ChangeId, by: Actor, via: Via, note: Digest },
    #[serde(rename = "policy.changed")]
    PolicyChanged {
        version: u64,
        #[serde(flatten)]
        change: Change,
        #[serde(skip_serializing_if = "Option::is_none")]
        reviewer: Option<Actor>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reviewer_via: Option<Via>,
    },
    #[serde(rename = "token.issued")]
    TokenIssued {
        token: TokenId,
        holder: Actor,
        form: crate::admit::Form,
        expires_at: Option<Time>,
        by: Actor,
        via: Via,
    },
    #[serde(rename = "token.revoked")]
    TokenRevoked { token: TokenId, holder: Actor, by: Actor, via: Via },
    #[serde(rename = "ledger.exported")]
    LedgerExported { by: Actor, via: Via },
    #[serde(rename = "audit.exported")]
    AuditExported { by: Actor, via: Via, scope: Scope, entries: u64, with_content: bool },
    #[serde(rename = "legal_hold.placed")]
    LegalHoldPlaced(LegalHold),
    /// `placed` is the entry that placed it.
    #[serde(rename = "legal_hold.released")]
    LegalHoldReleased { placed: u64, by: Actor, via: Via, note: Digest },
    #[serde(rename = "subject.erased")]
    SubjectErased { subjects: Vec<Key>, by: Actor, via: Via, note: Digest },
    /// Retention took this many items out of the vault, of entries from `first` to `last`.
    #[serde(rename = "content.expired")]
    ContentExpired { items: u64, first: u64, last: u64, policy: u64 },
    #[serde(rename = "passkey.enrolled")]
    PasskeyEnrolled {
        passkey: crate::PasskeyId,
        person: Name,
        via: Via,
        #[serde(flatten)]
        key: crate::passkey::PublicKey,
    },
    #[serde(rename = "passkey.removed")]
    PasskeyRemoved { passkey: crate::PasskeyId, person: Name, by: Actor, via: Via },
    /// It comes just before the approval that it is for.
    #[serde(rename = "passkey.signed")]
    PasskeySigned(Box<crate::passkey::Signed>),
    /// The identity provider's users or groups changed, and with them these people.
    #[serde(rename = "directory.changed")]
    DirectoryChanged {
        by: Actor,
        via: Via,
        roles: crate::directory::Roster,
        shut_out: Vec<Name>,
        let_in: Vec<Name>,
    },
    #[serde(rename = "store.backed_up")]
    BackedUp {},
    /// Whatever the earlier origin's ledger held beyond this point is lost.
    #[serde(rename = "store.restored")]
    Restored { origin: String, earlier_origin: String },
    /// Something other than a call that a known caller tried and was refused.
    #[serde(rename = "refused")]
    Refused {
        by: Actor,
        via: Via,
        operation: Name,
        code: Name,
        #[serde(skip_serializing_if = "Option::is_none")]
        call: Option<CallId>,
    },
}

impl Event {
    pub fn call(&self) -> Option<CallId> {
        match self {
            Self::Asked(asked) => Some(asked.call),
            Self::Released(Released { call, .. })
            | Self::Ended(Ended { call, .. })
            | Self::Late(Ended { call, .. })
            | Self::Joined { call, .. }
            | Self::Approved { call, .. }
            | Self::Questioned { call, .. }
            | Self::Answered { call, .. }
            | Self::LookedAfter { call, .. }
            | Self::Referenced { call, .. }
            | Self::Cancelling { call, .. } => Some(*call),
            Self::Refused { call, .. }
            | Self::Quarantined { call, .. }
            | Self::LicenseLost { call, .. }
            | Self::Reported { call, .. } => *call,
            _ => None,
        }
    }

    /// The output that this is about, or the call that it reviews.
    pub fn item(&self) -> Option<Item> {
        match self {
            Self::OutputMade(made) => Some(Item::Output(made.output)),
            Self::OutputVerified { output, .. } | Self::OutputMoved { output, .. } => {
                Some(Item::Output(*output))
            }
            Self::Reviewed(Opinion { item, .. })
            | Self::Drawn(Draw { item, .. })
            | Self::FeedbackGiven { item, .. } => Some(*item),
            _ => None,
        }
    }

    /// The first entry of the call, output or change that this is about.
    pub fn thread(&self) -> Option<u64> {
        match self {
            Self::PlanMoved(About { receipt, .. })
            | Self::PlanApproved(About { receipt, .. })
            | Self::PlanDecided(About { receipt, .. })
            | Self::PlanStepped(About { receipt, .. })
            | Self::PlanChecked(About { receipt, .. }) => *receipt,
            Self::ChangeRejected { change, .. }
            | Self::PolicyChanged { change: Change { change, .. }, .. } => Some(change.0),
            _ => self.call().map(|call| call.seq).or_else(|| self.item().map(Item::seq)),
        }
    }

    /// The agent whose licenses this changes.
    pub fn licensee(&self) -> Option<&Name> {
        match self {
            Self::EvalSubmitted { agent, .. }
            | Self::WaiverGranted { agent, .. }
            | Self::WaiverEnded { agent, .. }
            | Self::LicenseRestored { agent, .. }
            | Self::LicenseReset { agent, .. }
            | Self::RecordCounted { agent, .. }
            | Self::FairnessReviewed { agent, .. }
            | Self::LicenseLost { agent, .. } => Some(agent),
            _ => None,
        }
    }

    pub fn topic(&self) -> Option<Topic> {
        match self {
            Self::ChangeProposed(_) | Self::PolicyChanged { .. } => Some(Topic::Change),
            Self::StopMade { .. } | Self::Quarantined { .. } | Self::StopLifted { .. } => {
                Some(Topic::Stop)
            }
            Self::Remembered { .. } => Some(Topic::Memory),
            _ => self.licensee().map(|_| Topic::License),
        }
    }

    /// The status that this event gives its call.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Asked(asked) => Some(asked.status),
            Self::Released(released) => Some(released.status),
            Self::Ended(ended) => Some(ended.status),
            _ => None,
        }
    }
}

word_list! {
    /// The rare entries that are looked up by what they are about.
    pub enum Topic { Change, Stop, License, Memory }
}

/// A version of the policy, as it is proposed and as it is made active.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// Its first entry has the source and the preview in the vault.
    pub change: ChangeId,
    /// The version that it replaces.
    pub base: u64,
    pub by: Actor,
    pub via: Via,
    pub direction: Direction,
    pub from_file: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolls_back_to: Option<u64>,
    pub content: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Digest>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}
