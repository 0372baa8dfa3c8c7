//! One HTTP request on a connection of its own, sent exactly as written.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::HeaderName;
use hyper::{HeaderMap, Response};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

type Failure = Box<dyn Error + Send + Sync>;

/// It borrows nothing, so it can be sent from a spawned task.
#[derive(Clone)]
pub struct Request {
    address: String,
    inner: hyper::Request<Full<Bytes>>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Request {
    pub fn new(method: &str, url: &str, path: &str) -> Self {
        let address = url.strip_prefix("http://").unwrap().to_owned();
        let inner = hyper::Request::builder().method(method).uri(path).header("host", &address);
        Self { inner: inner.body(Full::default()).unwrap(), address }
    }

    /// Replaces any header of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.inner
            .headers_mut()
            .insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }

    pub fn token(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// A `Value`, or text that goes untouched.
    pub fn body(mut self, body: impl ToString) -> Self {
        *self.inner.body_mut() = body.to_string().into();
        self.header("content-type", "application/json")
    }

    /// Returns when the headers have come, for reading a stream. Dropping it hangs up.
    pub async fn open(self) -> Result<Response<Incoming>, Failure> {
        let stream = TokioIo::new(TcpStream::connect(self.address).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        tokio::spawn(connection);
        Ok(patiently(sender.send_request(self.inner)).await?)
    }

    /// For a server that may be killed meanwhile.
    pub async fn try_send(self) -> Result<Reply, Failure> {
        let (parts, body) = self.open().await?.into_parts();
        let text = String::from_utf8(patiently(body.collect()).await?.to_bytes().into())?;
        Ok(Reply { status: parts.status.as_u16(), headers: parts.headers, text })
    }

    pub async fn send(self) -> Reply {
        self.try_send().await.unwrap()
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The body, or each message of an event stream.
    #[track_caller]
    pub fn messages(&self) -> Vec<Value> {
        let parse = |text| serde_json::from_str(text).unwrap_or_else(|_| panic!("{self:#?}"));
        if !self.header("content-type").is_some_and(|it| it.starts_with("text/event-stream")) {
            return vec![parse(&self.text)];
        }
        let data = self.text.lines().filter_map(|line| line.strip_prefix("data:"));
        data.filter(|data| !data.trim().is_empty()).map(parse).collect()
    }

    /// The body, or the last message of an event stream.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.messages().pop().unwrap()
    }

    /// The same, from an answer that must be a 200.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()
    }

    /// It must be RFC 9457 problem details with this status and code. Gives their `detail`.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> String {
        let problem = self.json();
        assert_eq!((self.status, problem["code"].as_str()), (status, Some(code)), "{problem}");
        assert_eq!(self.header("content-type"), Some("application/problem+json"));
        assert_eq!(problem["status"], status);
        problem["detail"].as_str().unwrap().to_owned()
    }
}

/// The deadline only keeps a failing test from hanging.
pub(crate) async fn patiently<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), work).await.expect("it never ended")
}
