//! Agents and services that show a trusted issuer's JWT.
//!
//! One that has been verified is stored as a token, so the ledger names it, it can be revoked, and
//! each later call costs what any token's does.

use std::{collections::HashMap, sync::Arc, time::Instant};

use ambit_core::{
    Actor, Digest, Time, Via,
    admit::{Form, Principal, Token},
};
use parking_lot::RwLock;

use super::issuers::{Claims, Issuer, REFRESH_AFTER, refused};
use crate::{Caller, Code, Error, Result, Runtime, tenant::Tenant, tokens};

const LONGEST_JWT: usize = 16 << 10;
const MOST_REMEMBERED: usize = 10_000;
const MOST_TRIES: usize = 3;

/// By the hash of the whole text.
#[derive(Default)]
pub(crate) struct Verified(RwLock<HashMap<Digest, Standing>>);

#[derive(Clone)]
struct Standing {
    tenant: Arc<Tenant>,
    token: Token,
    /// The policy version that trusted it.
    policy: u64,
    verified_at: Instant,
}

impl Standing {
    /// It is verified again now and then, since its issuer may have withdrawn the key.
    fn holds(&self) -> bool {
        self.verified_at.elapsed() < REFRESH_AFTER
            && self.tenant.snapshot().is_ok_and(|now| now.version == self.policy)
    }
}

/// Each starts with the base64 of `{"`.
pub(crate) fn is_jwt(bearer: &str) -> bool {
    bearer.starts_with("ey")
}

impl Runtime {
    /// Every issuer that some tenant trusts.
    pub fn trusted_issuers(&self) -> Vec<String> {
        let policies = self.served_policies();
        let issuers = policies.iter().flat_map(|policy| policy.identity.issuers.values());
        let mut urls: Vec<_> = issuers.map(|issuer| issuer.issuer.clone()).collect();
        urls.sort();
        urls.dedup();
        urls
    }

    pub(crate) async fn identify_jwt(self: &Arc<Self>, jwt: &str) -> Result<Caller> {
        if jwt.len() > LONGEST_JWT {
            return Err(refused("it is longer than 16 KiB"));
        }
        let hash = Digest::of(&[jwt.as_bytes()]);
        let known = self.jwts.0.read().get(&hash).filter(|known| known.holds()).cloned();
        let Standing { tenant, token, .. } = match known {
            Some(known) => known,
            None => {
                let standing = Box::pin(self.verify_under_active_policy(jwt)).await?;
                let mut all = self.jwts.0.write();
                if all.len() >= MOST_REMEMBERED {
                    all.clear();
                }
                all.insert(hash, standing.clone());
                standing
            }
        };
        let caller = self.caller(tenant, token.holder.clone(), Via::Token(token.id))?;
        caller.accept(token).await?;
        Ok(caller)
    }

    async fn verify_under_active_policy(&self, jwt: &str) -> Result<Standing> {
        for _ in 0..MOST_TRIES {
            match self.verify_jwt(jwt).await {
                Err(error) if error.code == Code::Outdated => {}
                verified => return verified,
            }
        }
        Err(Error::new(Code::Busy, "the policy keeps changing; try again"))
    }

    async fn verify_jwt(&self, jwt: &str) -> Result<Standing> {
        // Only to find out whose keys to check it with.
        let said = jsonwebtoken::dangerous::insecure_decode::<Claims>(jwt);
        let said =
            said.map_err(|_| refused("it cannot be read, or lacks `iss`, `sub` or `exp`"))?;
        let (said, mut takers) = (said.claims, Vec::new());
        for tenant in self.known_tenants() {
            let Ok(snapshot) = tenant.snapshot() else { continue };
            for trusted in snapshot.policy.identity.issuers.values() {
                let audiences = match &trusted.audience {
                    Some(audience) => vec![audience.clone()],
                    None => {
                        ["", "/", "/mcp"].map(|end| format!("{}{end}", self.public_url())).into()
                    }
                };
                let holder =
                    trusted.subjects.get(&said.sub).and_then(|it| snapshot.policy.actor(it));
                if let Some(holder @ (Actor::Agent(_) | Actor::Service(_))) = holder
                    && trusted.issuer == said.iss
                    && audiences.iter().any(|own| said.audiences().contains(&own.as_str()))
                {
                    let issuer =
                        Issuer { url: said.iss.clone(), jwks_url: trusted.jwks_url.clone() };
                    takers.push((Arc::clone(&tenant), snapshot.version, holder, issuer, audiences));
                }
            }
        }
        let (tenant, policy, holder, issuer, audiences) = match (takers.pop(), takers.is_empty()) {
            (Some(only), true) => only,
            (Some(_), false) => return Err(refused("it would be more than one caller")),
            (None, _) => return Err(refused("no policy names its issuer, audience and subject")),
        };
        let claims = self.issuers.verify(&issuer, &audiences, jwt).await?;
        let (issued_at, expires_at) = (crate::now(), Time((claims.exp * 1000.0) as i64));
        if expires_at <= issued_at {
            return Err(refused("it has expired"));
        }
        // Without the signature, since another one for the same claims must not undo a revocation.
        let signed = jwt.rsplit_once('.').map_or(jwt, |(signed, _)| signed);
        let hash = Digest::of(&[format!("jwt {holder} {signed}").as_bytes()]);
        let (id, expires_at) = (tokens::id_of(hash), Some(expires_at));
        let principal = Principal { actor: holder.clone(), via: Via::Token(id), policy };
        let token =
            Token { id, hash, holder, form: Form::Jwt, issued_at, expires_at, revoked: false };
        let known = tenant.tokens.read().get(&id).map(|(token, _)| token.clone());
        let token = match known {
            Some(token) => token,
            None => match tenant.admit_token(principal, token, |_, _| Ok(())).await {
                Err(error) if error.code == Code::Outdated => {
                    tenant.catch_up(policy + 1).await?;
                    return Err(error);
                }
                admitted => admitted?,
            },
        };
        Ok(Standing { tenant, token, policy, verified_at: Instant::now() })
    }
}
