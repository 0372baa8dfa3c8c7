//! One attempt at an action. Its state is nothing but its ledger entries, applied in order.

use std::sync::Arc;

use crate::{
    CallId, Key, Name, NodeId, Span, Status, Time,
    event::{Asked, Cause, Ended, Entry, Event},
};

/// How long a caller has to claim an approved call, to report one, or to fetch an outcome by
/// repeating the call.
pub const GRACE: Span = Span::minutes(10);

#[derive(Clone, Debug)]
pub struct Call {
    pub asked: Arc<Asked>,
    pub asked_at: Time,
    pub status: Status,
    /// When it got this status, and the entry that gave it.
    pub since: Time,
    pub status_seq: u64,
    pub ended: Option<Box<Ended>>,
    pub approved_by: Vec<Name>,
    pub taken_by: Option<Name>,
    pub node: Option<NodeId>,
    /// The `once` value that it has used up.
    pub once: Option<Key>,
    /// The limits that it has been charged to.
    pub limits: Vec<Key>,
    /// The lookups that it was last judged with, and those made after it ran.
    pub evidence: Vec<CallId>,
    pub evidence_after: Vec<CallId>,
    pub question: Option<Question>,
    pub cancelling: bool,
}

/// The upstream's latest request for input, by the entries that hold it and its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Question {
    pub seq: u64,
    pub answer_seq: Option<u64>,
}

/// The whole state machine.
pub fn may_become(from: Status, to: Status) -> bool {
    use Status::*;
    match from {
        // `Unknown` is for a restore, after which nobody can say whether it ran.
        Held => {
            matches!(to, Running | Approved | Denied | Rejected | Expired | Cancelled | Unknown)
        }
        Approved => matches!(to, Running | Denied | Expired | Cancelled | Unknown),
        // `Expired` is for one whose report is optional.
        Running => matches!(to, Completed | Failed | Denied | Cancelled | Unknown | Expired),
        Unknown => matches!(to, Completed | Failed),
        // A person confirms that nothing happened, which frees its `once` value.
        Failed => to == Failed,
        Completed | Denied | Rejected | Expired | Cancelled => false,
    }
}

impl Call {
    pub fn new(asked: Arc<Asked>, at: Time) -> Self {
        Self {
            asked_at: at,
            status: asked.status,
            since: at,
            status_seq: asked.call.seq,
            ended: None,
            approved_by: asked.planned.iter().flat_map(|it| it.approved_by.clone()).collect(),
            taken_by: asked.planned.as_ref().and_then(|it| it.taken_by.clone()),
            node: asked.node,
            once: asked.once.filter(|_| asked.status == Status::Running),
            limits: asked.limits.clone(),
            evidence: asked.evidence.clone(),
            evidence_after: Vec::new(),
            question: None,
            cancelling: false,
            asked,
        }
    }

    /// None unless the first entry asks a call.
    pub fn from_entries<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> Option<Self> {
        let mut entries = entries.into_iter();
        let Entry { at, event: Event::Asked(asked), .. } = entries.next()? else { return None };
        let mut call = Self::new(Arc::clone(asked), *at);
        entries.for_each(|entry| call.apply(entry.seq, entry.at, &entry.event));
        Some(call)
    }

    pub fn apply(&mut self, seq: u64, at: Time, event: &Event) {
        if let Some(status) = event.status() {
            (self.status, self.since, self.status_seq) = (status, at, seq);
        }
        match event {
            Event::Approved { by, .. } => self.approved_by.push(by.name().into()),
            Event::Released(released) => {
                self.node = released.node;
                self.once = released.once;
                (self.limits, self.evidence) = (released.limits.clone(), released.evidence.clone());
                self.taken_by = released.taken_by.clone().or(self.taken_by.take());
            }
            Event::Questioned { .. } => self.question = Some(Question { seq, answer_seq: None }),
            Event::Answered { .. } => {
                self.question =
                    self.question.map(|asked| Question { answer_seq: Some(seq), ..asked });
            }
            Event::LookedAfter { evidence, .. } => self.evidence_after.clone_from(evidence),
            Event::Cancelling { .. } => self.cancelling = true,
            Event::Ended(ended) => {
                if !ended.evidence.is_empty() {
                    self.evidence.clone_from(&ended.evidence);
                }
                // A restore makes a call unknown that was never released.
                self.once =
                    self.once.or(self.asked.once.filter(|_| ended.status == Status::Unknown));
                self.ended = Some(Box::new(ended.clone()));
            }
            _ => {}
        }
    }

    pub fn id(&self) -> CallId {
        self.asked.call
    }

    /// Why it has its present status; none once it has been released.
    pub fn cause(&self) -> Option<&Cause> {
        let first = (self.status_seq == self.id().seq).then_some(&self.asked.cause);
        self.ended.as_ref().map(|ended| &ended.cause).or(first)
    }

    /// When it ends by itself, if nobody acts.
    pub fn deadline(&self) -> Option<Time> {
        match self.status {
            Status::Held => self.asked.hold.as_ref().map(|hold| hold.deadline),
            Status::Approved => Some(self.since + GRACE),
            Status::Running if self.asked.run_by_caller => Some(self.since + GRACE),
            _ => None,
        }
    }

    pub fn open_question(&self) -> Option<u64> {
        let open = self.question.filter(|asked| asked.answer_seq.is_none());
        open.filter(|_| self.status == Status::Running).map(|asked| asked.seq)
    }
}
