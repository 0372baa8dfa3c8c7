//! A legacy session's subscriptions to resources.
//!
//! Each is a memo in a place of its own, so that requests which race on several nodes lose none.

use ambit_mcp::code;
use ambit_runtime::Caller;

use super::{
    McpDoor, Request,
    refusal::{Refusal, Result},
    respond::Response,
    session::{LIFETIME, Session},
};

pub(super) const MAX_SUBSCRIPTIONS: usize = 64;
const MAX_URI_BYTES: usize = 8192;
/// Spares the many sessions without any from reading each place.
const HAS_ANY: &str = "subscribes";

fn places(session: Session) -> impl Iterator<Item = String> {
    (0..MAX_SUBSCRIPTIONS).map(move |place| session.memo_key(&format!("subscription/{place}")))
}

fn uri<'r>(request: &'r Request<'_>) -> Result<&'r str> {
    let uri = request.params.uri.as_deref().filter(|uri| uri.len() <= MAX_URI_BYTES);
    let why = || format!("`params.uri` is missing, or longer than {MAX_URI_BYTES} bytes");
    uri.ok_or_else(|| Refusal::invalid_params(why()))
}

pub(super) fn too_many() -> Refusal {
    Refusal::invalid_params(format!("the limit is {MAX_SUBSCRIPTIONS} subscriptions to resources"))
}

pub(super) async fn add(
    door: &McpDoor,
    request: &Request<'_>,
    session: Session,
) -> Result<Response> {
    let (caller, uri) = (request.caller, uri(request)?);
    if !caller.may_subscribe(uri) {
        return Err(Refusal::in_band(code::LEGACY_RESOURCE_NOT_FOUND, "Resource not found."));
    }
    caller.put_memo(&session.memo_key(HAS_ANY), &[1], LIFETIME).await?;
    for place in places(session) {
        let taken = match caller.memo(&place).await? {
            None => caller.put_memo_if_absent(&place, uri.as_bytes(), LIFETIME).await?,
            taken => taken,
        };
        if taken.is_none_or(|taken| taken == uri.as_bytes()) {
            door.streams.wake(session);
            return Ok(request.complete(|_| {}));
        }
    }
    Err(too_many())
}

pub(super) async fn remove(
    door: &McpDoor,
    request: &Request<'_>,
    session: Session,
) -> Result<Response> {
    let (caller, uri) = (request.caller, uri(request)?);
    for place in places(session) {
        if caller.memo(&place).await?.is_some_and(|taken| taken == uri.as_bytes()) {
            caller.drop_memo(&place).await?;
        }
    }
    door.streams.wake(session);
    Ok(request.complete(|_| {}))
}

pub(super) async fn of(caller: &Caller, session: Session) -> Result<Vec<String>> {
    let mut uris = Vec::new();
    if caller.memo(&session.memo_key(HAS_ANY)).await?.is_some() {
        for place in places(session) {
            uris.extend(caller.memo(&place).await?.and_then(|uri| String::from_utf8(uri).ok()));
        }
    }
    Ok(uris)
}
