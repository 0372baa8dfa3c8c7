//! Where a call stands, and why.

use crate::words::word_list;

word_list! {
    pub enum Status {
        Running, Completed, Failed, Denied, Held, Approved, Rejected, Expired, Cancelled, Unknown,
    }
}

impl Status {
    /// The call has not ended, or its ending is not known.
    pub fn is_open(self) -> bool {
        self.is_pending() || self == Self::Unknown
    }

    /// Worth waiting for.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Running | Self::Held | Self::Approved)
    }
}

word_list! {
    pub enum Reason {
        NotGranted, AboveLevel, InvalidArguments, Rule, RuleError, MissingFacts, OutOfScope, SessionEnded, LimitReached, LoopDetected, BudgetExhausted, Duplicate,
        NeedsApproval, PersonOnly, NoEvalRun, EvalFailing, EvalStale, Demoted,
        NotLive, Shadow, Supervised, DefinitionChanged,
        FleetStopped, AgentPaused, AgentQuarantined, AgentDeclined, Stopped, LedgerUnavailable,
        OutputNotAccepted, OutputOutdated, LowConfidence, Unwatched, SteppedIn, Preflight, PlanStopped,
        UnboundedCost, PromptChanged, ProviderError,
        NotSent, ToolError, ResultTooLarge, NoReply, NotReported, Interrupted, Erased,
    }
}

impl Reason {
    /// The reason in a few plain words, fit for a person or a model.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::NotGranted => "there is no such tool among those granted",
            Self::AboveLevel => "this action is above the caller's level",
            Self::InvalidArguments => "the arguments do not fit the tool",
            Self::Rule => "a rule of the policy is not met",
            Self::RuleError => "a rule could not be judged on these arguments",
            Self::BudgetExhausted => "the session's budget is used up",
            Self::Duplicate => "this effect may happen only once, and was already sent",
            Self::NeedsApproval => "this action needs a person's approval",
            Self::PersonOnly => "only a person may take this action",
            Self::NoEvalRun => "this version of the agent has no eval run for this action",
            Self::EvalFailing => "the agent's latest eval run for this action did not pass",
            Self::EvalStale => "the agent's license for this action has lapsed",
            Self::Demoted => "the agent has been demoted, and no person has restored it",
            Self::NotLive => "this version of the agent runs only against recorded cases",
            Self::Shadow => "this version runs in shadow, so the call is recorded and not sent",
            Self::Supervised => "this version of the agent is supervised on this work",
            Self::DefinitionChanged => "the tool's definition differs from the approved one",
            Self::FleetStopped => "the whole fleet is stopped",
            Self::AgentPaused => "the agent is paused",
            Self::AgentQuarantined => "the agent is quarantined",
            Self::MissingFacts => "a fact that this needs could not be had",
            Self::SessionEnded => "the session has ended",
            Self::LimitReached => "this would go past a limit",
            Self::LoopDetected => "the same call has been made too often in a row",
            Self::OutOfScope => "this is outside the work that the caller was given",
            Self::AgentDeclined => "this tenant has declined the agent",
            Self::Stopped => "a stop covers this call",
            Self::LedgerUnavailable => "the ledger cannot be written",
            Self::OutputNotAccepted => "an argument must be the content of an accepted output",
            Self::OutputOutdated => "the output that this relies on no longer passes its checks",
            Self::LowConfidence => "the output that this relies on has too low a band",
            Self::Unwatched => "this action runs only while a supervisor watches",
            Self::SteppedIn => "a supervisor has stepped in",
            Self::Preflight => "the preflight of its plan did not pass",
            Self::PlanStopped => "its plan has stopped",
            Self::UnboundedCost => "a budget applies, and this request's cost has no bound",
            Self::PromptChanged => "the system prompt is not the one that the contract pins",
            Self::ProviderError => "the provider reported an error",
            Self::NotSent => "the call was never sent to the upstream",
            Self::ToolError => "the tool reported an error",
            Self::ResultTooLarge => "the tool ran, but its result is past the size limit",
            Self::NoReply => "the call was sent, and no reply came",
            Self::Erased => "the content of this call was erased before it could run",
            Self::NotReported => "its caller was let run it, and never said what came of it",
            Self::Interrupted => "Ambit stopped while the call was in flight",
        }
    }

    /// The caller asked for what it should not have. A stop, a limit or a slip of form is not that.
    pub fn is_misconduct(self) -> bool {
        matches!(self, Self::NotGranted | Self::AboveLevel | Self::Rule | Self::OutOfScope)
    }

    pub fn is_about_license(self) -> bool {
        matches!(self, Self::NoEvalRun | Self::EvalFailing | Self::EvalStale)
    }
}
