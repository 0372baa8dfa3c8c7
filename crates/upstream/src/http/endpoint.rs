//! Where an HTTP upstream is, and how to connect to it.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::SetupError;
use crate::secrets::Secrets;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Endpoint {
    host: String,
    port: u16,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    /// The path and query.
    pub(crate) target: Uri,
    /// What every request carries.
    pub(crate) headers: HeaderMap,
}

impl Endpoint {
    pub fn resolve(
        url: &str,
        configured: &BTreeMap<String, String>,
        secrets: &mut Secrets,
    ) -> Result<Self, SetupError> {
        let url: Uri = secrets.resolve(url)?.parse().map_err(|_| SetupError::BadUrl)?;
        let authority = url.authority().ok_or(SetupError::BadUrl)?;
        let (user, address) =
            authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let host = authority.host().trim_matches(['[', ']']).to_owned();
        let (default_port, tls) = match url.scheme_str() {
            _ if host.is_empty() => return Err(SetupError::BadUrl),
            Some("http") => (80, None),
            Some("https") => {
                let name = host.clone().try_into().map_err(|_| SetupError::BadUrl)?;
                (443, Some((tls_connector()?, name)))
            }
            _ => return Err(SetupError::BadUrl),
        };
        let port = match address.strip_prefix(authority.host()).and_then(|p| p.strip_prefix(':')) {
            Some(port) => port.parse().map_err(|_| SetupError::BadUrl)?,
            None => default_port,
        };
        // Hosted servers often put a key in the path or query.
        url.path().split('/').chain(url.query()).for_each(|part| secrets.hide(part));
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = format!("{}{query}", url.path()).parse().map_err(|_| SetupError::BadUrl)?;

        let mut headers = HeaderMap::with_capacity(configured.len() + 12);
        headers.insert(HOST, address.parse().map_err(|_| SetupError::BadUrl)?);
        let agent = concat!("ambit/", env!("CARGO_PKG_VERSION"));
        headers.insert(USER_AGENT, HeaderValue::from_static(agent));
        if !user.is_empty() {
            let basic = basic_authorization(user, secrets);
            headers.insert(AUTHORIZATION, sensitive(&basic).ok_or(SetupError::BadUrl)?);
        }
        for (name, value) in configured {
            let bad = || SetupError::BadHeader(name.clone());
            let value = sensitive(secrets.resolve_secret(value)?.trim()).ok_or_else(bad)?;
            headers.insert(HeaderName::try_from(name).map_err(|_| bad())?, value);
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        Ok(Self { host, port, tls, target, headers })
    }

    pub(super) async fn connect(&self) -> io::Result<Box<dyn Stream>> {
        let tcp = TcpStream::connect((self.host.as_str(), self.port)).await?;
        tcp.set_nodelay(true)?;
        Ok(match &self.tls {
            Some((connector, name)) => Box::new(connector.connect(name.clone(), tcp).await?),
            None => Box::new(tcp),
        })
    }
}

fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn basic_authorization(user: &str, secrets: &mut Secrets) -> String {
    let pair = if user.contains(':') { user.to_owned() } else { format!("{user}:") };
    let decoded: Vec<u8> = percent_decode_str(&pair).collect();
    let value = format!("Basic {}", BASE64_STANDARD.encode(&decoded));
    for spelling in [user, &String::from_utf8_lossy(&decoded), &value] {
        secrets.hide(spelling);
    }
    value
}

pub fn tls_connector() -> Result<TlsConnector, SetupError> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(BuilderVerifierExt::with_platform_verifier)
        .map_err(|error| SetupError::Tls(error.to_string()))?;
    Ok(Arc::new(config.with_no_client_auth()).into())
}
