//! Signing in through an OpenID Connect provider: the code flow, with PKCE, state and nonce.

use std::sync::Arc;

use ambit_core::{
    Actor, Digest, Name, Span, Via,
    admit::{self, Form, Principal, Refusal, Rows},
    config::OidcConfig,
    directory::Claimed,
};
use ambit_upstream::{Grant, ask_provider, query_string};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    SignedIn,
    issuers::{Claims, Issuer, REFRESH_AFTER},
};
use crate::{
    Code, Error, Result, Runtime, signed,
    tenant::{Snapshot, Tenant},
    tokens,
};

/// How long someone has at their provider.
pub const SIGN_IN_TRIP_LASTS: Span = Span::minutes(10);

pub struct Departure {
    /// At the provider.
    pub url: String,
    /// The browser keeps it, and only a browser that has it can come back.
    pub ticket: String,
}

#[derive(Serialize, Deserialize)]
struct Trip {
    secret: String,
    next: String,
}

impl Trip {
    /// The state, the nonce or the PKCE verifier. None tells anything of the others.
    fn value(&self, name: &str) -> String {
        BASE64.encode(Digest::of(&[name.as_bytes(), b"\n", self.secret.as_bytes()]).0)
    }
}

fn failed(why: impl std::fmt::Display) -> Error {
    Error::new(Code::Unauthenticated, why.to_string())
}

fn provider(snapshot: &Snapshot) -> Result<(&OidcConfig, Issuer)> {
    let oidc =
        snapshot.policy.identity.oidc.as_ref().ok_or(Refusal::NoSuch("identity provider"))?;
    Ok((oidc, Issuer { url: oidc.issuer.clone(), jwks_url: None }))
}

impl Runtime {
    /// The tenants that have a provider.
    pub fn oidc_tenants(&self) -> Vec<Name> {
        let policies = self.served_policies().into_iter();
        policies.filter(|it| it.identity.oidc.is_some()).map(|it| it.tenant.clone()).collect()
    }

    /// Each tenant has its own, so that one provider's code is never sent to another.
    fn redirect_uri(&self, tenant: &str) -> String {
        format!("{}/auth/oidc/callback/{tenant}", self.public_url())
    }

    /// `next` is given back at the end.
    pub async fn begin_oidc(&self, tenant: &str, next: &str) -> Result<Departure> {
        let snapshot = self.served_tenant(tenant)?.snapshot()?;
        let (oidc, issuer) = provider(&snapshot)?;
        let published = self.issuers.published(&issuer, REFRESH_AFTER).await?;
        let endpoint = published.metadata.authorization_endpoint.as_ref();
        let endpoint = endpoint.ok_or_else(|| failed("it has no authorization endpoint"))?;
        let trip = Trip { secret: tokens::new_secret().0, next: next.into() };
        let scopes = oidc.scopes.iter().map(String::as_str).filter(|scope| *scope != "openid");
        let query = query_string(&[
            ("response_type", "code"),
            ("client_id", &oidc.client_id),
            ("redirect_uri", &self.redirect_uri(tenant)),
            ("scope", &["openid"].into_iter().chain(scopes).collect::<Vec<_>>().join(" ")),
            ("state", &trip.value("state")),
            ("nonce", &trip.value("nonce")),
            ("code_challenge", &BASE64.encode(Digest::of(&[trip.value("pkce").as_bytes()]).0)),
            ("code_challenge_method", "S256"),
        ]);
        let trip = serde_json::to_vec(&trip).map_err(Error::setup)?;
        Ok(Departure {
            url: format!("{endpoint}{}{query}", if endpoint.contains('?') { '&' } else { '?' }),
            ticket: signed::sign(&self.fleet_vault, ["oidc", tenant], &trip, SIGN_IN_TRIP_LASTS),
        })
    }

