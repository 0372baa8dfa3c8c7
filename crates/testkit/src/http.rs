//! The mock over Streamable HTTP.

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::Request;
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};

use crate::server::{MODERN, Out, Server};
use crate::{Era, Received};

type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) struct HttpServer {
    pub server: Arc<Server>,
    pub address: SocketAddr,
    pub sessions: Mutex<HashSet<String>>,
    /// The status with which every request is refused, if any.
    pub refusal: Mutex<Option<u16>>,
    /// Each connection holds a receiver, and closes on a change.
    pub hang_up: watch::Sender<()>,
    next_session: AtomicU64,
}

impl HttpServer {
    pub async fn start(server: Arc<Server>) -> (Arc<Self>, tokio::task::AbortHandle) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let http = Arc::new(Self {
            server,
            address: listener.local_addr().unwrap(),
            sessions: Mutex::default(),
            refusal: Mutex::default(),
            hang_up: watch::Sender::new(()),
            next_session: AtomicU64::new(1),
        });
        (http.clone(), tokio::spawn(http.listen(listener)).abort_handle())
    }

    async fn listen(self: Arc<Self>, listener: TcpListener) {
        while let Ok((stream, peer)) = listener.accept().await {
            stream.set_nodelay(true).ok();
            let (http, mut hang_up) = (self.clone(), self.hang_up.subscribe());
            let service = hyper::service::service_fn(move |request| {
                let http = http.clone();
                async move { http.handle(request, peer.port()).await }
            });
            tokio::spawn(async move {
                let builder = hyper::server::conn::http1::Builder::new();
                tokio::select! {
                    _ = builder.serve_connection(TokioIo::new(stream), service) => {}
                    _ = hang_up.changed() => {}
                }
            });
        }
    }

    async fn handle(&self, request: Request<Incoming>, peer_port: u16) -> io::Result<Response> {
        let mut message = read(request, peer_port).await?;
        if let Some(status) = *self.refusal.lock() {
            return Ok(plain(status, String::new()));
        }
        let options = &self.server.options;
        let has_sessions = options.era == Era::Legacy && options.sessions;
        let opens_session = has_sessions && message.method == "initialize";
        if opens_session {
            message.connection = format!("s{}", self.next_session.fetch_add(1, Ordering::SeqCst));
            self.sessions.lock().insert(message.connection.clone());
        } else if has_sessions && !self.sessions.lock().contains(&message.connection) {
            let status = if message.connection.is_empty() { 400 } else { 404 };
            let error = Err((-32000, "no valid session".into()));
            return Ok(plain(status, self.server.envelope("null", error)));
        }
        if options.era == Era::Modern && message.id().is_some() && !headers_agree(&message) {
            let error = Err((-32020, "headers disagree".into()));
            return Ok(plain(400, self.server.envelope(message.id().unwrap(), error)));
        }
        self.server.record(&message);
        let session = message.connection.clone();
        let mut response = self.route(message).await?;
        if opens_session {
            response.headers_mut().insert("mcp-session-id", session.parse().unwrap());
        }
        Ok(response)
    }

    async fn route(&self, message: Received) -> io::Result<Response> {
        let options = &self.server.options;
        let (out, mut outs) = mpsc::unbounded_channel();
        match (message.method.as_str(), options.era) {
            ("GET" | "DELETE", Era::Modern) => return Ok(plain(405, String::new())),
            ("GET", Era::Legacy) => {
                self.server.forward_changes(out, json!({}));
                return Ok(events(None, outs, options.noisy));
            }
            ("DELETE", Era::Legacy) => {
                self.sessions.lock().remove(&message.connection);
                return Ok(plain(200, String::new()));
            }
            _ => {}
        }
        let is_request = !message.method.is_empty() && message.id().is_some();
        self.server.accept(message, out);
        if !is_request {
            return Ok(plain(202, String::new()));
        }
        match outs.recv().await {
            Some(Out::Answer(answer)) if !options.sse => Ok(plain(200, answer)),
            Some(Out::Status(status)) => {
                let mut response = plain(status, String::new());
                response.headers_mut().insert("location", "/elsewhere".parse().unwrap());
                Ok(response)
            }
            Some(Out::Exit { .. }) if !options.sse => Err(io::Error::other("hanging up")),
            first => Ok(events(first, outs, options.noisy)),
        }
    }
}

async fn read(request: Request<Incoming>, peer_port: u16) -> io::Result<Received> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let mut message = match head.method.as_str() {
        "POST" => Received::new("", &String::from_utf8_lossy(&body)),
        verb => Received::event("", verb),
    };
    for (name, value) in &head.headers {
        message.headers.insert(name.to_string(), String::from_utf8_lossy(value.as_ref()).into());
    }
    message.connection = message.header("mcp-session-id").unwrap_or_default().to_owned();
    Ok(Received { target: head.uri.to_string(), peer_port, ..message })
}

fn headers_agree(message: &Received) -> bool {
    let name = message.header("mcp-name").map(|name| {
        match name.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
            Some(wrapped) => BASE64_STANDARD.decode(wrapped).unwrap_or_default(),
            None => name.into(),
        }
    });
    let subject = message.param(if message.method == "resources/read" { "uri" } else { "name" });
    message.header("mcp-protocol-version") == Some(MODERN)
        && message.header("mcp-method") == Some(&message.method)
        && name.as_deref() == subject.as_str().map(str::as_bytes)
}

fn plain(status: u16, json: String) -> Response {
    let body = Full::from(json).map_err(io::Error::other).boxed_unsync();
    let builder = hyper::Response::builder().status(status);
    builder.header("content-type", "application/json").body(body).unwrap()
}

fn events(first: Option<Out>, mut rest: mpsc::UnboundedReceiver<Out>, noisy: bool) -> Response {
    let outs = stream::iter(first).chain(stream::poll_fn(move |cx| rest.poll_recv(cx)));
    let chunks = outs.flat_map(move |out| {
        stream::iter(match out {
            Out::Message(json) | Out::Answer(json) => {
                event(&json, noisy).into_iter().map(|chunk| Ok(Frame::data(chunk))).collect()
            }
            Out::Status(_) | Out::Exit { .. } => vec![Err(io::Error::other("hanging up"))],
        })
    });
    let builder = hyper::Response::builder().header("content-type", "text/event-stream");
    builder.body(StreamBody::new(chunks).boxed_unsync()).unwrap()
}

fn event(json: &str, noisy: bool) -> Vec<Bytes> {
    let data = json.replace('\n', "\ndata: ");
    if !noisy {
        return vec![format!("event: message\ndata: {data}\n\n").into()];
    }
    let event = format!(": keep-alive\r\n\r\nid: 1\r\ndata:\r\n\r\ndata:{data}\r\n\r\n");
    // Three bytes at a time splits every emoji.
    event.as_bytes().chunks(3).map(Bytes::copy_from_slice).collect()
}
