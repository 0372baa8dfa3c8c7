//! Ambit's words, policy, judge and admit. No I/O, clock or async.

pub mod admit;
mod amount;
pub mod approval;
mod arguments;
pub mod call;
mod caller;
mod classify;
pub mod compare;
pub mod config;
pub mod contract;
pub mod destination;
mod digest;
pub mod directory;
pub mod event;
mod expr;
pub mod fence;
pub mod follow_up;
pub mod history;
mod id;
pub mod json;
pub mod judge;
pub mod license;
pub mod limit;
pub mod model;
mod name;
pub mod near;
pub mod output;
pub mod packet;
pub mod passkey;
pub mod pattern;
pub mod plan;
pub mod policy;
mod reason;
pub mod retention;
pub mod review;
pub mod rollout;
mod shape;
pub mod stop;
mod stop_reason;
pub mod task;
pub mod text;
mod tier;
mod time;
pub mod tool;
mod words;

pub use amount::Amount;
pub use caller::{Actor, Role, Via};
pub use digest::{Digest, Key};
pub use id::{
    CallId, ChangeId, FollowUpId, NodeId, OutputId, PasskeyId, PlanId, SessionId, StopId, TaskId,
    TokenId,
};
pub use name::Name;
pub use reason::{Reason, Status};
pub use stop_reason::StopReason;
pub use tier::{Level, Tier, Verdict};
pub use time::{Span, Time};
