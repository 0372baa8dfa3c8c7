//! Who the caller is, and the tokens that say so.

use ambit_core::TokenId;
use ambit_runtime::{
    Caller,
    api::{IssueToken, Me, Page, TokenView},
};
use axum::{Extension, Json};

use super::{
    Refusal, Reply,
    idempotency::Issued,
    input::{Body, Path},
};

/// Who you are
#[utoipa::path(get, path = "/v1/me",
    responses((status = OK, description = "The caller", body = Me)))]
pub(super) async fn get_me(Extension(caller): Extension<Caller>) -> Reply<Me> {
    Ok(Json(caller.me()))
}

/// Issue a token
///
/// It is shown once. A replay with the same `Idempotency-Key` revokes it and gives a new one.
#[utoipa::path(post, path = "/v1/tokens", request_body = IssueToken,
    responses((status = OK, description = "The token", body = TokenView)))]
pub(super) async fn issue_token(
    Extension(caller): Extension<Caller>,
    Body(body): Body<IssueToken>,
) -> Result<(Extension<Issued>, Json<TokenView>), Refusal> {
    let token = caller.issue_token(body).await?;
    Ok((Extension(Issued(token.token_id)), Json(token)))
}

/// List tokens, without their secrets
#[utoipa::path(get, path = "/v1/tokens",
    responses((status = OK, description = "The tokens", body = Page<TokenView>)))]
pub(super) async fn list_tokens(Extension(caller): Extension<Caller>) -> Reply<Page<TokenView>> {
    Ok(Json(caller.tokens().await?.into()))
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/tokens/{id}", params(("id" = TokenId, Path)),
    responses((status = OK, description = "The token", body = TokenView)))]
pub(super) async fn revoke_token(
    Extension(caller): Extension<Caller>,
    Path(id): Path<TokenId>,
) -> Reply<TokenView> {
    Ok(Json(caller.revoke_token(id).await?))
}
