//! Who a browser is, by its cookie, and whether its request came from our own pages.

use std::{sync::Arc, time::Duration};

use ambit_core::Span;
use ambit_runtime::{Caller, Code, Error, Runtime};
use http::{
    HeaderMap, HeaderValue, Method,
    header::{COOKIE, HOST, ORIGIN},
};

use crate::rest::Urgency;

pub(super) const SIGNED_IN: &str = "ambit";

/// The person whose browser sent this. Anything but GET and HEAD must come from Ambit's own pages.
pub async fn browser_caller(
    runtime: &Arc<Runtime>,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Caller, Error> {
    runtime.identify_browser(secret(runtime, method, headers)?).await
}

/// As `browser_caller`, for making a stop, which must work while the store is broken or stuck.
pub async fn browser_caller_for_stop(
    runtime: &Arc<Runtime>,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Caller, Error> {
    let caller = runtime.identify_browser_cached(secret(runtime, method, headers)?).await?;
    Urgency::Stop.consult(caller.confirm()).await?;
    Ok(caller)
}

fn secret<'h>(
    runtime: &Runtime,
    method: &Method,
    headers: &'h HeaderMap,
) -> Result<&'h str, Error> {
    if !matches!(*method, Method::GET | Method::HEAD) {
        check_same_origin(runtime, headers)?;
    }
    read(runtime, SIGNED_IN, headers)
        .ok_or_else(|| Error::new(Code::Unauthenticated, "sign in first"))
}

/// Browsers send `Origin` with every post. SameSite is not enough: it takes a sibling subdomain,
/// or another port of localhost, for the same site.
pub(super) fn check_same_origin(runtime: &Runtime, headers: &HeaderMap) -> Result<(), Error> {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let is_own = |origin: &str| {
        origin == runtime.public_url()
            || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(HOST.as_str()))
    };
    if text(ORIGIN.as_str()).is_some_and(is_own)
        && text("sec-fetch-site").is_none_or(|site| site == "same-origin")
    {
        return Ok(());
    }
    Err(Error::new(Code::Forbidden, "this was not sent from one of Ambit's own pages"))
}

pub(super) fn read<'h>(runtime: &Runtime, name: &str, headers: &'h HeaderMap) -> Option<&'h str> {
    let name = full_name(runtime, name);
    // As bytes, since another program's cookie need not be ASCII.
    let lines = headers.get_all(COOKIE).iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let mut values = pairs.filter_map(|pair| {
        str::from_utf8(pair).ok()?.trim().strip_prefix(name.as_str())?.strip_prefix('=')
    });
    // A second one was planted by a neighbour, and there is no telling which.
    values.next().filter(|_| values.next().is_none())
}

/// `Lax`, so that a link in a notification opens signed in.
pub(super) fn set(runtime: &Runtime, name: &str, value: &str, lasts: Span) -> HeaderValue {
    let (name, age) = (full_name(runtime, name), Duration::from(lasts).as_secs());
    let secure = if is_secure(runtime) { "; Secure" } else { "" };
    let line = format!("{name}={value}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}");
    HeaderValue::try_from(line).unwrap_or(HeaderValue::from_static(""))
}

pub(super) fn clear(runtime: &Runtime, name: &str) -> HeaderValue {
    set(runtime, name, "", Span::ZERO)
}

fn is_secure(runtime: &Runtime) -> bool {
    runtime.public_url().starts_with("https:")
}

/// Cookies ignore ports, so two servers on one host need two names.
fn full_name(runtime: &Runtime, name: &str) -> String {
    let prefix = if is_secure(runtime) { "__Host-" } else { "" };
    let port = runtime.public_url().rsplit(':').next().and_then(|port| port.parse::<u16>().ok());
    match port {
        Some(port) => format!("{prefix}{name}-{port}"),
        None => format!("{prefix}{name}"),
    }
}
