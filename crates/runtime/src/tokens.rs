//! Tokens: random, stored hashed, and carrying no authority of their own.

use ambit_core::{
    Actor, Digest, Role, SessionId, Span, Time, TokenId,
    admit::{self, Form, Principal, Refusal, Rows, Step, Token},
    policy::Policy,
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};

use crate::{
    Caller, Error, Result,
    api::{IssueToken, TokenView},
    caller::no_such_caller,
    tenant::Tenant,
};

/// The hash covers the prefix, so a token works in one form only.
pub(crate) const PREFIX: &str = "ambit_";
pub(crate) const LINK_PREFIX: &str = "ambit-link_";
pub(crate) const BROWSER_PREFIX: &str = "ambit-browser_";
const PERSONS_TOKEN_LASTS: Span = Span::days(30);

/// The tenant that a token names, and the id and hash to look it up by.
pub(crate) fn read<'t>(prefix: &str, text: &'t str) -> Option<(&'t str, TokenId, Digest)> {
    let (tenant, _secret) = text.strip_prefix(prefix)?.split_once('.')?;
    let hash = Digest::of(&[text.as_bytes()]);
    Some((tenant, id_of(hash), hash))
}

pub(crate) fn id_of(hash: Digest) -> TokenId {
    TokenId(u64::from_be_bytes(std::array::from_fn(|at| hash.0[at])))
}

/// A new token, and the text that shows it.
pub(crate) fn mint(
    tenant: &str,
    form: Form,
    holder: Actor,
    lasts: Option<Span>,
) -> (String, Token) {
    let prefix = match form {
        Form::Bearer | Form::Jwt => PREFIX,
        Form::Link => LINK_PREFIX,
        Form::BrowserByLink | Form::BrowserByPasskey | Form::BrowserByOidc => BROWSER_PREFIX,
    };
    let text = format!("{prefix}{tenant}.{}", new_secret().0);
    let (hash, issued_at) = (Digest::of(&[text.as_bytes()]), crate::now());
    let expires_at = lasts.map(|lasts| issued_at + lasts);
    (text, Token { id: id_of(hash), hash, holder, form, issued_at, expires_at, revoked: false })
}

/// A new secret for a session's token, and its hash.
pub(crate) fn new_secret() -> (String, Digest) {
    let secret = BASE64.encode(rand::random::<[u8; 32]>());
    let hash = Digest::of(&[secret.as_bytes()]);
    (secret, hash)
}

pub(crate) fn for_session(tenant: &str, session: SessionId, secret: &str) -> String {
    format!("{PREFIX}{tenant}.{session}.{secret}")
}

/// The tenant and session that a session's token names, and the hash of its secret.
pub(crate) fn read_session(bearer: &str) -> Option<(&str, SessionId, Digest)> {
    let (tenant, rest) = bearer.strip_prefix(PREFIX)?.split_once('.')?;
    let (session, secret) = rest.split_once('.')?;
    Some((tenant, session.parse().ok()?, Digest::of(&[secret.as_bytes()])))
}

fn view(token: Token) -> TokenView {
    let Token { id, holder, form, issued_at, expires_at, revoked, .. } = token;
    TokenView { token_id: id, holder, form, issued_at, expires_at, revoked, token: None }
}

impl Tenant {
    /// An operator's first request may be a stop, made while the store cannot be read.
    pub async fn learn_tokens(&self) -> Result<()> {
        self.remember(self.read(|records| records.rows.tokens()).await?);
        Ok(())
    }

    /// Stores a token that was earned by a proof from elsewhere, unless it is stored already.
    pub async fn admit_token(
        &self,
        principal: Principal,
        token: Token,
        spend: impl FnOnce(&mut dyn Rows, &Principal) -> Step<()> + Send + 'static,
    ) -> Result<Token> {
        let long_ago = crate::now() - Span::hours(1);
        let earned = self.lane.commit(move |batch| {
            batch.drop_tokens_spent_by(long_ago)?;
            admit::earn_token(batch, &principal, token, spend)
        });
        let token = earned.await?;
        self.tokens.write().retain(|_, (known, _)| {
            known.form == Form::Bearer || known.expires_at.is_none_or(|expiry| expiry > long_ago)
        });
        self.remember([token.clone()]);
        Ok(token)
    }

    pub fn remember(&self, tokens: impl IntoIterator<Item = Token>) {
        let mut known = self.tokens.write();
        for token in tokens {
            let revoked = token.revoked;
            known.entry(token.id).or_insert((token, Time(0))).0.revoked |= revoked;
        }
    }
}

impl Caller {
    pub async fn issue_token(&self, request: IssueToken) -> Result<TokenView> {
        self.recorded("token.issue", None, async {
            let snapshot = if self.is_on_host() {
                self.tenant.snapshot()?
            } else {
                self.require(&[Role::Owner])?
            };
            let policy = &snapshot.policy;
            let holder =
                policy.actor(&request.name).ok_or_else(|| no_such_caller(&request.name, policy))?;
            let is_person = matches!(holder, Actor::Person(_));
            // An owner who could mint an approver's token would be an approver.
            let borrows_power = is_person && holder != *self.actor()
                || policy.roles(&holder).iter().any(|role| role.is_issued_on_host())
                // It would outlast their place at the provider.
                || is_person && crate::people::needs_provider(policy, holder.name());
            if borrows_power && !self.is_on_host() {
                return Err(Error::forbidden(
                    "that token can be issued only on the server's host, with --data",
                ));
            }
            let lasts = request.expires_in.or(is_person.then_some(PERSONS_TOKEN_LASTS));
            if lasts == Some(Span::ZERO) {
                return Err(Error::invalid("a token that expires at once is of no use"));
            }
            let (text, token) = mint(&self.tenant.name, Form::Bearer, holder, lasts);
            let (principal, stored) = (self.principal(&snapshot), token.clone());
            self.tenant
                .lane
                .commit(move |rows| admit::issue_token(rows, &principal, stored))
                .await?;
            self.tenant.remember([token.clone()]);
            Ok(TokenView { token: Some(text), ..view(token) })
        })
        .await
    }

    /// All of the tenant's for those who oversee them, otherwise the caller's own.
    pub async fn tokens(&self) -> Result<Vec<TokenView>> {
        let policy = self.policy();
        let sees_all = self.may_revoke_any(&policy) || self.has_any(&policy, &[Role::Auditor]);
        let tokens = self.tenant.read(|records| records.rows.tokens()).await?;
        Ok(tokens.into_iter().filter(|token| sees_all || self.holds(token)).map(view).collect())
    }

    pub async fn revoke_token(&self, id: TokenId) -> Result<TokenView> {
        self.recorded("token.revoke", None, async {
            let snapshot = self.tenant.snapshot()?;
            let token = self.tenant.read(move |records| records.rows.token(id)).await?;
            let may = |token: &Token| self.may_revoke_any(&snapshot.policy) || self.holds(token);
            token.filter(may).ok_or(Refusal::NoSuch("token"))?;
            let principal = self.principal(&snapshot);
            let token = self
                .tenant
                .lane
                .commit(move |rows| admit::revoke_token(rows, &principal, id))
                .await?;
            self.tenant.remember([token.clone()]);
            Ok(view(token))
        })
        .await
    }

    /// A session has no say over its agent's own tokens.
    fn holds(&self, token: &Token) -> bool {
        token.holder == *self.actor() && self.packet().is_none()
    }

    fn may_revoke_any(&self, policy: &Policy) -> bool {
        self.is_on_host() || self.has_any(policy, &[Role::Owner, Role::Operator])
    }
}
