//! The MCP door: both protocol eras on one endpoint.
//!
//! Nothing here has to be in one node's memory. Sessions, cursors and the state of questions are
//! signed text that the client carries, so any node can take any request.

pub(crate) mod advice;
mod call;
mod changes;
mod client;
mod completion;
mod foreign;
mod lists;
mod mirrors;
mod opening;
mod outcome;
mod outputs;
mod own;
mod plans;
mod questions;
mod refusal;
mod relay;
mod respond;
mod session;
mod subscriptions;
mod tasks;
mod wait;

use std::sync::Arc;

use ambit_core::judge::Operation;
use ambit_mcp::{Era, Message, Params, code, method};
use ambit_runtime::{Caller, Code, Listing, Runtime};
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use hyper::body::Incoming;
use serde_json::value::RawValue;

use self::{
    changes::Streams,
    client::Client,
    mirrors::MirrorCache,
    refusal::{Refusal, Result},
    respond::Response,
    session::Sessions,
};
use crate::http::{bearer, read_body};

pub(crate) struct McpDoor {
    runtime: Arc<Runtime>,
    max_request_bytes: usize,
    sessions: Sessions,
    streams: Streams,
    mirrors: MirrorCache,
}

/// A JSON-RPC request whose envelope has been checked.
struct Request<'a> {
    caller: &'a Caller,
    client: Client,
    id: &'a RawValue,
    method: &'a str,
    params: &'a Params<'a>,
    headers: &'a HeaderMap,
    /// What `id` and `params` borrow from.
    body: &'a Bytes,
}

impl McpDoor {
    pub(crate) fn new(runtime: Arc<Runtime>, max_request_bytes: usize) -> Arc<Self> {
        let (sessions, streams, mirrors) = Default::default();
        Arc::new(Self { runtime, max_request_bytes, sessions, streams, mirrors })
    }

