//! A small pool of HTTP/1 connections, each driven by the task that is using it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::response::Parts;
use http_body_util::Full;
use hyper::body::{Body as _, Incoming};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;

use super::endpoint::{Endpoint, Stream};
use crate::Fault;
use crate::wire::{Failure, Gate, LinkState};

/// A server that closes an idle connection just as a call is written makes its outcome unknown.
/// None closes this soon.
const MAX_IDLE_TIME: Duration = Duration::from_secs(1);
const MAX_IDLE_CONNECTIONS: usize = 256;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type Request = http::Request<Full<Bytes>>;
type Driver = http1::Connection<TokioIo<Box<dyn Stream>>, Full<Bytes>>;

pub(crate) struct Client {
    pub(crate) endpoint: Endpoint,
    /// Taken from the back.
    idle: Mutex<VecDeque<(Box<Connection>, Instant)>>,
}

struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    /// `None` once the connection has closed.
    driver: Option<Driver>,
    /// What is still to be read of the last response.
    body: Option<Incoming>,
}

/// The body of a response. Dropping it before its end disconnects, unless `release` is called.
pub(crate) struct Body<'a> {
    client: &'a Client,
    connection: Option<Box<Connection>>,
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, idle: Mutex::default() }
    }

    pub fn close_idle(&self) {
        self.idle.lock().retain(|(_, since)| since.elapsed() < MAX_IDLE_TIME);
    }

    pub(crate) async fn send(
        &self,
        request: Request,
        gate: Gate<'_>,
        state: &LinkState,
    ) -> Result<(Parts, Body<'_>), Failure> {
        let unreachable = |error| {
            // Whatever answers here next may be a different server.
            state.doubt_tools();
            state.settings.secrets.fault("it could not be reached", error)
        };
        self.send_or(request, gate, &unreachable).await
    }

    /// `unreachable` says why a connection could not be made, without any secret.
    pub(crate) async fn send_or(
        &self,
        mut request: Request,
        gate: Gate<'_>,
        unreachable: &(dyn Fn(std::io::Error) -> Fault + Sync),
    ) -> Result<(Parts, Body<'_>), Failure> {
        loop {
            let (mut connection, reused) = match self.reuse() {
                Some(connection) => (connection, true),
                None => (
                    Box::pin(self.connect()).await.map_err(unreachable).map_err(Failure::Unsent)?,
                    false,
                ),
            };
            if !gate() {
                return Err(Failure::Withdrawn);
            }
            let mut response = pin!(connection.sender.try_send_request(request));
            let response = poll_fn(|cx| {
                connection.drive(cx);
                response.as_mut().poll(cx)
            });
            // hyper hands a request back only if it wrote none of it.
            match response.await.map_err(|mut error| error.take_message()) {
                Ok(response) => {
                    let (head, body) = response.into_parts();
                    connection.body = Some(body);
                    return Ok((head, Body { client: self, connection: Some(connection) }));
                }
                Err(Some(unwritten)) if reused => request = unwritten,
                Err(Some(_)) => return Err(Failure::Unsent(Fault::new("it hung up at once"))),
                Err(None) => return Err(disconnected()),
            }
        }
    }

    fn reuse(&self) -> Option<Box<Connection>> {
        loop {
            let (mut connection, since) = self.idle.lock().pop_back()?;
            if since.elapsed() < MAX_IDLE_TIME && connection.settle() {
                return Some(connection);
            }
        }
    }

    async fn connect(&self) -> std::io::Result<Box<Connection>> {
        let stream = tokio::time::timeout(CONNECT_TIMEOUT, self.endpoint.connect()).await??;
        let handshake = http1::Builder::new().writev(false).handshake(TokioIo::new(stream));
        let (sender, driver) = handshake.await.map_err(std::io::Error::other)?;
        Ok(Box::new(Connection { sender, driver: Some(driver), body: None }))
    }
}

impl Connection {
    /// Does the connection's I/O. An error reaches whoever waits for the response or its body.
    fn drive(&mut self, cx: &mut Context) {
        if self.driver.as_mut().is_some_and(|driver| Pin::new(driver).poll(cx).is_ready()) {
            self.driver = None;
        }
    }

    fn poll_chunk(&mut self, cx: &mut Context) -> Poll<Result<Option<Bytes>, Failure>> {
        let mut driven = false;
        while let Some(body) = &mut self.body {
            match Pin::new(&mut *body).poll_frame(cx) {
                Poll::Pending if driven => return Poll::Pending,
                Poll::Pending => {
                    self.drive(cx);
                    driven = true;
                }
                Poll::Ready(None) => self.body = None,
                Poll::Ready(Some(Err(_))) => {
                    (self.body, self.driver) = (None, None);
                    return Poll::Ready(Err(disconnected()));
                }
                Poll::Ready(Some(Ok(frame))) => {
                    if body.is_end_stream() {
                        self.body = None;
                    }
                    return Poll::Ready(Ok(Some(frame.into_data().unwrap_or_default())));
                }
            }
        }
        Poll::Ready(Ok(None))
    }

    /// Reads what has already arrived, and says whether another request can be sent.
    fn settle(&mut self) -> bool {
        const MAX_TRAILING_CHUNKS: usize = 4;
        let cx = &mut Context::from_waker(Waker::noop());
        for _ in 0..MAX_TRAILING_CHUNKS {
            if !matches!(self.poll_chunk(cx), Poll::Ready(Ok(Some(_)))) {
                break;
            }
        }
        if !self.sender.is_ready() {
            self.drive(cx);
        }
        self.body.is_none() && self.driver.is_some() && self.sender.is_ready()
    }
}

impl Body<'_> {
    /// `None` at the end. Nothing is lost if this is dropped while it waits.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(connection) = &mut self.connection else { return Ok(None) };
        poll_fn(|cx| connection.poll_chunk(cx)).await
    }

    /// Gives the connection back to the pool.
    pub fn release(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        let ready = connection.settle();
        let now = Instant::now();
        let mut idle = self.client.idle.lock();
        if connection.driver.is_none() || idle.len() >= MAX_IDLE_CONNECTIONS {
            return;
        }
        // The end of an event stream often trails its last event, so give it time to arrive.
        if ready { idle.push_back((connection, now)) } else { idle.push_front((connection, now)) }
    }
}

pub(super) fn disconnected() -> Failure {
    Failure::Lost(Fault::new("the connection ended before it answered"))
}
