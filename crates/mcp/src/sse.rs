//! Server-sent events, as MCP uses them: each event's data is one message.

use crate::write;

pub const CONTENT_TYPE: &str = "text/event-stream";
/// A comment, which keeps a quiet stream open.
pub const KEEP_ALIVE: &[u8] = b":\n\n";

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// Room on a line for the field's name.
const FIELD_ALLOWANCE: usize = 16;

/// Appends an event whose data is the JSON that `message` writes.
pub fn event(out: &mut Vec<u8>, message: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(b"event: message\ndata: ");
    let start = out.len();
    message(out);
    write::flatten(&mut out[start..]);
    out.extend_from_slice(b"\n\n");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an event is larger than {limit} bytes")]
pub struct TooLarge {
    pub limit: usize,
}

/// Reads events from bytes that arrive in pieces of any size, looking at each byte once.
pub struct Decoder {
    limit: usize,
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl Decoder {
    /// `limit` caps the data of one event.
    pub fn new(limit: usize) -> Self {
        Self { limit, line: Vec::new(), data: Vec::new(), after_carriage_return: false }
    }

    /// Consumes `input` up to the end of the next event and returns its data, or `None` once the
    /// input is used up. Comments and events without data are skipped.
    pub fn next_event(&mut self, input: &mut &[u8]) -> Result<Option<Vec<u8>>, TooLarge> {
        while !input.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) {
                *input = input.strip_prefix(b"\n").unwrap_or(input);
            }
            let end = memchr::memchr2(b'\n', b'\r', input).unwrap_or(input.len());
            let (piece, rest) = input.split_at(end);
            let held = self.data.len() + self.line.len() + piece.len();
            if held > self.limit.saturating_add(FIELD_ALLOWANCE) {
                return Err(TooLarge { limit: self.limit });
            }
            self.line.extend_from_slice(piece);
            *input = rest.get(1..).unwrap_or_default();
            let Some(line_break) = rest.first() else { break };
            self.after_carriage_return = *line_break == b'\r';
            if let Some(data) = self.end_line()? {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    fn end_line(&mut self) -> Result<Option<Vec<u8>>, TooLarge> {
        let line = self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line);
        if line.is_empty() {
            self.line.clear();
            let data = std::mem::take(&mut self.data);
            return Ok((!data.trim_ascii().is_empty()).then_some(data));
        }
        if let Some(value) = line.strip_prefix(b"data:") {
            if !self.data.is_empty() {
                self.data.push(b'\n');
            }
            self.data.extend_from_slice(value.strip_prefix(b" ").unwrap_or(value));
        }
        self.line.clear();
        if self.data.len() > self.limit { Err(TooLarge { limit: self.limit }) } else { Ok(None) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(stream: &[u8], piece: usize, limit: usize) -> Result<Vec<String>, TooLarge> {
        let mut decoder = Decoder::new(limit);
        let mut events = Vec::new();
        for mut input in stream.chunks(piece) {
            while let Some(data) = decoder.next_event(&mut input)? {
                events.push(String::from_utf8(data).unwrap());
            }
        }
        Ok(events)
    }

    #[test]
    fn events_read_the_same_however_the_stream_is_cut() {
        let stream = "\u{feff}data: 😀\r\n\r\n: hi\n\nid: 1\ndata:\n\nevent: message\r\ndata:a\r\ndata:  b\r\rdata: cut";
        for piece in 1..=stream.len() {
            assert_eq!(decode(stream.as_bytes(), piece, 64).unwrap(), ["😀", "a\n b"], "{piece}");
        }
    }

    #[test]
    fn the_limit_holds_for_each_event_and_for_endless_lines() {
        assert_eq!(decode(b"data: 1234\n\ndata: 5678\n\n", 3, 4).unwrap().len(), 2);
        assert_eq!(decode(b"data: 12\ndata: 34\n\n", 3, 4), Err(TooLarge { limit: 4 }));
        assert_eq!(decode(&[b':'; 100], 3, 4), Err(TooLarge { limit: 4 }));
    }

    #[test]
    fn line_breaks_in_json_cannot_end_an_event() {
        let mut out = Vec::new();
        event(&mut out, |out| out.extend_from_slice(b"{\r\n\n\"a\":1}"));
        assert_eq!(decode(&out, 5, 64).unwrap(), ["{   \"a\":1}"]);
    }
}
