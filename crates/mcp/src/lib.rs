//! The MCP wire format, in both protocol eras.
//!
//! Messages are read into borrowed structs and written straight to bytes, so that values pass
//! through digit for digit. Nothing here does I/O or decides anything.

mod capabilities;
pub mod code;
pub mod headers;
mod log_level;
mod message;
pub mod meta;
pub mod method;
mod mirrors;
mod params;
mod raw_object;
mod read;
pub mod sse;
pub mod version;
pub mod write;

pub use capabilities::Capabilities;
pub use log_level::LogLevel;
pub use message::{ErrorObject, Malformed, Message};
pub use mirrors::Mirrors;
pub use params::{Meta, Params};
pub use raw_object::RawObject;
pub use read::{empty_object, string};
pub use version::Era;