    pub(crate) async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let caller = match self.identify(&head.headers).await {
            Ok(caller) => caller,
            Err(refusal) => {
                return crate::auth::point_to_issuers(&self.runtime, refusal.response(None));
            }
        };
        let handled = match head.method {
            Method::POST => self.post(&caller, &head.headers, body).await,
            // Every rarer path is boxed, which keeps the future of a call small.
            _ => Box::pin(self.on_session(&caller, &head.method, &head.headers)).await,
        };
        match handled {
            Ok(response) => response,
            Err(refusal) => Box::pin(refusal.deliver(&caller, None)).await,
        }
    }

    async fn identify(&self, headers: &HeaderMap) -> Result<Caller> {
        let missing =
            || Refusal::unauthenticated("send an agent's token as `Authorization: Bearer`");
        let caller = self.runtime.identify_cached(bearer(headers).ok_or_else(missing)?).await?;
        if caller.actor().agent().is_none() {
            Box::pin(caller.record_refusal(refusal::OPERATION, Code::Forbidden)).await;
            return Err(Refusal::unauthenticated("MCP takes an agent's token, and no other kind"));
        }
        Ok(caller)
    }

    async fn post(
        self: &Arc<Self>,
        caller: &Caller,
        headers: &HeaderMap,
        body: Incoming,
    ) -> Result<Response> {
        let body = read_body(body, self.max_request_bytes).await.map_err(Refusal::unread)?;
        let message =
            Message::parse(&body).map_err(|why| Refusal::malformed(why.code(), why.to_string()))?;
        let Message::Request { id, method, params } = &message else {
            return Box::pin(self.accept(caller, headers, &message)).await;
        };
        let answered = async {
            let params = &parse_params(*params)?;
            let is_modern =
                params.meta.protocol_version.as_deref() == Some(ambit_mcp::version::MODERN);
            if method == method::INITIALIZE && !is_modern {
                return Box::pin(opening::initialize(caller, id, params)).await;
            }
            let client =
                Client::of_request(&self.sessions, caller, headers, method, params).await?;
            self.answer(&Request { caller, client, id, method, params, headers, body: &body }).await
        };
        Ok(match answered.await {
            Ok(response) => response,
            Err(refusal) => Box::pin(refusal.deliver(caller, Some(id))).await,
        })
    }

    async fn answer(self: &Arc<Self>, request: &Request<'_>) -> Result<Response> {
        let operation = match request.method {
            method::CALL_TOOL => Operation::Tool,
            method::READ_RESOURCE => Operation::Resource,
            method::GET_PROMPT => Operation::Prompt,
            _ => return Box::pin(self.answer_other(request)).await,
        };
        call::call(&self.mirrors, request, operation).await
    }

    async fn answer_other(self: &Arc<Self>, request: &Request<'_>) -> Result<Response> {
        request.caller.confirm().await?;
        match (request.method, request.client.session) {
            (method::LIST_TOOLS, _) => lists::tools(request),
            (method::LIST_RESOURCES, _) => lists::other(request, Listing::Resources).await,
            (method::LIST_RESOURCE_TEMPLATES, _) => {
                lists::other(request, Listing::ResourceTemplates).await
            }
            (method::LIST_PROMPTS, _) => lists::other(request, Listing::Prompts).await,
            (method::COMPLETE, _) => completion::complete(request).await,
            (method::SUBSCRIBE, Some(session)) => subscriptions::add(self, request, session).await,
            (method::UNSUBSCRIBE, Some(session)) => {
                subscriptions::remove(self, request, session).await
            }
            (method::PING, Some(_)) => Ok(request.complete(|_| {})),
            (method::SET_LOG_LEVEL, Some(session)) => {
                let level = client::log_level(request.params.level.as_deref().unwrap_or_default())?;
                session.set_log_level(request.caller, level).await?;
                Ok(request.complete(|_| {}))
            }
            (method::DISCOVER, None) => Ok(opening::discover(request)),
            (method::LISTEN, None) => changes::listen(self, request),
            (method::GET_TASK, None) => tasks::get(request).await,
            (method::UPDATE_TASK, None) => tasks::update(request).await,
            (method::CANCEL_TASK, None) => tasks::cancel(request).await,
            _ => Err(Refusal::unknown_method(request.client.era())),
        }
    }

    /// Takes a message that gets no answer.
    async fn accept(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
        message: &Message<'_>,
    ) -> Result<Response> {
        caller.confirm().await?;
        // In the modern era a client has nothing to say this way.
        if client::era_of_header(headers)? == Era::Legacy {
            let session = self.sessions.find(caller, headers).await?;
            match message {
                Message::Notification { method, params } if method == method::CANCELLED => {
                    if let Some(id) = parse_params(*params)?.request_id {
                        caller.cancel_request(&session.handle(id)).await?;
                    }
                }
                Message::Result { id, result } => {
                    questions::take_response(caller, id, Some(result)).await?;
                }
                Message::Error { id: Some(id), .. } => {
                    questions::take_response(caller, id, None).await?;
                }
                _ => {}
            }
        }
        Ok(respond::empty(StatusCode::ACCEPTED))
    }

    /// GET and DELETE, which only a legacy session has.
    async fn on_session(
        self: &Arc<Self>,
        caller: &Caller,
        verb: &Method,
        headers: &HeaderMap,
    ) -> Result<Response> {
        caller.confirm().await?;
        let in_session = client::era_of_header(headers)? == Era::Legacy
            && headers.contains_key(ambit_mcp::headers::SESSION_ID);
        if !in_session || !matches!(*verb, Method::GET | Method::DELETE) {
            return Err(Refusal::wrong_verb());
        }
        let session = self.sessions.find(caller, headers).await?;
        if verb == Method::GET {
            return changes::of_session(self, caller, session).await;
        }
        self.sessions.end(caller, session).await?;
        Ok(respond::empty(StatusCode::OK))
    }
}

fn parse_params(params: Option<&RawValue>) -> Result<Params<'_>> {
    Params::parse(params).map_err(|error| {
        Refusal::malformed(code::INVALID_PARAMS, format!("`params` cannot be read: {error}"))
    })
}
