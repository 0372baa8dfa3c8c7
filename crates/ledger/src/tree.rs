//! The RFC 9162 Merkle tree, kept as its frontier.

use ring::digest::{Context, SHA256};
use serde::Serialize;

use crate::entry::{self, AppendError, Link};

pub type Hash = [u8; 32];

const LEAF_PREFIX: &[u8] = &[0];
const NODE_PREFIX: &[u8] = &[1];

/// All that is needed to append to a ledger and to compute its root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    size: u64,
    last_leaf: Hash,
    /// The roots of the perfect subtrees, largest first: one for each bit set in `size`.
    frontier: Vec<Hash>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stored ledger head is damaged: its hashes do not fit its size")]
pub struct CorruptTree;

impl Tree {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        let smallest_first = self.frontier.iter().rev().copied();
        smallest_first.reduce(|right, left| node_hash(&left, &right)).unwrap_or_else(|| sha256(&[]))
    }

    /// The `prev` that the next entry will carry.
    pub fn link(&self) -> String {
        self.last_link().text()
    }

    /// Writes the next entry as one line of JSON (no newline), hashes exactly those bytes as the
    /// leaf, and returns them. `body` must be an object with no member named `seq` or `prev`.
    pub fn append(&mut self, body: &impl Serialize) -> Result<String, AppendError> {
        if self.size == u64::MAX {
            return Err(AppendError::Full);
        }
        let line = entry::write(self.size, self.last_link(), body)?;
        self.push(line.as_bytes());
        Ok(line)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.size.to_be_bytes()[..], &self.last_leaf, self.frontier.as_flattened()].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Tree, CorruptTree> {
        let (size, hashes) = bytes.split_first_chunk().ok_or(CorruptTree)?;
        let size = u64::from_be_bytes(*size);
        match hashes.as_chunks() {
            ([last_leaf, frontier @ ..], []) if frontier.len() == size.count_ones() as usize => {
                Ok(Tree { size, last_leaf: *last_leaf, frontier: frontier.to_vec() })
            }
            _ => Err(CorruptTree),
        }
    }

    pub(crate) fn last_link(&self) -> Link {
        Link::to(&self.last_leaf)
    }

    pub(crate) fn push(&mut self, line: &[u8]) {
        self.last_leaf = leaf_hash(line);
        // As in binary addition, each trailing one carries: two equal subtrees become one.
        let kept = self.frontier.len() - self.size.trailing_ones() as usize;
        let merged = self
            .frontier
            .drain(kept..)
            .rfold(self.last_leaf, |right, left| node_hash(&left, &right));
        self.frontier.push(merged);
        self.size += 1;
    }
}

pub fn leaf_hash(line: &[u8]) -> Hash {
    sha256(&[LEAF_PREFIX, line])
}

pub fn node_hash(left: &Hash, right: &Hash) -> Hash {
    sha256(&[NODE_PREFIX, left, right])
}

pub(crate) fn sha256(parts: &[&[u8]]) -> Hash {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(part);
    }
    let mut hash = Hash::default();
    hash.copy_from_slice(context.finish().as_ref());
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_match_known_rfc_9162_values() {
        let mut tree = Tree::default();
        let empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
        assert_eq!(hex::encode(tree.root()), empty);
        for leaf in [b"a", b"b", b"c"] {
            tree.push(leaf);
        }
        let abc = "36642e73c2540ab121e3a6bf9545b0a24982cd830eb13d3cd19de3ce6c021ec1";
        assert_eq!(hex::encode(tree.root()), abc);
    }
}
