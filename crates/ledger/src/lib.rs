//! Ambit's entries, Merkle tree, checkpoints and offline verifier.
//!
//! The bytes are specified in `docs/ledger-format.md`.

pub mod audit;
mod checkpoint;
mod entry;
pub mod export;
mod key;
pub mod proof;
mod tree;
mod verify;

pub use checkpoint::{Checkpoint, CheckpointError, SignatureError};
pub use entry::{AppendError, MAX_LINE_BYTES};
pub use key::{KeyError, SigningKey, VerifierKey};
pub use tree::{CorruptTree, Hash, Tree};
pub use verify::{Break, BreakKind, StreamCopy, Verified, verify};

/// Windows tools put this in front of the text files that they save.
const BYTE_ORDER_MARK: &str = "\u{feff}";
