//! A call's answer, as the `result` or `error` of a message.

use ambit_core::{Reason, Status, config::Content, judge::Operation};
use ambit_mcp::{Era, ErrorObject, RawObject, code, write::Members};
use ambit_runtime::{
    Caller,
    api::{Answer, Decision},
};
use serde_json::value::RawValue;

use super::{advice, foreign, respond, wait};

const DECISION: &str = "ambit/decision";
const CONTENT: &str = "ambit/content";
/// For a read of a resource or prompt, which has no `isError`. JSON-RPC reserves lower codes.
const DID_NOT_RUN: i64 = -31000;

/// Who is being answered, and to what.
#[derive(Clone, Copy)]
pub(super) struct Audience<'a> {
    pub caller: &'a Caller,
    pub era: Era,
    pub operation: Operation,
    /// As the request gave it. Only a resource's is said back.
    pub name: &'a str,
    /// The request was for `ambit_wait`, whose results need fit no output schema.
    pub is_waiting: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrote {
    Result,
    Error,
}

impl Audience<'_> {
    pub fn write_answer(self, message: &mut Members, answer: &Answer) -> Wrote {
        let Answer { decision, result, error, .. } = answer;
        if let Some(result) = result {
            self.write_result(message, answer, result);
            Wrote::Result
        } else if let Some(error) = error.as_deref().and_then(ErrorObject::parse) {
            self.write_error(
                message,
                self.own_code(error.code),
                &error.message,
                decision,
                error.data,
            );
            Wrote::Error
        } else {
            self.write_decision(message, decision)
        }
    }

    /// For a call that has nothing from an upstream to show.
    pub fn write_decision(self, message: &mut Members, decision: &Decision) -> Wrote {
        if decision.reason == Some(Reason::NotGranted) {
            // It must read the same whether or not the thing exists.
            let (code, text) = match self.operation {
                Operation::Tool | Operation::Model => {
                    (code::INVALID_PARAMS, "Unknown tool. Use a listed one.")
                }
                Operation::Resource | Operation::ResourceCompletion => {
                    (self.resource_not_found(), "Resource not found.")
                }
                Operation::Prompt | Operation::PromptCompletion => {
                    (code::INVALID_PARAMS, "Unknown prompt. Use a listed one.")
                }
            };
            self.write_error(message, code, text, decision, None);
            return Wrote::Error;
        }
        let can_wait = decision.status.is_pending() && wait::is_offered(self.caller);
        let text = advice::text(decision, can_wait);
        if !self.operation.is_tool() {
            self.write_error(message, DID_NOT_RUN, &text, decision, None);
            return Wrote::Error;
        }
        // Clients throw on a success that does not fit the tool's output schema.
        let is_error = !(self.is_waiting && decision.status == Status::Completed);
        message.object("result", |result| {
            respond::mark_complete(result, self.era);
            result.value("content", &serde_json::json!([{"type": "text", "text": text}]));
            result.value("isError", &is_error);
            write_meta(result, decision, &RawObject::default());
        });
        Wrote::Result
    }

    /// Scans the upstream's result once, and copies it once.
    fn write_result(self, message: &mut Members, answer: &Answer, theirs: &RawValue) {
        let theirs = RawObject::parse(theirs).unwrap_or_default();
        message.object("result", |result| {
            respond::mark_complete(result, self.era);
            for (key, value) in theirs.iter().filter(|(key, _)| foreign::may_be_in_result(key)) {
                result.raw(key, value);
            }
            if self.operation == Operation::Resource {
                respond::forbid_caching(result, self.era);
            }
            write_labelled_meta(result, &answer.decision, Some(answer.content), &theirs.meta());
        });
    }

    /// `data` is always Ambit's decision. An upstream's own goes inside, where it cannot pass for one.
    fn write_error(
        self,
        message: &mut Members,
        code: i64,
        text: &str,
        decision: &Decision,
        theirs: Option<&RawValue>,
    ) {
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Data<'a> {
            #[serde(flatten)]
            decision: &'a Decision,
            #[serde(skip_serializing_if = "Option::is_none")]
            upstream_data: Option<&'a RawValue>,
            #[serde(skip_serializing_if = "Option::is_none")]
            uri: Option<&'a str>,
        }
        let uri = (self.operation == Operation::Resource).then_some(self.name);
        message.object("error", |error| {
            error.value("code", &code).value("message", text);
            error.value("data", &Data { decision, upstream_data: theirs, uri });
        });
    }

    fn own_code(self, upstream: i64) -> i64 {
        match upstream {
            code::INVALID_PARAMS | code::LEGACY_RESOURCE_NOT_FOUND
                if self.operation == Operation::Resource =>
            {
                self.resource_not_found()
            }
            // These are about Ambit's request, and would make the client renegotiate its own.
            code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION => {
                code::INTERNAL_ERROR
            }
            other => other,
        }
    }

    fn resource_not_found(self) -> i64 {
        match self.era {
            Era::Legacy => code::LEGACY_RESOURCE_NOT_FOUND,
            Era::Modern => code::INVALID_PARAMS,
        }
    }
}

pub(super) fn write_meta(result: &mut Members, decision: &Decision, theirs: &RawObject<'_>) {
    write_labelled_meta(result, decision, None, theirs);
}

/// `content` says how far the result can be relied on.
pub(super) fn write_labelled_meta(
    result: &mut Members,
    decision: &Decision,
    content: Option<Content>,
    theirs: &RawObject<'_>,
) {
    result.object(foreign::META, |meta| {
        for (key, value) in theirs.iter().filter(|(key, _)| foreign::may_be_in_meta(key)) {
            meta.raw(key, value);
        }
        meta.value(DECISION, decision);
        if let Some(content) = content {
            meta.value(CONTENT, &content);
        }
    });
}

/// A decision that the door words itself, having none from the runtime.
pub(super) fn bare_decision(status: Status) -> Decision {
    Decision {
        call_id: None,
        status,
        reason: None,
        tier: None,
        rule: None,
        message: None,
        joined: false,
        deadline: None,
        renews_at: None,
    }
}
