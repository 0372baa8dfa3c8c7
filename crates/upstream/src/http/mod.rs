//! The Streamable HTTP transport.

mod attend;
mod client;
mod endpoint;
mod inbox;
mod post;
mod provider;
mod session;

pub(crate) use attend::attend;
pub(crate) use client::{Body, Client, Request};
pub(crate) use endpoint::Endpoint;
pub use endpoint::tls_connector;
pub(crate) use inbox::Inbox;
pub use provider::{Grant, ask_provider, query_string};
pub(crate) use session::Session;
