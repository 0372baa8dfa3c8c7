//! Finds entries by their facets, newest first.

use std::ops::Range;

use ambit_core::event::{Change, Entry, Event};

use super::{
    Describer, Facet, Fields,
    block::{Block, SMALLEST},
    facets::Term,
};
use crate::{
    Reader, Result,
    sql::{each, values},
    tables::seq_of,
};

/// How many blocks and unindexed entries one page looks at, so that no search can be slow.
const EFFORT_A_PAGE: u64 = 50_000;

/// Everything given must hold. With nothing given, every entry is found.
#[derive(Clone, Default)]
pub struct Query {
    /// Agent, person and tool, as one term.
    combined: Option<Term>,
    /// Status and kind, each of which is indexed together with that.
    occasions: Vec<Term>,
    /// Each list needs one of its terms.
    others: Vec<Vec<Term>>,
}

impl Query {
    /// For each facet once, or for several ids.
    pub fn with(mut self, facet: Facet, value: Option<impl ToString>) -> Self {
        let Some(value) = value else { return self };
        let term = facet.term(&value.to_string());
        match facet {
            Facet::Agent | Facet::Person | Facet::Tool => {
                self.combined = Some(term.wrapping_add(self.combined.unwrap_or(0)));
            }
            Facet::Status | Facet::Kind => self.occasions.push(term),
            Facet::Subject | Facet::Case | Facet::Owner | Facet::Link => {
                self.others.push(vec![term])
            }
        }
        self
    }

    /// One of these subjects, if any is given.
    pub fn about(mut self, subjects: &[ambit_core::Key]) -> Self {
        let terms = subjects.iter().map(|key| Facet::Subject.term(&key.to_string()));
        self.others.extend((!subjects.is_empty()).then(|| terms.collect()));
        self
    }

    pub fn mentioning(id: impl ToString) -> Self {
        Self::default().with(Facet::Link, Some(id))
    }

    fn clauses(&self) -> Vec<Vec<Term>> {
        let with_rest = |term: &Term| vec![term.wrapping_add(self.combined.unwrap_or(0))];
        let alone = self.combined.filter(|_| self.occasions.is_empty()).map(|term| vec![term]);
        self.others
            .iter()
            .cloned()
            .chain(self.occasions.iter().map(with_rest))
            .chain(alone)
            .collect()
    }
}

pub struct Found {
    /// Newest first.
    pub entries: Vec<u64>,
    /// There may be more before this position.
    pub next: Option<u64>,
}

struct Search<'r, 'c> {
    rows: &'r mut Reader<'c>,
    clauses: Vec<Vec<Term>>,
    /// What has not been looked at yet.
    left: Range<u64>,
    found: Vec<u64>,
    limit: usize,
    effort: u64,
}

