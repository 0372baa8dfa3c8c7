//! Carries one message to Ambit, and what comes of it back.

use std::time::Duration;

use ambit_mcp::{Message, Params, code, method, write};
use anyhow::Result;
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use serde_json::value::RawValue;
use tokio::{sync::mpsc, time::sleep};

use super::{mirrors::KnownMirrors, reply::Reply, session::Session};
use crate::{
    client::Client,
    output::{note, safe},
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Bridge {
    pub session: Session,
    mirrors: KnownMirrors,
    to_client: mpsc::Sender<Vec<u8>>,
}

impl Bridge {
    pub fn new(client: Client, to_client: mpsc::Sender<Vec<u8>>) -> Self {
        Self { session: Session::new(client), mirrors: KnownMirrors::default(), to_client }
    }

    /// The client gets exactly one answer, whatever happens.
    pub async fn request(&self, body: Bytes) {
        let Ok(Message::Request { id, method, params }) = Message::parse(&body) else { return };
        let params = Params::parse(params).unwrap_or_default();
        let answered = async {
            let reply = self.send(&method, &params, body.clone()).await?;
            let opening = (method == method::INITIALIZE).then(|| body.clone());
            self.relay(reply, id, opening).await
        };
        if let Err(why) = answered.await {
            self.fail(Some(id), code::INTERNAL_ERROR, &format!("{why:#}")).await;
        }
    }

    async fn send(&self, method: &str, params: &Params<'_>, body: Bytes) -> Result<Reply> {
        if method == method::INITIALIZE {
            return self.session.send_outside(Method::POST, HeaderMap::new(), body).await;
        }
        if params.meta.protocol_version.is_none() {
            return self.session.send(Method::POST, body).await;
        }
        let headers = self.mirrors.headers(&self.session, method, params).await;
        let reply = self.session.send_outside(Method::POST, headers, body).await?;
        // Either is a sign that a schema may have changed.
        if method == method::LIST_TOOLS || reply.head.status == StatusCode::BAD_REQUEST {
            self.mirrors.forget().await;
        }
        Ok(reply)
    }

    async fn relay(&self, mut reply: Reply, id: &RawValue, opening: Option<Bytes>) -> Result<()> {
        loop {
            let message = reply.next().await?;
            match Message::parse(&message) {
                _ if reply.head.status == StatusCode::UNAUTHORIZED => {
                    return Err(reply.refusal(&message));
                }
                // A refusal made before the body was read has no id.
                Ok(Message::Error { error, .. }) => {
                    let mut answer = Vec::new();
                    write::raw_error(&mut answer, id, error);
                    self.pass(answer).await;
                    return Ok(());
                }
                Ok(Message::Result { result, .. }) => {
                    if let Some(opening) = opening {
                        self.session.opened_by(opening, &reply.head.headers, result).await;
                    }
                    self.pass(message).await;
                    return Ok(());
                }
                Ok(Message::Request { .. } | Message::Notification { .. }) => {
                    self.pass(message).await
                }
                Err(_) => return Err(reply.refusal(&message)),
            }
        }
    }

    /// Sends a notification, or the client's answer to a question. Neither has a reply.
    pub async fn tell(&self, body: Bytes) {
        let failure = match self.session.send(Method::POST, body).await {
            Ok(reply) if reply.head.status.is_success() => return,
            Ok(mut reply) => {
                let body = reply.next().await.unwrap_or_default();
                reply.refusal(&body)
            }
            Err(why) => why,
        };
        note(safe(&format!("warning: a message was not delivered: {failure:#}")));
    }

    /// Keeps the legacy era's stream of notices open.
    pub async fn hear_notices(&self) {
        let (mut pause, mut may_have_missed) = (SHORTEST_PAUSE, false);
        loop {
            match self.session.send(Method::GET, Bytes::new()).await {
                Ok(mut reply) if reply.head.status.is_success() => {
                    if may_have_missed {
                        let mut notice = Vec::new();
                        write::notification(&mut notice, method::TOOLS_CHANGED, |_| {});
                        self.pass(notice).await;
                    }
                    while let Ok(message) = reply.next().await {
                        if Message::parse(&message).is_ok() {
                            self.pass(message).await;
                        }
                    }
                    pause = SHORTEST_PAUSE;
                }
                Ok(reply) if matches!(reply.head.status.as_u16(), 400..=405) => return,
                Ok(_) | Err(_) => pause = LONGEST_PAUSE.min(pause * 2),
            }
            may_have_missed = true;
            sleep(pause).await;
        }
    }

    pub async fn fail(&self, id: Option<&RawValue>, code: i64, why: &str) {
        let mut answer = Vec::new();
        write::error(&mut answer, id, code, why, None);
        self.pass(answer).await;
    }

    async fn pass(&self, mut message: Vec<u8>) {
        write::flatten(&mut message);
        message.push(b'\n');
        // If the client has left, the writer is already ending the process.
        self.to_client.send(message).await.ok();
    }
}
