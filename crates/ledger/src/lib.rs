//! Ambit's entries, Merkle tree, checkpoints and offline verifier.
