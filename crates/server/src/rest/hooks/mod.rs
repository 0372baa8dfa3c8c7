//! Coding agents' hooks: an event before a tool asks for a permit, and one after it reports.

mod event;
mod patch;
mod uses;

use std::{sync::Arc, time::Duration};

use ambit_core::{Status, judge::Operation};
use ambit_runtime::{CallRequest, Caller, api::Decision};
use axum::{
    Json,
    extract::{self, Request, State},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::request::Parts;
use serde::Deserialize;
use serde_json::{Value, json, value::to_raw_value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use self::{
    event::{Event, Moment},
    uses::Use,
};
use super::{Door, Refusal, idempotency, input, permits::while_connected};
use crate::mcp::advice;

/// Says how the call stands, and so shows `ambit hook` that it was Ambit that answered.
const STATUS_HEADER: &str = "ambit-status";
/// The client's own timeout would let the tool run.
const PATIENCE: Duration = Duration::from_secs(50);

pub(super) fn routes() -> OpenApiRouter<Arc<Door>> {
    OpenApiRouter::new().routes(routes!(take_hook))
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum Client {
    ClaudeCode,
    Codex,
    Cursor,
    GeminiCli,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Folders {
    /// The project's absolute path, on the client's machine.
    project: String,
    /// The user's home folder there.
    home: String,
}

/// Take a coding agent's hook event
///
/// The body and the answer are in the client's own format. `ambit hook` calls this, and blocks the
/// tool on any error, which the clients themselves do not.
#[utoipa::path(post, path = "/v1/hooks/{client}",
    params(("client" = inline(Client), Path), Folders), request_body = Object,
    responses((status = OK, description = "What the hook prints", body = Object)))]
async fn take_hook(
    State(door): State<Arc<Door>>,
    client: Result<extract::Path<Client>, extract::rejection::PathRejection>,
    request: Request,
) -> Result<Response, Refusal> {
    let handler = |caller: Caller, parts: Parts, body: Bytes| async move {
        let client = client.map_err(|error| Refusal::invalid(error.body_text()))?.0;
        let (status, reply) = answer(&caller, client, &parts, &body).await?;
        let status = status.map_or("none".into(), |status| status.to_string());
        Ok(([(STATUS_HEADER, status)], Json(reply)).into_response())
    };
    while_connected(&door, request, handler).await
}

async fn answer(
    caller: &Caller,
    client: Client,
    parts: &Parts,
    body: &[u8],
) -> Result<(Option<Status>, Value), Refusal> {
    let folders = extract::Query::<Folders>::try_from_uri(&parts.uri);
    let folders = folders.map_err(|error| Refusal::invalid(error.body_text()))?.0;
    let event: Event = input::parse(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body))?;
    let moment = event.moment(client).map_err(Refusal::invalid)?;
    let Use { tool, arguments, handle } =
        Use::of(&event, client, &folders, &caller.policy()).map_err(Refusal::invalid)?;
    match moment {
        Moment::Before => {
            let arguments = to_raw_value(&arguments);
            let arguments = arguments.map_err(|error| Refusal::invalid(error.to_string()))?;
            let mut call = CallRequest::new(Operation::Tool, tool, arguments);
            (call.handle, call.idempotency_key) = (Some(handle), idempotency::key(&parts.headers)?);
            let permission = caller.permit(call, PATIENCE).await?;
            let reply = match permission.permit {
                Some(_) => client.no_objection(),
                None => client.denial(&permission.decision),
            };
            Ok((Some(permission.decision.status), reply))
        }
        Moment::After(outcome, result) => {
            let ended = caller.report_by_handle(&handle, outcome, result).await?;
            Ok((ended.map(|ended| ended.status), json!({})))
        }
        Moment::AfterRefusal => Ok((None, json!({}))),
    }
}

impl Client {
    /// Claude Code takes `allow` as leave to skip the user's own prompt, and Codex as an error.
    fn no_objection(self) -> Value {
        if self == Self::Cursor { json!({ "permission": "allow" }) } else { json!({}) }
    }

    fn denial(self, decision: &Decision) -> Value {
        let for_model = advice::text(decision, false);
        let for_user = match (decision.status, decision.call_id) {
            (Status::Held, Some(id)) => format!("Ambit holds this for you: ambit approve {id}"),
            (_, Some(id)) => format!("Ambit did not let this run: ambit why {id}"),
            (_, None) => "Ambit cannot write its ledger, so nothing may run.".into(),
        };
        let output = json!({
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": for_model,
        });
        match self {
            Self::ClaudeCode => json!({ "hookSpecificOutput": output, "systemMessage": for_user }),
            Self::Codex => json!({ "hookSpecificOutput": output }),
            Self::Cursor => {
                json!({ "permission": "deny", "agent_message": for_model, "user_message": for_user })
            }
            Self::GeminiCli => {
                json!({ "decision": "deny", "reason": for_model, "systemMessage": for_user })
            }
        }
    }
}
