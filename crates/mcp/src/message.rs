//! Reading one JSON-RPC message.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{code, read};

/// Ids stay raw, so that a reply carries exactly the id that was sent.
#[derive(Debug)]
pub enum Message<'a> {
    Request { id: &'a RawValue, method: Cow<'a, str>, params: Option<&'a RawValue> },
    Notification { method: Cow<'a, str>, params: Option<&'a RawValue> },
    Result { id: &'a RawValue, result: &'a RawValue },
    Error { id: Option<&'a RawValue>, error: &'a RawValue },
}

/// Why bytes are not a message. It never quotes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the message is not valid JSON")]
    NotJson,
    #[error("batches are not supported: send one message at a time")]
    Batch,
    #[error("the message is not valid JSON-RPC 2.0: {0}")]
    Invalid(&'static str),
}

impl Malformed {
    pub fn code(self) -> i64 {
        match self {
            Malformed::NotJson => code::PARSE_ERROR,
            Malformed::Batch | Malformed::Invalid(_) => code::INVALID_REQUEST,
        }
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow, default, deserialize_with = "read::optional_text")]
    jsonrpc: Option<Cow<'a, str>>,
    #[serde(borrow, default, deserialize_with = "read::present")]
    id: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "read::optional_text")]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let text = str::from_utf8(bytes).map_err(|_| Malformed::NotJson)?;
        let Envelope { jsonrpc, id, method, params, result, error } =
            read::object(text).map_err(|_| diagnose(text))?;
        if jsonrpc.as_deref() != Some("2.0") {
            return Err(Malformed::Invalid("`jsonrpc` must be \"2.0\""));
        }
        match (method, id, result, error) {
            (Some(method), None, None, None) => Ok(Message::Notification { method, params }),
            (Some(method), Some(id), None, None) => {
                Ok(Message::Request { id: checked(id)?, method, params })
            }
            (None, Some(id), Some(result), None) => {
                Ok(Message::Result { id: checked(id)?, result })
            }
            (None, id, None, Some(error)) => {
                let id = id.filter(|id| id.get() != "null").map(checked).transpose()?;
                Ok(Message::Error { id, error })
            }
            _ => Err(Malformed::Invalid("it must be one request, notification, result or error")),
        }
    }
}

fn checked(id: &RawValue) -> Result<&RawValue, Malformed> {
    match id.get().as_bytes().first() {
        Some(b'"' | b'-' | b'0'..=b'9') => Ok(id),
        _ => Err(Malformed::Invalid("`id` must be a string or a number")),
    }
}

fn diagnose(text: &str) -> Malformed {
    match serde_json::from_str::<&RawValue>(text).map(|json| json.get().as_bytes().first()) {
        Err(_) => Malformed::NotJson,
        Ok(Some(b'[')) => Malformed::Batch,
        Ok(Some(b'{')) => Malformed::Invalid("a member is repeated or has the wrong type"),
        Ok(_) => Malformed::Invalid("it must be an object"),
    }
}

/// The `error` member of a response.
#[derive(Debug, Deserialize)]
pub struct ErrorObject<'a> {
    pub code: i64,
    #[serde(borrow, default)]
    pub message: Cow<'a, str>,
    #[serde(borrow)]
    pub data: Option<&'a RawValue>,
}

impl<'a> ErrorObject<'a> {
    pub fn parse(error: &'a RawValue) -> Option<Self> {
        read::object(error.get()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_params_are_kept_digit_for_digit() {
        let text =
            br#"{"jsonrpc":"2.0","id":12345678901234567890123,"method":"m","params":{"n":1.10}}"#;
        let Ok(Message::Request { id, method, params }) = Message::parse(text) else { panic!() };
        assert_eq!(id.get(), "12345678901234567890123");
        assert!(matches!(method, Cow::Borrowed("m")));
        assert_eq!(params.unwrap().get(), r#"{"n":1.10}"#);
    }

    #[test]
    fn each_kind_of_message_is_told_apart() {
        let parse = |text: &'static str| Message::parse(text.as_bytes()).unwrap();
        assert!(matches!(parse(r#"{"jsonrpc":"2.0","method":"m"}"#), Message::Notification { .. }));
        assert!(matches!(
            parse(r#"{"jsonrpc":"2.0","id":"a","result":{},"error":null}"#),
            Message::Result { .. }
        ));
        assert!(matches!(
            parse(r#"{"jsonrpc":"2.0","id":null,"error":{"code":1}}"#),
            Message::Error { id: None, .. }
        ));
    }

    #[test]
    fn ambiguous_messages_are_refused() {
        for (text, want) in [
            (r#"{"jsonrpc":"2.0","id":1,"method":"a","method":"b"}"#, code::INVALID_REQUEST),
            (r#"{"jsonrpc":"2.0","id":1,"method":"a","\u006dethod":"b"}"#, code::INVALID_REQUEST),
            (r#"{"jsonrpc":"2.0","method":"a","params":null,"params":{}}"#, code::INVALID_REQUEST),
            (r#"{"jsonrpc":"2.0","id":null,"method":"a"}"#, code::INVALID_REQUEST),
            (r#"{"jsonrpc":"2.0","id":1,"method":"a","result":{}}"#, code::INVALID_REQUEST),
            (r#"{"id":1,"method":"a"}"#, code::INVALID_REQUEST),
            (r#"["2.0",1,"a",null,null,null]"#, code::INVALID_REQUEST),
            (r#"{"jsonrpc":"2.0","method":"a"} x"#, code::PARSE_ERROR),
            ("", code::PARSE_ERROR),
        ] {
            assert_eq!(Message::parse(text.as_bytes()).unwrap_err().code(), want, "{text}");
        }
        assert_eq!(Message::parse(b" [{}]").unwrap_err(), Malformed::Batch);
    }
}
