//! SCIM's own form of errors and answers.

use ambit_core::directory::DirectoryError;
use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_TYPE, WWW_AUTHENTICATE},
};
use serde_json::{Value, json};

pub(super) type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    scim_type: Option<&'static str>,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, scim_type: None, detail: detail.into() }
    }

    pub fn bad(scim_type: &'static str, detail: impl Into<String>) -> Self {
        Self { scim_type: Some(scim_type), ..Self::new(StatusCode::BAD_REQUEST, detail) }
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no such resource")
    }
}

impl From<ambit_runtime::Error> for Problem {
    fn from(error: ambit_runtime::Error) -> Self {
        let status = match error.code {
            // Providers try again after this, and a removal must not be lost.
            ambit_runtime::Code::Outdated => Ok(StatusCode::SERVICE_UNAVAILABLE),
            code => StatusCode::from_u16(code.http_status()),
        };
        Self::new(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), error.message)
    }
}

impl From<DirectoryError> for Problem {
    fn from(error: DirectoryError) -> Self {
        match error {
            DirectoryError::NoSuch(_) => Self::not_found(),
            DirectoryError::Taken => {
                Self { status: StatusCode::CONFLICT, ..Self::bad("uniqueness", error.to_string()) }
            }
            _ => Self::bad("invalidValue", error.to_string()),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut body = json!({
            "schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"],
            "status": self.status.as_str(),
            "detail": self.detail,
        });
        if let Some(scim_type) = self.scim_type {
            body["scimType"] = scim_type.into();
        }
        let mut response = answer(self.status, body);
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub(super) fn answer(status: StatusCode, body: Value) -> Response {
    (status, [(CONTENT_TYPE, "application/scim+json")], Json(body)).into_response()
}

/// `start` counts from 1.
pub(super) fn list(resources: Vec<Value>, total: usize, start: usize) -> Value {
    json!({
        "schemas": ["urn:ietf:params:scim:api:messages:2.0:ListResponse"],
        "totalResults": total,
        "startIndex": start,
        "itemsPerPage": resources.len(),
        "Resources": resources,
    })
}
