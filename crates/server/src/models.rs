//! The model door: OpenAI's and Anthropic's APIs, with Ambit's token as the key.

use std::{convert::Infallible, sync::Arc};

use ambit_core::{config::Api, model::Format};
use ambit_models::Complaint;
use ambit_runtime::{Caller, Code, Error, ModelBody, ModelReply, ModelRequest, Runtime};
use axum::{body::Body, response::Response};
use futures_util::stream::poll_fn;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header::CONTENT_TYPE};
use hyper::body::Incoming;
use serde_json::json;

use crate::http::{bearer, read_body, traceparent};

/// Every path that starts so is this door's.
pub(crate) const PREFIX: &str = "/models/";
const ROOT: &str = "/models/v1";
const OPERATION: &str = "model";

pub(crate) async fn handle(
    runtime: &Arc<Runtime>,
    request: Request<Incoming>,
    max_request_bytes: usize,
) -> Response {
    let path = request.uri().path().strip_prefix(ROOT).unwrap_or_default();
    let api = if path.starts_with(Format::Messages.path()) { Api::Anthropic } else { Api::Openai };
    let reply = answer(runtime, request, max_request_bytes).await.unwrap_or_else(refused);
    let ModelReply { status, mut headers, body } = reply;
    let mut set = |name: &'static str, value| headers.insert(name, HeaderValue::from_static(value));
    set("cache-control", "no-store");
    let body = match body {
        ModelBody::Whole(body) => body.into(),
        ModelBody::Events(mut events) => {
            // Otherwise nginx would hold events back.
            set("x-accel-buffering", "no");
            let next = move |cx: &mut std::task::Context<'_>| {
                events.poll_recv(cx).map(|it| it.map(Ok::<_, Infallible>))
            };
            Body::from_stream(poll_fn(next))
        }
        ModelBody::Refused(complaint) => complaint.body(api).into(),
    };
    headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

async fn answer(
    runtime: &Arc<Runtime>,
    request: Request<Incoming>,
    max_request_bytes: usize,
) -> Result<ModelReply, Error> {
    let (parts, body) = request.into_parts();
    let caller = runtime.identify_cached(key(&parts.headers)?).await?;
    let path = parts.uri.path().strip_prefix(ROOT).unwrap_or_default();
    if parts.method == Method::GET && path == "/models" {
        caller.confirm().await?;
        return Ok(listing(&caller));
    }
    let format = Format::ALL.iter().find(|it| parts.method == Method::POST && it.path() == path);
    let read = match (read_body(body, max_request_bytes).await, format) {
        (body, Some(format)) => body.map(|body| (*format, body)),
        (_, None) => Err(unmetered()),
    };
    match read {
        Ok((format, body)) => {
            let is_beta = parts.uri.query() == Some("beta=true");
            let trace = caller.span(|| traceparent(&parts.headers));
            caller
                .infer(ModelRequest { format, is_beta, headers: parts.headers, body, trace })
                .await
        }
        Err(error) => {
            caller.confirm().await?;
            caller.record_refusal(OPERATION, error.code).await;
            Err(error)
        }
    }
}

/// Anthropic's SDKs have sent it either way.
fn key(headers: &HeaderMap) -> Result<&str, Error> {
    let found = bearer(headers).or_else(|| headers.get("x-api-key")?.to_str().ok());
    found.ok_or_else(|| Error::new(Code::Unauthenticated, "give an Ambit token as the API key"))
}

fn unmetered() -> Error {
    let paths: Vec<_> = Format::ALL.iter().map(|it| format!("{ROOT}{}", it.path())).collect();
    let why = format!("only what can be metered is relayed: a POST to {}", paths.join(", "));
    Error::new(Code::NotFound, why)
}

/// With the members that both providers' SDKs read.
fn listing(caller: &Caller) -> ModelReply {
    let models = caller.models().into_iter().map(|(name, provider)| {
        json!({
            "id": name, "object": "model", "created": 0, "owned_by": provider,
            "type": "model", "display_name": name, "created_at": ambit_core::Time(0),
        })
    });
    let list = json!({"object": "list", "data": models.collect::<Vec<_>>(), "has_more": false});
    let body = ModelBody::Whole(list.to_string().into());
    ModelReply { status: StatusCode::OK, headers: HeaderMap::new(), body }
}

fn refused(error: Error) -> ModelReply {
    let (status, message) = (error.code.http_status(), format!("Ambit: {}", error.message));
    ModelReply {
        status: StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST),
        headers: HeaderMap::new(),
        body: ModelBody::Refused(Complaint { status, code: error.code.to_string(), message }),
    }
}
