//! `ambit_wait`, the tool that fetches the outcome of a held call.

use ambit_core::{CallId, Level, Verdict, config::Otherwise, policy::Tool};
use ambit_mcp::{RawObject, write};
use ambit_runtime::{Caller, Code, Error, Flight};
use serde_json::{json, value::RawValue};

use super::refusal;

pub(super) const NAME: &str = "ambit_wait";
/// The same key as in a decision.
pub(super) const ARGUMENT: &str = "callId";

pub(super) fn write_definition(out: &mut Vec<u8>) {
    let description = "Waits a short while for a call that is held for a person, and returns its \
        result if it has one. It never runs anything. If the call is still held, wait again or do \
        other work first.";
    let argument = json!({"type": "string", "description": "The id given when the call was held."});
    let definition = json!({
        "name": NAME,
        "title": "Wait for a held call",
        "description": description,
        "inputSchema": {"type": "object", "properties": {ARGUMENT: argument}, "required": [ARGUMENT]},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    });
    write::value(out, &definition);
}

/// Whether any call of this caller's can be held.
pub(super) fn is_offered(caller: &Caller) -> bool {
    let policy = caller.policy();
    // Any agent is at `propose` without a license.
    let level = policy.ceiling(caller.actor()).min(Level::Propose);
    let can_be_held = |tool: &Tool| {
        let mut verdicts = tool.actions().map(|action| action.tier.verdict_at(level));
        verdicts.any(|verdict| matches!(verdict, Verdict::Hold | Verdict::HandOver))
            || tool.rules.iter().any(|rule| rule.config.otherwise == Otherwise::Hold)
    };
    caller.shown_tools(&policy).into_iter().any(can_be_held)
}

pub(super) async fn follow(caller: &Caller, arguments: &RawValue) -> ambit_runtime::Result<Flight> {
    let arguments = RawObject::parse(arguments).unwrap_or_default();
    match arguments.string(ARGUMENT).unwrap_or_default().parse::<CallId>() {
        Ok(id) => caller.follow(id).await,
        Err(why) => {
            caller.record_refusal(refusal::OPERATION, Code::InvalidRequest).await;
            Err(Error::new(Code::InvalidRequest, format!("`{ARGUMENT}` is needed, and {why}")))
        }
    }
}
