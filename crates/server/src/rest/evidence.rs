//! Search, activity, posture and the graph.

use ambit_runtime::{
    Caller,
    api::{Activity, ActivityFilter, EventView, Graph, Page, Posture, Search},
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Path, Query},
};

/// Search the ledger
#[utoipa::path(get, path = "/v1/ledger/search", params(Search),
    responses((status = OK, description = "Newest first", body = Page<EventView>)))]
pub(super) async fn search_ledger(
    Extension(caller): Extension<Caller>,
    Query(search): Query<Search>,
) -> Reply<Page<EventView>> {
    Ok(Json(caller.search_ledger(search).await?))
}

/// Count outcomes over time, and list the latest events
#[utoipa::path(get, path = "/v1/activity", params(ActivityFilter),
    responses((status = OK, description = "The activity", body = Activity)))]
pub(super) async fn get_activity(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<ActivityFilter>,
) -> Reply<Activity> {
    Ok(Json(caller.activity(filter).await?))
}

/// Summarise how the tenant stands
#[utoipa::path(get, path = "/v1/posture",
    responses((status = OK, description = "The summary", body = Posture)))]
pub(super) async fn get_posture(Extension(caller): Extension<Caller>) -> Reply<Posture> {
    Ok(Json(caller.posture().await?))
}

/// Trace a task, session, call, output or plan
#[utoipa::path(get, path = "/v1/graph/{id}", params(("id" = String, Path)),
    responses((status = OK, description = "What it rests on and led to", body = Graph)))]
pub(super) async fn get_graph(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply<Graph> {
    Ok(Json(caller.graph(id).await?))
}
