//! Why an operation was refused: a stable code, and a message that is safe to show its caller.

use ambit_core::{
    Reason,
    admit::{Refusal, Unavailable, plan::PlanRefusal},
    approval::ApprovalError,
    config::{Problem, Problems},
};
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
    /// A passkey's answer did not pass.
    PasskeyRefused,
    WaiversForbidden,
    NotFound,
    MethodNotAllowed,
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
    /// These four are `stopped`, where the stop is of that kind and what it refuses is a session.
    FleetStopped,
    AgentPaused,
    AgentQuarantined,
    AgentDeclined,
    NotEligible,
    AtCapacity,
    MissingFacts,
    SessionEnded,
    LoopDetected,
    /// The task's required work is not done.
    WorkOwed,
    /// The output does not pass a hard gate.
    FailedCheck,
    LimitReached,
    AlreadyReviewed,
    /// A legal hold covers it.
    LegalHold,
    /// The content that it needs was erased, or has expired.
    Erased,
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
            PasskeyRefused => 403,
            NotFound => 404,
            MethodNotAllowed => 405,
            WrongState | DigestMismatch | AlreadyApproved | Stopped | Outdated | InFlight => 409,
            FleetStopped | AgentPaused | AgentQuarantined | AgentDeclined | NotEligible
            | AtCapacity | MissingFacts | SessionEnded | LoopDetected | WorkOwed => 409,
            FailedCheck | LimitReached | AlreadyReviewed => 409,
            LegalHold => 409,
            Erased => 410,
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

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Code::Forbidden, message)
    }

    /// For the one who starts Ambit, who may see the cause.
    pub(crate) fn setup(cause: impl std::fmt::Display) -> Self {
        Self::new(Code::LedgerUnavailable, cause.to_string())
    }

    pub(crate) fn unavailable() -> Self {
        let message =
            "the ledger cannot be reached, so this may not have been done; see the server's log";
        Self::new(Code::LedgerUnavailable, message)
    }
}

/// The cause goes to the log, since it may name paths and hosts.
impl From<Unavailable> for Error {
    fn from(cause: Unavailable) -> Self {
        if cause.0 == crate::retention::ERASED {
            return Self::new(Code::Erased, cause.0);
        }
        tracing::error!("the store failed: {cause}");
        Self::unavailable()
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self { code: Code::InvalidPolicy, message: problems.to_string(), problems: problems.0 }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let code = match &refusal {
            Refusal::Revoked => Code::Unauthenticated,
            Refusal::PolicyChanged => Code::Outdated,
            Refusal::NoSuch(_) => Code::NotFound,
            Refusal::ChangeDecided
            | Refusal::CallIs(_)
            | Refusal::TooEarly(_)
            | Refusal::NoOpenQuestion => Code::WrongState,
            Refusal::Stopped(_) => Code::Stopped,
            Refusal::StoppedWork(stop) => match stop.reason() {
                Reason::FleetStopped => Code::FleetStopped,
                Reason::AgentPaused => Code::AgentPaused,
                Reason::AgentQuarantined => Code::AgentQuarantined,
                Reason::AgentDeclined => Code::AgentDeclined,
                _ => Code::Stopped,
            },
            Refusal::TaskIs(_) | Refusal::OutputIs(_) | Refusal::Adjudicated => Code::WrongState,
            Refusal::FollowUp(_) => Code::WrongState,
            Refusal::TooManyOutputs => Code::LimitReached,
            Refusal::AlreadyReviewed => Code::AlreadyReviewed,
            Refusal::SessionIs(_) => Code::SessionEnded,
            Refusal::NotEligible(_) => Code::NotEligible,
            Refusal::AtCapacity => Code::AtCapacity,
            Refusal::Runaway => Code::LoopDetected,
            Refusal::WorkOwed(_) | Refusal::VerificationOwed => Code::WorkOwed,
            Refusal::Passkey(_) => Code::PasskeyRefused,
            Refusal::NoAccess => Code::Forbidden,
            Refusal::Plan(PlanRefusal::TooMany(_)) => Code::LimitReached,
            Refusal::Plan(PlanRefusal::NotAllowed(_)) => Code::Forbidden,
            Refusal::Plan(_) => Code::WrongState,
            Refusal::OwnAgent => Code::OwnRequest,
            Refusal::KeyReused => Code::KeyReused,
            Refusal::Approval(error) => match error {
                ApprovalError::NotAnApprover => Code::NotAnApprover,
                ApprovalError::OwnRequest => Code::OwnRequest,
                ApprovalError::DigestMismatch => Code::DigestMismatch,
                ApprovalError::AlreadyApproved => Code::AlreadyApproved,
                ApprovalError::PasskeyRequired => Code::PasskeyRequired,
                ApprovalError::Expired => Code::WrongState,
            },
        };
        Self::new(code, refusal.to_string())
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
