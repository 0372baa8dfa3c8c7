//! The endpoints that `passkeys.js` speaks to.

use std::sync::Arc;

use ambit_core::passkey::Purpose;
use ambit_runtime::{
    Error, Runtime,
    api::{Challenge, NewPasskey, PasskeyAnswer, PasskeyView},
};
use axum::{
    Json,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, Method};
use serde::{Deserialize, de::DeserializeOwned};

use super::{MAX_BODY_BYTES, browser_caller, cookie, keep, own_path, unusable};
use crate::{http::read_body, rest::Refusal};

async fn read<T: DeserializeOwned>(
    runtime: &Runtime,
    request: Request,
) -> Result<(HeaderMap, T), Error> {
    let (head, body) = request.into_parts();
    cookie::check_same_origin(runtime, &head.headers)?;
    let body = read_body(body, MAX_BODY_BYTES).await?;
    Ok((head.headers, serde_json::from_slice(&body).map_err(unusable)?))
}

pub(super) async fn challenge(
    State(runtime): State<Arc<Runtime>>,
    request: Request,
) -> Result<Json<Challenge>, Refusal> {
    Ok(Json(match read(&runtime, request).await? {
        (_, Purpose::SignIn) => runtime.sign_in_challenge(),
        (headers, purpose) => {
            browser_caller(&runtime, &Method::POST, &headers).await?.challenge(&purpose).await?
        }
    }))
}

pub(super) async fn enrol(
    State(runtime): State<Arc<Runtime>>,
    request: Request,
) -> Result<Json<PasskeyView>, Refusal> {
    let (headers, new): (_, NewPasskey) = read(&runtime, request).await?;
    Ok(Json(browser_caller(&runtime, &Method::POST, &headers).await?.enrol(new).await?))
}

#[derive(Deserialize)]
struct SignIn {
    assertion: PasskeyAnswer,
    next: Option<String>,
}

pub(super) async fn sign_in(
    State(runtime): State<Arc<Runtime>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (_, SignIn { assertion, next }) = read(&runtime, request).await?;
    let signed_in = runtime.sign_in_by_passkey(assertion).await?;
    let onward = Json(serde_json::json!({"next": own_path(next.as_deref())}));
    Ok((keep(&runtime, &signed_in), onward).into_response())
}
