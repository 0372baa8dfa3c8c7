//! A request that is answered with a JSON-RPC error. A call that policy denies is not one of these.

use ambit_mcp::{Era, code, headers::Mismatch, version, write};
use ambit_runtime::{Caller, Code};
use http::{HeaderValue, StatusCode, header};
use serde_json::value::RawValue;

use super::respond::{self, Response};

/// What the ledger calls a request that this door refused.
pub(super) const OPERATION: &str = "mcp";

pub(super) type Result<T> = std::result::Result<T, Refusal>;

pub(super) struct Refusal {
    status: StatusCode,
    /// A request gets it with status 200, since any other makes some clients drop the connection.
    in_band: bool,
    code: i64,
    message: String,
    data: Option<Box<RawValue>>,
    /// None where the runtime refused, and so has recorded it.
    record_as: Option<Code>,
}

impl Refusal {
    pub fn malformed(code: i64, message: impl Into<String>) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            in_band: false,
            code,
            message: message.into(),
            data: None,
            record_as: Some(Code::InvalidRequest),
        }
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::in_band(code::INVALID_PARAMS, message)
    }

    pub fn in_band(code: i64, message: impl Into<String>) -> Self {
        Self { in_band: true, ..Self::malformed(code, message) }
    }

    pub fn unauthenticated(message: &str) -> Self {
        ambit_runtime::Error::new(Code::Unauthenticated, message).into()
    }

    /// For a body that could not be read.
    pub fn unread(error: ambit_runtime::Error) -> Self {
        Self { code: code::INVALID_REQUEST, record_as: Some(error.code), ..error.into() }
    }

    pub fn unknown_method(era: Era) -> Self {
        let message = "Ambit does not offer this method in this protocol revision";
        Self { in_band: era == Era::Legacy, ..Self::not_found(code::METHOD_NOT_FOUND, message) }
    }

    pub fn unknown_session() -> Self {
        Self::not_found(code::INVALID_REQUEST, "this session is unknown or over: initialize again")
    }

    fn not_found(code: i64, message: &str) -> Self {
        let (status, record_as) = (StatusCode::NOT_FOUND, Some(Code::NotFound));
        Self { status, record_as, ..Self::malformed(code, message) }
    }

    pub fn wrong_verb() -> Self {
        let message = "use POST; GET and DELETE are for a session that `initialize` opened";
        let status = StatusCode::METHOD_NOT_ALLOWED;
        Self { status, ..Self::malformed(code::INVALID_REQUEST, message) }
    }

    pub fn unsupported_version(requested: &str) -> Self {
        let data = write::boxed(|data| {
            data.value("supported", &version::SUPPORTED).value("requested", requested);
        });
        let message = "this protocol revision is not supported";
        Self { data: Some(data), ..Self::malformed(code::UNSUPPORTED_VERSION, message) }
    }

    pub fn missing_capability(required: ambit_mcp::Capabilities) -> Self {
        let data = write::boxed(|data| {
            data.object("requiredCapabilities", |members| required.write(members));
        });
        let message = "this request needs a capability that it does not declare";
        Self { data: Some(data), ..Self::malformed(code::MISSING_CAPABILITY, message) }
    }

    /// Records it and makes the response.
    pub async fn deliver(self, caller: &Caller, id: Option<&RawValue>) -> Response {
        if let Some(code) = self.record_as {
            // The identity came from a cache, and a revoked token must learn only that.
            match caller.confirm().await {
                Err(error) if error.code == Code::Unauthenticated => {
                    return Self::from(error).response(id);
                }
                _ => caller.record_refusal(OPERATION, code).await,
            }
        }
        self.response(id)
    }

    pub fn message(&self, id: Option<&RawValue>) -> Vec<u8> {
        let mut out = Vec::new();
        write::error(&mut out, id, self.code, &self.message, self.data.as_deref());
        out
    }

    pub fn response(&self, id: Option<&RawValue>) -> Response {
        let mut response = respond::json(self.message(id));
        if self.in_band && id.is_some() {
            return response;
        }
        *response.status_mut() = self.status;
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, r#"Bearer realm="ambit""#),
            StatusCode::METHOD_NOT_ALLOWED => (header::ALLOW, "POST"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl From<ambit_runtime::Error> for Refusal {
    fn from(error: ambit_runtime::Error) -> Self {
        let status = StatusCode::from_u16(error.code.http_status());
        let status = status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let code = match status {
            StatusCode::UNAUTHORIZED => code::INVALID_REQUEST,
            _ if status.is_client_error() => code::INVALID_PARAMS,
            _ => code::INTERNAL_ERROR,
        };
        let in_band = status != StatusCode::UNAUTHORIZED;
        Self { status, in_band, code, message: error.message, data: None, record_as: None }
    }
}

impl From<Mismatch> for Refusal {
    fn from(mismatch: Mismatch) -> Self {
        Self::malformed(code::HEADER_MISMATCH, mismatch.to_string())
    }
}
