//! Reaching a provider of models, with its key.

use std::time::Duration;

use ambit_core::{
    config::{Api, ProviderConfig},
    model::Format,
};
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use serde_json::value::RawValue;
use tokio::time::timeout;

use crate::http::{Body, Client, Endpoint, Request};
use crate::secrets::Secrets;
use crate::wire::Failure;
use crate::{Fault, NotSent, SetupError};

/// The only headers of a client's that reach a provider, and of a provider's that come back.
const SENT_ON: &[&str] = &["anthropic-version", "anthropic-beta", "openai-beta"];
const SENT_BACK: &[&str] = &[
    "content-type",
    "request-id",
    "x-request-id",
    "retry-after",
    "retry-after-ms",
    "x-should-retry",
];

pub struct Provider {
    config: ProviderConfig,
    client: Client,
    secrets: Secrets,
}

pub struct ProviderRequest<'a> {
    pub format: Format,
    /// Anthropic's SDK marks beta requests so, in the query.
    pub is_beta: bool,
    /// The client's. Those that the policy sets win.
    pub headers: &'a HeaderMap,
    pub traceparent: Option<String>,
    pub body: Vec<u8>,
    /// Asked after connecting, just before the first byte is written.
    pub may_send: &'a (dyn Fn() -> bool + Sync),
}

pub enum Unanswered {
    NotSent(NotSent),
    Lost(Fault),
}

/// A reply that is arriving. Dropping it before its end disconnects.
pub struct Answering<'p> {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Body<'p>,
    patience: Duration,
}

impl Provider {
    pub fn new(config: &ProviderConfig) -> Result<Self, SetupError> {
        let (mut secrets, mut headers) = (Secrets::default(), config.headers.clone());
        let mut unless_set = |name: &str, value: String| {
            if !headers.keys().any(|set| set.eq_ignore_ascii_case(name)) {
                headers.insert(name.into(), value);
            }
        };
        if let Some(key) = &config.key {
            unless_set("authorization", format!("Bearer {key}"));
            // Servers that speak Anthropic's API take one or the other.
            if config.api == Api::Anthropic {
                unless_set("x-api-key", key.clone());
            }
        }
        let client = Client::new(Endpoint::resolve(&config.url, &headers, &mut secrets)?);
        Ok(Self { config: config.clone(), client, secrets })
    }

    pub fn config(&self) -> &ProviderConfig {
        &self.config
    }

    pub async fn send(&self, asked: ProviderRequest<'_>) -> Result<Answering<'_>, Unanswered> {
        let unsent = |fault| Unanswered::NotSent(NotSent::Unreachable(fault));
        let target = self.target(asked.format, asked.is_beta).parse();
        let mut request = Request::new(asked.body.into());
        *request.uri_mut() = target.map_err(|_| unsent(Fault::new("its url cannot be used")))?;
        *request.method_mut() = Method::POST;
        let own = &self.client.endpoint.headers;
        request.headers_mut().clone_from(own);
        copy(
            SENT_ON.iter().filter(|name| !own.contains_key(**name)),
            asked.headers,
            request.headers_mut(),
        );
        if let Some(traceparent) = asked.traceparent.and_then(|text| text.try_into().ok()) {
            request.headers_mut().insert("traceparent", traceparent);
        }
        let patience = self.config.timeout.into();
        let unreachable = |error| self.secrets.fault("it could not be reached", error);
        let sending = self.client.send_or(request, asked.may_send, &unreachable);
        match timeout(patience, sending).await.unwrap_or(Err(Failure::TimedOut)) {
            Ok((head, body)) => {
                let mut headers = HeaderMap::new();
                copy(SENT_BACK.iter(), &head.headers, &mut headers);
                Ok(Answering { status: head.status, headers, body, patience })
            }
            Err(Failure::Unsent(fault)) => Err(unsent(fault)),
            Err(Failure::Withdrawn) => Err(Unanswered::NotSent(NotSent::Withdrawn)),
            Err(failure) => Err(Unanswered::Lost(failure.into())),
        }
    }

    /// An error of the provider's without any secret that it quotes. None unless it is JSON.
    pub fn scrubbed(&self, error: &[u8]) -> Option<Box<RawValue>> {
        self.secrets.scrub_json(serde_json::from_slice(error).ok()?)
    }

    /// The same for the event with which a stream fails.
    pub fn scrubbed_event(&self, event: &[u8]) -> Vec<u8> {
        self.secrets.scrub(&String::from_utf8_lossy(event)).into_bytes()
    }

    /// OpenAI's base URLs have the version in them, and Anthropic's do not.
    fn target(&self, format: Format, is_beta: bool) -> String {
        let base = &self.client.endpoint.target;
        let path = base.path().trim_end_matches('/');
        let has_version = match self.config.api {
            Api::Openai => !path.is_empty(),
            Api::Anthropic => path.ends_with("/v1"),
        };
        let query: Vec<_> =
            base.query().into_iter().chain(is_beta.then_some("beta=true")).collect();
        let (version, mark) =
            (if has_version { "" } else { "/v1" }, if query.is_empty() { "" } else { "?" });
        [path, version, format.path(), mark, &query.join("&")].concat()
    }
}

fn copy<'n>(names: impl Iterator<Item = &'n &'static str>, from: &HeaderMap, to: &mut HeaderMap) {
    for name in names {
        for value in from.get_all(*name) {
            to.append(*name, value.clone());
        }
    }
}

impl Answering<'_> {
    /// None at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        Ok(timeout(self.patience, self.body.chunk()).await.unwrap_or(Err(Failure::TimedOut))?)
    }

    /// All that was wanted has been read, so the connection can serve another request.
    pub fn finish(&mut self) {
        self.body.release();
    }
}
