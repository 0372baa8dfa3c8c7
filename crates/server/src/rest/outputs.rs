//! Outputs, their confidence, and their decision records.

use ambit_core::OutputId;
use ambit_runtime::{
    Caller,
    api::{
        CalibrationView, DecisionRecord, MakeOutput, OutputFilter, OutputView, Page, Routing,
        RoutingFilter, Verify,
    },
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// Make an output
#[utoipa::path(post, path = "/v1/outputs", request_body = MakeOutput,
    responses((status = OK, description = "It is recorded. A denial is a 200 too", body = OutputView)))]
pub(super) async fn make_output(
    Extension(caller): Extension<Caller>,
    Body(body): Body<MakeOutput>,
) -> Reply<OutputView> {
    Ok(Json(caller.make_output(body).await?))
}

/// List outputs
#[utoipa::path(get, path = "/v1/outputs", params(OutputFilter),
    responses((status = OK, description = "Newest first. Only one task's list has content", body = Page<OutputView>)))]
pub(super) async fn list_outputs(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<OutputFilter>,
) -> Reply<Page<OutputView>> {
    Ok(Json(caller.outputs(filter).await?))
}

/// Look at an output
#[utoipa::path(get, path = "/v1/outputs/{id}", params(("id" = String, Path)),
    responses((status = OK, description = "The output", body = OutputView)))]
pub(super) async fn get_output(
    Extension(caller): Extension<Caller>,
    Path(id): Path<OutputId>,
) -> Reply<OutputView> {
    Ok(Json(caller.output(id).await?))
}

/// Get an output's decision record
#[utoipa::path(get, path = "/v1/outputs/{id}/record", params(("id" = String, Path)),
    responses((status = OK, description = "The record", body = DecisionRecord)))]
pub(super) async fn get_decision_record(
    Extension(caller): Extension<Caller>,
    Path(id): Path<OutputId>,
) -> Reply<DecisionRecord> {
    Ok(Json(caller.decision_record(id).await?))
}

/// Verify another agent's output
#[utoipa::path(post, path = "/v1/outputs/{id}/verify", params(("id" = String, Path)), request_body = Verify,
    responses((status = OK, description = "The output, as it now stands", body = OutputView)))]
pub(super) async fn verify_output(
    Extension(caller): Extension<Caller>,
    Path(id): Path<OutputId>,
    Body(body): Body<Verify>,
) -> Reply<OutputView> {
    Ok(Json(caller.verify_output(id, body).await?))
}

/// See what a level and a band allow
#[utoipa::path(get, path = "/v1/routing", params(RoutingFilter),
    responses((status = OK, description = "One for each level and band", body = Page<Routing>)))]
pub(super) async fn get_routing(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<RoutingFilter>,
) -> Reply<Page<Routing>> {
    Ok(Json(caller.routing(filter).await?.into()))
}

/// See how well an agent's scores match reviews
#[utoipa::path(get, path = "/v1/agents/{name}/calibration", params(("name" = String, Path)),
    responses((status = OK, description = "One for each task type", body = Page<CalibrationView>)))]
pub(super) async fn get_calibration(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> Reply<Page<CalibrationView>> {
    Ok(Json(caller.calibration(&name).await?.into()))
}
