//! Ambit's words, policy, judge and admit. No I/O, clock or async.

pub mod admit;
pub mod approval;
mod arguments;
pub mod call;
mod caller;
pub mod compare;
pub mod config;
pub mod contract;
mod digest;
pub mod event;
mod expr;
mod id;
pub mod json;
pub mod judge;
pub mod license;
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
pub use digest::{Digest, Key};
pub use id::{CallId, ChangeId, NodeId, SessionId, StopId, TokenId};
pub use name::Name;
pub use reason::{Reason, Status};
pub use tier::{Level, Tier, Verdict};
pub use time::{Span, Time};
