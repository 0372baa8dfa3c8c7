//! The lines of an export or a stream that are not entries. None of them includes its newline.

use serde::Deserialize;
use serde_json::Value;

use crate::Checkpoint;
use crate::entry::Link;

pub const FORMAT: &str = "ambit-ledger";
pub const VERSION: u64 = 1;

pub(crate) const HEADER_START: &str = r#"{"format":""#;
pub(crate) const CHECKPOINT_START: &str = r#"{"checkpoint":"#;

/// The first line. `last_link` is [`Tree::link`](crate::Tree::link) of the tree that `head` signs.
pub fn header_line(head: &Checkpoint, last_link: &str) -> String {
    format!(r#"{HEADER_START}{FORMAT}","version":{VERSION},{}}}"#, members(head, last_link))
}

/// How the copy of a stream starts.
pub const STREAM_START: &str = r#"{"format":"ambit-stream","version":1,"#;

/// A stream's first line. Without `entries` it has only checkpoints.
pub fn stream_header_line(origin: &str, entries: bool) -> String {
    format!(r#"{STREAM_START}"origin":{},"entries":{entries}}}"#, Value::from(origin))
}

#[derive(Deserialize, PartialEq)]
pub(crate) struct StreamHeader {
    pub origin: String,
    pub entries: bool,
}

impl StreamHeader {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = Some(line).filter(|line| line.starts_with(STREAM_START.as_bytes()))?;
        let header: Self = serde_json::from_slice(line).ok()?;
        (stream_header_line(&header.origin, header.entries).as_bytes() == line).then_some(header)
    }
}

/// The line that follows the entry on which `at` ends, with the link to that entry.
pub fn checkpoint_line(at: &Checkpoint, last_link: &str) -> String {
    format!("{{{}}}", members(at, last_link))
}

fn members(checkpoint: &Checkpoint, link: &str) -> String {
    format!(r#""checkpoint":{},"link":{}"#, Value::from(checkpoint.to_string()), Value::from(link))
}

/// What a header of any version says.
#[derive(Deserialize)]
pub(crate) struct Edition {
    pub format: String,
    pub version: u64,
}

/// What the header and a checkpoint line both hold.
pub(crate) struct Seal {
    pub checkpoint: Checkpoint,
    pub link: Link,
}

impl Seal {
    /// Takes only the bytes that `write` gives, so that nothing unsigned can hide in the line.
    pub fn parse(line: &[u8], write: fn(&Checkpoint, &str) -> String) -> Option<Seal> {
        #[derive(Deserialize)]
        struct Members {
            checkpoint: String,
            link: String,
        }
        let members: Members = serde_json::from_slice(line).ok()?;
        let checkpoint = members.checkpoint.parse().ok()?;
        let link = Link::parse(&members.link)?;
        (write(&checkpoint, &members.link).as_bytes() == line).then_some(Seal { checkpoint, link })
    }
}
