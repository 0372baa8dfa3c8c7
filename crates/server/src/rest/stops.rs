//! The kill switch.

use ambit_core::StopId;
use ambit_runtime::{
    Caller,
    api::{Lift, LiftView, Lifted, MakeStop, Page, Paging, StopView, Stopped},
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// Stop everything in one scope, at once
#[utoipa::path(post, path = "/v1/stops", request_body = MakeStop,
    responses((status = OK, description = "The stop is in force", body = Stopped)))]
pub(super) async fn make_stop(
    Extension(caller): Extension<Caller>,
    Body(body): Body<MakeStop>,
) -> Reply<Stopped> {
    Ok(Json(caller.stop(body).await?))
}

/// List the stops in force
#[utoipa::path(get, path = "/v1/stops",
    responses((status = OK, description = "The stops", body = Page<StopView>)))]
pub(super) async fn list_stops(Extension(caller): Extension<Caller>) -> Reply<Page<StopView>> {
    Ok(Json(caller.stops().await?.into()))
}

/// Lift one stop
#[utoipa::path(post, path = "/v1/stops/{id}/lift", params(("id" = StopId, Path)),
    request_body = Lift,
    responses((status = OK, description = "It is lifted", body = Lifted)))]
pub(super) async fn lift_stop(
    Extension(caller): Extension<Caller>,
    Path(id): Path<StopId>,
    Body(body): Body<Lift>,
) -> Reply<Lifted> {
    Ok(Json(caller.lift(id, body).await?))
}

/// List the stops that were lifted, newest first
#[utoipa::path(get, path = "/v1/lifts", params(Paging),
    responses((status = OK, description = "The lifts", body = Page<LiftView>)))]
pub(super) async fn list_lifts(
    Extension(caller): Extension<Caller>,
    Query(page): Query<Paging>,
) -> Reply<Page<LiftView>> {
    Ok(Json(caller.lifts(page).await?))
}
