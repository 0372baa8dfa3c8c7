//! Ambit's words, policy, judge and admit. No I/O, clock or async.

pub mod approval;
mod arguments;
mod caller;
pub mod config;
mod digest;
mod expr;
mod id;
pub mod json;
pub mod judge;
mod name;
pub mod near;
pub mod pattern;
pub mod policy;
mod reason;
mod shape;
pub mod stop;
mod tier;
mod time;
pub mod tool;
mod words;

pub use caller::{Actor, Role, Via};
pub use digest::Digest;
pub use id::{CallId, NodeId, SessionId, StopId, TokenId};
pub use name::Name;
pub use reason::{Reason, Status};
pub use tier::{Level, Tier, Verdict};
pub use time::{Span, Time};

