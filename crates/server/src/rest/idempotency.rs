//! `Idempotency-Key` for every POST but a call, whose key the runtime enforces with admission.

use ambit_core::{Digest, Span, TokenId};
use ambit_runtime::{Caller, Code, Error, api::Opened};
use axum::{
    Json,
    body::HttpBody,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode, Uri, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};

use super::{Refusal, guard::Urgency, refusal};

pub(super) const HEADER: &str = "Idempotency-Key";
const MAX_KEY_BYTES: usize = 255;
/// How long a request that died with its node keeps its key.
const LEASE: Span = Span::seconds(60);
const KEEP: Span = Span::hours(24);

/// The key, whether it came as a quoted string or bare.
pub(super) fn key(headers: &HeaderMap) -> Result<Option<String>, Refusal> {
    let mut values = headers.get_all("idempotency-key").iter();
    let Some(value) = values.next() else { return Ok(None) };
    let key = value.to_str().ok().and_then(|text| match text.starts_with('"') {
        true => serde_json::from_str(text).ok(),
        false => Some(text.to_owned()),
    });
    match key {
        Some(key) if values.next().is_none() && (1..=MAX_KEY_BYTES).contains(&key.len()) => {
            Ok(Some(key))
        }
        _ => Err(Refusal::invalid(format!(
            "send one {HEADER}, of 1 to {MAX_KEY_BYTES} printable ASCII characters"
        ))),
    }
}

/// Marks an answer that holds a token, so that it is never stored.
#[derive(Clone, Copy)]
pub(super) struct Issued(pub TokenId);

/// Marks an answer that opened a session, and is what may be stored of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seated(Box<Opened>);

impl Seated {
    pub fn of(opened: Opened) -> Self {
        Self(Box::new(Opened { token: String::new(), ..opened }))
    }
}

#[derive(Serialize, Deserialize)]
struct Memo {
    request: Digest,
    stage: Stage,
}

#[derive(Serialize, Deserialize)]
enum Stage {
    InFlight,
    Answered { status: u16, body: String },
    Issued(TokenId),
    Seated(Seated),
}

pub(super) struct Attempt<'a> {
    caller: &'a Caller,
    urgency: Urgency,
    name: String,
    request: Digest,
}

impl<'a> Attempt<'a> {
    pub fn new(caller: &'a Caller, urgency: Urgency, key: &str, uri: &Uri, body: &[u8]) -> Self {
        let request = Digest::of(&[uri.path().as_bytes(), b"\n", body]);
        Self { caller, urgency, name: format!("rest/{key}"), request }
    }

    /// Runs the handler, unless this request has been answered already.
    pub async fn once(self, handler: impl Future<Output = Response>) -> Result<Response, Refusal> {
        let Some(earlier) = self.claim(&self.name).await? else {
            let response = handler.await;
            // A stream changes nothing and may yet fail, so it is made afresh each time.
            let is_stream = response.body().size_hint().exact().is_none();
            if is_stream || response.status().is_server_error() {
                self.urgency.consult(self.caller.drop_memo(&self.name)).await.ok();
                return Ok(response);
            }
            return Ok(self.remember(response).await);
        };
        match serde_json::from_slice(&earlier) {
            Ok(Memo { request, stage }) if request == self.request => match stage {
                Stage::InFlight => Err(in_flight()),
                Stage::Answered { status, body } => Ok(replay(status, body)),
                Stage::Issued(token) => self.rotate(token, handler).await,
                Stage::Seated(Seated(opened)) => {
                    let token = self.caller.rotate_session_token(opened.session_id).await?;
                    Ok(Json(Opened { token, ..*opened }).into_response())
                }
            },
            _ => {
                let why = format!("this {HEADER} was used for another request; choose a new one");
                Err(Refusal::bad_input(Error::new(Code::KeyReused, why)))
            }
        }
    }

    /// Takes the lease, or gives what is there.
    async fn claim(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let memo = self.memo(Stage::InFlight);
        let earlier = self.caller.put_memo_if_absent(name, &memo, LEASE);
        Ok(self.urgency.consult(earlier).await?.flatten())
    }

    /// Of two replays at once only one goes on, so one key never has two live tokens.
    async fn rotate(
        &self,
        earlier: TokenId,
        handler: impl Future<Output = Response>,
    ) -> Result<Response, Refusal> {
        if self.claim(&format!("rotate/{earlier}")).await?.is_some() {
            return Err(in_flight());
        }
        self.caller.revoke_token(earlier).await?;
        let response = handler.await;
        Ok(if response.status().is_success() { self.remember(response).await } else { response })
    }

    async fn remember(&self, response: Response) -> Response {
        let (parts, body) = response.into_parts();
        // The answer is in memory, so reading it cannot fail.
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let memo = self.memo(match (parts.extensions.get(), parts.extensions.get::<Seated>()) {
            (Some(Issued(token)), _) => Stage::Issued(*token),
            (None, Some(seated)) => Stage::Seated(seated.clone()),
            (None, None) => Stage::Answered {
                status: parts.status.as_u16(),
                body: String::from_utf8_lossy(&body).into_owned(),
            },
        });
        let kept = self.urgency.consult(self.caller.put_memo(&self.name, &memo, KEEP)).await;
        if let Err(error) = kept {
            tracing::warn!("an answer could not be kept for its {HEADER}: {error}");
        }
        Response::from_parts(parts, body.into())
    }

    fn memo(&self, stage: Stage) -> Vec<u8> {
        serde_json::to_vec(&Memo { request: self.request, stage }).unwrap_or_default()
    }
}

fn in_flight() -> Refusal {
    let why = format!("a request with this {HEADER} has not been answered yet; try again shortly");
    Error::new(Code::InFlight, why).into()
}

fn replay(status: u16, body: String) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let media_type = if status.is_success() { "application/json" } else { refusal::MEDIA_TYPE };
    (status, [(CONTENT_TYPE, media_type)], body).into_response()
}
