//! Reading the record.

use ambit_runtime::{
    Caller, Error,
    api::{CheckpointView, EntryFilter, LedgerKey, Page},
};
use axum::{
    Extension, Json,
    body::Body,
    response::{IntoResponse, Response},
};
use futures_util::{TryStreamExt, stream};
use http::header::CONTENT_TYPE;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Refusal, Reply, input::Query};

/// One entry, exactly as it was hashed.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
pub(super) struct Entry(Box<RawValue>);

/// Read entries
#[utoipa::path(get, path = "/v1/ledger", params(EntryFilter),
    responses((status = OK, description = "The entries", body = Page<Entry>)))]
pub(super) async fn list_entries(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<EntryFilter>,
) -> Reply<Page<Entry>> {
    let Page { items, next } = caller.entries(filter).await?;
    Ok(Json(Page { items: items.into_iter().map(Entry).collect(), next }))
}

/// The public key that checks the ledger
#[utoipa::path(get, path = "/v1/ledger/key",
    responses((status = OK, description = "The key", body = LedgerKey)))]
pub(super) async fn get_ledger_key(Extension(caller): Extension<Caller>) -> Reply<LedgerKey> {
    Ok(Json(caller.ledger_key().await?))
}

/// A signed checkpoint of the ledger as it is now
#[utoipa::path(get, path = "/v1/ledger/checkpoint",
    responses((status = OK, description = "The checkpoint", body = CheckpointView)))]
pub(super) async fn get_checkpoint(Extension(caller): Extension<Caller>) -> Reply<CheckpointView> {
    Ok(Json(caller.checkpoint().await?))
}

/// Export the whole ledger
///
/// A failure on the way breaks the connection, so a body that ends well is whole.
#[utoipa::path(get, path = "/v1/ledger/export",
    responses((status = OK, description = "JSON Lines", body = String,
        content_type = "application/jsonl")))]
pub(super) async fn export_ledger(
    Extension(caller): Extension<Caller>,
) -> Result<Response, Refusal> {
    let chunks = stream::try_unfold(caller.export().await?, |mut export| async move {
        Ok::<_, Error>(export.next().await?.map(|chunk| (chunk, export)))
    });
    let chunks = chunks.inspect_err(|error| tracing::warn!("an export was broken off: {error}"));
    Ok(([(CONTENT_TYPE, "application/jsonl")], Body::from_stream(chunks)).into_response())
}
