//! Ambit's doors. They translate and never decide.

// Some of what is shared serves only the parts that `ai` adds.
#![cfg_attr(not(feature = "ai"), allow(dead_code, unused_imports))]

mod auth;
mod http;
mod listener;
#[cfg(feature = "ai")]
mod mcp;
mod metrics;
#[cfg(feature = "ai")]
mod models;
mod rest;
mod scim;
mod settings;
mod site;

pub use self::http::read_body;
pub use auth::{browser_caller, browser_caller_for_stop};
pub use listener::Listener;
pub use rest::ProblemDetails;
pub use settings::{Settings, StartError, TlsFiles};
pub use site::is_loopback;
