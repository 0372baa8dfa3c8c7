//! The calls that a repeat would join.
//!
//! Every effect adds one of these rows and soon removes it. An index on their scattered keys would
//! dirty a page for each, so the rows go in ledger order and are found through memory.

use std::collections::HashMap;

use ambit_core::{Key, Time, admit::Claim};

use crate::{
    Reader, Result, TenantId,
    cached::{Cached, Stored},
    sql::{Row, Sql, Table, Value, each, values},
    tables::{self, seq_of},
};

/// Rows that other nodes remove stay in the index, so past this it is read afresh.
const SPARE_KEYS: usize = 1 << 16;

#[derive(Clone)]
struct Repeat {
    key: Key,
    expires_at: Option<Time>,
}

impl Stored for Repeat {
    type Key = i64;
    const TABLE: &'static Table = &tables::REPEATS;
    const SELECT: &'static str =
        "SELECT key, expires_at FROM repeats WHERE tenant = $1 AND id = $2";

    fn key(id: &i64) -> Value<'_> {
        (*id).into()
    }

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) -> Result<()> {
        row.extend(values![self.key, self.expires_at]);
        Ok(())
    }

    fn read(_: &i64, row: &mut Row) -> Result<Self> {
        Ok(Self { key: row.take()?, expires_at: row.take()? })
    }
}

#[derive(Default)]
pub(crate) struct Repeats {
    /// The latest call with each key. It lacks none that has a row, and is read when first needed.
    index: Option<HashMap<Key, u64>>,
    keys_when_read: usize,
    rows: Cached<Repeat>,
}

impl Repeats {
    pub fn get(&mut self, reader: &mut Reader<'_>, key: Key) -> Result<Option<Claim>> {
        let Some(call) = self.index(reader)?.get(&key).copied() else { return Ok(None) };
        let row = self.rows.get(reader.sql, reader.tenant, &reader.tenant.id(call))?;
        Ok(row.map(|row| Claim { expires_at: row.expires_at, ..Claim::lasting(call) }))
    }

    pub fn put(&mut self, reader: &mut Reader<'_>, key: Key, claim: Option<Claim>) -> Result<()> {
        let (index, call) = (self.index(reader)?, claim.map(|claim| claim.call));
        let earlier = match call {
            Some(call) => index.insert(key, call),
            None => index.remove(&key),
        };
        if let Some(earlier) = earlier.filter(|earlier| Some(*earlier) != call) {
            self.rows.put(&reader.tenant.id(earlier), None);
        }
        if let Some(Claim { call, expires_at, .. }) = claim {
            self.rows.put(&reader.tenant.id(call), Some(Repeat { key, expires_at }));
        }
        Ok(())
    }

    pub fn flush(&mut self, sql: &mut dyn Sql, tenant: TenantId) -> Result<bool> {
        self.rows.flush(sql, tenant)
    }

    /// Others have written the entries from `since` on, or, without it, who knows which.
    pub fn catch_up(&mut self, reader: &mut Reader<'_>, since: Option<u64>) -> Result<()> {
        self.rows = Cached::default();
        match (&mut self.index, since) {
            (Some(index), Some(since)) if index.len() < self.keys_when_read + SPARE_KEYS => {
                index.extend(reader.repeats(since, Time(i64::MAX))?);
            }
            _ => self.index = None,
        }
        Ok(())
    }

    fn index(&mut self, reader: &mut Reader<'_>) -> Result<&mut HashMap<Key, u64>> {
        if self.index.is_none() {
            let all = reader.repeats(0, Time(i64::MAX))?;
            self.keys_when_read = all.len();
            self.index = Some(all.into_iter().collect());
        }
        Ok(self.index.get_or_insert_default())
    }
}

impl Reader<'_> {
    pub fn repeats_due(&mut self, now: Time) -> Result<Vec<Key>> {
        Ok(self.repeats(0, now)?.into_iter().map(|(key, _)| key).collect())
    }

    /// In order, for calls from `from` on. One with no expiry lasts until the end of time.
    fn repeats(&mut self, from: u64, expired_by: Time) -> Result<Vec<(Key, u64)>> {
        let sql = "SELECT key, id FROM repeats WHERE tenant = $1 AND id >= $2 AND id <= $3 \
                   AND COALESCE(expires_at, 9223372036854775807) <= $4 ORDER BY id";
        let params =
            values![self.tenant, self.tenant.id(from), self.tenant.id(u64::MAX), expired_by];
        each(self.sql.query(sql, &params), |row| Ok((row.take()?, seq_of(row.take()?))))
    }
}
