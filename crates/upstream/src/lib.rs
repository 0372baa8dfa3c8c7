//! Reaching tools: the only code that sees their credentials.
//!
//! An [`Upstream`] is one configured MCP server or HTTP API. It keeps *links* to the former, each
//! a child process or an HTTP session: a primary one, which lists the tools, and one for each
//! caller where the server could otherwise mix their state. A call is sent at most once, and its
//! [`Reply`] says whether it certainly never ran, was answered, or was lost.

mod api;
mod backoff;
mod call;
mod callers;
mod catalog;
mod collector;
mod connector;
mod exchange;
mod fault;
mod handshake;
mod http;
mod incoming;
mod link;
mod listing;
mod models;
mod monitor;
mod outlet;
mod request;
mod secrets;
mod slot;
mod spec;
mod stdio;
mod survey;
mod updates;
mod upstream;
mod wire;

pub use self::http::tls_connector;
pub use self::http::{Grant, ask_provider, query_string};
pub use ambit_mcp::Capabilities;
pub use api::{ApiSpec, Described};
pub use catalog::Catalog;
pub use collector::Collector;
pub use fault::Fault;
pub use listing::{ListKind, Listing};
pub use models::{Answering, Provider, ProviderRequest, Unanswered};
pub use outlet::{Message, Outlet, Undelivered};
pub use request::{BoxFuture, Listener, NotSent, Notice, Operation, Reply, Request, Unattended};
pub use spec::{SetupError, Spec, Transport};
pub use survey::{Survey, pin};
pub use upstream::{OnChange, Upstream};
