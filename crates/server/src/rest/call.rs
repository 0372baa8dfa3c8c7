//! Making a call. This is the hot path, so it does without the guard and relays raw JSON.

use std::sync::Arc;

use ambit_core::{config::Content, judge::Operation};
use ambit_runtime::{
    CallRequest, Caller, Step,
    api::{Answer, Decision},
};
use axum::{
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{HeaderValue, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Door, Refusal, guard, idempotency, input};
use crate::http::read_body;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MakeCall {
    tool: String,
    /// Judged and forwarded digit for digit. Default: none.
    #[schema(value_type = Option<Object>)]
    arguments: Option<Box<RawValue>>,
}

#[derive(Serialize, ToSchema)]
struct Called {
    #[serde(flatten)]
    decision: Decision,
    /// How far the result can be relied on.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Content>,
    /// The upstream's MCP result, untouched unless it is fenced.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    result: Option<Box<RawValue>>,
    /// The upstream's JSON-RPC error, untouched.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    error: Option<Box<RawValue>>,
}

/// Call a tool
///
/// A denial is a 200 too: read `status`. A held call lingers for `holds.wait`, then answers `held`.
#[utoipa::path(post, path = "/v1/calls", request_body = MakeCall,
    responses((status = OK, description = "The decision", body = Called)))]
pub(super) async fn make_call(
    State(door): State<Arc<Door>>,
    request: Request,
) -> Result<Response, Refusal> {
    let caller = door.runtime.identify_cached(guard::token(request.headers())?).await?;
    let trace = caller.span(|| crate::http::traceparent(request.headers()));
    match read(request, door.max_request_bytes).await {
        Ok(mut call) => {
            call.trace = trace;
            Ok(written(decide(&caller, call).await?))
        }
        Err(refusal) => {
            caller.confirm().await?;
            Ok(guard::recorded(&caller, "call", refusal.into_response()).await)
        }
    }
}

async fn read(request: Request, limit: usize) -> Result<CallRequest, Refusal> {
    let (parts, body) = request.into_parts();
    let body = read_body(body, limit).await.map_err(Refusal::bad_input)?;
    let MakeCall { tool, arguments } = input::parse(&body)?;
    let arguments = arguments.unwrap_or_else(|| ambit_mcp::empty_object().to_owned());
    let mut call = CallRequest::new(Operation::Tool, tool, arguments);
    call.idempotency_key = idempotency::key(&parts.headers)?;
    Ok(call)
}

async fn decide(caller: &Caller, call: CallRequest) -> Result<Answer, Refusal> {
    let mut flight = caller.call(call).await?;
    loop {
        // The call declares no capabilities and asks for no progress, so little else comes.
        if let Step::Answer(answer) = flight.next().await? {
            return Ok(answer);
        }
    }
}

fn written(Answer { decision, result, error, content, .. }: Answer) -> Response {
    let content = result.is_some().then_some(content);
    let mut body = Vec::with_capacity(256 + result.as_ref().map_or(0, |raw| raw.get().len()));
    ambit_mcp::write::value(&mut body, &Called { decision, content, result, error });
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
