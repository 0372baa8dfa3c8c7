//! What happens around each handler: who is asking, the body, repeats, and a record of bad input.

use std::{sync::Arc, time::Duration};

use ambit_runtime::{Caller, Code, Error};
use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderValue, Method, header::CACHE_CONTROL};
use tokio::time::timeout;

use super::{
    Door, Refusal,
    idempotency::{self, Attempt},
    refusal::BadInput,
};
use crate::http::{bearer, read_body};

#[derive(Clone)]
pub(super) struct Guard {
    pub door: Arc<Door>,
    /// What the ledger calls it.
    pub operation: &'static str,
    pub urgency: Urgency,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Urgency {
    Ordinary,
    /// It must work while the store is broken or stuck.
    Stop,
}

const STOP_PATIENCE: Duration = Duration::from_millis(500);

impl Urgency {
    /// Does something that needs the store. A stop goes on without it, and then gets `None`.
    pub async fn consult<T>(
        self,
        store: impl Future<Output = Result<T, Error>>,
    ) -> Result<Option<T>, Error> {
        match self {
            Self::Ordinary => store.await.map(Some),
            Self::Stop => match timeout(STOP_PATIENCE, store).await {
                Ok(Ok(value)) => Ok(Some(value)),
                Ok(Err(error)) if error.code.http_status() < 500 => Err(error),
                Ok(Err(_)) | Err(_) => Ok(None),
            },
        }
    }
}

pub(super) async fn run(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    // In a task of its own, so that a client that hangs up cannot leave a change half made.
    let answer = tokio::spawn(guard.answer(request, next)).await.unwrap_or_else(|_| {
        let why = "the request was interrupted; look at what it changed before sending it again";
        Err(Error::new(Code::Busy, why).into())
    });
    let mut response = answer.into_response();
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

impl Guard {
    async fn answer(self, request: Request, next: Next) -> Result<Response, Refusal> {
        let caller = self.identify(token(request.headers())?).await?;
        let response = self.handle(&caller, request, next).await.into_response();
        Ok(recorded(&caller, self.operation, response).await)
    }

    async fn identify(&self, token: &str) -> Result<Caller, Error> {
        match self.urgency {
            Urgency::Ordinary => self.door.runtime.identify(token).await,
            Urgency::Stop => {
                let caller = self.door.runtime.identify_cached(token).await?;
                self.urgency.consult(caller.confirm()).await?;
                Ok(caller)
            }
        }
    }

    async fn handle(
        &self,
        caller: &Caller,
        request: Request,
        next: Next,
    ) -> Result<Response, Refusal> {
        let (mut parts, body) = request.into_parts();
        let body = read_body(body, self.door.max_request_bytes).await;
        let body = body.map_err(Refusal::bad_input)?;
        let key = match parts.method {
            Method::POST => idempotency::key(&parts.headers)?,
            _ => None,
        };
        let attempt = key.map(|key| Attempt::new(caller, self.urgency, &key, &parts.uri, &body));
        parts.extensions.insert(caller.clone());
        parts.extensions.insert(body);
        let handler = next.run(Request::from_parts(parts, Body::empty()));
        match attempt {
            Some(attempt) => attempt.once(handler).await,
            None => Ok(handler.await),
        }
    }
}

pub(super) fn token(headers: &HeaderMap) -> Result<&str, Error> {
    bearer(headers).ok_or_else(|| {
        Error::new(Code::Unauthenticated, "send a token, as `Authorization: Bearer TOKEN`")
    })
}

/// Records bad input before its sender is told.
pub(super) async fn recorded(
    caller: &Caller,
    operation: &'static str,
    response: Response,
) -> Response {
    if let Some(BadInput(code)) = response.extensions().get().copied() {
        caller.record_refusal(operation, code).await;
    }
    response
}
