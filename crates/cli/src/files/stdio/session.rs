//! The legacy era's session, which the client on the pipe knows nothing of.

use std::time::Duration;

use ambit_mcp::{RawObject, headers, method, write};
use anyhow::{Context, Result};
use bytes::Bytes;
use http::{HeaderMap, Method, Request, StatusCode, header::ACCEPT};
use serde_json::value::RawValue;
use tokio::{sync::Mutex, time::timeout};

use super::reply::Reply;
use crate::client::Client;

const GOODBYE_DEADLINE: Duration = Duration::from_secs(2);

pub struct Session {
    client: Client,
    /// Locked while it is opened again, so that requests wait and only one of them does it.
    opened: Mutex<Opened>,
}

#[derive(Default)]
struct Opened {
    /// The client's own `initialize`.
    request: Bytes,
    headers: HeaderMap,
}

impl Opened {
    fn new(request: Bytes, replied: &HeaderMap, result: &RawValue) -> Self {
        let result = RawObject::parse(result).ok();
        let version = result.as_ref().and_then(|result| result.string("protocolVersion"));
        let mut headers = HeaderMap::new();
        headers
            .extend(version.map(|version| (headers::PROTOCOL_VERSION, headers::encode(&version))));
        headers
            .extend(replied.get(headers::SESSION_ID).map(|id| (headers::SESSION_ID, id.clone())));
        Self { request, headers }
    }
}

impl Session {
    pub fn new(client: Client) -> Self {
        Self { client, opened: Mutex::default() }
    }

    pub async fn opened_by(&self, request: Bytes, replied: &HeaderMap, result: &RawValue) {
        *self.opened.lock().await = Opened::new(request, replied, result);
    }

    pub async fn send_outside(
        &self,
        verb: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Reply> {
        let mut request = Request::builder().method(verb).uri("/mcp").body(body.into())?;
        *request.headers_mut() = headers;
        request.headers_mut().insert(ACCEPT, "application/json, text/event-stream".parse()?);
        Ok(Reply::new(self.client.exchange(request).await?))
    }

    /// A 404 proves that nothing was done, so only then is a message sent a second time.
    pub async fn send(&self, verb: Method, body: Bytes) -> Result<Reply> {
        let used = self.opened.lock().await.headers.clone();
        let reply = self.send_outside(verb.clone(), used.clone(), body.clone()).await?;
        if reply.head.status != StatusCode::NOT_FOUND || !used.contains_key(headers::SESSION_ID) {
            return Ok(reply);
        }
        let renewed =
            self.reopen(&used).await.context("the session ended and could not be reopened")?;
        self.send_outside(verb, renewed, body).await
    }

    async fn reopen(&self, expired: &HeaderMap) -> Result<HeaderMap> {
        let mut opened = self.opened.lock().await;
        if opened.headers == *expired {
            let request = opened.request.clone();
            let reply = self.send_outside(Method::POST, HeaderMap::new(), request.clone()).await?;
            let replied = reply.head.headers.clone();
            let renewed = Opened::new(request, &replied, &reply.result().await?);
            let mut initialized = Vec::new();
            write::notification(&mut initialized, method::INITIALIZED, |_| {});
            self.send_outside(Method::POST, renewed.headers.clone(), initialized.into()).await?;
            *opened = renewed;
        }
        Ok(opened.headers.clone())
    }

    pub async fn end(&self) {
        let goodbye = async {
            let headers = std::mem::take(&mut self.opened.lock().await.headers);
            if headers.contains_key(headers::SESSION_ID) {
                self.send_outside(Method::DELETE, headers, Bytes::new()).await.ok();
            }
        };
        timeout(GOODBYE_DEADLINE, goodbye).await.ok();
    }
}
