//! OAuth 2.0 client credentials. One token serves every call until shortly before it expires.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ambit_core::config::{ClientAuth, OAuthConfig};
use ambit_openapi::form_encoded;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::http::{Client, Endpoint, Request};
use crate::secrets::Secrets;
use crate::wire::LinkState;
use crate::{Fault, SetupError};

const USUAL_LIFE: Duration = Duration::from_secs(300);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct OAuth {
    client: Client,
    form: String,
    /// Held while fetching, so that waiting calls share one request.
    token: Mutex<Option<(HeaderValue, Instant)>>,
}

impl OAuth {
    pub fn resolve(config: &OAuthConfig) -> Result<Self, SetupError> {
        let mut secrets = Secrets::default();
        let (id, secret) =
            (secrets.resolve(&config.client_id)?, secrets.resolve(&config.client_secret)?);
        let mut endpoint = Endpoint::resolve(&config.token_url, &BTreeMap::new(), &mut secrets)?;
        let scope = config.scopes.join(" ");
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend((!scope.is_empty()).then_some(("scope", &*scope)));
        form.extend(config.audience.as_deref().map(|audience| ("audience", audience)));
        let headers = &mut endpoint.headers;
        match config.client_auth {
            ClientAuth::Body => form.extend([("client_id", &*id), ("client_secret", &*secret)]),
            ClientAuth::Basic => {
                let pair = form_encoded(&[(&id, &secret)]).replacen('=', ":", 1);
                let basic = sensitive(format!("Basic {}", BASE64_STANDARD.encode(pair)));
                headers.insert(
                    AUTHORIZATION,
                    basic.ok_or(SetupError::BadHeader("Authorization".into()))?,
                );
            }
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        Ok(Self {
            client: Client::new(endpoint),
            form: form_encoded(&form),
            token: Mutex::default(),
        })
    }

    /// The value of an `Authorization` header.
    pub async fn token(&self, state: &LinkState) -> Result<HeaderValue, Fault> {
        let fresh = async {
            let mut kept = self.token.lock().await;
            match kept.as_ref().filter(|(_, until)| Instant::now() < *until) {
                Some((token, _)) => Ok(token.clone()),
                None => Ok(kept.insert(self.fetch(state).await?).0.clone()),
            }
        };
        let late = || Fault::new("its token endpoint did not answer in time");
        tokio::time::timeout(PATIENCE, fresh).await.unwrap_or_else(|_| Err(late()))
    }

    /// The API has refused it, so the next call gets another.
    pub async fn forget(&self, refused: &HeaderValue) {
        self.token.lock().await.take_if(|(token, _)| token == refused);
    }

    /// Its answer is never quoted, since it may hold a secret.
    async fn fetch(&self, state: &LinkState) -> Result<(HeaderValue, Instant), Fault> {
        let mut request = Request::new(self.form.clone().into());
        (*request.method_mut(), *request.uri_mut()) =
            (Method::POST, self.client.endpoint.target.clone());
        request.headers_mut().clone_from(&self.client.endpoint.headers);
        let asked_at = Instant::now();
        let answer = super::exchange(&self.client, request, &|| true, state).await;
        let answer = answer.map_err(|_| Fault::new("its token endpoint could not be reached"))?;
        let granted: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let token = granted["access_token"].as_str().filter(|_| answer.status.is_success());
        let token =
            token.and_then(|token| sensitive(format!("Bearer {token}"))).ok_or_else(|| {
                Fault::new(format!(
                    "its token endpoint gave no token (HTTP {}); check `oauth`",
                    answer.status
                ))
            })?;
        let stated = &granted["expires_in"];
        let seconds = stated.as_u64().or_else(|| stated.as_str()?.parse().ok());
        let life = seconds.map_or(USUAL_LIFE, Duration::from_secs).min(LONGEST_LIFE);
        Ok((token, asked_at + life * 9 / 10))
    }
}

fn sensitive(value: String) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}
