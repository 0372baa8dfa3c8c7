//! SQLite, in WAL mode, synced on every commit.

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, Statement, TransactionBehavior, types::ValueRef};

use crate::{
    Result, TenantId, fault,
    sql::{Access, Row, Sql, Table, Value},
};

const MIGRATIONS: &[&str] = &[include_str!("../../migrations/sqlite/0001.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Database {
    path: PathBuf,
    inode: u64,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let in_file = |cause: &dyn std::fmt::Display| fault(format!("{}: {cause}", path.display()));
        migrate(path).map_err(|error| in_file(&error))?;
        let inode = path.metadata().map_err(|error| in_file(&error))?.ino();
        Ok(Self { path: path.into(), inode })
    }

    pub fn connect(&self) -> Result<Sqlite> {
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        let connection = connect(&self.path, flags).map_err(fault)?;
        Ok(Sqlite { connection, database: self.clone(), writes: false, put_sql: HashMap::new() })
    }

    pub fn check_pages(&self) -> Result<()> {
        let check = self
            .connect()?
            .connection
            .query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        let verdict = check.map_err(fault)?;
        if verdict == "ok" { Ok(()) } else { Err(fault(format!("the file is damaged: {verdict}"))) }
    }

    /// Folds the log into the file and empties it. False if a long read still needs its old pages.
    pub fn empty_log(&self) -> Result<bool> {
        let connection = self.connect()?.connection;
        connection.busy_timeout(Duration::from_secs(1)).map_err(fault)?;
        let is_busy = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        is_busy.map(|is_busy: bool| !is_busy).map_err(fault)
    }

    /// SQLite would go on committing to a deleted file, and all of it would be lost.
    fn check_present(&self) -> Result<()> {
        if self.path.metadata().is_ok_and(|file| file.ino() == self.inode) {
            return Ok(());
        }
        Err(fault(format!("{} has been deleted or replaced", self.path.display())))
    }
}

fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Always, since a page that was split without it would keep copies of what is erased later.
    connection.pragma_update(None, "secure_delete", true)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 4000;",
    )?;
    Ok(connection)
}

fn migrate(path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut connection = connect(path, OpenFlags::default())?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for (version, migration) in (version + 1..).zip(super::pending(MIGRATIONS, version)?) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
    }
    Ok(transaction.commit()?)
}

pub(crate) struct Sqlite {
    connection: Connection,
    database: Database,
    writes: bool,
    put_sql: HashMap<&'static str, String>,
}

impl Sqlite {
    fn run(&self, sql: &str) -> Result<()> {
        self.connection
            .prepare_cached(sql)
            .and_then(|mut s| s.raw_execute())
            .map(drop)
            .map_err(fault)
    }
}

impl Sql for Sqlite {
    fn is_open(&self) -> bool {
        true
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.writes = !matches!(access, Access::Read(_));
        self.run(if self.writes { "BEGIN IMMEDIATE" } else { "BEGIN" })
    }

    fn enter(&mut self, _: TenantId) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        if self.writes {
            self.database.check_present()?;
        }
        self.run("COMMIT")
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        let query = || {
            // To SQLite `$2` is a name, numbered by where it first appears.
            let mut statement = self.connection.prepare_cached(&sql.replace('$', "?"))?;
            bind(&mut statement, params)?;
            let columns = statement.column_count();
            let read = |row: &rusqlite::Row<'_>| {
                let values = (0..columns).map(|column| row.get_ref(column).map(owned));
                Ok(Row(values.collect::<rusqlite::Result<Vec<_>>>()?.into_iter()))
            };
            statement.raw_query().mapped(read).collect::<rusqlite::Result<_>>()
        };
        query().map_err(fault)
    }

    fn query_for_update(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        self.query(sql, params)
    }

    fn put(&mut self, table: &'static Table, values: &[Value<'_>]) -> Result<()> {
        let width = table.columns.len();
        let row = || table.put_sql(&format!("VALUES ({})", vec!["?"; width].join(", ")));
        let sql = self.put_sql.entry(table.name).or_insert_with(row);
        let mut statement = self.connection.prepare_cached(sql).map_err(fault)?;
        values.chunks(width).try_for_each(|row| execute(&mut statement, row))
    }

    fn remove(
        &mut self,
        table: &'static Table,
        tenant: TenantId,
        keys: &[Value<'_>],
    ) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE tenant = ?2 AND {} = ?1", table.name, table.key());
        let mut statement = self.connection.prepare_cached(&sql).map_err(fault)?;
        statement.raw_bind_parameter(2, tenant.0).map_err(fault)?;
        keys.chunks(1).try_for_each(|key| execute(&mut statement, key))
    }
}

fn execute(statement: &mut Statement<'_>, params: &[Value<'_>]) -> Result<()> {
    bind(statement, params).and_then(|()| statement.raw_execute()).map(drop).map_err(fault)
}

fn bind(statement: &mut Statement<'_>, params: &[Value<'_>]) -> rusqlite::Result<()> {
    (1usize..).zip(params).try_for_each(|(place, value)| {
        let value = match value {
            Value::Null => ValueRef::Null,
            Value::Int(number) => ValueRef::Integer(*number),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
            Value::Blob(bytes) => ValueRef::Blob(bytes),
        };
        statement.raw_bind_parameter(place, value)
    })
}

fn owned(value: ValueRef<'_>) -> Value<'static> {
    match value {
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned().into(),
        ValueRef::Blob(bytes) => bytes.to_vec().into(),
    }
}
