//! For load balancers and supervisors. Neither needs a token.

use std::sync::Arc;

use ambit_runtime::{Code, Error};
use axum::{Json, extract::State};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Door, Reply};

#[derive(Serialize, ToSchema)]
pub(super) struct Health {
    status: &'static str,
}

/// Whether the process answers
#[utoipa::path(get, path = "/healthz",
    responses((status = OK, description = "It does", body = Health)))]
pub(super) async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether calls can be admitted
#[utoipa::path(get, path = "/readyz",
    responses((status = OK, description = "They can", body = Health)))]
pub(super) async fn readiness(State(door): State<Arc<Door>>) -> Reply<Health> {
    if !door.runtime.is_ready() {
        let why = "the server is shutting down, or its ledger cannot be written";
        return Err(Error::new(Code::Busy, why).into());
    }
    Ok(Json(Health { status: "ready" }))
}
