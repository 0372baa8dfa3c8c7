//! The way of a call: judge, admit, dispatch, settle.

mod ask;
mod breaker;
mod decide;
mod delivery;
mod dispatch;
mod fenced;
mod flight;
mod judging;
pub(crate) mod model;
mod permit;
mod reported;
mod simulate;
mod view;
mod why;

use ambit_core::judge::Operation;
use ambit_mcp::Capabilities;
pub(crate) use breaker::Breakers;
pub(crate) use delivery::Deliveries;
pub use flight::{Flight, Step};
pub(crate) use judging::{MOST_LOOKUP_ROUNDS, once_key};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
pub(crate) use view::Viewer;

#[derive(Clone)]
pub struct CallRequest {
    pub operation: Operation,
    /// The tool's or prompt's name, or the resource's URI.
    pub name: String,
    /// Exactly as sent, even if it is not an object.
    pub arguments: Box<RawValue>,
    pub idempotency_key: Option<String>,
    /// How the client names this request, should it cancel.
    pub handle: Option<String>,
    /// What the client can answer if the upstream asks for input.
    pub capabilities: Capabilities,
    pub progress: bool,
    /// The least severe of the upstream's logs that the client may want.
    pub log_level: Option<ambit_mcp::LogLevel>,
    /// Dropping the flight cancels a running read. An effect is always followed to its outcome.
    pub disconnect_cancels: bool,
    /// It asks for a permit, and Ambit sends nothing.
    pub(crate) run_by_caller: bool,
    pub trace: Option<crate::Trace>,
    pub received: std::time::Instant,
    /// For a request to a model, whose `arguments` only describe it.
    pub relay: Option<std::sync::Arc<model::Relay>>,
    /// The plan's step that it is made for. No door can say so.
    pub(crate) applying: Option<ambit_core::plan::Applying>,
}

impl CallRequest {
    pub fn new(operation: Operation, name: String, arguments: Box<RawValue>) -> Self {
        Self {
            operation,
            name,
            arguments,
            idempotency_key: None,
            handle: None,
            capabilities: Capabilities::default(),
            progress: false,
            log_level: None,
            disconnect_cancels: false,
            run_by_caller: false,
            trace: None,
            received: std::time::Instant::now(),
            relay: None,
            applying: None,
        }
    }
}

/// A call as the vault holds it. Its digest is what an approval names.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredCall<Text, Json> {
    by: Text,
    upstream: Option<Text>,
    pub name: Text,
    pub arguments: Json,
}

pub(crate) type OpenedCall = StoredCall<String, Box<RawValue>>;
