//! The policy, and changes to it.

use ambit_runtime::{
    Caller,
    api::{Changed, MakeChange, PolicyView},
};
use axum::{Extension, Json};

use super::{Reply, input::Body};

/// The active policy, and the health of its upstreams
#[utoipa::path(get, path = "/v1/policy",
    responses((status = OK, description = "The policy", body = PolicyView)))]
pub(super) async fn get_policy(Extension(caller): Extension<Caller>) -> Reply<PolicyView> {
    Ok(Json(caller.active_policy().await?))
}

/// Apply a new version of the policy
#[utoipa::path(post, path = "/v1/changes", request_body = MakeChange,
    responses((status = OK, description = "The active version", body = Changed)))]
pub(super) async fn make_change(
    Extension(caller): Extension<Caller>,
    Body(body): Body<MakeChange>,
) -> Reply<Changed> {
    Ok(Json(caller.change(body).await?))
}
