//! The messages in one response: a JSON body or an event stream.

use ambit_mcp::sse;
use bytes::{Buf, Bytes};
use http::header::CONTENT_TYPE;
use http::response::Parts;

use super::client::{Body, disconnected};
use crate::Fault;
use crate::incoming::Incoming;
use crate::wire::Failure;

pub(crate) struct Inbox<'a> {
    body: Body<'a>,
    limit: usize,
    format: Format,
}

enum Format {
    /// The first chunk is usually the only one, and is not copied.
    Json {
        first: Bytes,
        joined: Vec<u8>,
    },
    Events {
        decoder: sse::Decoder,
        unread: Bytes,
    },
    /// A message that was read to judge the response's status.
    Read(Option<Incoming>),
}

impl<'a> Inbox<'a> {
    pub(super) fn new(head: &Parts, body: Body<'a>, limit: usize) -> Self {
        let format = if is_event_stream(head) {
            Format::Events { decoder: sse::Decoder::new(limit), unread: Bytes::new() }
        } else {
            Format::Json { first: Bytes::new(), joined: Vec::new() }
        };
        Self { body, limit, format }
    }

    pub(super) fn put_back(&mut self, incoming: Incoming) {
        self.format = Format::Read(Some(incoming));
    }

    pub async fn next(&mut self) -> Result<Incoming, Failure> {
        let incoming = match &mut self.format {
            Format::Read(incoming) => incoming.take().ok_or_else(disconnected)?,
            Format::Json { first, joined } => {
                while let Some(chunk) = self.body.chunk().await? {
                    if first.len() + joined.len() + chunk.len() > self.limit {
                        return Err(Failure::TooLarge);
                    } else if first.is_empty() && joined.is_empty() {
                        *first = chunk;
                    } else {
                        joined.extend_from_slice(&std::mem::take(first));
                        joined.extend_from_slice(&chunk);
                    }
                }
                let incoming = Incoming::parse(if joined.is_empty() { first } else { joined });
                self.format = Format::Read(None);
                incoming.map_err(|_| Failure::Lost(Fault::new("its reply is not JSON-RPC")))?
            }
            Format::Events { decoder, unread } => loop {
                let mut input = &unread[..];
                let event = decoder.next_event(&mut input).map_err(|_| Failure::TooLarge)?;
                unread.advance(unread.len() - input.len());
                match event {
                    // Some servers keep a stream alive with data that is not a message.
                    Some(data) => break Incoming::parse(&data).unwrap_or(Incoming::Other),
                    None => *unread = self.body.chunk().await?.ok_or_else(disconnected)?,
                }
            },
        };
        if let Incoming::Answer { .. } = incoming {
            self.body.release();
        }
        Ok(incoming)
    }
}

pub(super) fn is_event_stream(head: &Parts) -> bool {
    let wanted = sse::CONTENT_TYPE.as_bytes();
    let given = head.headers.get(CONTENT_TYPE).and_then(|kind| kind.as_bytes().get(..wanted.len()));
    given.is_some_and(|given| given.eq_ignore_ascii_case(wanted))
}
