//! The keys under `identity`. The comments here are what editors show.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::stated;
use crate::{Name, Role, Span, words::word_list};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct IdentityConfig {
    /// What takes a passkey, besides an `irreversible` hand-over.
    pub passkey_for: Vec<PasskeyFor>,
    /// How long a browser stays signed in. Default: 12h.
    pub sign_in_lasts: Span,
    /// The OpenID Connect provider that people sign in with.
    #[serde(deserialize_with = "stated")]
    pub oidc: Option<OidcConfig>,
    /// Users and groups come from SCIM. Otherwise they come from the ID token, at each sign-in.
    pub scim: bool,
    /// The roles that members of each of the provider's groups hold.
    pub groups: BTreeMap<String, Vec<Role>>,
    /// For those under `people` who use the provider: their user name there.
    pub accounts: BTreeMap<Name, String>,
    /// Whose JWTs agents and services may present.
    pub issuers: BTreeMap<Name, IssuerConfig>,
}

impl Default for IdentityConfig {
    fn default() -> Self {
        Self {
            passkey_for: Vec::new(),
            sign_in_lasts: Span::hours(12),
            oidc: None,
            scim: false,
            groups: BTreeMap::new(),
            accounts: BTreeMap::new(),
            issuers: BTreeMap::new(),
        }
    }
}

impl IdentityConfig {
    /// Whether anyone outside the policy has a say in who its people are.
    pub fn has_provider(&self) -> bool {
        self.oidc.is_some() || self.scim
    }

    pub fn may_provide(&self, role: Role) -> bool {
        self.groups.values().flatten().any(|given| *given == role)
    }
}

word_list! {
    pub enum PasskeyFor {
        /// Approving any `external` or `irreversible` call, whatever its tool's `proof`.
        External,
        /// Any change that loosens the policy.
        Changes,
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OidcConfig {
    /// Its URL, exactly as its tokens give it.
    pub issuer: String,
    pub client_id: String,
    /// Usually `${NAME}`. Leave it out for a public client.
    #[serde(default, deserialize_with = "stated")]
    pub client_secret: Option<String>,
    /// Besides `openid`. Default: `email` and `profile`.
    #[serde(default = "usual_scopes")]
    pub scopes: Vec<String>,
    /// The claim that holds the user name. Default: `email`, which must be verified.
    #[serde(default = "email")]
    pub user_claim: String,
    /// Default: `groups`.
    #[serde(default = "groups")]
    pub groups_claim: String,
}

fn usual_scopes() -> Vec<String> {
    vec![email(), "profile".into()]
}

fn email() -> String {
    "email".into()
}

fn groups() -> String {
    "groups".into()
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssuerConfig {
    /// Its URL, exactly as its tokens give it.
    pub issuer: String,
    /// Where its keys are. Default: as its OpenID configuration says.
    #[serde(default, deserialize_with = "stated")]
    pub jwks_url: Option<String>,
    /// What `aud` must hold. Default: the public URL, with or without `/mcp`.
    #[serde(default, deserialize_with = "stated")]
    pub audience: Option<String>,
    /// For each `sub`, the agent or service that it is.
    pub subjects: BTreeMap<String, Name>,
}
