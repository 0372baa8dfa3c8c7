//! The index's shape. A block is 64 entries, or eight blocks of the level below. For each term in
//! it, it keeps which sixty-fourths of it hold that term.
//!
//! A block is written once, when it is full, at the end of its table. So the index dirties no
//! scattered pages, and a search looks at a number of blocks that grows with the logarithm of the
//! ledger's size.

use std::ops::Range;

use ambit_core::Key;
use ambit_ledger::Hash;

use super::facets::Term;
use crate::{
    Reader, Result, fault,
    sql::{Row, each, first, values},
    tables::seq_of,
};

pub(super) const SMALLEST: u64 = 64;
/// Two million entries, which bounds the memory that making one takes.
const TOP_LEVEL: u32 = 5;
const POSTINGS_A_PAGE: usize = 60;

/// A term, and a bit for each sixty-fourth that holds it.
pub(super) type Posting = (Term, u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Block {
    pub end: u64,
    pub level: u32,
}

impl Block {
    /// Those that end here, smallest first.
    pub fn ending_at(end: u64) -> impl Iterator<Item = Self> {
        let blocks = (0..=TOP_LEVEL).map(move |level| Self { end, level });
        blocks.take_while(move |block| end > 0 && end.is_multiple_of(block.size()))
    }

    fn size(self) -> u64 {
        SMALLEST << (3 * self.level)
    }

    pub fn entries(self) -> Range<u64> {
        self.end - self.size()..self.end
    }

    /// The blocks of a lower level that make it up, oldest first.
    pub fn parts(self, level: u32) -> impl DoubleEndedIterator<Item = Self> {
        let (start, size) = (self.entries().start, Self { level, ..self }.size());
        (1..=self.size() / size).map(move |place| Self { end: start + place * size, level })
    }

    /// The bits that stand for a part one or two levels down.
    pub fn bits_of(self, part: Self) -> u64 {
        let entries_a_bit = self.size() / 64;
        let first = (part.entries().start - self.entries().start) / entries_a_bit;
        ((1 << (part.size() / entries_a_bit)) - 1) << first
    }

    /// Its row among the subtrees. An end is a multiple of 64, which leaves room for the level.
    pub fn number(self) -> u64 {
        self.end + u64::from(self.level)
    }

    /// A page is stored under its last term.
    fn key(self, term: Term) -> Key {
        Key(u128::from(self.number()) << 64 | u128::from(term))
    }

    /// `postings` are in order.
    pub fn pages(self, postings: &[Posting]) -> impl Iterator<Item = (Key, Vec<u8>)> {
        postings.chunks(POSTINGS_A_PAGE).filter_map(move |page| {
            let bytes = page.iter().map(|(term, bits)| u128::from(*term) << 64 | u128::from(*bits));
            Some((self.key(page.last()?.0), bytes.flat_map(u128::to_be_bytes).collect()))
        })
    }
}

fn read_page(page: &[u8]) -> impl Iterator<Item = Posting> {
    let postings = page.as_chunks().0.iter().map(|bytes| u128::from_be_bytes(*bytes));
    postings.map(|posting| ((posting >> 64) as u64, posting as u64))
}

impl Reader<'_> {
    pub fn size(&mut self) -> Result<u64> {
        Ok(self.head()?.map_or(0, |head| head.tree.size()))
    }

    /// One entry, exactly as it was hashed.
    pub fn line(&mut self, seq: u64) -> Result<Option<String>> {
        Ok(self.lines(seq, seq.saturating_add(1))?.pop().map(|(_, line)| line))
    }

    /// How many entries the index has reached.
    pub fn indexed(&mut self) -> Result<u64> {
        let sql = "SELECT id FROM subtrees WHERE tenant = $1 AND id >= $2 AND id <= $3 ORDER BY id DESC LIMIT 1";
        let range = values![self.tenant, self.tenant.id(0), self.tenant.id(u64::MAX)];
        Ok(first(self.sql.query(sql, &range), Row::take)?.map_or(0, seq_of) / SMALLEST * SMALLEST)
    }

    pub(super) fn subtree(&mut self, block: Block) -> Result<Hash> {
        let sql = "SELECT hash FROM subtrees WHERE tenant = $1 AND id = $2";
        let row = self.sql.query(sql, &values![self.tenant, self.tenant.id(block.number())]);
        let hash = first(row, Row::take::<Vec<u8>>)?.and_then(|hash| hash.try_into().ok());
        hash.ok_or_else(|| fault("the index is damaged"))
    }

    pub(super) fn bits(&mut self, block: Block, term: Term) -> Result<u64> {
        let sql = "SELECT page FROM postings WHERE tenant = $1 AND key >= $2 AND key <= $3 ORDER BY key LIMIT 1";
        let range = values![self.tenant, block.key(term), block.key(Term::MAX)];
        let page: Vec<u8> = first(self.sql.query(sql, &range), Row::take)?.unwrap_or_default();
        Ok(read_page(&page).find(|(own, _)| *own == term).map_or(0, |(_, bits)| bits))
    }

    pub(super) fn postings(&mut self, block: Block) -> Result<Vec<Posting>> {
        let sql = "SELECT page FROM postings WHERE tenant = $1 AND key >= $2 AND key <= $3";
        let range = values![self.tenant, block.key(0), block.key(Term::MAX)];
        let pages = each(self.sql.query(sql, &range), Row::take::<Vec<u8>>)?;
        Ok(pages.iter().flat_map(|page| read_page(page)).collect())
    }
}
