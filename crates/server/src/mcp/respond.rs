//! The forms that an HTTP response takes.

use std::{convert::Infallible, time::Duration};

use ambit_mcp::{
    Era, sse,
    write::{self, Members},
};
use axum::body::Body;
use futures_util::{Stream, StreamExt};
use http::{HeaderValue, StatusCode, header};

use super::Request;

pub(super) type Response = http::Response<Body>;

/// The longest silence. Some clients allow a minute to the first byte, and proxies often less.
pub(super) const QUIET: Duration = Duration::from_secs(15);

pub(super) const RESULT_TYPE: &str = "resultType";
pub(super) const TTL: &str = "ttlMs";
pub(super) const CACHE_SCOPE: &str = "cacheScope";

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = status;
    response
}

pub(super) fn json(message: Vec<u8>) -> Response {
    typed("application/json", message.into())
}

pub(super) fn events(events: impl Stream<Item = Vec<u8>> + Send + 'static) -> Response {
    let mut response = typed(sse::CONTENT_TYPE, Body::from_stream(events.map(Ok::<_, Infallible>)));
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Otherwise nginx would hold events back.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

pub(super) fn event(message: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    sse::event(&mut out, message);
    out
}

fn typed(content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(super) fn mark_complete(result: &mut Members, era: Era) {
    if era == Era::Modern {
        result.value(RESULT_TYPE, "complete");
    }
}

/// What a caller may see can change at any moment, and a read from a cache would go unrecorded.
pub(super) fn forbid_caching(result: &mut Members, era: Era) {
    if era == Era::Modern {
        result.value(TTL, &0).value(CACHE_SCOPE, "private");
    }
}

impl Request<'_> {
    pub(super) fn complete(&self, fill: impl FnOnce(&mut Members)) -> Response {
        let mut out = Vec::new();
        write::result(&mut out, self.id, |result| {
            mark_complete(result, self.client.era());
            fill(result);
        });
        json(out)
    }
}
