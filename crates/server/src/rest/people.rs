//! People, and how they sign in.

use ambit_runtime::{
    Caller,
    api::{AskLink, SignInLink},
};
use axum::{Extension, Json};

use super::{Reply, input::Body};

/// Make a one-time sign-in link
///
/// Only on the authority of the data folder.
#[utoipa::path(post, path = "/v1/sign-in-links", request_body = AskLink,
    responses((status = OK, description = "The link", body = SignInLink)))]
pub(super) async fn make_link(
    Extension(caller): Extension<Caller>,
    Body(body): Body<AskLink>,
) -> Reply<SignInLink> {
    Ok(Json(caller.sign_in_link(body).await?))
}
