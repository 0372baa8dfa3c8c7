//! MCP's HTTP headers, and their agreement with the body.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::Params;

pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const PARAM_PREFIX: &str = "mcp-param-";

const WRAPPER_START: &str = "=?base64?";
const WRAPPER_END: &str = "?=";

/// A header that is missing, repeated, unexpected or different from the body.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {0} header does not agree with the request body")]
pub struct Mismatch(pub HeaderName);

/// Wraps text in base64 if it would not survive as a bare header value.
pub fn encode(text: &str) -> HeaderValue {
    let survives = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim_ascii().len() == text.len()
        && wrapped(text).is_none();
    let value = if survives {
        HeaderValue::from_str(text)
    } else {
        format!("{WRAPPER_START}{}{WRAPPER_END}", BASE64_STANDARD.encode(text)).try_into()
    };
    // Both forms are printable ASCII, which is always a valid value.
    value.unwrap_or(HeaderValue::from_static(""))
}

pub fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?;
    match wrapped(text) {
        Some(inner) => String::from_utf8(BASE64_STANDARD.decode(inner).ok()?).ok().map(Cow::Owned),
        None => Some(Cow::Borrowed(text)),
    }
}

fn wrapped(text: &str) -> Option<&str> {
    text.strip_prefix(WRAPPER_START)?.strip_suffix(WRAPPER_END)
}

/// Checks a modern request's `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name`.
/// `Mcp-Param-*` depends on the tool: see [`Mirrors::check`](crate::Mirrors::check).
pub fn check(headers: &HeaderMap, method: &str, params: &Params) -> Result<(), Mismatch> {
    if let Some(version) = &params.meta.protocol_version {
        agree(headers, &PROTOCOL_VERSION, |sent| sent == Some(version))?;
    }
    agree(headers, &METHOD, |sent| sent == Some(method))?;
    match params.subject(method) {
        Some(subject) => agree(headers, &NAME, |sent| sent == Some(subject)),
        None => Ok(()),
    }
}

pub(crate) fn agree(
    headers: &HeaderMap,
    name: &HeaderName,
    accepts: impl FnOnce(Option<&str>) -> bool,
) -> Result<(), Mismatch> {
    let mut values = headers.get_all(name).iter();
    let agrees = match (values.next(), values.next()) {
        (None, _) => accepts(None),
        (Some(value), None) => decode(value).is_some_and(|sent| accepts(Some(&sent))),
        (Some(_), Some(_)) => false,
    };
    if agrees { Ok(()) } else { Err(Mismatch(name.clone())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_as_a_header() {
        for text in ["plain text", "", " padded ", "é😀", "a\r\nb: c", "\t", "=?base64?aGk=?="] {
            assert_eq!(decode(&encode(text)).as_deref(), Some(text));
        }
        assert_eq!(encode("plain text"), "plain text");
        assert_eq!(encode("é"), "=?base64?w6k=?=");
        assert_eq!(decode(&HeaderValue::from_static("=?base64?!?=")), None);
    }

    #[test]
    fn headers_must_say_what_the_body_says_exactly_once() {
        let params = Params { name: Some("é".into()), ..Params::default() };
        let mut headers = HeaderMap::new();
        assert_eq!(check(&headers, "tools/call", &params), Err(Mismatch(METHOD)));
        headers.insert(METHOD, encode("tools/call"));
        headers.insert(NAME, encode("other"));
        assert_eq!(check(&headers, "tools/call", &params), Err(Mismatch(NAME)));
        headers.insert(NAME, encode("é"));
        assert_eq!(check(&headers, "tools/call", &params), Ok(()));
        headers.append(NAME, encode("other"));
        assert_eq!(check(&headers, "tools/call", &params), Err(Mismatch(NAME)));
    }
}
