//! Audit packages, legal holds and erasure.

use ambit_runtime::{
    Caller, Error,
    api::{Because, Erase, Erasure, ExportAudit, LegalHoldView, Page, PlaceLegalHold},
};
use axum::{
    Extension, Json,
    response::{IntoResponse, Response},
};
use futures_util::{TryStreamExt, stream};
use http::header::CONTENT_TYPE;

use super::{
    Refusal, Reply,
    input::{Body, Path},
};

/// Export an audit package
///
/// A failure on the way breaks the connection, so a body that ends well is whole.
#[utoipa::path(post, path = "/v1/audit/export", request_body = ExportAudit,
    responses((status = OK, description = "A tar archive", body = String,
        content_type = "application/x-tar")))]
pub(super) async fn export_audit(
    Extension(caller): Extension<Caller>,
    Body(body): Body<ExportAudit>,
) -> Result<Response, Refusal> {
    let pieces = stream::try_unfold(caller.export_audit(body).await?, |mut package| async move {
        Ok::<_, Error>(package.next().await?.map(|piece| (piece, package)))
    });
    let pieces =
        pieces.inspect_err(|error| tracing::warn!("an export was broken off: {}", error.code));
    Ok(([(CONTENT_TYPE, "application/x-tar")], axum::body::Body::from_stream(pieces))
        .into_response())
}

/// Erase the content that is about one subject
#[utoipa::path(post, path = "/v1/erasures", request_body = Erase,
    responses((status = OK, description = "What was erased and cancelled", body = Erasure)))]
pub(super) async fn erase(
    Extension(caller): Extension<Caller>,
    Body(body): Body<Erase>,
) -> Reply<Erasure> {
    Ok(Json(caller.erase(body).await?))
}

/// Keep content from expiring and from being erased
#[utoipa::path(post, path = "/v1/legal-holds", request_body = PlaceLegalHold,
    responses((status = OK, description = "It is in force", body = LegalHoldView)))]
pub(super) async fn place_legal_hold(
    Extension(caller): Extension<Caller>,
    Body(body): Body<PlaceLegalHold>,
) -> Reply<LegalHoldView> {
    Ok(Json(caller.place_legal_hold(body).await?))
}

/// List legal holds
#[utoipa::path(get, path = "/v1/legal-holds",
    responses((status = OK, description = "Those in force", body = Page<LegalHoldView>)))]
pub(super) async fn list_legal_holds(
    Extension(caller): Extension<Caller>,
) -> Reply<Page<LegalHoldView>> {
    Ok(Json(caller.legal_holds().await?.into()))
}

/// Release a legal hold
#[utoipa::path(post, path = "/v1/legal-holds/{seq}/release", params(("seq" = u64, Path)), request_body = Because,
    responses((status = OK, description = "It is no longer in force", body = LegalHoldView)))]
pub(super) async fn release_legal_hold(
    Extension(caller): Extension<Caller>,
    Path(seq): Path<u64>,
    Body(body): Body<Because>,
) -> Reply<LegalHoldView> {
    Ok(Json(caller.release_legal_hold(seq, body).await?))
}
