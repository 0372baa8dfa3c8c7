//! `ambit stdio`: carries a stdio client's messages to Ambit's `/mcp`, and the replies back.

mod bridge;
mod mirrors;
mod reply;
mod session;

use std::{collections::HashMap, env, process::ExitCode, sync::Arc, time::Duration};

use ambit_mcp::{Message, Params, code, method};
use anyhow::{Context, Result};
use bytes::Bytes;
use tokio::{
    io::{self, AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
    task::JoinHandle,
    time::timeout,
};

use crate::{
    access::token_server,
    client::{Client, Credential},
};
use bridge::Bridge;

/// Above Ambit's own limits, so that it is Ambit that refuses and records.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_IN_FLIGHT: usize = 1024;
/// Longer than a held call lingers.
const DRAIN_DEADLINE: Duration = Duration::from_secs(60);

pub async fn run() -> Result<ExitCode> {
    // Never the data folder's authority: what speaks here is a model.
    let token = env::var("AMBIT_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let token = token.context("set AMBIT_TOKEN to what `ambit token AGENT` prints")?;
    let client =
        Client { server: token_server()?, credential: Credential::Token(token.trim().into()) };
    let (to_client, lines) = mpsc::channel(64);
    let serving = async { tokio::try_join!(serve(Bridge::new(client, to_client)), write(lines)) };
    match serving.await {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// The only writer, so that a cancelled request cannot leave half a line.
async fn write(mut lines: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    let mut stdout = io::stdout();
    while let Some(line) = lines.recv().await {
        stdout.write_all(&line).await?;
        stdout.flush().await?;
    }
    Ok(())
}

struct Flight {
    task: JoinHandle<()>,
    is_modern: bool,
    /// A subscription, which has no answer to wait for.
    is_endless: bool,
}

/// A disconnect is how the modern era cancels.
impl Drop for Flight {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Router {
    bridge: Arc<Bridge>,
    /// By the request's id, as it was written.
    flights: HashMap<String, Flight>,
    notices: Option<Flight>,
}

async fn serve(bridge: Bridge) -> io::Result<()> {
    let mut router = Router { bridge: Arc::new(bridge), flights: HashMap::new(), notices: None };
    let mut stdin = BufReader::new(io::stdin());
    while let Some(line) = read_line(&mut stdin).await? {
        router.route(line).await;
    }
    let waited_for = router.flights.values_mut().filter(|flight| !flight.is_endless);
    let drained = async {
        for flight in waited_for {
            (&mut flight.task).await.ok();
        }
    };
    timeout(DRAIN_DEADLINE, drained).await.ok();
    router.bridge.session.end().await;
    Ok(())
}

async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Bytes>> {
    let mut line = Vec::new();
    let length = input.take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await?;
    if length == MAX_MESSAGE_BYTES {
        let limit = MAX_MESSAGE_BYTES >> 20;
        return Err(io::Error::other(format!("a message is larger than the limit of {limit} MiB")));
    }
    Ok((length > 0).then(|| line.into()))
}

impl Router {
    /// Only requests run side by side. The rest keep their order, as they would on a pipe.
    async fn route(&mut self, line: Bytes) {
        let body = line.slice_ref(line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line).trim_ascii());
        if body.is_empty() {
            return;
        }
        self.flights.retain(|_, flight| !flight.task.is_finished());
        let bridge = Arc::clone(&self.bridge);
        match Message::parse(&body) {
            Err(why) => bridge.fail(None, why.code(), &why.to_string()).await,
            Ok(Message::Request { method, .. }) if method == method::INITIALIZE => {
                bridge.request(body.clone()).await;
            }
            Ok(Message::Request { id, .. }) if self.flights.len() >= MAX_IN_FLIGHT => {
                let why = format!("{MAX_IN_FLIGHT} requests are in flight, so this was not sent");
                bridge.fail(Some(id), code::INTERNAL_ERROR, &why).await;
            }
            Ok(Message::Request { id, method, params }) => {
                let is_modern =
                    Params::parse(params).is_ok_and(|p| p.meta.protocol_version.is_some());
                let (is_endless, body) = (method == method::LISTEN, body.clone());
                let task = tokio::spawn(async move { bridge.request(body).await });
                let flight = Flight { task, is_modern, is_endless };
                // The answer may have been read a moment before its task ended.
                if let Some(earlier) = self.flights.insert(id.get().to_owned(), flight) {
                    self.flights.insert(format!("task {}", earlier.task.id()), earlier);
                }
            }
            Ok(Message::Notification { method, params }) if method == method::CANCELLED => {
                let id = Params::parse(params).ok().and_then(|params| params.request_id);
                let flight = id.and_then(|id| self.flights.remove(id.get()));
                if flight.as_ref().is_some_and(|flight| !flight.is_modern) {
                    bridge.tell(body.clone()).await;
                }
            }
            Ok(Message::Notification { method, .. }) if method == method::INITIALIZED => {
                bridge.tell(body.clone()).await;
                let task = tokio::spawn(async move { bridge.hear_notices().await });
                self.notices = Some(Flight { task, is_modern: false, is_endless: true });
            }
            Ok(_) => bridge.tell(body.clone()).await,
        }
    }
}
