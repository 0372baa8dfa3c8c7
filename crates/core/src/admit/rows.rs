//! One tenant's state, as a step sees it while its ledger head is locked.

use std::sync::Arc;

use crate::{
    Actor, Digest, Key, Name, SessionId, Time, TokenId,
    call::Call,
    event::{Attached, Entry, Event},
    license::Licenses,
    stop::Stop,
};

/// The store failed. Nothing of the batch may be relied on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

type Read<T> = Result<T, Unavailable>;

/// Gives a macro every kind of row that is one JSON document, as `get, put: Key => Row;`.
#[macro_export]
macro_rules! with_documents {
    ($apply:ident) => {
        $apply! {
            task, put_task: $crate::TaskId => $crate::task::Task;
            task_session, put_task_session: $crate::SessionId => $crate::task::TaskSession;
            // An agent's open sessions on tasks.
            workload, put_workload: $crate::Name => Vec<$crate::SessionId>;
            history, put_history: $crate::Name => std::sync::Arc<$crate::history::History>;
            window, put_window: $crate::Key => $crate::limit::Window;
            meter, put_meter: $crate::Name => $crate::model::Meter;
            spending, put_spending: $crate::Name => $crate::model::Spending;
            output, put_output: $crate::OutputId => $crate::output::Output;
            // By the first entry of its item.
            review, put_review: u64 => $crate::review::Review;
            reviewed, put_reviewed: $crate::Key => std::sync::Arc<$crate::output::Reviewed>;
            track, put_track: $crate::Name => std::sync::Arc<$crate::review::sampling::Track>;
            // By the name of the history that it watches.
            watch, put_watch: $crate::Name => $crate::review::Watch;
            conduct, put_conduct: $crate::Name => std::sync::Arc<$crate::license::Conduct>;
            record, put_record: $crate::Key => std::sync::Arc<$crate::license::Record>;
            pace, put_pace: $crate::Name => $crate::license::Pace;
            plan, put_plan: $crate::PlanId => std::sync::Arc<$crate::plan::Plan>;
            // The unfinished ones, by their holder.
            open_plans, put_open_plans: $crate::Name => Vec<$crate::PlanId>;
            grounds, put_grounds: $crate::SessionId => $crate::plan::Grounds;
            passkeys, put_passkeys: $crate::Name => Vec<$crate::passkey::Passkey>;
            directory, put_directory: () => std::sync::Arc<$crate::directory::Directory>;
            follow_up, put_follow_up: $crate::FollowUpId => $crate::follow_up::FollowUp;
            // The open follow-ups about one thing.
            concern, put_concern: $crate::Name => Vec<$crate::FollowUpId>;
            notice, put_notice: u64 => $crate::follow_up::Notice;
            posted, put_posted: u64 => $crate::follow_up::Posted;
            progress, put_progress: $crate::Name => $crate::destination::Progress;
        }
    };
}

macro_rules! declare_documents {
    ($($get:ident, $put:ident: $key:ty => $row:ty;)*) => {$(
        fn $get(&mut self, key: &$key) -> Read<Option<$row>>;
        fn $put(&mut self, key: &$key, row: Option<$row>);
    )*};
}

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

    crate::with_documents!(declare_documents);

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

crate::words::word_list! {
    /// How a token is shown. None can be shown in another's way.
    pub enum Form {
        /// In the `Authorization` header.
        Bearer,
        /// Once, to sign in.
        Link,
        /// These three are a signed-in browser's cookie.
        BrowserByLink,
        BrowserByPasskey,
        BrowserByOidc,
        /// It stands for a trusted issuer's JWT that has been verified.
        Jwt,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub id: TokenId,
    pub hash: Digest,
    pub holder: Actor,
    pub form: Form,
    pub issued_at: Time,
    pub expires_at: Option<Time>,
    pub revoked: bool,
}

impl Token {
    pub fn is_live(&self, now: Time) -> bool {
        !self.revoked && self.expires_at.is_none_or(|expiry| now < expiry)
    }
}

impl Form {
    pub fn is_browser(self) -> bool {
        matches!(self, Self::BrowserByLink | Self::BrowserByPasskey | Self::BrowserByOidc)
    }
}
