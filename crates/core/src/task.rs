//! Work that is owed, and the bounded attempts at it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Actor, Digest, Name, OutputId, SessionId, Span, TaskId, Time, stop::Work, words::word_list,
};

/// The task type of standing sessions.
pub const STANDING: &str = "default";
pub const USUAL_CAPACITY: u32 = 100;

/// What stops and ceilings go by. It is safe for the ledger: subject and objective are in the vault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Labels {
    pub task_id: TaskId,
    pub task_type: Name,
    pub queue: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case_type: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensitivity: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jurisdiction: Option<Name>,
    /// For a child session: the sessions above it, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delegated_by: Vec<Member>,
    /// The session is a shadow's: it has no effect, on the task or anything else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shadow: bool,
}

impl Labels {
    /// Whether the session's ending decides what becomes of the task.
    pub fn holds_task(&self) -> bool {
        self.delegated_by.is_empty() && !self.shadow
    }
}

/// Whom a task is about, for sampling and fairness. No packet holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cohort {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subgroups: Vec<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<Name>,
}

/// One session of a chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub session_id: SessionId,
    pub agent: Actor,
    pub version: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
}

impl Member {
    pub fn work<'a>(&'a self, task: Option<&'a Labels>) -> Work<'a> {
        let (version, session) = (Some(&self.version), Some(self.session_id));
        Work { by: &self.agent, version, model: self.model.as_ref(), session, task, target: None }
    }
}

word_list! {
    pub enum TaskState {
        Queued,
        Running,
        /// Its session has ended, and a call or output of it is still held.
        Waiting,
        /// Its attempts are used up.
        NeedsPerson,
        Completed,
        /// Its subject was erased.
        Cancelled,
    }
}

impl TaskState {
    pub fn is_owed(self) -> bool {
        !matches!(self, Self::Completed | Self::Cancelled)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub labels: Labels,
    pub state: TaskState,
    pub created_at: Time,
    /// Of its subject, objective and case.
    pub content: Digest,
    pub attempts_left: u32,
    /// Oldest first, children too.
    pub sessions: Vec<SessionId>,
    /// The first entries of its calls and outputs that were held and have not ended.
    pub holds: Vec<u64>,
    pub outputs: Vec<OutputId>,
    /// Shadows' sessions by agent, and their outputs. Neither counts for the task.
    pub shadows: Vec<(Name, SessionId)>,
    pub shadow_outputs: Vec<OutputId>,
    pub cohort: Cohort,
}

impl Task {
    pub fn is_shadowed_by(&self, agent: &Name) -> bool {
        self.shadows.iter().any(|(name, _)| name == agent)
    }
}

word_list! {
    pub enum SessionState {
        /// Its facts are being looked up.
        Waiting,
        Running,
        Completed,
        Declined,
        Stopped,
        Failed,
    }
}

impl SessionState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }
}

word_list! {
    /// Why Ambit ended a session. An agent's or a person's own reason goes to the vault.
    pub enum Ending { Stop, MissingFacts, Expired, Vanished, Interrupted, ParentEnded, PromptChanged, Erased }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskSession {
    pub member: Member,
    pub labels: Arc<Labels>,
    pub state: SessionState,
    pub token: Digest,
    pub opened_at: Time,
    pub expires_at: Time,
    pub idle_for: Option<Span>,
    pub active_at: Time,
    /// Its own and its children's.
    pub calls: u64,
    pub calls_allowed: u64,
    pub spend_allowed: crate::model::Allowance,
    /// Calls in a row whose arguments were invalid.
    pub garbled: u64,
    pub children: Vec<SessionId>,
    /// The entry that holds its packet.
    pub packet: Option<(u64, Digest)>,
    pub ended_seq: Option<u64>,
}

/// How long the lookups for a packet may take before their node is taken to have died.
const LONGEST_WAIT: Span = Span::minutes(2);

impl TaskSession {
    pub fn id(&self) -> SessionId {
        self.member.session_id
    }

    pub fn work(&self) -> Work<'_> {
        self.member.work(Some(&self.labels))
    }

    /// When it ends by itself, and how.
    pub fn due(&self) -> Option<(Time, SessionState, Ending)> {
        let expiry = (self.expires_at, SessionState::Stopped, Ending::Expired);
        let sooner = match self.state {
            SessionState::Waiting => {
                Some((self.opened_at + LONGEST_WAIT, SessionState::Failed, Ending::Interrupted))
            }
            SessionState::Running => self
                .idle_for
                .map(|idle| (self.active_at + idle, SessionState::Stopped, Ending::Vanished)),
            _ => return None,
        };
        Some(sooner.map_or(expiry, |sooner| sooner.min(expiry)))
    }
}

/// The name that a caller's history is kept under: its own, or that of its chain's first session.
pub fn history_name(by: &Actor, session: Option<SessionId>, task: Option<&Labels>) -> Name {
    let root =
        task.and_then(|task| task.delegated_by.first().map(|root| root.session_id).or(session));
    root.map_or_else(|| by.agent().cloned().unwrap_or_else(|| by.name().into()), chain_history_name)
}

/// No caller's name has a colon.
pub(crate) fn chain_history_name(first: SessionId) -> Name {
    format!(":{first}").into()
}
