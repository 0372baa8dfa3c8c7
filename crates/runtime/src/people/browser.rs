//! One-time sign-in links, and the token that a signed-in browser holds.

use std::sync::Arc;

use ambit_core::{
    Actor, Name, Span, Time, Via,
    admit::{self, Form, Principal, Rows, Step},
};

use crate::{
    Caller, Code, Error, Result, Runtime,
    api::{AskLink, SignInLink},
    caller::no_such_caller,
    tenant::{Snapshot, Tenant},
    tokens,
};

const LINK_LASTS: Span = Span::minutes(15);

/// What a browser is given to keep.
pub struct SignedIn {
    pub secret: String,
    pub expires_at: Time,
    pub lasts: Span,
}

impl Runtime {
    /// For the process that serves the data folder, and so has its authority.
    pub async fn sign_in_link(self: &Arc<Self>, tenant: &str, person: &str) -> Result<SignInLink> {
        let tenant = self.served_tenant(tenant)?;
        let host = self.caller(tenant, Actor::Host, Via::Host)?;
        host.sign_in_link(AskLink { name: person.into() }).await
    }

    /// Whom a link would sign in. Asking does not spend it.
    pub async fn link_holder(self: &Arc<Self>, link: &str) -> Result<Name> {
        Ok(self.identify_link(link).await?.actor().name().into())
    }

    pub async fn sign_in_by_link(self: &Arc<Self>, link: &str) -> Result<SignedIn> {
        let caller = self.identify_link(link).await?;
        let snapshot = caller.tenant.snapshot()?;
        let (person, link) = (caller.actor().name().into(), caller.via());
        let spend = move |rows: &mut dyn Rows, principal: &Principal| match link {
            Via::Token(id) => {
                admit::revoke_token(rows, &Principal { via: link, ..principal.clone() }, id)
                    .map(drop)
            }
            Via::Session(_) | Via::Host => Err(admit::Refusal::Revoked.into()),
        };
        caller.tenant.sign_in(&snapshot, person, Form::BrowserByLink, spend).await
    }

    /// Takes only what `SignedIn` gave. A bearer token is no cookie, and a cookie is no bearer token.
    pub async fn identify_browser(self: &Arc<Self>, secret: &str) -> Result<Caller> {
        let caller = self.identify_token(tokens::BROWSER_PREFIX, secret).await?;
        caller.confirm().await?;
        Ok(caller)
    }

    /// For stops, which must work while the store does not.
    pub async fn identify_browser_cached(self: &Arc<Self>, secret: &str) -> Result<Caller> {
        self.identify_token(tokens::BROWSER_PREFIX, secret).await
    }

    async fn identify_link(self: &Arc<Self>, link: &str) -> Result<Caller> {
        let identified = async {
            let caller = self.identify_token(tokens::LINK_PREFIX, link).await?;
            caller.confirm().await.map(|()| caller)
        };
        identified.await.map_err(|error| match error.code {
            Code::Unauthenticated => Error::new(
                Code::Unauthenticated,
                "this link has been used or has expired; `ambit sign-in NAME` on the server's \
                 host prints another",
            ),
            _ => error,
        })
    }

    pub(crate) fn served_tenant(&self, name: &str) -> Result<Arc<Tenant>> {
        let tenant = self.known_tenant(name).filter(|tenant| tenant.is_served());
        tenant.ok_or_else(|| admit::Refusal::NoSuch("tenant").into())
    }
}

impl Tenant {
    /// Gives a person's browser its token, in one commit with `spend`, which uses up their proof.
    pub(super) async fn sign_in(
        &self,
        snapshot: &Snapshot,
        person: Name,
        form: Form,
        spend: impl FnOnce(&mut dyn Rows, &Principal) -> Step<()> + Send + 'static,
    ) -> Result<SignedIn> {
        let policy = Arc::clone(&snapshot.policy);
        let (actor, lasts) = (Actor::Person(person.clone()), policy.identity.sign_in_lasts);
        let (secret, token) = tokens::mint(&self.name, form, actor.clone(), Some(lasts));
        let principal = Principal { actor, via: Via::Token(token.id), policy: snapshot.version };
        let expires_at = token.issued_at + lasts;
        let spend = move |rows: &mut dyn Rows, principal: &Principal| {
            admit::check_access(rows, &policy.identity, &person)?;
            spend(rows, principal)
        };
        self.admit_token(principal, token, spend).await?;
        Ok(SignedIn { secret, expires_at, lasts })
    }
}

impl Caller {
    pub async fn sign_in_link(&self, request: AskLink) -> Result<SignInLink> {
        self.recorded("link.issue", None, async {
            // Not even for oneself: a link can enrol a passkey, and a stolen token must not.
            if !self.is_on_host() {
                return Err(Error::forbidden("a sign-in link is made only on the server's host"));
            }
            let snapshot = self.tenant.snapshot()?;
            let (name, policy) = (request.name, &snapshot.policy);
            let holder = policy.actor(&name).ok_or_else(|| no_such_caller(&name, policy))?;
            if !matches!(holder, Actor::Person(_)) {
                return Err(Error::invalid(format!("{holder} is not a person, so cannot sign in")));
            }
            let (link, token) =
                tokens::mint(&self.tenant.name, Form::Link, holder, Some(LINK_LASTS));
            let (principal, stored) = (self.principal(&snapshot), token.clone());
            self.tenant
                .lane
                .commit(move |rows| admit::issue_token(rows, &principal, stored))
                .await?;
            Ok(SignInLink {
                url: format!("{}/sign-in?link={link}", self.runtime.public_url()),
                person: name,
                expires_at: token.issued_at + LINK_LASTS,
            })
        })
        .await
    }

    /// Revokes the token that the caller showed.
    pub async fn sign_out(&self) -> Result<()> {
        match self.via() {
            Via::Token(id) => self.revoke_token(id).await.map(drop),
            Via::Session(_) | Via::Host => Ok(()),
        }
    }
}
