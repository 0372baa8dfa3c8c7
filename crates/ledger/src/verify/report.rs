//! What verification answers.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Serialize, Serializer};

use crate::Hash;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verified {
    pub origin: String,
    pub entries: u64,
    /// Serialised in base64, as in a checkpoint.
    #[serde(serialize_with = "as_base64")]
    pub root: Hash,
    /// How many of the export's checkpoints were checked, the header's included.
    pub checkpoints: u64,
}

fn as_base64<S: Serializer>(hash: &Hash, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(hash))
}

/// The serialised names are stable. `docs/ledger-format.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BreakKind {
    Edited,
    Removed,
    Duplicated,
    Inserted,
    Reordered,
    Rewritten,
    Truncated,
    AfterHead,
    UnknownKey,
    BadSignature,
    BadCheckpoint,
    Older,
    Forked,
    Empty,
    BadHeader,
    UnsupportedVersion,
    WrongEncoding,
    Reformatted,
    LineTooLong,
    Unreadable,
}

/// The first thing wrong with an export.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Break {
    pub kind: BreakKind,
    /// Counted from 1, as an editor does.
    pub line: Option<u64>,
    /// The entry concerned, or the first of a range.
    pub seq: Option<u64>,
    /// The last entry of a range.
    pub last_seq: Option<u64>,
    pub message: String,
}

impl Break {
    pub(super) fn new(kind: BreakKind, message: impl Into<String>) -> Break {
        Break { kind, line: None, seq: None, last_seq: None, message: message.into() }
    }

    pub(super) fn on_line(self, line: u64) -> Break {
        Break { line: Some(line), ..self }
    }

    pub(super) fn at_entry(self, seq: u64) -> Break {
        Break { seq: Some(seq), ..self }
    }

    /// A break in the entries from `first` up to but not including `end`, which `describe` is given
    /// in words.
    pub(super) fn in_range(
        kind: BreakKind,
        first: u64,
        end: u64,
        describe: impl FnOnce(&str) -> String,
    ) -> Break {
        let last = end.saturating_sub(1).max(first);
        let entries = if last == first {
            format!("entry {first}")
        } else {
            format!("entries {first} to {last}")
        };
        Break { last_seq: Some(last), ..Break::new(kind, describe(&entries)).at_entry(first) }
    }
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Break {}
