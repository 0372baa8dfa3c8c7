//! The messages in one HTTP response: a JSON body, or an event stream.

use ambit_mcp::{ErrorObject, Message, sse};
use ambit_server::ProblemDetails;
use anyhow::{Context, Result, anyhow, bail};
use bytes::{Buf, Bytes};
use http::{Response, StatusCode, header::CONTENT_TYPE, response::Parts};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde_json::value::RawValue;

use super::MAX_MESSAGE_BYTES;

const BROKEN_OFF: &str = "the connection to Ambit ended before the answer. The request may have \
                          been carried out, and was not sent again";

pub struct Reply {
    pub head: Parts,
    body: Option<Incoming>,
    events: Option<sse::Decoder>,
    unread: Bytes,
}

impl Reply {
    pub fn new(response: Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        let kind = head.headers.get(CONTENT_TYPE);
        let is_stream =
            kind.is_some_and(|kind| kind.as_bytes().starts_with(sse::CONTENT_TYPE.as_bytes()));
        let events = is_stream.then(|| sse::Decoder::new(MAX_MESSAGE_BYTES));
        Self { head, body: Some(body), events, unread: Bytes::new() }
    }

    pub async fn next(&mut self) -> Result<Vec<u8>> {
        let Some(events) = &mut self.events else {
            let body = Limited::new(self.body.take().context(BROKEN_OFF)?, MAX_MESSAGE_BYTES);
            return Ok(body.collect().await.ok().context(BROKEN_OFF)?.to_bytes().into());
        };
        loop {
            let mut input = &self.unread[..];
            let event = events.next_event(&mut input)?;
            self.unread.advance(self.unread.len() - input.len());
            if let Some(event) = event {
                return Ok(event);
            }
            let frame = self.body.as_mut().context(BROKEN_OFF)?.frame().await;
            self.unread =
                frame.and_then(Result::ok).context(BROKEN_OFF)?.into_data().unwrap_or_default();
        }
    }

    /// The result of a request that the bridge made itself.
    pub async fn result(mut self) -> Result<Box<RawValue>> {
        if !self.head.status.is_success() {
            return Err(self.refusal(&[]));
        }
        loop {
            match Message::parse(&self.next().await?)? {
                Message::Result { result, .. } => return Ok(result.to_owned()),
                Message::Error { error, .. } => {
                    bail!("{}", ErrorObject::parse(error).map(|e| e.message).unwrap_or_default());
                }
                Message::Request { .. } | Message::Notification { .. } => {}
            }
        }
    }

    /// For a status that is no success, with a body that is no JSON-RPC answer.
    pub fn refusal(&self, body: &[u8]) -> anyhow::Error {
        match (self.head.status, serde_json::from_slice::<ProblemDetails>(body)) {
            (StatusCode::UNAUTHORIZED, _) => {
                anyhow!("Ambit refused AMBIT_TOKEN: it is wrong, expired or revoked")
            }
            (status, Ok(problem)) => anyhow!("Ambit answered {status}: {}", problem.detail),
            (status, Err(_)) => anyhow!("AMBIT_URL answered {status}"),
        }
    }
}
