//! Demotion, fairness, shadows and quality.

use ambit_runtime::{
    Caller,
    api::{
        AgentView, Because, Page, Paging, Quality, QualityFilter, ReviewFairness, Shadowed,
        SuiteCase,
    },
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// Take an agent's autonomy away, and leave it working
#[utoipa::path(post, path = "/v1/agents/{name}/demote", params(("name" = String, Path)), request_body = Because,
    responses((status = OK, description = "The agent", body = AgentView)))]
pub(super) async fn demote(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Body(body): Body<Because>,
) -> Reply<AgentView> {
    Ok(Json(caller.demote(&name, body).await?))
}

/// Record the review that ends a demotion
///
/// The agent's owner may only where the tenant has nobody else.
#[utoipa::path(post, path = "/v1/agents/{name}/restore", params(("name" = String, Path)), request_body = Because,
    responses((status = OK, description = "The agent", body = AgentView)))]
pub(super) async fn restore_license(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Body(body): Body<Because>,
) -> Reply<AgentView> {
    Ok(Json(caller.restore_license(&name, body).await?))
}

/// Record a fairness review for a regulated case type
#[utoipa::path(post, path = "/v1/agents/{name}/fairness", params(("name" = String, Path)), request_body = ReviewFairness,
    responses((status = OK, description = "The agent", body = AgentView)))]
pub(super) async fn review_fairness(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Body(body): Body<ReviewFairness>,
) -> Reply<AgentView> {
    Ok(Json(caller.review_fairness(&name, body).await?))
}

/// Compare a shadow's work with the live work
#[utoipa::path(get, path = "/v1/agents/{name}/shadow", params(("name" = String, Path), Paging),
    responses((status = OK, description = "By task, newest first", body = Page<Shadowed>)))]
pub(super) async fn list_shadowed(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Query(page): Query<Paging>,
) -> Reply<Page<Shadowed>> {
    Ok(Json(caller.shadowed(&name, page).await?))
}

/// Make eval cases from an agent's reviewed tasks
#[utoipa::path(get, path = "/v1/agents/{name}/suite", params(("name" = String, Path), Paging),
    responses((status = OK, description = "Newest first", body = Page<SuiteCase>)))]
pub(super) async fn get_suite(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Query(page): Query<Paging>,
) -> Reply<Page<SuiteCase>> {
    Ok(Json(caller.suite(&name, page).await?))
}

/// Get quality metrics, and how each reviewer works
#[utoipa::path(get, path = "/v1/quality", params(QualityFilter),
    responses((status = OK, description = "The metrics", body = Quality)))]
pub(super) async fn get_quality(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<QualityFilter>,
) -> Reply<Quality> {
    Ok(Json(caller.quality(filter).await?))
}
