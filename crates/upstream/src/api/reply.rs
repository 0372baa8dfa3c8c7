//! An HTTP answer as a tool's result.

use ambit_mcp::write;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::{json, value::RawValue};

use crate::secrets::Secrets;
use crate::wire::Failure;
use crate::{Fault, Reply};

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A header or a query parameter holds a credential if its name has one of these in it.
const CREDENTIAL_NAMES: &[&str] = &["auth", "key", "token", "secret", "passw", "cookie", "sig"];
const SHORTEST_CREDENTIAL: usize = 8;

/// Those that a request carries. An answer that succeeds is data, so unlike an error it keeps the
/// upstream's other settings, such as its host and version.
pub(super) fn credentials<B>(request: &http::Request<B>, own_query: &str) -> Vec<String> {
    let headers = request.headers().iter().filter(|(_, value)| value.is_sensitive());
    let headers = headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let query = own_query.split('&').filter_map(|pair| pair.split_once('='));
    let is_credential =
        |name: &str| CREDENTIAL_NAMES.iter().any(|it| name.to_ascii_lowercase().contains(*it));
    let values = headers.chain(query).filter(|(name, _)| is_credential(name));
    // Without a scheme such as `Bearer`.
    let values = values.filter_map(|(_, value)| value.rsplit(' ').next());
    values.filter(|value| value.len() >= SHORTEST_CREDENTIAL).map(String::from).collect()
}

impl Answer {
    /// A link to the next page, or to what was made, may repeat the request's key.
    pub fn hide(&mut self, credentials: &[String]) {
        let hidden = |text: &str| {
            let mut quoted = credentials.iter().filter(|it| text.contains(it.as_str())).peekable();
            quoted.peek()?;
            Some(quoted.fold(text.to_owned(), |text, it| text.replace(it.as_str(), "[hidden]")))
        };
        if let Some(body) = str::from_utf8(&self.body).ok().and_then(hidden) {
            self.body = body.into_bytes();
        }
        let place = self.headers.get(LOCATION).and_then(|it| hidden(it.to_str().ok()?));
        if let Some(place) = place.and_then(|it| HeaderValue::try_from(it).ok()) {
            self.headers.insert(LOCATION, place);
        }
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_succeeds_loses_credentials_and_nothing_else() {
        let mut request = http::Request::new(());
        for (name, value) in [("authorization", "Bearer in-a-header"), ("account", "acct_12345")] {
            let mut value = HeaderValue::from_static(value);
            value.set_sensitive(true);
            request.headers_mut().insert(name, value);
        }
        let body = b"in-a-header acct_12345 in-a-query 2024-01-01".to_vec();
        let mut answer = Answer { status: StatusCode::OK, headers: HeaderMap::new(), body };
        answer.headers.insert(LOCATION, HeaderValue::from_static("/a?apiKey=in-a-query"));
        answer.hide(&credentials(&request, "apiKey=in-a-query&version=2024-01-01"));
        assert_eq!(answer.body, b"[hidden] acct_12345 [hidden] 2024-01-01");
        assert_eq!(answer.headers[LOCATION], "/a?apiKey=[hidden]");
    }
}
