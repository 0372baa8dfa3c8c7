//! One tenant's state, as a step sees it while its ledger head is locked.

use std::sync::Arc;

use crate::{
    Actor, Digest, Key, Name, SessionId, TaskId, Time, TokenId,
    call::Call,
    event::{Attached, Entry, Event},
    history::History,
    license::Licenses,
    limit::Window,
    stop::Stop,
    task::{Task, TaskSession},
};

/// The store failed. Nothing of the batch may be relied on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

type Read<T> = Result<T, Unavailable>;

pub trait Rows {
    fn now(&self) -> Time;
    fn next_seq(&self) -> u64;
    fn append(&mut self, event: &Event, attached: Attached) -> Read<()>;

    fn policy_version(&self) -> u64;
    /// The next entry is the one that holds this version.
    fn set_policy_version(&mut self, version: u64);

    fn stops(&self) -> &Arc<[ActiveStop]>;
    fn put_stops(&mut self, stops: Vec<ActiveStop>) -> Read<()>;

    /// The entry at `seq`, and every later one about the change that it starts.
    fn thread(&mut self, seq: u64) -> Read<Vec<Entry>>;

    fn call(&mut self, seq: u64) -> Read<Option<Call>>;
    fn put_call(&mut self, call: Call);

    /// By repeat key: the call that a repeat would join.
    fn repeat(&mut self, key: Key) -> Read<Option<Claim>>;
    fn put_repeat(&mut self, key: Key, claim: Option<Claim>) -> Read<()>;

    /// By `once` value or idempotency key.
    fn claim(&mut self, key: Key) -> Read<Option<Claim>>;
    fn put_claim(&mut self, key: Key, claim: Option<Claim>);

    fn session(&mut self, agent: &Name) -> Read<Option<Session>>;
    fn put_session(&mut self, agent: &Name, session: Option<Session>);

    fn licenses(&mut self, agent: &Name) -> Read<Arc<Licenses>>;
    fn put_licenses(&mut self, agent: &Name, licenses: Licenses);

    fn task(&mut self, key: &TaskId) -> Read<Option<Task>>;
    fn put_task(&mut self, key: &TaskId, row: Option<Task>);

    fn task_session(&mut self, key: &SessionId) -> Read<Option<TaskSession>>;
    fn put_task_session(&mut self, key: &SessionId, row: Option<TaskSession>);

    /// An agent's open sessions on tasks.
    fn workload(&mut self, key: &Name) -> Read<Option<Vec<SessionId>>>;
    fn put_workload(&mut self, key: &Name, row: Option<Vec<SessionId>>);

    fn history(&mut self, key: &Name) -> Read<Option<Arc<History>>>;
    fn put_history(&mut self, key: &Name, row: Option<Arc<History>>);

    fn window(&mut self, key: &Key) -> Read<Option<Window>>;
    fn put_window(&mut self, key: &Key, row: Option<Window>);

    fn token(&mut self, id: TokenId) -> Read<Option<Token>>;
    fn tokens(&mut self) -> Read<Vec<Token>>;
    fn put_token(&mut self, token: Token);
}

#[derive(Clone, Debug, PartialEq)]
pub struct ActiveStop {
    pub stop: Stop,
    /// The entry that made it.
    pub seq: u64,
}

/// A key that belongs to one call: its repeat key, its `once` value or its idempotency key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claim {
    /// The call's first entry.
    pub call: u64,
    /// For an idempotency key: what was asked with it.
    pub request: Option<Key>,
    pub expires_at: Option<Time>,
}

impl Claim {
    pub fn lasting(call: u64) -> Self {
        Self { call, request: None, expires_at: None }
    }

    pub fn stands(&self, now: Time) -> bool {
        self.expires_at.is_none_or(|expiry| now < expiry)
    }
}

/// An agent's standing session.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub expires_at: Time,
    pub calls: u64,
    /// Calls in a row whose arguments were invalid.
    pub garbled: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub id: TokenId,
    pub hash: Digest,
    pub holder: Actor,
    pub issued_at: Time,
    pub expires_at: Option<Time>,
    pub revoked: bool,
}

impl Token {
    pub fn is_live(&self, now: Time) -> bool {
        !self.revoked && self.expires_at.is_none_or(|expiry| now < expiry)
    }
}
