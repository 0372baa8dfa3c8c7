//! The framing of one entry: `{"seq":N,"prev":"LINK",` and then the members of its body.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::Hash;

/// The longest line that is written or verified, without its line ending.
pub const MAX_LINE_BYTES: usize = 4 << 20;

const BEFORE_SEQ: &str = r#"{"seq":"#;
const BEFORE_PREV: &str = r#","prev":""#;
const LINK_HASH_BYTES: usize = 12;
const LINK_CHARS: usize = 16;
const TYPICAL_ENTRY_BYTES: usize = 512;

/// Why an entry was refused. The tree is as it was before.
#[derive(Debug, thiserror::Error)]
pub enum AppendError {
    #[error("the entry cannot be written as JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the body of an entry must be a JSON object on one line")]
    NotOneLineObject,
    #[error("the entry takes {0} bytes and the limit is {MAX_LINE_BYTES}")]
    TooLong(usize),
    #[error("the ledger has no sequence numbers left")]
    Full,
}

/// The start of a leaf hash in base64url: enough to locate a break, too short to prove anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Link([u8; LINK_CHARS]);

impl Link {
    pub fn to(leaf: &Hash) -> Link {
        let mut text = [0; LINK_CHARS];
        // Twelve bytes always fill exactly sixteen characters.
        let _ = URL_SAFE_NO_PAD.encode_slice(&leaf[..LINK_HASH_BYTES], &mut text);
        Link(text)
    }

    pub fn parse(text: &str) -> Option<Link> {
        text.as_bytes().try_into().ok().map(Link)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

/// An entry, read only as far as its body.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub seq: u64,
    pub prev: Link,
    pub rest: &'a [u8],
}

impl<'a> Frame<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Frame<'a>> {
        let line = line.strip_prefix(BEFORE_SEQ.as_bytes())?;
        let (digits, line) = line.split_at(line.iter().position(|byte| !byte.is_ascii_digit())?);
        let seq = str::from_utf8(digits).ok()?.parse().ok()?;
        let (prev, line) = line.strip_prefix(BEFORE_PREV.as_bytes())?.split_first_chunk()?;
        Some(Frame { seq, prev: Link(*prev), rest: line.strip_prefix(b"\"")? })
    }

    pub fn to_line(self) -> Vec<u8> {
        let mut line = Vec::with_capacity(TYPICAL_ENTRY_BYTES);
        // Writing to a Vec cannot fail.
        let _ = write!(line, "{BEFORE_SEQ}{}{BEFORE_PREV}", self.seq);
        line.extend_from_slice(&self.prev.0);
        line.push(b'"');
        line.extend_from_slice(self.rest);
        line
    }
}

pub(crate) fn write(seq: u64, prev: Link, body: &impl Serialize) -> Result<String, AppendError> {
    let mut line = Frame { seq, prev, rest: &[] }.to_line();
    let body_start = line.len();
    body.serialize(&mut Serializer::with_formatter(&mut line, ReservedNames::default()))?;

    // A raw JSON value is copied as it is, line breaks included.
    match &mut line[body_start..] {
        body if body.contains(&b'\n') => return Err(AppendError::NotOneLineObject),
        [brace @ b'{', members @ .., b'}'] => {
            if members.trim_ascii().is_empty() {
                *brace = b'}';
                line.truncate(body_start + 1);
            } else {
                *brace = b',';
            }
        }
        _ => return Err(AppendError::NotOneLineObject),
    }
    if line.len() > MAX_LINE_BYTES {
        return Err(AppendError::TooLong(line.len()));
    }
    String::from_utf8(line).map_err(|_| AppendError::NotOneLineObject)
}

/// Compact JSON that refuses a second `seq` or `prev`, which most readers would take for the first.
#[derive(Default)]
struct ReservedNames {
    depth: usize,
    in_name: bool,
}

impl Formatter for ReservedNames {
    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.in_name = true;
        if first { Ok(()) } else { out.write_all(b",") }
    }

    fn end_object_key<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.in_name = false;
        Ok(())
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if self.in_name && self.depth == 1 && matches!(text, "seq" | "prev") {
            return Err(io::Error::other(format!("the member name `{text}` is reserved")));
        }
        out.write_all(text.as_bytes())
    }
}
