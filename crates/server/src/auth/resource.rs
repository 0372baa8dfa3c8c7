//! Tells an MCP client where to get a JWT (RFC 9728). With no trusted issuer, it says nothing.

use std::sync::Arc;

use ambit_runtime::{Code, Error, Runtime};
use axum::{Json, extract::State};
use http::{HeaderValue, Response, StatusCode, Uri, header::WWW_AUTHENTICATE};
use serde_json::{Value, json};

use crate::rest::Refusal;

pub(super) const PATH: &str = "/.well-known/oauth-protected-resource";

pub(super) async fn metadata(
    State(runtime): State<Arc<Runtime>>,
    uri: Uri,
) -> Result<Json<Value>, Refusal> {
    let issuers = runtime.trusted_issuers();
    if issuers.is_empty() {
        let why = "this server trusts no issuer; it takes the tokens that `ambit token` prints";
        return Err(Error::new(Code::NotFound, why).into());
    }
    let resource = uri.path().strip_prefix(PATH).unwrap_or_default();
    Ok(Json(json!({
        "resource": format!("{}{resource}", runtime.public_url()),
        "resource_name": "Ambit",
        "authorization_servers": issuers,
        "bearer_methods_supported": ["header"],
    })))
}

/// For the MCP door's answer to a stranger.
pub(crate) fn point_to_issuers<B>(runtime: &Runtime, mut response: Response<B>) -> Response<B> {
    if response.status() == StatusCode::UNAUTHORIZED && !runtime.trusted_issuers().is_empty() {
        let url = runtime.public_url();
        let challenge = format!(r#"Bearer realm="ambit", resource_metadata="{url}{PATH}/mcp""#);
        if let Ok(challenge) = HeaderValue::try_from(challenge) {
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
    }
    response
}
