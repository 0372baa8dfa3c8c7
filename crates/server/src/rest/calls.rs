//! Looking at calls, and deciding them.

use ambit_core::CallId;
use ambit_runtime::{
    Caller,
    api::{Approve, Because, CallFilter, CallView, Page, Resolve, Simulate, Simulation, Why},
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// List calls
#[utoipa::path(get, path = "/v1/calls", params(CallFilter),
    responses((status = OK, description = "The calls", body = Page<CallView>)))]
pub(super) async fn list_calls(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<CallFilter>,
) -> Reply<Page<CallView>> {
    Ok(Json(caller.calls(filter).await?))
}

/// Look a call up
#[utoipa::path(get, path = "/v1/calls/{id}", params(("id" = CallId, Path)),
    responses((status = OK, description = "The call", body = CallView)))]
pub(super) async fn get_call(
    Extension(caller): Extension<Caller>,
    Path(id): Path<CallId>,
) -> Reply<CallView> {
    Ok(Json(caller.call_view(id).await?))
}

/// Explain a call, layer by layer
#[utoipa::path(get, path = "/v1/calls/{id}/why", params(("id" = CallId, Path)),
    responses((status = OK, description = "The explanation", body = Why)))]
pub(super) async fn explain_call(
    Extension(caller): Extension<Caller>,
    Path(id): Path<CallId>,
) -> Reply<Why> {
    Ok(Json(caller.why(id).await?))
}

/// Judge a call without making it
///
/// The real gate answers as things stand. Nothing is run, looked up, used up or recorded.
#[utoipa::path(post, path = "/v1/simulations", request_body = Simulate,
    responses((status = OK, description = "The gate's answer", body = Simulation)))]
pub(super) async fn simulate_call(
    Extension(caller): Extension<Caller>,
    Body(body): Body<Simulate>,
) -> Reply<Simulation> {
    Ok(Json(caller.simulate(body).await?))
}

/// Approve a held call
///
/// With the last approval Ambit judges the stored call again, runs it, and waits a while for it.
#[utoipa::path(post, path = "/v1/calls/{id}/approve", params(("id" = CallId, Path)),
    request_body = Approve,
    responses((status = OK, description = "The call", body = CallView)))]
pub(super) async fn approve_call(
    Extension(caller): Extension<Caller>,
    Path(id): Path<CallId>,
    Body(body): Body<Approve>,
) -> Reply<CallView> {
    Ok(Json(caller.approve(id, body).await?))
}

/// Reject a held call
///
/// The reason reaches the agent.
#[utoipa::path(post, path = "/v1/calls/{id}/reject", params(("id" = CallId, Path)),
    request_body = Because,
    responses((status = OK, description = "The call", body = CallView)))]
pub(super) async fn reject_call(
    Extension(caller): Extension<Caller>,
    Path(id): Path<CallId>,
    Body(body): Body<Because>,
) -> Reply<CallView> {
    Ok(Json(caller.reject(id, body).await?))
}

/// Say what became of an `unknown` call
#[utoipa::path(post, path = "/v1/calls/{id}/resolve", params(("id" = CallId, Path)),
    request_body = Resolve,
    responses((status = OK, description = "The call", body = CallView)))]
pub(super) async fn resolve_call(
    Extension(caller): Extension<Caller>,
    Path(id): Path<CallId>,
    Body(body): Body<Resolve>,
) -> Reply<CallView> {
    Ok(Json(caller.resolve(id, body).await?))
}

/// Cancel a call of your own
#[utoipa::path(post, path = "/v1/calls/{id}/cancel", params(("id" = CallId, Path)),
    responses((status = OK, description = "The call", body = CallView)))]
pub(super) async fn cancel_call(
    Extension(caller): Extension<Caller>,
    Path(id): Path<CallId>,
) -> Reply<CallView> {
    Ok(Json(caller.cancel(id).await?))
}
