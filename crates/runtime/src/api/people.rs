//! Signing in.

use ambit_core::{Name, Time};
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
