//! Sending a browser to its identity provider, and taking it back.

use std::sync::Arc;

use ambit_runtime::{Code, Error, Runtime, SIGN_IN_TRIP_LASTS};
use axum::{
    extract::{Path, Query, State},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use http::{
    HeaderMap, Uri,
    header::{HOST, SET_COOKIE},
};
use serde::Deserialize;

use super::{cookie, failed, keep, onward, own_path};

const TICKET: &str = "ambit-oidc";

#[derive(Deserialize)]
pub(super) struct Start {
    tenant: String,
    next: Option<String>,
}

pub(super) async fn start(
    State(runtime): State<Arc<Runtime>>,
    Query(Start { tenant, next }): Query<Start>,
    (uri, headers): (Uri, HeaderMap),
) -> Response {
    // The provider sends the browser back to `localhost`, where this cookie would not be.
    let host = headers.get(HOST).map(|host| host.as_bytes()).unwrap_or_default();
    if runtime.public_url().starts_with("http://localhost") && !host.starts_with(b"localhost") {
        let path = uri.path_and_query().map_or("/", |path| path.as_str());
        return Redirect::to(&format!("{}{path}", runtime.public_url())).into_response();
    }
    match runtime.begin_oidc(&tenant, own_path(next.as_deref())).await {
        Ok(departure) => {
            let ticket = cookie::set(&runtime, TICKET, &departure.ticket, SIGN_IN_TRIP_LASTS);
            ([(SET_COOKIE, ticket)], Redirect::to(&departure.url)).into_response()
        }
        Err(error) => failure(&error),
    }
}

#[derive(Deserialize)]
pub(super) struct Callback {
    state: Option<String>,
    code: Option<String>,
}

pub(super) async fn callback(
    State(runtime): State<Arc<Runtime>>,
    Path(tenant): Path<String>,
    Query(Callback { state, code }): Query<Callback>,
    headers: HeaderMap,
) -> Response {
    let (Some(ticket), Some(state), Some(code)) =
        (cookie::read(&runtime, TICKET, &headers), state, code)
    else {
        return failed("oidc");
    };
    match runtime.finish_oidc(&tenant, ticket, &state, &code).await {
        Ok((signed_in, next)) => {
            let [kept] = keep(&runtime, &signed_in);
            let cookies = AppendHeaders([kept, (SET_COOKIE, cookie::clear(&runtime, TICKET))]);
            (cookies, onward(Some(&next))).into_response()
        }
        Err(error) => failure(&error),
    }
}

/// The visitor is still a stranger, so the reason goes to the log.
fn failure(error: &Error) -> Response {
    if error.code != Code::NotFound {
        tracing::warn!("a sign-in through the identity provider failed: {error}");
    }
    failed(match error.code {
        Code::Forbidden => "no_access",
        Code::Busy | Code::LedgerUnavailable => "unavailable",
        _ => "oidc",
    })
}
