//! Why work stopped short: the one fixed list, for sessions, plans and steps.

use crate::{
    Reason,
    task::{Ending, SessionState},
    words::word_list,
};

word_list! {
    pub enum StopReason {
        ReviewerRejected, SourceOwnerDenied, PolicyDenied,
        MissingEvidence, StaleSource, BudgetExhausted,
        ProviderUnavailable, ProfileUnsupported, DeploymentUnsupported,
    }
}

impl StopReason {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ReviewerRejected => "a reviewer said no",
            Self::SourceOwnerDenied => "the source's owner said no",
            Self::PolicyDenied => "the policy, or a stop, says no",
            Self::MissingEvidence => "evidence or a decision was lacking",
            Self::StaleSource => "a fresh source was lacking",
            Self::BudgetExhausted => "its calls, limits or time ran out",
            Self::ProviderUnavailable => "a tool, model or agent failed or could not be reached",
            Self::ProfileUnsupported => "its author is not set up for this work",
            Self::DeploymentUnsupported => "this deployment could not carry it on",
        }
    }

    /// For a session whose ender gave no reason from the list. None unless it stopped short.
    pub fn assumed(state: SessionState, is_by_person: bool) -> Option<Self> {
        match state {
            SessionState::Waiting | SessionState::Running | SessionState::Completed => None,
            SessionState::Failed => Some(Self::ProviderUnavailable),
            _ if is_by_person => Some(Self::ReviewerRejected),
            SessionState::Declined | SessionState::Stopped => Some(Self::ProfileUnsupported),
        }
    }
}

impl From<Ending> for StopReason {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Stop | Ending::Erased | Ending::PromptChanged => Self::PolicyDenied,
            Ending::MissingFacts => Self::MissingEvidence,
            // A child has only the time that its parent has.
            Ending::Expired | Ending::ParentEnded => Self::BudgetExhausted,
            Ending::Vanished => Self::ProviderUnavailable,
            Ending::Interrupted => Self::DeploymentUnsupported,
        }
    }
}

impl From<Reason> for StopReason {
    fn from(reason: Reason) -> Self {
        use Reason::*;
        match reason {
            MissingFacts | OutputNotAccepted | LowConfidence => Self::MissingEvidence,
            OutputOutdated => Self::StaleSource,
            BudgetExhausted | LimitReached | UnboundedCost | SessionEnded => Self::BudgetExhausted,
            NotSent | ToolError | ProviderError | ResultTooLarge | NoReply | NotReported
            | DefinitionChanged => Self::ProviderUnavailable,
            NotGranted | AboveLevel => Self::ProfileUnsupported,
            LedgerUnavailable | Interrupted => Self::DeploymentUnsupported,
            _ => Self::PolicyDenied,
        }
    }
}
