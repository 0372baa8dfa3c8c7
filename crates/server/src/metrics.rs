//! `/metrics`, for Prometheus.

use std::sync::Arc;

use ambit_runtime::{Code, Error, Runtime};
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, header::CONTENT_TYPE};

use crate::{
    http::bearer,
    rest::{Refusal, Urgency},
};

pub(crate) const PATH: &str = "/metrics";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) async fn handle(runtime: &Arc<Runtime>, headers: &HeaderMap) -> Response {
    match read(runtime, headers).await {
        Ok(text) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(error) => Refusal::from(error).into_response(),
    }
}

async fn read(runtime: &Arc<Runtime>, headers: &HeaderMap) -> Result<String, Error> {
    let why = "send a service's token, as `Authorization: Bearer TOKEN`";
    let token = bearer(headers).ok_or_else(|| Error::new(Code::Unauthenticated, why))?;
    let caller = runtime.identify_cached(token).await?;
    // Like a stop, it is wanted most while the store is broken.
    Urgency::Stop.consult(caller.confirm()).await?;
    caller.metrics().await
}
