//! Reviews, feedback, sampling and live supervision.

use ambit_core::{CallId, Name, OutputId};
use ambit_runtime::{
    Caller,
    api::{
        Because, GiveFeedback, GiveReview, OutputView, Page, Paging, Recorded, ReviewView,
        SeedView, StartWatch, Stopped, WatchView,
    },
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// List what waits for a reviewer
#[utoipa::path(get, path = "/v1/reviews", params(Paging),
    responses((status = OK, description = "Oldest first", body = Page<ReviewView>)))]
pub(super) async fn list_reviews(
    Extension(caller): Extension<Caller>,
    Query(page): Query<Paging>,
) -> Reply<Page<ReviewView>> {
    Ok(Json(caller.reviews(page).await?))
}

/// Review an output, or adjudicate a disagreement about it
#[utoipa::path(post, path = "/v1/outputs/{id}/review", params(("id" = String, Path)), request_body = GiveReview,
    responses((status = OK, description = "The output, as it now stands", body = OutputView)))]
pub(super) async fn review_output(
    Extension(caller): Extension<Caller>,
    Path(id): Path<OutputId>,
    Body(body): Body<GiveReview>,
) -> Reply<OutputView> {
    Ok(Json(caller.review_output(id, body).await?))
}

/// Review a call that has ended
#[utoipa::path(post, path = "/v1/calls/{id}/review", params(("id" = String, Path)), request_body = GiveReview,
    responses((status = OK, description = "Its review so far", body = ReviewView)))]
pub(super) async fn review_call(
    Extension(caller): Extension<Caller>,
    Path(id): Path<CallId>,
    Body(body): Body<GiveReview>,
) -> Reply<ReviewView> {
    Ok(Json(caller.review_call(id, body).await?))
}

/// Record a complaint, opt-out, correction or reversal
#[utoipa::path(post, path = "/v1/feedback", request_body = GiveFeedback,
    responses((status = OK, description = "It is recorded", body = Recorded)))]
pub(super) async fn give_feedback(
    Extension(caller): Extension<Caller>,
    Body(body): Body<GiveFeedback>,
) -> Reply<Recorded> {
    Ok(Json(caller.give_feedback(body).await?))
}

/// Get the seed of one day's draws
#[utoipa::path(get, path = "/v1/sampling/{day}", params(("day" = String, Path, description = "Such as 2027-05-05, in UTC")),
    responses((status = OK, description = "The seed", body = SeedView)))]
pub(super) async fn get_seed(
    Extension(caller): Extension<Caller>,
    Path(day): Path<String>,
) -> Reply<SeedView> {
    Ok(Json(caller.sampling_seed(&day).await?))
}

/// Watch a session for the next minute, and step in or out
#[utoipa::path(post, path = "/v1/watches", request_body = StartWatch,
    responses((status = OK, description = "The watch, and what has happened under it", body = WatchView)))]
pub(super) async fn watch(
    Extension(caller): Extension<Caller>,
    Body(body): Body<StartWatch>,
) -> Reply<WatchView> {
    Ok(Json(caller.watch(body).await?))
}

/// List watches
#[utoipa::path(get, path = "/v1/watches",
    responses((status = OK, description = "Those in force", body = Page<WatchView>)))]
pub(super) async fn list_watches(Extension(caller): Extension<Caller>) -> Reply<Page<WatchView>> {
    Ok(Json(caller.watches().await?.into()))
}

/// Stop watching
#[utoipa::path(delete, path = "/v1/watches/{target}", params(("target" = String, Path)),
    responses((status = OK, description = "It is no longer watched", body = WatchView)))]
pub(super) async fn end_watch(
    Extension(caller): Extension<Caller>,
    Path(target): Path<Name>,
) -> Reply<WatchView> {
    Ok(Json(caller.end_watch(target).await?))
}

/// Stop the session or agent that is being watched
#[utoipa::path(post, path = "/v1/watches/{target}/stop", params(("target" = String, Path)), request_body = Because,
    responses((status = OK, description = "It is stopped", body = Stopped)))]
pub(super) async fn stop_watched(
    Extension(caller): Extension<Caller>,
    Path(target): Path<Name>,
    Body(body): Body<Because>,
) -> Reply<Stopped> {
    Ok(Json(caller.stop_watched(target, body).await?))
}
