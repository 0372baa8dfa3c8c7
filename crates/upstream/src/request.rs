//! What is asked of an upstream, and what comes back.

use std::pin::Pin;

use ambit_core::tool::Definition;
use ambit_mcp::Capabilities;
use serde_json::value::RawValue;

use crate::Fault;

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Whose state the request runs in, unless the upstream is shared.
    pub caller: &'a str,
    pub operation: Operation<'a>,
    /// What the asking client can answer.
    pub capabilities: Capabilities,
    /// Whether to ask the upstream for progress.
    pub progress: bool,
    /// Asked after connecting, just before the first byte is written. It may be asked again.
    pub may_send: &'a (dyn Fn() -> bool + Send + Sync),
    pub listener: &'a dyn Listener,
}

#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Tool {
        pinned: &'a Definition,
        arguments: &'a RawValue,
    },
    Resource {
        uri: &'a str,
    },
    Prompt {
        name: &'a str,
        arguments: &'a RawValue,
    },
    /// `asked` holds the request's `argument` and `context`.
    ResourceCompletion {
        uri: &'a str,
        asked: &'a RawValue,
    },
    PromptCompletion {
        name: &'a str,
        asked: &'a RawValue,
    },
}

/// Hears what the upstream says during one request.
pub trait Listener: Send + Sync {
    /// Must not block.
    fn notify(&self, notice: Notice);

    /// Puts questions to the client, in the modern shape for both eras: `key -> {method, params}`
    /// in, `key -> result` out. `None` is no answer. One request asks one batch at a time.
    fn ask(&self, requests: Box<RawValue>) -> BoxFuture<'_, Option<Box<RawValue>>>;

    /// What tells this request from every other, for an API that takes such a key.
    fn idempotency_key(&self) -> Option<String> {
        None
    }

    /// The trace context that the upstream's work belongs under.
    fn traceparent(&self) -> Option<String> {
        None
    }

    /// The least severe log level wanted. A modern upstream logs only when given one.
    fn log_level(&self) -> Option<&str> {
        None
    }
}

/// The listener of a request that nobody is watching.
pub struct Unattended;

impl Listener for Unattended {
    fn notify(&self, _: Notice) {}

    fn ask(&self, _: Box<RawValue>) -> BoxFuture<'_, Option<Box<RawValue>>> {
        Box::pin(std::future::ready(None))
    }
}

/// The params of a notification.
#[derive(Debug)]
pub enum Notice {
    /// Its `progressToken` is Ambit's own, not the client's.
    Progress(Box<RawValue>),
    Log(Box<RawValue>),
}

#[derive(Debug)]
pub enum Reply {
    /// The MCP result object, untouched.
    Result { result: Box<RawValue>, is_error: bool },
    /// The upstream's JSON-RPC error object with secrets removed, or Ambit's own when the upstream
    /// stopped for input and the call could not go on.
    Error(Box<RawValue>),
    /// It certainly never ran.
    NotSent(NotSent),
    /// It ran, and the reply passed the limit.
    TooLarge { limit: usize },
    /// It was sent, and its outcome is not known.
    Lost(Fault),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotSent {
    Unreachable(Fault),
    /// The live definition is missing or is not the pinned one.
    DefinitionChanged,
    /// The arguments cannot be put in a request safely. It says why.
    Unfit(String),
    /// `may_send` said no.
    Withdrawn,
}
