//! What needs a person, and the destinations that are told.

use ambit_core::{FollowUpId, Name};
use ambit_runtime::{
    Caller,
    api::{Assign, Because, DestinationView, FollowUpFilter, FollowUpView, Page, Retry},
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// List what needs a person
#[utoipa::path(get, path = "/v1/follow-ups", params(FollowUpFilter),
    responses((status = OK, description = "By priority, and then oldest first", body = Page<FollowUpView>)))]
pub(super) async fn list_follow_ups(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<FollowUpFilter>,
) -> Reply<Page<FollowUpView>> {
    Ok(Json(caller.follow_ups(filter).await?))
}

/// Get one follow-up
#[utoipa::path(get, path = "/v1/follow-ups/{id}", params(("id" = String, Path)),
    responses((status = OK, description = "The follow-up", body = FollowUpView)))]
pub(super) async fn get_follow_up(
    Extension(caller): Extension<Caller>,
    Path(id): Path<FollowUpId>,
) -> Reply<FollowUpView> {
    Ok(Json(caller.follow_up(id).await?))
}

/// Give a follow-up to a person, or to nobody
#[utoipa::path(post, path = "/v1/follow-ups/{id}/assign", params(("id" = String, Path)), request_body = Assign,
    responses((status = OK, description = "The follow-up, as it now stands", body = FollowUpView)))]
pub(super) async fn assign_follow_up(
    Extension(caller): Extension<Caller>,
    Path(id): Path<FollowUpId>,
    Body(body): Body<Assign>,
) -> Reply<FollowUpView> {
    Ok(Json(caller.assign_follow_up(id, body).await?))
}

/// Close a follow-up about a session, a demotion or a license
#[utoipa::path(post, path = "/v1/follow-ups/{id}/dismiss", params(("id" = String, Path)), request_body = Because,
    responses((status = OK, description = "It is closed", body = FollowUpView)))]
pub(super) async fn dismiss_follow_up(
    Extension(caller): Extension<Caller>,
    Path(id): Path<FollowUpId>,
    Body(body): Body<Because>,
) -> Reply<FollowUpView> {
    Ok(Json(caller.dismiss_follow_up(id, body).await?))
}

/// List where the ledger, follow-ups and notifications are sent
#[utoipa::path(get, path = "/v1/destinations",
    responses((status = OK, description = "How each is doing", body = Page<DestinationView>)))]
pub(super) async fn list_destinations(
    Extension(caller): Extension<Caller>,
) -> Reply<Page<DestinationView>> {
    Ok(Json(caller.destinations().await?.into()))
}

/// Try a failing destination again, without waiting
#[utoipa::path(post, path = "/v1/destinations/{name}/retry", params(("name" = String, Path)), request_body = Retry,
    responses((status = OK, description = "It will be tried", body = DestinationView)))]
pub(super) async fn retry_destination(
    Extension(caller): Extension<Caller>,
    Path(name): Path<Name>,
    Body(body): Body<Retry>,
) -> Reply<DestinationView> {
    Ok(Json(caller.retry_destination(name, body).await?))
}
