//! People, their passkeys, and signing in.

use ambit_core::{
    Name, PasskeyId, Role, Time,
    passkey::{Assertion, Bytes},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AskLink {
    /// A person.
    pub name: Name,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignInLink {
    /// It signs in whoever opens it and confirms, once.
    pub url: String,
    pub person: Name,
    pub expires_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PersonView {
    pub name: Name,
    pub roles: Vec<Role>,
    /// False for someone whom the policy names and their identity provider has shut out.
    pub has_access: bool,
    /// Their user name at the identity provider.
    pub account: Option<String>,
    pub passkeys: Vec<PasskeyView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PasskeyView {
    /// The start of its public key's SHA-256.
    pub passkey_id: PasskeyId,
    pub label: String,
    pub enrolled_at: Time,
    pub last_used_at: Option<Time>,
}

/// What a browser needs to ask a passkey.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Challenge {
    pub challenge: Bytes,
    /// It comes back with the answer, and the challenge is worked out again from it.
    pub nonce: String,
    pub origin: String,
    pub rp_id: String,
    /// The person's own passkeys. Nobody's, for signing in.
    pub credentials: Vec<Bytes>,
    pub user_handle: Option<Bytes>,
    pub user_name: Option<String>,
}

/// A passkey's answer to a challenge.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PasskeyAnswer {
    pub credential: Bytes,
    pub user_handle: Option<Bytes>,
    #[serde(flatten)]
    pub assertion: Assertion,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NewPasskey {
    pub label: String,
    pub nonce: String,
    pub credential: Bytes,
    pub client_data: Bytes,
    pub authenticator_data: Bytes,
    pub public_key: Bytes,
    pub algorithm: i32,
}
