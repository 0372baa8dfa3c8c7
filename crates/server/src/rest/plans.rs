//! Plans, and the references that sessions carry.

use ambit_core::{PlanId, SessionId, plan::References};
use ambit_runtime::{
    Caller,
    api::{
        ApplyPlan, Approve, Because, DecideSystem, MoveStep, Page, PlanApplied, PlanFilter,
        PlanText, PlanView, Preflight, SessionGrounds, StopPlan,
    },
};
use axum::{Extension, Json};
use utoipa_axum::routes;

use super::{
    Reply, Route,
    input::{Body, Path, Query},
};

/// Each with what the ledger calls it.
pub(super) fn routes() -> Vec<(&'static str, Route)> {
    vec![
        ("plan.list", routes!(list_plans)),
        ("plan.write", routes!(write_plan)),
        ("plan.read", routes!(get_plan)),
        ("plan.write", routes!(edit_plan)),
        ("plan.discard", routes!(discard_plan)),
        ("plan.submit", routes!(submit_plan)),
        ("plan.request_review", routes!(request_plan_review)),
        ("plan.preflight", routes!(preflight_plan)),
        ("plan.apply", routes!(apply_plan)),
        ("plan.approve", routes!(approve_plan)),
        ("plan.reject", routes!(reject_plan)),
        ("plan.decide", routes!(decide_plan)),
        ("plan.move_step", routes!(move_step)),
        ("plan.stop", routes!(stop_plan)),
        ("session.grounds", routes!(get_session_references)),
        ("session.refer", routes!(add_session_references)),
    ]
}

/// List plans
#[utoipa::path(get, path = "/v1/plans", params(PlanFilter),
    responses((status = OK, description = "Newest first", body = Page<PlanView>)))]
async fn list_plans(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<PlanFilter>,
) -> Reply<Page<PlanView>> {
    Ok(Json(caller.plans(filter).await?))
}

/// Write a draft
///
/// It makes no ledger entry.
#[utoipa::path(post, path = "/v1/plans", request_body = PlanText,
    responses((status = OK, description = "The draft", body = PlanView)))]
async fn write_plan(
    Extension(caller): Extension<Caller>,
    Body(body): Body<PlanText>,
) -> Reply<PlanView> {
    Ok(Json(caller.write_plan(None, body).await?))
}

/// Look at a plan
#[utoipa::path(get, path = "/v1/plans/{id}", params(("id" = String, Path)),
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn get_plan(Extension(caller): Extension<Caller>, Path(id): Path<PlanId>) -> Reply<PlanView> {
    Ok(Json(caller.plan(id).await?))
}

/// Replace a draft's text
#[utoipa::path(post, path = "/v1/plans/{id}/edit", params(("id" = String, Path)), request_body = PlanText,
    responses((status = OK, description = "The draft", body = PlanView)))]
async fn edit_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
    Body(body): Body<PlanText>,
) -> Reply<PlanView> {
    Ok(Json(caller.write_plan(Some(id), body).await?))
}

/// Discard a draft
#[utoipa::path(delete, path = "/v1/plans/{id}", params(("id" = String, Path)),
    responses((status = OK, description = "The draft, as it was", body = PlanView)))]
async fn discard_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
) -> Reply<PlanView> {
    Ok(Json(caller.discard_plan(id).await?))
}

/// Record a draft, and make it actionable
#[utoipa::path(post, path = "/v1/plans/{id}/submit", params(("id" = String, Path)),
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn submit_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
) -> Reply<PlanView> {
    Ok(Json(caller.submit_plan(id).await?))
}

/// Send a plan for approval as a whole
#[utoipa::path(post, path = "/v1/plans/{id}/request-review", params(("id" = String, Path)),
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn request_plan_review(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
) -> Reply<PlanView> {
    Ok(Json(caller.request_plan_review(id).await?))
}

/// Run a plan's preflight, and make none of its calls
#[utoipa::path(post, path = "/v1/plans/{id}/preflight", params(("id" = String, Path)),
    responses((status = OK, description = "What each remaining call would meet", body = Preflight)))]
async fn preflight_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
) -> Reply<Preflight> {
    Ok(Json(caller.preflight_plan(id).await?))
}

/// Apply a plan
///
/// Each call is judged again, after its preflight. A denial is a 200 too: read `calls`.
#[utoipa::path(post, path = "/v1/plans/{id}/apply", params(("id" = String, Path)), request_body = ApplyPlan,
    responses((status = OK, description = "The calls that were made, and the plan", body = PlanApplied)))]
async fn apply_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
    Body(body): Body<ApplyPlan>,
) -> Reply<PlanApplied> {
    Ok(Json(caller.apply_plan(id, body).await?))
}

/// Approve a plan's listed calls
///
/// It covers those that the caller could approve alone, and runs none.
#[utoipa::path(post, path = "/v1/plans/{id}/approve", params(("id" = String, Path)), request_body = Approve,
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn approve_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
    Body(body): Body<Approve>,
) -> Reply<PlanView> {
    Ok(Json(caller.approve_plan(id, body).await?))
}

/// Reject a plan, or take its approval back
#[utoipa::path(post, path = "/v1/plans/{id}/reject", params(("id" = String, Path)), request_body = Because,
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn reject_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
    Body(body): Body<Because>,
) -> Reply<PlanView> {
    Ok(Json(caller.reject_plan(id, body).await?))
}

/// Give a source owner's, classification or retention decision
#[utoipa::path(post, path = "/v1/plans/{id}/decide", params(("id" = String, Path)), request_body = DecideSystem,
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn decide_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
    Body(body): Body<DecideSystem>,
) -> Reply<PlanView> {
    Ok(Json(caller.decide_plan(id, body).await?))
}

/// Mark a step done or skipped
#[utoipa::path(post, path = "/v1/plans/{id}/move", params(("id" = String, Path)), request_body = MoveStep,
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn move_step(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
    Body(body): Body<MoveStep>,
) -> Reply<PlanView> {
    Ok(Json(caller.move_step(id, body).await?))
}

/// Stop a plan
#[utoipa::path(post, path = "/v1/plans/{id}/stop", params(("id" = String, Path)), request_body = StopPlan,
    responses((status = OK, description = "The plan", body = PlanView)))]
async fn stop_plan(
    Extension(caller): Extension<Caller>,
    Path(id): Path<PlanId>,
    Body(body): Body<StopPlan>,
) -> Reply<PlanView> {
    Ok(Json(caller.stop_plan(id, body).await?))
}

/// See what a session rests on
#[utoipa::path(get, path = "/v1/sessions/{id}/references", params(("id" = String, Path)),
    responses((status = OK, description = "Its references, with snapshots of policy and approvals", body = SessionGrounds)))]
async fn get_session_references(
    Extension(caller): Extension<Caller>,
    Path(id): Path<SessionId>,
) -> Reply<SessionGrounds> {
    Ok(Json(caller.session_grounds(id).await?))
}

/// Add references to a running session
#[utoipa::path(post, path = "/v1/sessions/{id}/references", params(("id" = String, Path)), request_body = References,
    responses((status = OK, description = "What it now rests on", body = SessionGrounds)))]
async fn add_session_references(
    Extension(caller): Extension<Caller>,
    Path(id): Path<SessionId>,
    Body(body): Body<References>,
) -> Reply<SessionGrounds> {
    Ok(Json(caller.add_session_references(id, body).await?))
}
