//! Talks to a server's REST API.

use std::{io, time::Duration};

use ambit_core::config::Problems;
use ambit_runtime::{DataFolder, api::Page};
use ambit_server::ProblemDetails;
use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http::{
    Method, Request, Response, Uri,
    header::{AUTHORIZATION, CONTENT_TYPE, HOST},
};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::timeout,
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// Longer than an approval waits for its call.
pub const ANSWER_DEADLINE: Duration = Duration::from_secs(120);

pub struct Client {
    pub server: Server,
    pub credential: Credential,
}

pub enum Credential {
    Token(String),
    Host(Authority),
}

/// The authority of a data folder.
pub struct Authority {
    pub folder: DataFolder,
    pub tenant: Option<String>,
    pub name: Option<String>,
}

impl Authority {
    /// It lasts only a minute, so each request makes its own.
    pub fn bearer(&self) -> Result<String> {
        Ok(self.folder.host_credential(self.tenant.as_deref(), self.name.as_deref())?)
    }
}

/// The server said no.
#[derive(Debug, thiserror::Error)]
#[error("{} ({})", .0.detail, .0.code)]
pub struct Refused(pub ProblemDetails);

impl Client {
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        read(self.send(Method::GET, path, Vec::new()).await?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        read(self.send(Method::POST, path, serde_json::to_vec(body)?).await?).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        read(self.send(Method::DELETE, path, Vec::new()).await?).await
    }

    /// Follows the pages of a list until it has `most` items. The path has a query already.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, most: usize) -> Result<Page<T>> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let limit = (most - items.len()).min(500);
            let page: Page<T> = self.get(&format!("{path}&limit={limit}{cursor}")).await?;
            items.extend(page.items);
            match page.next {
                Some(next) if items.len() < most => cursor = format!("&cursor={}", encoded(&next)),
                next => return Ok(Page { items, next }),
            }
        }
    }

    /// The body of a successful answer.
    pub async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Incoming> {
        let request = Request::builder().method(method).uri(path).body(body.into())?;
        let response = self.exchange(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        match read::<ProblemDetails>(response.into_body()).await {
            Ok(details) if details.problems.is_empty() => Err(Refused(details).into()),
            Ok(details) => Err(Problems(details.problems).into()),
            Err(_) => bail!("{} answered {status}, and not as Ambit does", self.server),
        }
    }

    pub async fn exchange(&self, mut request: Request<Full<Bytes>>) -> Result<Response<Incoming>> {
        let bearer = match &self.credential {
            Credential::Token(token) => token.clone(),
            Credential::Host(authority) => authority.bearer()?,
        };
        let authorization = format!("Bearer {bearer}").parse();
        let headers = request.headers_mut();
        headers.insert(AUTHORIZATION, authorization.context("AMBIT_TOKEN is not a token")?);
        headers.insert(CONTENT_TYPE, "application/json".parse()?);
        headers.insert(HOST, format!("{}:{}", self.server.host, self.server.port).parse()?);

        let server = &self.server;
        let connected = timeout(CONNECT_DEADLINE, server.connect()).await;
        let connected = connected.unwrap_or_else(|late| Err(late.into()));
        let mut sender =
            connected.map_err(|error| match error.downcast_ref().map(io::Error::kind) {
                Some(io::ErrorKind::ConnectionRefused) => {
                    anyhow!("nothing listens at {server}; start `ambit serve`, or set AMBIT_URL")
                }
                _ => error.context(format!("cannot reach {server}")),
            })?;
        let answer =
            async { anyhow::Ok(timeout(ANSWER_DEADLINE, sender.send_request(request)).await??) };
        answer
            .await
            .with_context(|| format!("{server} did not answer, but may have done what was asked"))
    }
}

pub async fn read<T: DeserializeOwned>(body: Incoming) -> Result<T> {
    let bytes = async { anyhow::Ok(timeout(ANSWER_DEADLINE, body.collect()).await??.to_bytes()) };
    let bytes = bytes.await.context("the answer was broken off")?;
    serde_json::from_slice(&bytes).context("the answer cannot be read; is the server this version?")
}

/// For one step of a path, or one value of a query.
pub fn encoded(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}

#[derive(Clone)]
pub struct Server {
    has_tls: bool,
    host: String,
    port: u16,
}

impl Server {
    pub fn parse(url: &str) -> Option<Self> {
        let url: Uri = url.trim().parse().ok()?;
        let (has_tls, default_port) = match url.scheme_str()? {
            "http" => (false, 80),
            "https" => (true, 443),
            _ => return None,
        };
        let host = url.host()?;
        let port = match url.authority()?.as_str().strip_prefix(host)? {
            "" => default_port,
            port => port.strip_prefix(':')?.parse().ok()?,
        };
        (url.path() == "/").then(|| Self { has_tls, host: host.to_owned(), port })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn is_local(&self) -> bool {
        ambit_server::is_loopback(&self.host)
    }

    /// Whether a token sent there is hidden from the network.
    pub fn is_private(&self) -> bool {
        self.has_tls || self.is_local()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.port == other.port && (self.is_local() && other.is_local() || self.host == other.host)
    }

    async fn connect(&self) -> Result<http1::SendRequest<Full<Bytes>>> {
        let host = self.host.trim_matches(['[', ']']).to_owned();
        let tcp = TcpStream::connect((host.as_str(), self.port)).await?;
        tcp.set_nodelay(true)?;
        if !self.has_tls {
            return handshake(tcp).await;
        }
        handshake(ambit_upstream::tls_connector()?.connect(host.try_into()?, tcp).await?).await
    }
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<http1::SendRequest<Full<Bytes>>> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

impl std::fmt::Display for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "http{}://{}:{}", if self.has_tls { "s" } else { "" }, self.host, self.port)
    }
}
