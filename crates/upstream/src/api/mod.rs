//! An HTTP API as an upstream. A call goes by its pinned definition, to the configured host only.

mod document;
mod oauth;
mod reply;

use std::sync::Arc;

use ambit_core::config::OAuthConfig;
use ambit_openapi::{Binding, HttpRequest};
pub use document::Described;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, StatusCode};

use self::oauth::OAuth;
use self::reply::Answer;
use crate::connector::{Connector, Target};
use crate::http::{Client, Request as Outgoing};
use crate::wire::{Failure, Gate, LinkState};
use crate::{Catalog, Fault, NotSent, Operation, Reply, Request, SetupError};

#[derive(Clone, PartialEq)]
pub struct ApiSpec {
    pub described: Described,
    pub oauth: Option<OAuthConfig>,
}

/// It may hold a credential that was written out.
impl std::fmt::Debug for ApiSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("ApiSpec { .. }")
    }
}

pub(crate) struct Api {
    described: Described,
    client: Arc<Client>,
    state: Arc<LinkState>,
    oauth: Option<OAuth>,
}

impl Api {
    pub fn new(spec: &ApiSpec, connector: &Connector) -> Result<Self, SetupError> {
        let Target::Http(client) = &connector.target else { return Err(SetupError::BadUrl) };
        Ok(Self {
            described: spec.described.clone(),
            client: Arc::clone(client),
            state: LinkState::new(Arc::clone(&connector.settings), None),
            oauth: spec.oauth.as_ref().map(OAuth::resolve).transpose()?,
        })
    }

    /// Reads the document. Only pinning needs this.
    pub fn catalog(&self) -> Result<Arc<Catalog>, Fault> {
        let endpoint = &self.client.endpoint;
        let headers = endpoint.headers.keys().map(|name| name.to_string());
        let query = endpoint.target.query().into_iter().flat_map(|query| query.split('&'));
        let query = query.filter_map(|pair| Some(pair.split('=').next()?.to_owned()));
        self.described
            .catalog(&headers.chain(query).collect::<Vec<_>>())
            .map(Arc::new)
            .map_err(Fault::new)
    }

    pub async fn send(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let Operation::Tool { pinned, arguments } = request.operation else {
            return Err(Failure::Unsent(Fault::new("an HTTP API has only tools")));
        };
        let Some(binding) = Binding::of(pinned.value()) else {
            return Ok(Reply::NotSent(NotSent::DefinitionChanged));
        };
        let key = request.listener.idempotency_key();
        let outgoing =
            binding.request(arguments, key.as_deref()).and_then(|it| self.outgoing(&binding, it));
        let mut outgoing = match outgoing {
            Ok(outgoing) => outgoing,
            Err(why) => return Ok(Reply::NotSent(NotSent::Unfit(why))),
        };
        if let Some(traceparent) = request.listener.traceparent().and_then(|it| it.try_into().ok())
        {
            outgoing.headers_mut().insert("traceparent", traceparent);
        }
        let mut token = None;
        if let Some(oauth) = &self.oauth {
            let bearer = oauth.token(&self.state).await.map_err(Failure::Unsent)?;
            outgoing.headers_mut().insert(AUTHORIZATION, bearer.clone());
            token = Some(bearer);
        }
        let own_query = self.client.endpoint.target.query().unwrap_or_default();
        let credentials = reply::credentials(&outgoing, own_query);
        let mut answer = exchange(&self.client, outgoing, request.may_send, &self.state).await?;
        answer.hide(&credentials);
        if let Some((oauth, token)) = self.oauth.as_ref().zip(token.as_ref())
            && answer.status == StatusCode::UNAUTHORIZED
        {
            oauth.forget(token).await;
        }
        let token = token.as_ref().and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        answer.into_reply(binding.is_safe(), &self.state.settings.secrets, token)
    }

    fn outgoing(&self, binding: &Binding, made: HttpRequest) -> Result<Outgoing, String> {
        let endpoint = &self.client.endpoint;
        let own_query = endpoint.target.query().unwrap_or_default();
        let name = |pair: &str| pair.split('=').next().unwrap_or_default().to_ascii_lowercase();
        let is_own = |pair: &str| {
            !pair.is_empty() && own_query.split('&').any(|own| name(own) == name(pair))
        };
        if made.query.split('&').any(is_own) {
            return Err("an argument would replace a parameter of the upstream's url".into());
        }
        let query: Vec<_> =
            [own_query, &made.query].into_iter().filter(|it| !it.is_empty()).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        let base = endpoint.target.path().trim_end_matches('/');
        let target = format!("{base}{}{mark}{}", made.path, query.join("&"));

        let mut outgoing = Outgoing::new(made.body.clone().into());
        *outgoing.method_mut() = binding.method.parse().map_err(|_| "its method is not HTTP's")?;
        *outgoing.uri_mut() =
            target.parse().map_err(|_| "its path and query are too long for a URL")?;
        let headers = outgoing.headers_mut();
        headers.clone_from(&endpoint.headers);
        headers.remove(CONTENT_TYPE);
        if headers.get(ACCEPT).is_some_and(|accept| !accept.is_sensitive()) {
            headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.5"));
        }
        // Some servers refuse a POST that does not say that it is empty.
        if !binding.is_safe() {
            headers.insert(CONTENT_LENGTH, made.body.len().into());
        }
        for (name, value) in made.headers {
            let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
            let header = header.filter(|(name, _)| !headers.contains_key(name));
            let (name, value) = header.ok_or_else(|| format!("the header {name} cannot be set"))?;
            headers.insert(name, value);
        }
        Ok(outgoing)
    }
}

/// Sends one request, at most once, and reads all of its answer.
async fn exchange(
    client: &Client,
    outgoing: Outgoing,
    may_send: Gate<'_>,
    state: &LinkState,
) -> Result<Answer, Failure> {
    let sent = std::sync::atomic::AtomicBool::new(false);
    let gate = || {
        let is_open = may_send();
        sent.store(is_open, std::sync::atomic::Ordering::Relaxed);
        is_open
    };
    let exchanged = async {
        let (head, mut body) = client.send(outgoing, &gate, state).await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = body.chunk().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > state.settings.max_result_bytes {
                return Err(Failure::TooLarge);
            }
        }
        body.release();
        Ok(Answer { status: head.status, headers: head.headers, body: bytes })
    };
    match tokio::time::timeout(state.settings.timeout, exchanged).await {
        Ok(answer) => answer,
        Err(_) if sent.into_inner() => Err(Failure::TimedOut),
        Err(_) => Err(Failure::Unsent(Fault::new("it did not take the request in time"))),
    }
}
