//! What reached a mock.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// One message. An HTTP request without one has its verb as its `method`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Received {
    /// The process id, or the session id; empty for HTTP without a session.
    pub connection: String,
    /// Empty for a response.
    pub method: String,
    /// `params.name`
    pub name: String,
    /// `params.arguments`, byte for byte.
    pub arguments: String,
    /// The whole message, byte for byte.
    pub body: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// The HTTP path and query.
    pub target: String,
    /// The port that an HTTP request came from, which tells TCP connections apart.
    pub peer_port: u16,
}

impl Received {
    pub(crate) fn new(connection: &str, body: &str) -> Self {
        let params = member(body, "params").unwrap_or_default();
        let text = |raw: Option<&str>| raw.and_then(|raw| serde_json::from_str(raw).ok());
        Self {
            connection: connection.to_owned(),
            method: text(member(body, "method")).unwrap_or_default(),
            name: text(member(params, "name")).unwrap_or_default(),
            arguments: member(params, "arguments").unwrap_or_default().to_owned(),
            body: body.to_owned(),
            ..Self::default()
        }
    }

    /// Something that happened, and was not a message.
    pub(crate) fn event(connection: &str, method: &str) -> Self {
        Self { connection: connection.to_owned(), method: method.to_owned(), ..Self::default() }
    }

    /// The message; `null` if it is not JSON that a `Value` can hold.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub(crate) fn id(&self) -> Option<&str> {
        member(&self.body, "id")
    }

    /// One member of `params`, which can be read whatever numbers the others hold.
    pub(crate) fn param(&self, key: &str) -> Value {
        let raw = member(&self.body, "params").and_then(|params| member(params, key));
        raw.and_then(|raw| serde_json::from_str(raw).ok()).unwrap_or_default()
    }
}

fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    members.get(key).map(|raw| raw.get())
}
