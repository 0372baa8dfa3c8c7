//! The policy, and changes to it.

use ambit_core::ChangeId;
use ambit_runtime::{
    Caller,
    api::{
        Approve, AskPreview, Because, ChangeView, Changed, MakeChange, Page, Paging, PolicyView,
        PreviewStep, RollBack,
    },
};
use axum::{
    BoxError, Extension, Json,
    response::{IntoResponse, Response},
};
use futures_util::{TryStreamExt, stream};
use http::header::CONTENT_TYPE;

use super::{
    Refusal, Reply,
    input::{Body, Path, Query},
};

/// The active policy, and the health of its upstreams
#[utoipa::path(get, path = "/v1/policy",
    responses((status = OK, description = "The policy", body = PolicyView)))]
pub(super) async fn get_policy(Extension(caller): Extension<Caller>) -> Reply<PolicyView> {
    Ok(Json(caller.active_policy().await?))
}

/// Change the policy
///
/// A loosening waits for a second owner if the tenant has one: read `changed`.
#[utoipa::path(post, path = "/v1/changes", request_body = MakeChange,
    responses((status = OK, description = "The change", body = Changed)))]
pub(super) async fn make_change(
    Extension(caller): Extension<Caller>,
    Body(body): Body<MakeChange>,
) -> Reply<Changed> {
    Ok(Json(caller.change(body).await?))
}

/// Bring an earlier version back, as a new change
#[utoipa::path(post, path = "/v1/changes/rollback", request_body = RollBack,
    responses((status = OK, description = "The change", body = Changed)))]
pub(super) async fn roll_back(
    Extension(caller): Extension<Caller>,
    Body(body): Body<RollBack>,
) -> Reply<Changed> {
    Ok(Json(caller.roll_back(body).await?))
}

/// Work out what a change would do
///
/// Only the last line has the `preview`. A failure on the way breaks the connection.
#[utoipa::path(post, path = "/v1/changes/preview", request_body = AskPreview,
    responses((status = OK, description = "JSON Lines", body = PreviewStep,
        content_type = "application/jsonl")))]
pub(super) async fn preview_change(
    Extension(caller): Extension<Caller>,
    Body(body): Body<AskPreview>,
) -> Result<Response, Refusal> {
    let lines = stream::try_unfold(caller.preview(body).await?, |mut previewing| async move {
        let Some(step) = previewing.next().await? else { return Ok::<_, BoxError>(None) };
        Ok(Some((serde_json::to_string(&step)? + "\n", previewing)))
    });
    let lines = lines.inspect_err(|error| tracing::warn!("a preview was broken off: {error}"));
    let body = axum::body::Body::from_stream(lines);
    Ok(([(CONTENT_TYPE, "application/jsonl")], body).into_response())
}

/// List versions and proposed changes, newest first
#[utoipa::path(get, path = "/v1/changes", params(Paging),
    responses((status = OK, description = "The changes", body = Page<ChangeView>)))]
pub(super) async fn list_changes(
    Extension(caller): Extension<Caller>,
    Query(page): Query<Paging>,
) -> Reply<Page<ChangeView>> {
    Ok(Json(caller.changes(page).await?))
}

/// Look a change up, with its preview
#[utoipa::path(get, path = "/v1/changes/{id}", params(("id" = ChangeId, Path)),
    responses((status = OK, description = "The change", body = ChangeView)))]
pub(super) async fn get_change(
    Extension(caller): Extension<Caller>,
    Path(id): Path<ChangeId>,
) -> Reply<ChangeView> {
    Ok(Json(caller.change_view(id).await?))
}

/// Approve another owner's change, and so make it active
#[utoipa::path(post, path = "/v1/changes/{id}/approve", params(("id" = ChangeId, Path)),
    request_body = Approve,
    responses((status = OK, description = "The change", body = ChangeView)))]
pub(super) async fn approve_change(
    Extension(caller): Extension<Caller>,
    Path(id): Path<ChangeId>,
    Body(body): Body<Approve>,
) -> Reply<ChangeView> {
    Ok(Json(caller.approve_change(id, body).await?))
}

/// Reject a proposed change, or withdraw your own
#[utoipa::path(post, path = "/v1/changes/{id}/reject", params(("id" = ChangeId, Path)),
    request_body = Because,
    responses((status = OK, description = "The change", body = ChangeView)))]
pub(super) async fn reject_change(
    Extension(caller): Extension<Caller>,
    Path(id): Path<ChangeId>,
    Body(body): Body<Because>,
) -> Reply<ChangeView> {
    Ok(Json(caller.reject_change(id, body).await?))
}
