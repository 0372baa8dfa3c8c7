//! Rows that the sequencer keeps between batches, and writes once for each batch that changes them.

use std::{collections::HashMap, hash::Hash};

use ambit_core::{
    Digest, Key, Name, SessionId, TokenId,
    admit::{Claim, Session, Token},
};

use crate::{
    Result, TenantId,
    sql::{Row, Sql, Table, Value, first, values},
    tables,
};

/// Past this many rows a table's cache starts afresh.
const MOST_ROWS: usize = 8192;

/// A row of a table whose columns are the tenant, a key, and the rest.
pub(crate) trait Stored: Clone {
    type Key: Clone + Eq + Hash;
    const TABLE: &'static Table;
    /// Finds the rest of the columns by tenant and key.
    const SELECT: &'static str;

    fn key(key: &Self::Key) -> Value<'_>;
    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) -> Result<()>;
    fn read(key: &Self::Key, row: &mut Row) -> Result<Self>;

    fn load(sql: &mut dyn Sql, tenant: TenantId, key: &Self::Key) -> Result<Option<Self>> {
        first(sql.query(Self::SELECT, &[tenant.into(), Self::key(key)]), |row| Self::read(key, row))
    }
}

pub(crate) struct Cached<R: Stored> {
    /// A row that is known not to exist is `None`. The flag says that it has yet to be written.
    rows: HashMap<R::Key, (Option<R>, bool)>,
    changed: Vec<R::Key>,
}

impl<R: Stored> Default for Cached<R> {
    fn default() -> Self {
        Self { rows: HashMap::new(), changed: Vec::new() }
    }
}

impl<R: Stored> Cached<R> {
    pub fn get(&mut self, sql: &mut dyn Sql, tenant: TenantId, key: &R::Key) -> Result<Option<R>> {
        if let Some((row, _)) = self.rows.get(key) {
            return Ok(row.clone());
        }
        let row = R::load(sql, tenant, key)?;
        self.rows.insert(key.clone(), (row.clone(), false));
        Ok(row)
    }

    pub fn put(&mut self, key: &R::Key, row: Option<R>) {
        if !self.rows.insert(key.clone(), (row, true)).is_some_and(|(_, changed)| changed) {
            self.changed.push(key.clone());
        }
    }

    /// Says whether there was anything to write.
    pub fn flush(&mut self, sql: &mut dyn Sql, tenant: TenantId) -> Result<bool> {
        if self.changed.is_empty() && self.rows.len() <= MOST_ROWS {
            return Ok(false);
        }
        let (mut written, mut removed) = (Vec::new(), Vec::new());
        for key in &self.changed {
            match self.rows.get(key) {
                Some((Some(row), _)) => {
                    written.extend([tenant.into(), R::key(key)]);
                    row.write(&mut written)?;
                }
                _ => removed.push(R::key(key)),
            }
        }
        write_rows(sql, R::TABLE, tenant, &written, &removed)?;
        let any = !self.changed.is_empty();
        for key in self.changed.drain(..) {
            if let Some((Some(row), _)) = self.rows.remove(&key) {
                self.rows.insert(key, (Some(row), false));
            }
        }
        if self.rows.len() > MOST_ROWS {
            self.rows.clear();
        }
        Ok(any)
    }
}

pub(crate) fn write_rows(
    sql: &mut dyn Sql,
    table: &'static Table,
    tenant: TenantId,
    written: &[Value<'_>],
    removed: &[Value<'_>],
) -> Result<()> {
    if !removed.is_empty() {
        sql.remove(table, tenant, removed)?;
    }
    if !written.is_empty() {
        sql.put(table, written)?;
    }
    Ok(())
}

/// For rows that are one JSON document, beside the columns that they are found by.
macro_rules! documents {
    ($($type:ty, in $table:ident $name:literal, by $column:literal |$key:ident: $key_type:ty| $key_value:expr, |$row:ident| [$($found_by:expr),*];)*) => {$(
        impl $crate::cached::Stored for $type {
            type Key = $key_type;
            const TABLE: &'static $crate::sql::Table = &$crate::tables::$table;
            const SELECT: &'static str = concat!("SELECT body FROM ", $name, " WHERE tenant = $1 AND ", $column, " = $2");

            fn key($key: &$key_type) -> $crate::sql::Value<'_> {
                $key_value.into()
            }

            fn write<'a>(&'a self, row: &mut Vec<$crate::sql::Value<'a>>) -> $crate::Result<()> {
                let $row = self;
                row.extend($crate::sql::values![$($found_by,)* serde_json::to_string($row).map_err($crate::fault)?]);
                Ok(())
            }

            fn read(_: &$key_type, row: &mut $crate::sql::Row) -> $crate::Result<Self> {
                row.json()
            }
        }
    )*};
}
pub(crate) use documents;

impl Stored for Claim {
    type Key = Key;
    const TABLE: &'static Table = &tables::CLAIMS;
    const SELECT: &'static str =
        "SELECT call, request, expires_at FROM claims WHERE tenant = $1 AND key = $2";

    fn key(key: &Key) -> Value<'_> {
        (*key).into()
    }

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) -> Result<()> {
        row.extend(values![self.call, self.request, self.expires_at]);
        Ok(())
    }

    fn read(_: &Key, row: &mut Row) -> Result<Self> {
        Ok(Self { call: row.take()?, request: row.take()?, expires_at: row.take()? })
    }
}

impl Stored for Session {
    type Key = Name;
    const TABLE: &'static Table = &tables::SESSIONS;
    const SELECT: &'static str =
        "SELECT session, expires_at, calls, garbled FROM sessions WHERE tenant = $1 AND agent = $2";

    fn key(agent: &Name) -> Value<'_> {
        (&**agent).into()
    }

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) -> Result<()> {
        row.extend(values![self.id.0, self.expires_at, self.calls, self.garbled]);
        Ok(())
    }

    fn read(_: &Name, row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: SessionId(row.take()?),
            expires_at: row.take()?,
            calls: row.take()?,
            garbled: row.take()?,
        })
    }
}

impl Stored for Token {
    type Key = TokenId;
    const TABLE: &'static Table = &tables::TOKENS;
    const SELECT: &'static str = "SELECT hash, holder, form, issued_at, expires_at, revoked FROM tokens WHERE tenant = $1 AND token = $2";

    fn key(id: &TokenId) -> Value<'_> {
        id.0.into()
    }

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) -> Result<()> {
        let holder = self.holder.to_string();
        row.extend(values![
            &self.hash.0[..],
            holder,
            self.form.to_string(),
            self.issued_at,
            self.expires_at,
            self.revoked
        ]);
        Ok(())
    }

    fn read(id: &TokenId, row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: *id,
            hash: Digest::from_prefix(&row.take::<Vec<u8>>()?),
            holder: row.parse()?,
            form: row.parse()?,
            issued_at: row.take()?,
            expires_at: row.take()?,
            revoked: row.take()?,
        })
    }
}
