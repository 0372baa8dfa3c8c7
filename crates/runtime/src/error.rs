//! Why an operation was refused: a stable code, and a message that is safe to show its caller.

use ambit_core::config::Problem;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    Unauthenticated,
    Forbidden,
    NotAnApprover,
    OwnRequest,
    PasskeyRequired,
    WaiversForbidden,
    NotFound,
    /// The thing is not in a state that allows this.
    WrongState,
    DigestMismatch,
    AlreadyApproved,
    /// A stop covers it.
    Stopped,
    /// The policy has changed since the version that the change was made against.
    Outdated,
    /// A request with this idempotency key has not been answered yet.
    InFlight,
    TooLarge,
    InvalidPolicy,
    /// The idempotency key was used for another request.
    KeyReused,
    Busy,
    LedgerUnavailable,
}

impl Code {
    pub fn http_status(self) -> u16 {
        use Code::*;
        match self {
            InvalidRequest => 400,
            Unauthenticated => 401,
            Forbidden | NotAnApprover | OwnRequest | PasskeyRequired | WaiversForbidden => 403,
            NotFound => 404,
            WrongState | DigestMismatch | AlreadyApproved | Stopped | Outdated | InFlight => 409,
            TooLarge => 413,
            InvalidPolicy | KeyReused => 422,
            Busy | LedgerUnavailable => 503,
        }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// For `invalid_policy`.
    pub problems: Vec<Problem>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), problems: Vec::new() }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
