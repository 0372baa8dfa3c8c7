//! Agents' notes, and the instructions that they report.

use ambit_runtime::{
    Caller,
    api::{Note, Page, Recall, Recorded, Remember, Report},
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Query},
};

/// Keep a note
#[utoipa::path(post, path = "/v1/memory", request_body = Remember,
    responses((status = OK, description = "It is kept", body = Recorded)))]
pub(super) async fn remember(
    Extension(caller): Extension<Caller>,
    Body(body): Body<Remember>,
) -> Reply<Recorded> {
    Ok(Json(caller.remember(body).await?))
}

/// Search notes
#[utoipa::path(get, path = "/v1/memory", params(Recall),
    responses((status = OK, description = "The best matches first", body = Page<Note>)))]
pub(super) async fn recall(
    Extension(caller): Extension<Caller>,
    Query(search): Query<Recall>,
) -> Reply<Page<Note>> {
    Ok(Json(caller.recall(search).await?.into()))
}

/// Report an instruction found in content
#[utoipa::path(post, path = "/v1/reports", request_body = Report,
    responses((status = OK, description = "It is recorded", body = Recorded)))]
pub(super) async fn report(
    Extension(caller): Extension<Caller>,
    Body(body): Body<Report>,
) -> Reply<Recorded> {
    Ok(Json(caller.report(body).await?))
}
