//! The `params` of a request or notification.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Capabilities, method, read};

/// The members of every method in one struct, so that params are scanned once whatever the method.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Params<'a> {
    /// Of a tool or prompt.
    #[serde(borrow, deserialize_with = "read::optional_text")]
    pub name: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub arguments: Option<&'a RawValue>,
    #[serde(borrow, deserialize_with = "read::optional_text")]
    pub uri: Option<Cow<'a, str>>,
    #[serde(borrow, deserialize_with = "read::optional_text")]
    pub task_id: Option<Cow<'a, str>>,
    #[serde(borrow, deserialize_with = "read::optional_text")]
    pub cursor: Option<Cow<'a, str>>,
    /// Answers to an `input_required` result.
    #[serde(borrow)]
    pub input_responses: Option<&'a RawValue>,
    #[serde(borrow, deserialize_with = "read::optional_text")]
    pub request_state: Option<Cow<'a, str>>,
    /// Of `initialize`. Modern requests carry theirs in [`Meta`].
    #[serde(borrow, deserialize_with = "read::optional_text")]
    pub protocol_version: Option<Cow<'a, str>>,
    /// Of `initialize`. Modern requests carry theirs in [`Meta`].
    pub capabilities: Option<Capabilities>,
    /// Of `notifications/cancelled`.
    #[serde(borrow)]
    pub request_id: Option<&'a RawValue>,
    /// Of `logging/setLevel`.
    #[serde(borrow, deserialize_with = "read::optional_text")]
    pub level: Option<Cow<'a, str>>,
    /// These three are of `completion/complete`.
    #[serde(borrow, rename = "ref")]
    pub reference: Option<&'a RawValue>,
    #[serde(borrow)]
    pub argument: Option<&'a RawValue>,
    #[serde(borrow)]
    pub context: Option<&'a RawValue>,
    /// The filter of `subscriptions/listen`.
    #[serde(borrow)]
    pub notifications: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta", deserialize_with = "meta_or_null")]
    pub meta: Meta<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Meta<'a> {
    #[serde(
        borrow,
        rename = "io.modelcontextprotocol/protocolVersion",
        deserialize_with = "read::optional_text"
    )]
    pub protocol_version: Option<Cow<'a, str>>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub client_capabilities: Option<Capabilities>,
    #[serde(
        borrow,
        rename = "io.modelcontextprotocol/logLevel",
        deserialize_with = "read::optional_text"
    )]
    pub log_level: Option<Cow<'a, str>>,
    #[serde(borrow, rename = "progressToken")]
    pub progress_token: Option<&'a RawValue>,
    #[serde(borrow)]
    pub traceparent: Option<&'a RawValue>,
}

fn meta_or_null<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Meta<'de>, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

impl<'a> Params<'a> {
    /// Refuses a repeated member, which two readers could take differently.
    pub fn parse(params: Option<&'a RawValue>) -> serde_json::Result<Self> {
        params.map_or_else(|| Ok(Self::default()), |params| read::object(params.get()))
    }

    /// The arguments, or `{}` if they are absent or null.
    pub fn arguments_or_empty(&self) -> &'a RawValue {
        self.arguments.unwrap_or(read::empty_object())
    }

    /// What `Mcp-Name` mirrors for this method.
    pub fn subject(&self, method: &str) -> Option<&str> {
        match method {
            method::CALL_TOOL | method::GET_PROMPT => self.name.as_deref(),
            method::READ_RESOURCE => self.uri.as_deref(),
            method::GET_TASK | method::UPDATE_TASK | method::CANCEL_TASK => self.task_id.as_deref(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> serde_json::Result<Params<'_>> {
        Params::parse(Some(serde_json::from_str(text).unwrap()))
    }

    #[test]
    fn a_modern_call_is_read_whole() {
        let params = parse(
            r#"{"name":"pay","arguments":{"n":1e400},"requestState":"s","inputResponses":{},"_meta":{
                "io.modelcontextprotocol/protocolVersion":"2026-07-28","progressToken":7,"x":[],
                "io.modelcontextprotocol/clientCapabilities":{"sampling":{}}}}"#,
        )
        .unwrap();
        assert_eq!(params.subject(method::CALL_TOOL), Some("pay"));
        assert_eq!(params.arguments_or_empty().get(), r#"{"n":1e400}"#);
        assert_eq!(params.request_state.as_deref(), Some("s"));
        assert_eq!(params.meta.protocol_version.as_deref(), Some("2026-07-28"));
        assert_eq!(params.meta.progress_token.unwrap().get(), "7");
        assert!(params.meta.client_capabilities.unwrap().sampling);
    }

    #[test]
    fn null_members_read_as_absent() {
        let params = parse(r#"{"arguments":null,"_meta":null,"cursor":null}"#).unwrap();
        assert_eq!(params.arguments_or_empty().get(), "{}");
    }

    #[test]
    fn repeated_members_and_arrays_are_refused() {
        assert!(parse(r#"{"name":"read","name":"delete"}"#).is_err());
        assert!(parse(r#"{"arguments":{},"arguments":{"a":1}}"#).is_err());
        assert!(parse(r#"["delete"]"#).is_err());
    }
}
