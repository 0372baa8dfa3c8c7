//! Sorting what an upstream sends.

use ambit_mcp::{Malformed, Message, RawObject, code, method, write};
use serde_json::value::RawValue;

use crate::ListKind;

/// Ids and tokens are `None` if they are not one of Ambit's, which are all numbers.
pub(crate) enum Incoming {
    Answer {
        id: Option<u64>,
        answer: Answer,
    },
    Progress {
        token: Option<u64>,
        params: Box<RawValue>,
    },
    Log(Box<RawValue>),
    Question(Question),
    Changed(ListKind),
    /// The URI of a resource.
    Updated(String),
    Other,
}

pub(crate) enum Answer {
    Result(Box<RawValue>),
    Error(Box<RawValue>),
}

/// A legacy server's request to its client.
pub(crate) struct Question {
    id: Box<RawValue>,
    pub method: String,
    pub params: Option<Box<RawValue>>,
}

impl Incoming {
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        Ok(match Message::parse(bytes)? {
            Message::Result { id, result } => {
                Self::Answer { id: number(id), answer: Answer::Result(result.to_owned()) }
            }
            Message::Error { id, error } => {
                Self::Answer { id: id.and_then(number), answer: Answer::Error(error.to_owned()) }
            }
            Message::Request { id, method, params } => Self::Question(Question {
                id: id.to_owned(),
                method: method.into_owned(),
                params: params.map(ToOwned::to_owned),
            }),
            Message::Notification { method, params } => match (&*method, params) {
                (method::PROGRESS, Some(params)) => {
                    Self::Progress { token: progress_token(params), params: params.to_owned() }
                }
                (method::LOG, Some(params)) => Self::Log(params.to_owned()),
                (method::TOOLS_CHANGED, _) => Self::Changed(ListKind::Tools),
                (method::RESOURCES_CHANGED, _) => Self::Changed(ListKind::Resources),
                (method::PROMPTS_CHANGED, _) => Self::Changed(ListKind::Prompts),
                (method::RESOURCE_UPDATED, Some(params)) => {
                    let params = RawObject::parse(params).unwrap_or_default();
                    params.string("uri").map_or(Self::Other, |uri| Self::Updated(uri.into()))
                }
                _ => Self::Other,
            },
        })
    }
}

fn number(raw: &RawValue) -> Option<u64> {
    raw.get().parse().ok()
}

fn progress_token(params: &RawValue) -> Option<u64> {
    number(RawObject::parse(params).ok()?.get(ambit_mcp::meta::PROGRESS_TOKEN)?)
}

impl Question {
    const KEY: &str = "question";

    /// The question in the modern shape.
    pub fn as_input_requests(&self) -> Box<RawValue> {
        let params = self.params.as_deref().unwrap_or(ambit_mcp::empty_object());
        write::boxed(|requests| {
            requests.object(Self::KEY, |request| {
                request.value("method", &self.method).raw("params", params);
            });
        })
    }

    /// The response to send, given the client's answers in the modern shape, if any.
    pub fn response(&self, responses: Option<&RawValue>) -> Vec<u8> {
        let responses = responses.and_then(|responses| RawObject::parse(responses).ok());
        let mut out = Vec::new();
        match responses.as_ref().and_then(|responses| responses.get(Self::KEY)) {
            Some(result) => write::raw_result(&mut out, &self.id, result),
            None if self.method == method::PING => write::result(&mut out, &self.id, |_| {}),
            None => {
                let text = "No client answered this request";
                write::error(&mut out, Some(&self.id), code::METHOD_NOT_FOUND, text, None);
            }
        }
        out
    }
}