    /// `forbidden` means that the provider vouches for them, and that they have no access here.
    pub async fn finish_oidc(
        &self,
        tenant: &str,
        ticket: &str,
        state: &str,
        code: &str,
    ) -> Result<(SignedIn, String)> {
        let trip = signed::verify(&self.fleet_vault, ["oidc", tenant], ticket);
        let trip = trip.and_then(|bytes| serde_json::from_slice::<Trip>(&bytes).ok());
        let trip = trip.filter(|trip| trip.value("state") == state);
        let trip = trip.ok_or_else(|| failed("this browser did not begin it, or took too long"))?;
        let tenant = self.served_tenant(tenant)?;
        let snapshot = tenant.latest().await?;
        let claims = self.redeem(&snapshot, &trip, code).await?;
        let person = tenant.recognise(&snapshot, claimed(provider(&snapshot)?.0, &claims)).await?;
        let once = Digest::of(&[trip.secret.as_bytes()]);
        let spend = move |rows: &mut dyn Rows, _: &_| admit::spend_challenge(rows, once);
        let signed_in = tenant.sign_in(&snapshot, person, Form::BrowserByOidc, spend).await?;
        Ok((signed_in, trip.next))
    }

    async fn redeem(&self, snapshot: &Snapshot, trip: &Trip, code: &str) -> Result<Claims> {
        #[derive(Deserialize)]
        struct Tokens {
            id_token: String,
        }
        let (oidc, issuer) = provider(snapshot)?;
        let published = self.issuers.published(&issuer, REFRESH_AFTER).await?;
        let endpoint = published.metadata.token_endpoint.as_ref();
        let endpoint = endpoint.ok_or_else(|| failed("it has no token endpoint"))?;
        let (redirect_uri, verifier) =
            (self.redirect_uri(&snapshot.policy.tenant), trip.value("pkce"));
        let grant = Grant {
            fields: &[
                ("grant_type", "authorization_code"),
                ("code", code),
                ("redirect_uri", &redirect_uri),
                ("code_verifier", &verifier),
            ],
            client_id: &oidc.client_id,
            client_secret: oidc.client_secret.as_deref(),
        };
        let Tokens { id_token } = ask_provider(endpoint, Some(grant)).await.map_err(failed)?;
        let client = std::slice::from_ref(&oidc.client_id);
        let claims = self.issuers.verify(&issuer, client, &id_token).await?;
        if claims.texts("nonce") != [trip.value("nonce")] {
            return Err(failed("the ID token is for another sign-in"));
        }
        let party = Some(claims.texts("azp")).filter(|party| !party.is_empty());
        if party.unwrap_or_else(|| claims.audiences()) != client {
            return Err(failed("the ID token is for another client"));
        }
        Ok(claims)
    }
}

fn claimed(oidc: &OidcConfig, claims: &Claims) -> Claimed {
    let is_verified = claims.others.get("email_verified");
    let is_verified = is_verified.is_some_and(|flag| *flag == true || *flag == "true");
    let user_name = match oidc.user_claim.as_str() {
        "sub" => Some(claims.sub.as_str()),
        "email" if !is_verified => None,
        claim => claims.others.get(claim).and_then(Value::as_str),
    };
    Claimed {
        issuer: claims.iss.clone(),
        subject: claims.sub.clone(),
        user_name: user_name.map(Into::into),
        groups: claims.texts(&oidc.groups_claim).into_iter().map(Into::into).collect(),
    }
}

impl Tenant {
    async fn recognise(&self, snapshot: &Arc<Snapshot>, claimed: Claimed) -> Result<Name> {
        let subject = claimed.subject.clone();
        // The provider's word is taken on the policy's authority, under nobody's name.
        let principal = Principal { actor: Actor::Host, via: Via::Host, policy: snapshot.version };
        let (policy, id) =
            (Arc::clone(&snapshot.policy), format!("{:032x}", rand::random::<u128>()));
        let recognised = self.lane.commit(move |rows| {
            let (identity, now) = (&policy.identity, rows.now());
            admit::edit_directory(rows, &principal, identity, |directory| {
                directory.recognise(identity, claimed, &id, now)
            })
        });
        let person = recognised.await?;
        self.follow_directory().await?;
        person.map_err(|why| Error::forbidden(format!("subject {subject:?}: {why}")))
    }
}
