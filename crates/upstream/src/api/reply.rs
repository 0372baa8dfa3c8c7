//! An HTTP answer as a tool's result.

use ambit_mcp::write;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderMap, StatusCode};
use serde_json::{json, value::RawValue};

use crate::secrets::Secrets;
use crate::wire::Failure;
use crate::{Fault, Reply};

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    /// `is_safe` says that the request could change nothing. `token` is a secret of the moment.
    pub fn into_reply(
        self,
        is_safe: bool,
        secrets: &Secrets,
        token: Option<&str>,
    ) -> Result<Reply, Failure> {
        let status = self.status;
        // These may follow a request that was carried out.
        let is_in_doubt = !is_safe && matches!(status.as_u16(), 302 | 303 | 408);
        if status.is_server_error() || is_in_doubt {
            return Err(Failure::Lost(Fault::new(format!("it answered HTTP {status}"))));
        }
        let header = |name| self.headers.get(name).and_then(|value| value.to_str().ok());
        let text = str::from_utf8(&self.body).map(|text| text.trim_start_matches('\u{feff}'));
        let result = write::boxed(|result| {
            let block = match text {
                _ if !status.is_success() => {
                    let hint =
                        if status.is_redirection() { " Redirects are not followed." } else { "" };
                    let said = secrets.scrub(&String::from_utf8_lossy(&self.body));
                    let said = token.map_or(said.clone(), |token| said.replace(token, "[hidden]"));
                    result.value("isError", &true);
                    json!({"type": "text", "text": format!("HTTP {status}.{hint}\n{said}").trim_end()})
                }
                Ok("") => {
                    let place =
                        header(LOCATION).map(|it| format!("\nLocation: {it}")).unwrap_or_default();
                    json!({"type": "text", "text": format!("HTTP {status}{place}")})
                }
                Ok(text) => {
                    let object = serde_json::from_str::<&RawValue>(text).ok();
                    if let Some(object) = object.filter(|it| it.get().starts_with('{')) {
                        // On one line, as every MCP transport needs it.
                        let object = RawValue::from_string(ambit_core::json::compact(object.get()));
                        if let Ok(object) = object {
                            result.raw("structuredContent", &object);
                        }
                    }
                    json!({"type": "text", "text": text})
                }
                Err(_) => json!({"type": "resource", "resource": {
                    "uri": "ambit:response",
                    "mimeType": header(CONTENT_TYPE).unwrap_or("application/octet-stream"),
                    "blob": BASE64_STANDARD.encode(&self.body),
                }}),
            };
            result.value("content", &[block]);
        });
        Ok(Reply::Result { result, is_error: !status.is_success() })
    }
}
