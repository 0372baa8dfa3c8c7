//! Proofs from the index's subtree hashes, with no pass over the ledger.

use std::{collections::HashMap, ops::Range};

use ambit_ledger::{Hash, proof};

use super::block::{Block, SMALLEST};
use crate::{
    Reader, Result, fault,
    sql::{first, values},
    tables::seq_of,
};

impl Reader<'_> {
    /// The size and the text of the first checkpoint that signs the entry at `seq`.
    pub fn checkpoint_after(&mut self, seq: u64) -> Result<Option<(u64, String)>> {
        let sql = "SELECT id, note FROM checkpoints WHERE tenant = $1 AND id > $2 AND id <= $3 ORDER BY id LIMIT 1";
        let range = values![self.tenant, self.tenant.id(seq), self.tenant.id(u64::MAX)];
        first(self.sql.query(sql, &range), |row| Ok((seq_of(row.take()?), row.take()?)))
    }
}

/// Makes proofs in the tree of one size. Those of neighbouring entries share their work.
pub struct Prover {
    size: u64,
    indexed: u64,
    known: HashMap<Range<u64>, Hash>,
}

impl Prover {
    pub fn new(rows: &mut Reader<'_>, size: u64) -> Result<Self> {
        Ok(Self { size, indexed: rows.indexed()?, known: HashMap::new() })
    }

    pub fn inclusion(&mut self, rows: &mut Reader<'_>, seq: u64) -> Result<Vec<Hash>> {
        let path = proof::inclusion_path(seq, self.size);
        path.into_iter().map(|tree| self.hash(rows, tree)).collect()
    }

    pub fn consistency(&mut self, rows: &mut Reader<'_>, earlier: u64) -> Result<Vec<Hash>> {
        let path = proof::consistency_path(earlier, self.size);
        path.into_iter().map(|tree| self.hash(rows, tree)).collect()
    }

    fn hash(&mut self, rows: &mut Reader<'_>, tree: Range<u64>) -> Result<Hash> {
        if let Some(hash) = self.known.get(&tree) {
            return Ok(*hash);
        }
        let is_stored = |block: &Block| block.entries() == tree && block.end <= self.indexed;
        let hash = if let Some(block) = Block::ending_at(tree.end).find(is_stored) {
            rows.subtree(block)?
        } else if tree.end - tree.start > 1 {
            let [left, right] = proof::halves(&tree);
            proof::node_hash(&self.hash(rows, left)?, &self.hash(rows, right)?)
        } else {
            let first = tree.start / SMALLEST * SMALLEST;
            for (seq, line) in rows.lines(first, first + SMALLEST)? {
                self.known.insert(seq..seq + 1, proof::leaf_hash(line.as_bytes()));
            }
            let missing = || fault(format!("entry {} is missing; verify an export", tree.start));
            *self.known.get(&tree).ok_or_else(missing)?
        };
        self.known.insert(tree, hash);
        Ok(hash)
    }
}
