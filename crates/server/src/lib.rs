//! Ambit's doors. They translate and never decide.

mod auth;
mod http;
mod listener;
mod mcp;
mod metrics;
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
