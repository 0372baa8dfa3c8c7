//! Legal holds, and taking content out of the vault. An erased item leaves an empty one, so that it
//! can be told from one that was lost.

use std::ops::Range;

use ambit_core::{Key, retention::LegalHold};

use crate::{
    Batch, Part, Reader, Result, fault,
    sql::{Row, each, first, values},
    tables::{self, seq_of},
};

const MEMOS_A_PAGE: u64 = 64;

impl Reader<'_> {
    /// Oldest first, each with the entry that placed it.
    pub fn legal_holds(&mut self) -> Result<Vec<(u64, LegalHold)>> {
        let sql = "SELECT id, body FROM legal_holds WHERE tenant = $1 ORDER BY id";
        each(self.sql.query(sql, &values![self.tenant]), |it| Ok((seq_of(it.take()?), it.json()?)))
    }

    pub fn is_erased(&mut self, seq: u64, part: Part) -> Result<bool> {
        let sql = "SELECT CAST(length(sealed) AS BIGINT) FROM vault WHERE tenant = $1 AND id = $2";
        let rows = self.sql.query(sql, &values![self.tenant, part.id(self.tenant, seq)]);
        Ok(first(rows, Row::take::<u64>)? == Some(0))
    }

    /// In order, once for each item that they still have in the vault.
    pub fn entries_with_content(&mut self, within: Range<u64>) -> Result<Vec<u64>> {
        let sql = "SELECT id FROM vault WHERE tenant = $1 AND id >= $2 AND id < $3 AND length(sealed) > 0 ORDER BY id";
        let [from, to] = [within.start, within.end].map(|seq| Part::Content.id(self.tenant, seq));
        let rows = self.sql.query(sql, &values![self.tenant, from, to]);
        each(rows, |row| row.take().map(|id: u64| seq_of(id >> 1)))
    }

    /// A page of sealed memos, in the order of their keys.
    pub fn memos_after(&mut self, key: Key) -> Result<Vec<(Key, Vec<u8>)>> {
        let sql =
            "SELECT key, sealed FROM memos WHERE tenant = $1 AND key > $2 ORDER BY key LIMIT $3";
        let rows = self.sql.query(sql, &values![self.tenant, key, MEMOS_A_PAGE]);
        each(rows, |row| Ok((row.take()?, row.take()?)))
    }
}

impl Batch<'_> {
    pub fn put_legal_hold(&mut self, seq: u64, hold: Option<&LegalHold>) -> Result<()> {
        let Reader { sql, tenant } = self.reader();
        match hold.map(serde_json::to_string).transpose().map_err(fault)? {
            Some(body) => sql.put(&tables::LEGAL_HOLDS, &values![tenant, tenant.id(seq), body]),
            None => sql.remove(&tables::LEGAL_HOLDS, tenant, &values![tenant.id(seq)]),
        }
    }

    /// Erases the items of these entries, salts and all. Gives how many there were.
    pub fn erase(&mut self, entries: &[u64]) -> Result<u64> {
        let Reader { sql, tenant } = self.reader();
        let update = "UPDATE vault SET sealed = $4 WHERE tenant = $1 AND id >= $2 AND id <= $3 AND length(sealed) > 0 RETURNING id";
        entries.iter().try_fold(0, |erased, seq| {
            let [first, last] = [Part::Content, Part::Note].map(|part| part.id(tenant, *seq));
            Ok(erased + sql.query(update, &values![tenant, first, last, Vec::new()])?.len() as u64)
        })
    }
}
