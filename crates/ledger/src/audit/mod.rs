//! An audit package: a tar archive whose last member signs every byte before it.
//!
//! The bytes are specified in `docs/audit.md`.

mod seal;
mod verify;

use base64::{Engine, engine::general_purpose::STANDARD};
pub use seal::Writer;
use serde::{Deserialize, Serialize};
pub use verify::{Finding, Flaw, verify};

use crate::Hash;

pub const FORMAT: &str = "ambit-audit";
pub const VERSION: u64 = 1;
/// The first member.
pub const MANIFEST: &str = "manifest.json";
pub const CHECKPOINTS: &str = "checkpoints.jsonl";
/// Folders of numbered parts. A part of content follows the part that has its entries.
pub const ENTRIES: &str = "entries/";
pub const CONTENT: &str = "content/";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub format: String,
    pub version: u64,
    pub title: String,
    /// What every proof leads to.
    pub checkpoint: String,
    /// The entry that records this export, with who asked and for what.
    pub record: u64,
    /// The positions that were searched: the first, and the one after the last.
    pub searched: (u64, u64),
}

/// One line of a part of entries.
#[derive(Serialize, Deserialize)]
pub struct Proven {
    pub seq: u64,
    /// Exactly as it was hashed.
    pub entry: String,
    pub proof: Proof,
}

/// An earlier checkpoint, with the proof that the manifest's continues it.
#[derive(Serialize, Deserialize)]
pub struct Earlier {
    pub checkpoint: String,
    pub proof: Proof,
}

/// A vault item. The SHA-256 of its salt and text is in its entry.
#[derive(Serialize, Deserialize)]
pub struct Opened {
    pub seq: u64,
    /// `content` or `note`.
    pub part: String,
    /// In base64.
    pub salt: String,
    pub text: String,
}

impl Opened {
    pub fn new(seq: u64, part: &str, salt: &[u8], text: String) -> Self {
        Self { seq, part: part.into(), salt: STANDARD.encode(salt), text }
    }
}

/// Hashes in base64, from the leaf upwards.
#[derive(Serialize, Deserialize)]
pub struct Proof(Vec<String>);

impl From<Vec<Hash>> for Proof {
    fn from(hashes: Vec<Hash>) -> Self {
        Self(hashes.iter().map(|hash| STANDARD.encode(hash)).collect())
    }
}

impl Proof {
    fn hashes(&self) -> Option<Vec<Hash>> {
        self.0.iter().map(|hash| STANDARD.decode(hash).ok()?.try_into().ok()).collect()
    }
}
