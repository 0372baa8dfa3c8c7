//! Agents, and what lets them act alone.

use ambit_runtime::{
    Caller,
    api::{
        AgentView, Changed, EvalView, Page, Reach, ReachFilter, RegisterAgent, SubmitEval, Waive,
    },
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// List agents
#[utoipa::path(get, path = "/v1/agents",
    responses((status = OK, description = "The agents", body = Page<AgentView>)))]
pub(super) async fn list_agents(Extension(caller): Extension<Caller>) -> Reply<Page<AgentView>> {
    Ok(Json(caller.agents().await?.into()))
}

/// An agent's state, level and reach
#[utoipa::path(get, path = "/v1/agents/{name}", params(("name" = String, Path)),
    responses((status = OK, description = "The agent", body = AgentView)))]
pub(super) async fn get_agent(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> Reply<AgentView> {
    Ok(Json(caller.agent(&name).await?))
}

/// Register an agent
///
/// It is a change like any other, so it may wait for a second owner: read `changed`.
#[utoipa::path(post, path = "/v1/agents", request_body = RegisterAgent,
    responses((status = OK, description = "The change", body = Changed)))]
pub(super) async fn register_agent(
    Extension(caller): Extension<Caller>,
    Body(body): Body<RegisterAgent>,
) -> Reply<Changed> {
    Ok(Json(caller.register_agent(body).await?))
}

/// What agents could touch, now or at a past time
#[utoipa::path(get, path = "/v1/reach", params(ReachFilter),
    responses((status = OK, description = "One item for each agent", body = Page<Reach>)))]
pub(super) async fn get_reach(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<ReachFilter>,
) -> Reply<Page<Reach>> {
    Ok(Json(caller.reach(filter).await?.into()))
}

/// Let an agent act without a license, for at most 14 days
#[utoipa::path(post, path = "/v1/agents/{name}/waiver", params(("name" = String, Path)),
    request_body = Waive,
    responses((status = OK, description = "The agent", body = AgentView)))]
pub(super) async fn waive(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Body(body): Body<Waive>,
) -> Reply<AgentView> {
    Ok(Json(caller.waive(&name, body).await?))
}

/// End a waiver
#[utoipa::path(delete, path = "/v1/agents/{name}/waiver", params(("name" = String, Path)),
    responses((status = OK, description = "The agent", body = AgentView)))]
pub(super) async fn end_waiver(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> Reply<AgentView> {
    Ok(Json(caller.end_waiver(&name).await?))
}

/// Submit an eval run
///
/// A run that fails is a 200 too: read `passed`.
#[utoipa::path(post, path = "/v1/evals", request_body = SubmitEval,
    responses((status = OK, description = "The run is recorded", body = EvalView)))]
pub(super) async fn submit_eval(
    Extension(caller): Extension<Caller>,
    Body(body): Body<SubmitEval>,
) -> Reply<EvalView> {
    Ok(Json(caller.submit_eval(body).await?))
}
