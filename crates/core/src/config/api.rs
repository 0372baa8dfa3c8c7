//! The keys of an upstream that is an HTTP API.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::words::word_list;

/// One operation, for an API that has no OpenAPI document.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndpointConfig {
    /// `GET`, `HEAD`, `POST`, `PUT`, `PATCH` or `DELETE`.
    pub method: String,
    /// After the upstream's `url`. Each `{name}` is an argument.
    pub path: String,
    /// What agents are told of it.
    pub description: Option<String>,
    /// Arguments that go in the query, each with its JSON Schema.
    #[serde(default)]
    pub query: BTreeMap<String, Value>,
    /// The same, for headers.
    #[serde(default)]
    pub headers: BTreeMap<String, Value>,
    /// Those of `query` and `headers` that every call must give.
    #[serde(default)]
    pub required: Vec<String>,
    /// The JSON Schema of the argument `body`. Default: it has none.
    pub body: Option<Value>,
    /// Send the body as a form, and not as JSON.
    #[serde(default)]
    pub form: bool,
}

impl EndpointConfig {
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
        let is_declared =
            |name: &String| self.query.contains_key(name) || self.headers.contains_key(name);
        if !methods.iter().any(|method| method.eq_ignore_ascii_case(&self.method)) {
            Err("an endpoint's `method` is GET, HEAD, POST, PUT, PATCH or DELETE")
        } else if !self.path.starts_with('/') || self.path.contains(['?', '#']) {
            Err("an endpoint's `path` starts with `/`, and its query goes under `query`")
        } else if !self.required.iter().all(is_declared) {
            Err("an endpoint's `required` names arguments under its `query` or `headers`")
        } else {
            Ok(())
        }
    }
}

word_list! {
    /// How a client shows its secret to a token endpoint.
    #[derive(Default)]
    pub enum ClientAuth { #[default] Basic, Body }
}

/// OAuth 2.0 client credentials. The first three may hold `${NAME}`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuthConfig {
    pub token_url: String,
    pub client_id: String,
    pub client_secret: String,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub audience: Option<String>,
    /// Default: `basic`.
    #[serde(default)]
    pub client_auth: ClientAuth,
}
