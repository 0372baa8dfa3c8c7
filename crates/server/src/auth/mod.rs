//! The door for browsers and identity providers. The pages themselves are the console's.

mod cookie;
mod oidc;
mod passkeys;
mod resource;

use std::sync::Arc;

use ambit_runtime::{Code, Error, Runtime, SignedIn};
use axum::{
    Router,
    extract::{Request, State},
    middleware::map_response,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use http::{
    HeaderMap, HeaderValue, Method,
    header::{CACHE_CONTROL, CONTENT_TYPE, SET_COOKIE, X_CONTENT_TYPE_OPTIONS},
};
use serde::Deserialize;

pub use self::cookie::{browser_caller, browser_caller_for_stop};
pub(crate) use self::resource::point_to_issuers;
use crate::{http::read_body, rest::Refusal};

const MAX_BODY_BYTES: usize = 32 << 10;
const PASSKEYS_SCRIPT: &str = include_str!("passkeys.js");

pub(crate) fn router(runtime: Arc<Runtime>) -> Router {
    let script = ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], PASSKEYS_SCRIPT);
    Router::new()
        .route("/auth/link", post(spend_link))
        .route("/auth/sign-out", post(sign_out))
        .route("/auth/passkeys.js", get(script))
        .route("/auth/passkeys/challenge", post(passkeys::challenge))
        .route("/auth/passkeys/enrol", post(passkeys::enrol))
        .route("/auth/passkeys/sign-in", post(passkeys::sign_in))
        .route("/auth/oidc/start", get(oidc::start))
        .route("/auth/oidc/callback/{tenant}", get(oidc::callback))
        .route(resource::PATH, get(resource::metadata))
        .route(&format!("{}/mcp", resource::PATH), get(resource::metadata))
        .route("/scim/{*path}", axum::routing::any(crate::scim::handle))
        .layer(map_response(private))
        .with_state(runtime)
}

async fn private(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

#[derive(Deserialize)]
struct LinkForm {
    link: String,
    next: Option<String>,
}

async fn spend_link(
    State(runtime): State<Arc<Runtime>>,
    request: Request,
) -> Result<Response, Refusal> {
    cookie::check_same_origin(&runtime, request.headers())?;
    let body = read_body(request.into_body(), MAX_BODY_BYTES).await?;
    let form: LinkForm = serde_urlencoded::from_bytes(&body).map_err(unusable)?;
    Ok(match runtime.sign_in_by_link(form.link.trim()).await {
        Ok(signed_in) => (keep(&runtime, &signed_in), onward(form.next.as_deref())).into_response(),
        Err(error) if error.code == Code::Unauthenticated => failed("link"),
        Err(_) => failed("unavailable"),
    })
}

async fn sign_out(
    State(runtime): State<Arc<Runtime>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    match browser_caller(&runtime, &Method::POST, &headers).await {
        Ok(caller) => caller.sign_out().await?,
        Err(error) if error.code == Code::Unauthenticated => {}
        Err(error) => return Err(error.into()),
    }
    let cleared = [(SET_COOKIE, cookie::clear(&runtime, cookie::SIGNED_IN))];
    Ok((cleared, Redirect::to("/sign-in")).into_response())
}

fn keep(runtime: &Runtime, signed_in: &SignedIn) -> [(http::HeaderName, HeaderValue); 1] {
    [(SET_COOKIE, cookie::set(runtime, cookie::SIGNED_IN, &signed_in.secret, signed_in.lasts))]
}

/// The sign-in page words the error, so that nobody can put words of their own on it.
fn failed(error: &'static str) -> Response {
    Redirect::to(&format!("/sign-in?error={error}")).into_response()
}

fn onward(next: Option<&str>) -> Redirect {
    Redirect::to(own_path(next))
}

/// Anything that could lead to another site leads home instead.
fn own_path(next: Option<&str>) -> &str {
    let is_own = |path: &&str| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path.len() <= 1024
            && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    next.filter(is_own).unwrap_or("/")
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidRequest, format!("the request cannot be used: {cause}"))
}
