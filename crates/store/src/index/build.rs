//! Extends the index. The work is done in a read, so that the sequencer only appends the result.

use std::collections::HashMap;

use ambit_ledger::{Hash, proof};

use super::{
    Describer, Fields,
    block::{Block, Posting, SMALLEST},
    tally::Tallies,
};
use crate::{
    Batch, Reader, Result, TenantId,
    cached::write_rows,
    sql::{Value, values},
    tables,
};

const ENTRIES_A_PART: u64 = 8192;
const ENTRIES_A_QUERY: u64 = 8 * SMALLEST;

/// The rows that some more entries add to the index.
pub struct IndexPart {
    from: u64,
    subtrees: Vec<Value<'static>>,
    postings: Vec<Value<'static>>,
    tallies: Vec<Value<'static>>,
    /// Enough entries were waiting that there may be more.
    pub is_full: bool,
}

impl IndexPart {
    pub fn bytes(&self) -> usize {
        self.postings.iter().map(Value::bytes).sum()
    }

    fn add(&mut self, tenant: TenantId, block: Block, (hash, postings): &Contents) {
        self.subtrees.extend(values![tenant, tenant.id(block.number()), hash.to_vec()]);
        self.postings.extend(block.pages(postings).flat_map(|(key, it)| values![tenant, key, it]));
    }
}

type Contents = (Hash, Vec<Posting>);

/// In order, with one posting for each term.
fn merge(mut postings: Vec<Posting>) -> Vec<Posting> {
    postings.sort_unstable_by_key(|(term, _)| *term);
    postings.dedup_by(|later, kept| {
        kept.1 |= if later.0 == kept.0 { later.1 } else { 0 };
        later.0 == kept.0
    });
    postings
}

/// One bit for each eight.
fn coarsen(bits: u64) -> u64 {
    bits.to_le_bytes().iter().rev().fold(0, |coarse, byte| coarse << 1 | u64::from(*byte != 0))
}

impl Reader<'_> {
    /// None if no block has filled up since the last part.
    pub fn next_index_part(&mut self) -> Result<Option<IndexPart>> {
        let from = self.indexed()?;
        let to = (self.size()? / SMALLEST * SMALLEST).min(from + ENTRIES_A_PART);
        if to <= from {
            return Ok(None);
        }
        let (subtrees, postings, tallies) = Default::default();
        let is_full = to == from + ENTRIES_A_PART;
        let mut part = IndexPart { from, subtrees, postings, tallies, is_full };
        let (mut describer, mut tallies) = (Describer::default(), Tallies::default());
        let (mut unstored, mut terms) = (HashMap::new(), Vec::new());
        for start in (from..to).step_by(ENTRIES_A_QUERY as usize) {
            let stop = to.min(start + ENTRIES_A_QUERY);
            let mut lines = self.lines(start, stop)?.into_iter().peekable();
            for end in (start + SMALLEST..=stop).step_by(SMALLEST as usize) {
                let (mut leaves, mut postings) = (Vec::new(), Vec::new());
                while let Some((seq, line)) = lines.next_if(|(seq, _)| *seq < end) {
                    let fields = Fields::of(&line);
                    describer.facets(self, seq, &fields)?.terms(&mut terms);
                    postings.extend(terms.iter().map(|term| (*term, 1 << (seq % SMALLEST))));
                    leaves.push(proof::leaf_hash(line.as_bytes()));
                    tallies.count(&fields);
                }
                let mut smallest = Some((proof::root_of(&leaves), merge(postings)));
                for block in Block::ending_at(end) {
                    let contents =
                        smallest.take().map_or_else(|| self.combine(block, &mut unstored), Ok)?;
                    part.add(self.tenant, block, &contents);
                    unstored.insert(block, contents);
                }
            }
        }
        part.tallies = tallies.added_to_stored(self)?;
        Ok(Some(part))
    }

    fn combine(
        &mut self,
        block: Block,
        unstored: &mut HashMap<Block, Contents>,
    ) -> Result<Contents> {
        let (mut hashes, mut all) = (Vec::new(), Vec::new());
        for (place, part) in block.parts(block.level - 1).enumerate() {
            let (hash, postings) = match unstored.remove(&part) {
                Some(contents) => contents,
                None => (self.subtree(part)?, self.postings(part)?),
            };
            hashes.push(hash);
            all.extend(postings.iter().map(|(term, bits)| (*term, coarsen(*bits) << (8 * place))));
        }
        Ok((proof::root_of(&hashes), merge(all)))
    }
}

impl Batch<'_> {
    /// Does nothing if another node has got there first.
    pub fn extend_index(&mut self, part: &IndexPart) -> Result<()> {
        let mut rows = self.reader();
        if rows.indexed()? == part.from {
            write_rows(rows.sql, &tables::SUBTREES, rows.tenant, &part.subtrees, &[])?;
            write_rows(rows.sql, &tables::POSTINGS, rows.tenant, &part.postings, &[])?;
            write_rows(rows.sql, &tables::TALLIES, rows.tenant, &part.tallies, &[])?;
        }
        Ok(())
    }
}
