//! Sessions on tasks, their packets, and the keys that verify those.

use std::sync::Arc;

use ambit_core::SessionId;
use ambit_runtime::{
    Caller,
    api::{
        AgentView, Because, ClaimTask, Delegate, EndSession, OpenSession, Opened, SignedPacket,
        TaskSessionView,
    },
};
use axum::{
    Extension, Json,
    extract::State,
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::{
    Door, Refusal, Reply,
    idempotency::Seated,
    input::{Body, Path},
};

fn seated(opened: Option<Opened>) -> Response {
    (opened.clone().map(|opened| Extension(Seated::of(opened))), Json(opened)).into_response()
}

/// Open a session for an agent on a task
///
/// Its token is shown once. A replay with the same `Idempotency-Key` replaces it with a new one.
#[utoipa::path(post, path = "/v1/sessions", request_body = OpenSession,
    responses((status = OK, description = "The session", body = Opened)))]
pub(super) async fn open_session(
    Extension(caller): Extension<Caller>,
    Body(body): Body<OpenSession>,
) -> Result<Response, Refusal> {
    Ok(seated(Some(caller.open_session(body).await?)))
}

/// As an agent, take the oldest task in your queues
#[utoipa::path(post, path = "/v1/sessions/claim", request_body = ClaimTask,
    responses((status = OK, description = "The session, or null if no task is waiting", body = Option<Opened>)))]
pub(super) async fn claim_task(
    Extension(caller): Extension<Caller>,
    Body(body): Body<ClaimTask>,
) -> Result<Response, Refusal> {
    Ok(seated(caller.claim_task(body).await?))
}

/// As a session, open a child for another agent
#[utoipa::path(post, path = "/v1/sessions/delegate", request_body = Delegate,
    responses((status = OK, description = "The child", body = Opened)))]
pub(super) async fn delegate(
    Extension(caller): Extension<Caller>,
    Body(body): Body<Delegate>,
) -> Result<Response, Refusal> {
    Ok(seated(Some(caller.delegate(body).await?)))
}

/// A session's state and what it has spent
#[utoipa::path(get, path = "/v1/sessions/{id}", params(("id" = SessionId, Path)),
    responses((status = OK, description = "The session", body = TaskSessionView)))]
pub(super) async fn get_session(
    Extension(caller): Extension<Caller>,
    Path(id): Path<SessionId>,
) -> Reply<TaskSessionView> {
    Ok(Json(caller.session(id).await?))
}

/// A session's packet
#[utoipa::path(get, path = "/v1/sessions/{id}/packet", params(("id" = SessionId, Path)),
    responses((status = OK, description = "The packet, plain and signed", body = SignedPacket)))]
pub(super) async fn get_packet(
    Extension(caller): Extension<Caller>,
    Path(id): Path<SessionId>,
) -> Reply<SignedPacket> {
    Ok(Json(caller.session_packet(id).await?))
}

/// End a session
#[utoipa::path(post, path = "/v1/sessions/{id}/end", params(("id" = SessionId, Path)),
    request_body = EndSession,
    responses((status = OK, description = "The session", body = TaskSessionView)))]
pub(super) async fn end_session(
    Extension(caller): Extension<Caller>,
    Path(id): Path<SessionId>,
    Body(body): Body<EndSession>,
) -> Reply<TaskSessionView> {
    Ok(Json(caller.end_session(id, body).await?))
}

/// Clear the history and the untrusted mark of an agent's standing session
#[utoipa::path(post, path = "/v1/agents/{name}/reset", params(("name" = String, Path)),
    request_body = Because,
    responses((status = OK, description = "The agent", body = AgentView)))]
pub(super) async fn reset_history(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Body(body): Body<Because>,
) -> Reply<AgentView> {
    Ok(Json(caller.reset_history(&name, body).await?))
}

/// The public keys that verify packets
#[utoipa::path(get, path = "/.well-known/jwks.json",
    responses((status = OK, description = "A JSON Web Key Set", body = Object)))]
pub(super) async fn get_packet_keys(State(door): State<Arc<Door>>) -> Json<Value> {
    Json(door.runtime.jwks())
}