impl Reader<'_> {
    pub fn find(&mut self, query: &Query, within: Range<u64>, limit: usize) -> Result<Found> {
        let (left, indexed) = (within.start..within.end.min(self.size()?), self.indexed()?);
        let (clauses, found) = (query.clauses(), Vec::new());
        let mut search = Search { rows: self, clauses, left, found, limit, effort: 0 };
        if search.clauses.is_empty() {
            search.take(search.left.clone().rev());
        }
        search.scan(indexed)?;
        let mut end = indexed;
        while let Some(block) = Block::ending_at(end).last().filter(|_| !search.is_over()) {
            search.visit(block)?;
            end = block.entries().start;
        }
        let Search { found, left, .. } = search;
        Ok(Found { entries: found, next: Some(left.end).filter(|_| !left.is_empty()) })
    }

    /// Oldest first. If there are more than `most`, the newest that many.
    pub fn find_all(&mut self, query: &Query, within: Range<u64>, most: usize) -> Result<Vec<u64>> {
        let (mut all, mut next) = (Vec::new(), Some(within.end));
        while let Some(end) = next.filter(|_| all.len() < most) {
            let found = self.find(query, within.start..end, most - all.len())?;
            all.extend(found.entries);
            next = found.next;
        }
        all.reverse();
        Ok(all)
    }

    /// The entry at `seq` and every later one about the call or output that it starts.
    pub fn thread_positions(&mut self, seq: u64) -> Result<Vec<u64>> {
        let sql = "SELECT id FROM entries WHERE tenant = $1 AND thread = $2 ORDER BY id";
        let rows = self.sql.query(sql, &values![self.tenant, self.tenant.id(seq)]);
        Ok([vec![seq], each(rows, |row| row.take().map(seq_of))?].concat())
    }

    /// The versions that were active during these entries, oldest first.
    pub fn policies_in_force(&mut self, during: Range<u64>) -> Result<Vec<(Entry, u64, Change)>> {
        let query = Query::default().with(Facet::Kind, Some("policy.changed"));
        let before = self.find_all(&query, 0..during.start, 1)?;
        let mut versions = Vec::new();
        for seq in before.into_iter().chain(self.find_all(&query, during, usize::MAX)?) {
            if let Some(entry) = self.entry(seq)?
                && let Event::PolicyChanged { version, change, .. } = entry.event.clone()
            {
                versions.push((entry, version, change));
            }
        }
        Ok(versions)
    }
}

impl Search<'_, '_> {
    fn is_over(&self) -> bool {
        self.left.is_empty() || self.found.len() >= self.limit || self.effort >= EFFORT_A_PAGE
    }

    /// Takes matches, newest first, until the page is full.
    fn take(&mut self, matches: impl Iterator<Item = u64>) {
        for seq in matches {
            if self.found.len() >= self.limit {
                return;
            }
            if self.left.contains(&seq) {
                self.found.push(seq);
                self.left.end = seq;
            }
        }
    }

    /// Everything from here on has been dealt with, unless the page was cut short.
    fn pass(&mut self, position: u64) {
        if self.found.len() < self.limit {
            self.left.end = self.left.end.min(position);
        }
    }

    /// Reads the entries that the index has not reached.
    fn scan(&mut self, indexed: u64) -> Result<()> {
        let (mut describer, mut terms) = (Describer::default(), Vec::new());
        while self.left.end > indexed && !self.is_over() {
            let from = self.left.end.saturating_sub(4 * SMALLEST).max(indexed).max(self.left.start);
            let mut matches = Vec::new();
            for (seq, line) in self.rows.lines(from, self.left.end)? {
                describer.facets(self.rows, seq, &Fields::of(&line))?.terms(&mut terms);
                let holds = |any: &Vec<Term>| any.iter().any(|term| terms.contains(term));
                matches.extend(self.clauses.iter().all(holds).then_some(seq));
            }
            self.effort += self.left.end - from;
            self.take(matches.into_iter().rev());
            self.pass(from);
        }
        Ok(())
    }

    fn visit(&mut self, block: Block) -> Result<()> {
        let Range { start, end } = block.entries();
        self.pass(end);
        if start >= self.left.end || self.is_over() {
            return Ok(());
        }
        let mut bits = u64::MAX;
        for any in &self.clauses {
            if bits != 0 {
                let mut each = any.iter().map(|term| self.rows.bits(block, *term));
                bits &= each.try_fold(0, |all, bits| bits.map(|bits| all | bits))?;
            }
        }
        self.effort += 1;
        if block.level == 0 {
            self.take(block.entries().rev().filter(|seq| bits >> (seq - start) & 1 == 1));
        } else {
            // A bit stands for a whole block two levels down.
            let parts = block.parts(block.level.saturating_sub(2)).rev();
            for part in parts.filter(|part| bits & block.bits_of(*part) != 0) {
                self.visit(part)?;
                if self.is_over() {
                    return Ok(());
                }
            }
        }
        self.pass(start);
        Ok(())
    }
}
