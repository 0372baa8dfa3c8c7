//! What a model is told when there is no result to give it.
//!
//! It says what happened, why, and what the agent itself can do. It never says how a call is
//! approved, a stop lifted or a policy loosened.

use ambit_core::{Reason, Status, Tier};
use ambit_runtime::{Code, api::Decision};

use super::wait;

pub(crate) fn text(decision: &Decision, can_wait: bool) -> String {
    let mut lines = vec![what_happened(decision).to_owned()];
    lines.extend(why(decision).map(|why| format!("Why: {why}")));
    lines.extend(decision.call_id.map(|id| format!("Call id: {id}")));
    lines.extend(decision.deadline.map(|at| format!("The hold expires at {at}.")));
    lines.push(format!("Next: {}", what_next(decision, can_wait)));
    lines.join("\n")
}

/// For one of Ambit's own tools, whose refusals have codes that no call's reason has.
pub(super) fn for_refusal(decision: &Decision, code: Code) -> String {
    let next = match code {
        Code::WorkOwed => "Do that work first, or end the session another way and say why.",
        Code::AtCapacity => "Try again when one of that agent's sessions has ended.",
        Code::NotEligible | Code::Forbidden => "Do not repeat it. Carry on without it.",
        _ => return text(decision, false),
    };
    format!("{}\nWhy: {}\nNext: {next}", what_happened(decision), why(decision).unwrap_or_default())
}

fn why(decision: &Decision) -> Option<&str> {
    decision.message.as_deref().or(decision.reason.map(Reason::meaning))
}

pub(super) fn what_happened(decision: &Decision) -> &'static str {
    match decision.status {
        Status::Running => "This call is still running.",
        Status::Completed => "This call ran and completed, but its result is not available.",
        Status::Failed if decision.reason == Some(Reason::NotSent) => "This call did not run.",
        Status::Failed => "This call failed.",
        Status::Denied => "Ambit refused this call, so it did not run.",
        Status::Held => "This call is held for a person to decide. It has not run yet.",
        Status::Approved => "A person has agreed to this call, and it is about to run.",
        Status::Expired if decision.reason == Some(Reason::NotReported) => {
            "This call may have run."
        }
        Status::Rejected | Status::Expired => "This call did not run, and never will.",
        Status::Cancelled => "This call was cancelled.",
        Status::Unknown => "This call was sent, and whether it took effect is not known.",
    }
}

fn what_next(decision: &Decision, can_wait: bool) -> String {
    let is_effect = decision.tier.is_some_and(|tier| tier > Tier::Read);
    let next = match decision.status {
        Status::Running | Status::Held | Status::Approved => {
            return while_pending(decision, can_wait, is_effect);
        }
        Status::Denied | Status::Cancelled if decision.reason.is_some_and(is_stop) => {
            "Stop working, and tell the user."
        }
        Status::Denied => return after_denial(decision),
        Status::Failed if decision.reason == Some(Reason::ResultTooLarge) => {
            "Ask for less at a time."
        }
        Status::Completed if is_effect => "Carry on, and do not repeat it.",
        Status::Completed => "Make the call again if you need its result.",
        Status::Failed => "You may try again later. If it keeps failing, tell the user.",
        Status::Rejected => {
            "Do not ask again unchanged. Tell the user, or act on the reason given."
        }
        Status::Expired | Status::Cancelled => "If it is still needed, make the call again.",
        Status::Unknown => {
            "Do not repeat it or work around it. Tell the user that it needs checking."
        }
    };
    next.to_owned()
}

fn is_stop(reason: Reason) -> bool {
    use Reason::{AgentDeclined, AgentPaused, AgentQuarantined, FleetStopped, Stopped};
    matches!(reason, FleetStopped | AgentPaused | AgentQuarantined | AgentDeclined | Stopped)
}

/// A repeated read is a new call, so only an effect can be fetched by repeating it.
fn while_pending(decision: &Decision, can_wait: bool, is_effect: bool) -> String {
    let repeat = "repeat this call with the same arguments, which never runs it twice";
    let fetch = |id| format!(r#"call {} with {{"{}": "{id}"}}"#, wait::NAME, wait::ARGUMENT);
    let how = match (decision.call_id.filter(|_| can_wait), is_effect) {
        (Some(id), true) => format!("{}, or {repeat}", fetch(id)),
        (Some(id), false) => fetch(id),
        (None, true) => repeat.to_owned(),
        (None, false) => return "Make the call again later.".to_owned(),
    };
    format!("To get its outcome, {how}. You can do other work meanwhile.")
}

fn after_denial(decision: &Decision) -> String {
    if let Some(at) = decision.renews_at {
        return format!("Make no more calls until the budget renews at {at}, and tell the user.");
    }
    let next = match decision.reason {
        Some(Reason::InvalidArguments | Reason::RuleError) => {
            "Correct the arguments and try again."
        }
        Some(Reason::Rule) => "Do not repeat it unchanged. Keep within the rule, or tell the user.",
        Some(Reason::Shadow) => "Do not repeat it. Carry on as you would if it had run.",
        Some(Reason::Duplicate) => "Do not repeat it or work around it.",
        Some(Reason::MissingFacts) => {
            "Check the arguments, or try again later. Never guess the fact; say that it is missing."
        }
        Some(Reason::OutOfScope) => {
            "Keep to the task that you were given. If it cannot be done so, end it and say why."
        }
        Some(Reason::SessionEnded) => "Stop working on this task. No further call will run.",
        Some(Reason::BudgetExhausted) => "Make no more calls. End your work, and say what is left.",
        Some(Reason::LimitReached) => {
            "Do not split it up or work around it. Tell the user that a limit is reached."
        }
        Some(Reason::LoopDetected) => "Stop repeating it. Do something else, or end your work.",
        Some(Reason::OutputNotAccepted) => {
            "Submit the text with ambit_output. Once it is accepted, send its finalContent unchanged."
        }
        Some(Reason::Preflight) => {
            "Do not work around it. Tell the user what is lacking, or stop the plan."
        }
        Some(Reason::OutputOutdated) => "Do not send it. It needs a new output, on fresh facts.",
        Some(Reason::LedgerUnavailable) | None => "Try again in a little while.",
        Some(_) => "Do not repeat it. Carry on without it, or tell the user.",
    };
    next.to_owned()
}
