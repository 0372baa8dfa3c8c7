//! What issuers publish, fetched when it is needed, and checking a JWT against it.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use ambit_core::policy::is_private_url;
use ambit_upstream::ask_provider;
use jsonwebtoken::{
    DecodingKey, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use crate::{Code, Error, Result};

pub(super) const REFRESH_AFTER: Duration = Duration::from_secs(5 * 60);
/// While an issuer cannot be reached, its keys are good for this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60 * 60);
/// Anyone can send a JWT with an unknown key, and that must not flood its issuer.
const ASK_AT_MOST_EVERY: Duration = Duration::from_secs(2);
const MOST_KEYS: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Issuer {
    pub url: String,
    pub jwks_url: Option<String>,
}

#[derive(Default)]
pub(crate) struct Issuers(parking_lot::Mutex<HashMap<Issuer, Arc<Known>>>);

#[derive(Default)]
struct Known {
    published: parking_lot::Mutex<Option<Arc<Published>>>,
    /// Held while it is being asked.
    asked_at: Mutex<Option<Instant>>,
}

pub(super) struct Published {
    pub metadata: Metadata,
    keys: Vec<Jwk>,
    fetched_at: Instant,
}

#[derive(Deserialize)]
pub(super) struct Metadata {
    issuer: String,
    jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Claims {
    pub iss: String,
    pub sub: String,
    pub exp: f64,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

impl Claims {
    pub fn audiences(&self) -> Vec<&str> {
        self.texts("aud")
    }

    /// A claim that is one text, or a list of them.
    pub fn texts(&self, claim: &str) -> Vec<&str> {
        match self.others.get(claim) {
            Some(Value::Array(all)) => all.iter().filter_map(Value::as_str).collect(),
            one => one.and_then(Value::as_str).into_iter().collect(),
        }
    }
}

pub(super) fn refused(why: &str) -> Error {
    Error::new(Code::Unauthenticated, format!("the JWT is refused: {why}"))
}

impl Issuers {
    pub(super) async fn published(
        &self,
        issuer: &Issuer,
        within: Duration,
    ) -> Result<Arc<Published>> {
        let known = Arc::clone(self.0.lock().entry(issuer.clone()).or_default());
        let newer_than =
            |age| known.published.lock().clone().filter(|it| it.fetched_at.elapsed() < age);
        if let Some(published) = newer_than(within) {
            return Ok(published);
        }
        let mut asked_at = known.asked_at.lock().await;
        if asked_at.is_none_or(|at| at.elapsed() >= ASK_AT_MOST_EVERY) {
            match fetch(issuer).await {
                Ok(published) => *known.published.lock() = Some(Arc::new(published)),
                Err(why) => tracing::warn!("the keys of {} cannot be had: {why}", issuer.url),
            }
            *asked_at = Some(Instant::now());
        }
        let why = "the issuer's keys cannot be had; see the server's log";
        newer_than(GIVE_UP_AFTER).ok_or_else(|| Error::new(Code::Busy, why))
    }

    /// Checks the signature, algorithm, issuer, audience and times.
    pub(super) async fn verify(
        &self,
        issuer: &Issuer,
        audiences: &[String],
        jwt: &str,
    ) -> Result<Claims> {
        super::signatures::install();
        let header = jsonwebtoken::decode_header(jwt).map_err(|_| refused("it cannot be read"))?;
        if header.crit.is_some() {
            return Err(refused("it has critical extensions"));
        }
        let mut checks = Validation::new(header.alg);
        checks.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        checks.set_issuer(&[&issuer.url]);
        checks.set_audience(audiences);
        checks.validate_nbf = true;
        let fits = |key: &&Jwk| {
            let common = &key.common;
            (header.kid.is_none() || header.kid == common.key_id)
                && common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature)
                && common.key_algorithm.is_none_or(|it| it.to_string().parse() == Ok(header.alg))
        };
        // The second time round, for a key that the issuer has only just published.
        for within in [REFRESH_AFTER, ASK_AT_MOST_EVERY] {
            let published = self.published(issuer, within).await?;
            let keys = published.keys.iter().filter(fits);
            for key in keys.filter_map(|key| DecodingKey::from_jwk(key).ok()) {
                let error = match jsonwebtoken::decode(jwt, &key, &checks) {
                    Ok(verified) => return Ok(verified.claims),
                    Err(error) => error.into_kind(),
                };
                return Err(refused(match error {
                    ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => continue,
                    ErrorKind::ExpiredSignature => "it has expired",
                    ErrorKind::ImmatureSignature => "it is not valid yet",
                    ErrorKind::InvalidAudience => "it is for another audience",
                    ErrorKind::InvalidIssuer => "it is from another issuer",
                    _ => "it needs `iss`, `sub`, `aud` and `exp`, each of the usual type",
                }));
            }
        }
        Err(refused("no public key of its issuer signed it"))
    }
}

async fn fetch(issuer: &Issuer) -> Result<Published, String> {
    #[derive(Deserialize)]
    struct Keys {
        keys: Vec<Value>,
    }
    let metadata = match issuer.jwks_url.clone() {
        Some(jwks_uri) => Metadata {
            issuer: issuer.url.clone(),
            jwks_uri,
            authorization_endpoint: None,
            token_endpoint: None,
        },
        None => discover(&issuer.url).await?,
    };
    let Keys { keys } =
        ask_provider(&metadata.jwks_uri, None).await.map_err(|it| it.to_string())?;
    // One key of a kind that we do not know must not spoil the others.
    let keys = keys.into_iter().filter_map(|key| serde_json::from_value(key).ok());
    Ok(Published { metadata, keys: keys.take(MOST_KEYS).collect(), fetched_at: Instant::now() })
}

async fn discover(issuer: &str) -> Result<Metadata, String> {
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let found: Metadata = ask_provider(&url, None).await.map_err(|fault| fault.to_string())?;
    if found.issuer != issuer {
        return Err(format!("it calls itself {:?}, and the policy must too", found.issuer));
    }
    // An issuer elsewhere must not point us at a plain port of this machine.
    let is_fit = |url: &String| {
        is_private_url(url) && (url.starts_with("https:") || issuer.starts_with("http:"))
    };
    let endpoints = found.authorization_endpoint.iter().chain(&found.token_endpoint);
    if !endpoints.chain([&found.jwks_uri]).all(is_fit) {
        return Err("it names a URL that is not https".into());
    }
    Ok(found)
}
