//! MCP over HTTP for one link: its headers, and what each status means.

use std::sync::{Arc, OnceLock};

use ambit_mcp::{Era, ErrorObject, code, headers, method};
use http::response::Parts;
use http::{HeaderValue, Method, StatusCode};

use super::client::{Body, Request};
use super::{Client, Inbox};
use crate::Fault;
use crate::incoming::{Answer, Incoming};
use crate::wire::{Failure, Gate, LinkState, Outgoing};

const MAX_REFUSAL_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Session {
    pub state: Arc<LinkState>,
    client: Arc<Client>,
    pub(super) era: Era,
    version: Option<HeaderValue>,
    /// Given by a legacy server that keeps state.
    id: OnceLock<HeaderValue>,
}

impl Session {
    pub fn new(client: Arc<Client>, state: Arc<LinkState>) -> Self {
        Self { state, client, era: Era::Legacy, version: None, id: OnceLock::new() }
    }

    pub fn speak(&mut self, era: Era, version: Option<&'static str>) {
        self.era = era;
        self.version = version.map(HeaderValue::from_static);
    }

    pub fn has_id(&self) -> bool {
        self.id.get().is_some()
    }

    pub async fn send(&self, outgoing: Outgoing<'_>, gate: Gate<'_>) -> Result<Inbox<'_>, Failure> {
        let Outgoing { id, method, body, subject, mirrored } = outgoing;
        let mut request = self.post(method, body);
        if self.era == Era::Modern {
            let sent = request.headers_mut();
            if let Some(subject) = subject.filter(|_| method != ambit_mcp::method::COMPLETE) {
                sent.insert(headers::NAME, headers::encode(subject));
            }
            for (name, value) in mirrored.into_iter().flat_map(|(all, args)| all.headers(args)) {
                sent.insert(name, value);
            }
        }
        let (head, body) = self.client.send(request, gate, &self.state).await?;
        if !head.status.is_success() {
            let inbox = Inbox::new(&head, body, MAX_REFUSAL_BYTES);
            return Box::pin(self.read_refusal(head.status, inbox, id, method)).await;
        }
        if method == method::INITIALIZE
            && let Some(session) = head.headers.get(headers::SESSION_ID)
        {
            self.id.get_or_init(|| session.clone());
        }
        Ok(Inbox::new(&head, body, self.state.settings.max_message_bytes))
    }

    pub async fn tell(&self, message: Vec<u8>) -> Result<(), Failure> {
        let (head, mut body) = self.fetch(self.request(Method::POST, message)).await?;
        body.release();
        if head.status.is_success() { Ok(()) } else { Err(Failure::Lost(answered(head.status))) }
    }

    pub(super) async fn fetch(&self, request: Request) -> Result<(Parts, Body<'_>), Failure> {
        self.client.send(request, &|| true, &self.state).await
    }

    pub(super) fn post(&self, method: &'static str, body: Vec<u8>) -> Request {
        let mut request = self.request(Method::POST, body);
        if self.era == Era::Modern {
            request.headers_mut().insert(headers::METHOD, HeaderValue::from_static(method));
        }
        request
    }

    pub(super) fn request(&self, verb: Method, body: Vec<u8>) -> Request {
        let endpoint = &self.client.endpoint;
        let mut sent = endpoint.headers.clone();
        if let Some(version) = &self.version {
            sent.insert(headers::PROTOCOL_VERSION, version.clone());
        }
        if let Some(id) = self.id.get() {
            sent.insert(headers::SESSION_ID, id.clone());
        }
        let mut request = Request::new(body.into());
        *request.method_mut() = verb;
        *request.uri_mut() = endpoint.target.clone();
        *request.headers_mut() = sent;
        request
    }

    /// Gives the inbox back if the body is the upstream's own answer to the request.
    async fn read_refusal<'a>(
        &self,
        status: StatusCode,
        mut inbox: Inbox<'a>,
        id: u64,
        method: &str,
    ) -> Result<Inbox<'a>, Failure> {
        if status == StatusCode::NOT_FOUND && self.has_id() {
            self.state.retire();
            return Err(Failure::SessionExpired);
        }
        if !proves_unrun(status) {
            return Err(Failure::Lost(answered(status)));
        }
        let (is_ours, error) = match inbox.next().await {
            Ok(Incoming::Answer { id: answered, answer: Answer::Error(error) }) => {
                (answered == Some(id), Some(error))
            }
            _ => (false, None),
        };
        let parsed = error.as_deref().and_then(ErrorObject::parse);
        // This is how a server that has restarted in another era answers, and how many answer a
        // session that they have forgotten. A probe is expected to be refused.
        if status == StatusCode::BAD_REQUEST
            && !matches!(method, method::DISCOVER | method::INITIALIZE)
            && (!is_ours || parsed.as_ref().is_some_and(|e| e.code == code::UNSUPPORTED_VERSION))
        {
            self.state.retire();
        }
        let message = parsed.map(|error| error.message.into_owned()).unwrap_or_default();
        match error {
            Some(error) if is_ours && matches!(status.as_u16(), 400 | 404 | 422) => {
                inbox.put_back(Incoming::Answer { id: Some(id), answer: Answer::Error(error) });
                Ok(inbox)
            }
            _ => {
                let secrets = &self.state.settings.secrets;
                Err(Failure::Unsent(secrets.fault(answered(status).summary(), message)))
            }
        }
    }
}

/// 302 and 303 may follow a request that was carried out, and so may 408, 409 and any 5xx.
fn proves_unrun(status: StatusCode) -> bool {
    matches!(
        status.as_u16(),
        301 | 307 | 308 | 400..=407 | 410 | 411 | 413..=415 | 421 | 422 | 426 | 428 | 429 | 431 | 451
    )
}

fn answered(status: StatusCode) -> Fault {
    let hint = match status.as_u16() {
        300..=399 => "; redirects are not followed, so check the url",
        401 | 403 => "; check the credentials in its headers",
        404 | 405 => "; check that the url is a Streamable HTTP endpoint",
        _ => "",
    };
    Fault::new(format!("it answered HTTP {status}{hint}"))
}
