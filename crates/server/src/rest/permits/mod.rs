//! Tools that run in their caller's process: ask, run, report.

mod authzen;

use std::{sync::Arc, time::Duration};

use ambit_core::{Span, judge::Operation};
use ambit_runtime::{
    CallRequest, Caller,
    api::{Decision, Permission, ReportOutcome},
};
use axum::{
    Extension, Json,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Door, Refusal, Reply, Route, guard, idempotency, input};
use crate::{http::read_body, mcp::advice};

pub(super) fn routes(guarded: impl Fn(&'static str, Route) -> Route) -> OpenApiRouter<Arc<Door>> {
    OpenApiRouter::new()
        .routes(routes!(ask_for_permit))
        .routes(guarded("call.report", routes!(report_outcome)))
        .routes(routes!(authzen::evaluate))
        .routes(routes!(authzen::evaluate_many))
        .routes(routes!(authzen::get_authzen_configuration))
}

/// In place of the guard, whose task would go on to claim a call for a client that has hung up.
pub(super) async fn while_connected<F: Future<Output = Result<Response, Refusal>>>(
    door: &Door,
    request: Request,
    handler: impl FnOnce(Caller, Parts, Bytes) -> F,
) -> Result<Response, Refusal> {
    let caller = door.runtime.identify_cached(guard::token(request.headers())?).await?;
    let (parts, body) = request.into_parts();
    let response = match read_body(body, door.max_request_bytes).await {
        Ok(body) => handler(caller.clone(), parts, body).await.into_response(),
        Err(error) => Refusal::bad_input(error).into_response(),
    };
    if response.status().is_client_error() {
        caller.confirm().await?;
    }
    Ok(guard::recorded(&caller, "call", response).await)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AskForPermit {
    tool: String,
    /// Default: none.
    #[schema(value_type = Option<Object>)]
    arguments: Option<Box<RawValue>>,
    /// How long to linger for a person, at most `holds.wait`, which is the default.
    #[schema(value_type = Option<String>)]
    wait: Option<Span>,
}

#[derive(Serialize, ToSchema)]
struct Advised {
    #[serde(flatten)]
    permission: Permission,
    /// Without a permit: what to tell the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
}

impl From<Permission> for Advised {
    fn from(permission: Permission) -> Self {
        let advice = permission.permit.is_none().then(|| advice::text(&permission.decision, false));
        Self { permission, advice }
    }
}

/// Ask to run a tool yourself
///
/// Run it only if the answer has a `permit`. Ask again to claim a call that was held.
#[utoipa::path(post, path = "/v1/permits", request_body = AskForPermit,
    responses((status = OK, description = "The decision. A denial is a 200 too", body = Advised)))]
async fn ask_for_permit(
    State(door): State<Arc<Door>>,
    request: Request,
) -> Result<Response, Refusal> {
    let handler = |caller: Caller, parts: Parts, body: Bytes| async move {
        let AskForPermit { tool, arguments, wait } = input::parse(&body)?;
        let arguments = arguments.unwrap_or_else(|| ambit_mcp::empty_object().to_owned());
        let mut call = CallRequest::new(Operation::Tool, tool, arguments);
        call.idempotency_key = idempotency::key(&parts.headers)?;
        call.trace = caller.span(|| crate::http::traceparent(&parts.headers));
        let permission = caller.permit(call, wait.map_or(Duration::MAX, Into::into)).await?;
        Ok(Json(Advised::from(permission)).into_response())
    };
    while_connected(&door, request, handler).await
}

/// Report what came of a call that you ran
///
/// This spends its permit.
#[utoipa::path(post, path = "/v1/permits/report", request_body = ReportOutcome,
    responses((status = OK, description = "The call as it ended", body = Decision)))]
async fn report_outcome(
    Extension(caller): Extension<Caller>,
    input::Body(body): input::Body<ReportOutcome>,
) -> Reply<Decision> {
    Ok(Json(caller.report_outcome(body).await?))
}
