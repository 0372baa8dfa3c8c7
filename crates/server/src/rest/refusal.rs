//! Errors as RFC 9457 problem details.

use ambit_core::config::Problem;
use ambit_runtime::{Code, Error};
use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

/// The body of every error.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ProblemDetails {
    /// Always `about:blank`: branch on `code`.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    pub code: Code,
    pub detail: String,
    /// For `invalid_policy`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

pub(crate) struct Refusal {
    error: Error,
    is_bad_input: bool,
}

/// Marks the answer to input that the runtime never saw, and so has not recorded.
#[derive(Clone, Copy)]
pub(super) struct BadInput(pub Code);

impl Refusal {
    pub(super) fn bad_input(error: Error) -> Self {
        Self { error, is_bad_input: true }
    }

    pub(super) fn invalid(why: impl Into<String>) -> Self {
        Self::bad_input(Error::new(Code::InvalidRequest, why))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, is_bad_input: false }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Error { code, message, problems } = self.error;
        let status =
            StatusCode::from_u16(code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let details = ProblemDetails {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            code,
            detail: message,
            problems,
        };
        let mut response = (status, [(CONTENT_TYPE, MEDIA_TYPE)], Json(details)).into_response();
        let headers = response.headers_mut();
        if code == Code::Unauthenticated {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if code == Code::InFlight || status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if self.is_bad_input {
            response.extensions_mut().insert(BadInput(code));
        }
        response
    }
}
