//! One connection. Writes are put off and pipelined, so that a batch costs two round trips.

use std::{collections::HashMap, error::Error, time::Duration};

use bytes::BytesMut;
use futures_util::future::try_join_all;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{
    Client, Statement,
    types::{FromSql, IsNull, ToSql, Type, to_sql_checked},
};

use super::{Endpoint, describe};
use crate::{
    Result, TenantId, fault,
    sql::{Access, Kind, Row, Sql, Table, Value},
};

/// How long the server may be silent before it counts as cut off.
const PATIENCE: Duration = Duration::from_secs(10);
/// Writes that are put off are sent once they weigh this much.
const MOST_PENDING_BYTES: usize = 16 << 20;

/// - A node that freezes while it holds a ledger head loses its session, and with it the lock.
/// - Every query has an index, but a plan made while a table was empty would not use it.
/// - A commit must be on disk when it is acknowledged, whatever the server's default.
const SESSION: &str = "SET search_path = ambit; SET idle_in_transaction_session_timeout = '4s'; \
    SET lock_timeout = '9s'; SET default_transaction_isolation = 'read committed'; \
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct Postgres {
    client: Client,
    driver: Driver,
    statements: HashMap<String, Statement>,
    pending: Vec<(Statement, Vec<Param>)>,
    pending_bytes: usize,
}

/// Does the connection's I/O on whichever thread is waiting for it.
struct Driver(Option<Runtime>);

impl Driver {
    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let runtime = self.0.as_ref().ok_or_else(|| fault("the connection is closed"))?;
        let outcome = runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await });
        outcome
            .map_err(|_| fault("the database did not answer in time"))?
            .map_err(|error| fault(describe(&error)))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // A plain drop would block, which panics on an async thread.
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Postgres {
    pub(super) fn connect(endpoint: &Endpoint) -> Result<Self> {
        let driver = Driver(Some(
            Builder::new_current_thread().enable_io().enable_time().build().map_err(fault)?,
        ));
        let client = driver.wait(async {
            let (client, io) = endpoint.config.connect(endpoint.tls.clone()).await?;
            tokio::spawn(io);
            client.batch_execute(SESSION).await.map(|()| client)
        })?;
        Ok(Self {
            client,
            driver,
            statements: HashMap::new(),
            pending: Vec::new(),
            pending_bytes: 0,
        })
    }

    /// Runs statements that take no parameters.
    pub(super) fn script(&mut self, sql: &str) -> Result<()> {
        self.send()?;
        self.driver.wait(self.client.batch_execute(sql))
    }

    fn put_off(&mut self, sql: &str, params: Vec<Param>) -> Result<()> {
        let statement = match self.statements.get(sql) {
            Some(statement) => statement.clone(),
            None => {
                let statement = self.driver.wait(self.client.prepare(sql))?;
                self.statements.entry(sql.into()).or_insert(statement).clone()
            }
        };
        self.pending.push((statement, params));
        Ok(())
    }

    /// Sends all that was put off, in order, and gives the rows of the last statement.
    fn send(&mut self) -> Result<Vec<tokio_postgres::Row>> {
        let (pending, client) = (std::mem::take(&mut self.pending), &self.client);
        self.pending_bytes = 0;
        let answers = try_join_all(pending.iter().map(|(statement, params)| async move {
            let params: Vec<_> = params.iter().map(|param| param as &(dyn ToSql + Sync)).collect();
            client.query(statement, &params).await
        }));
        Ok(self.driver.wait(answers)?.pop().unwrap_or_default())
    }
}

impl Sql for Postgres {
    /// Lets the connection see a farewell that came while it was idle, as after a server restart.
    fn is_open(&self) -> bool {
        let listened = self.driver.wait(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            Ok(())
        });
        listened.is_ok() && !self.client.is_closed()
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        let is_read = matches!(access, Access::Read(_));
        self.put_off(
            if is_read { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" } else { "BEGIN" },
            Vec::new(),
        )?;
        match access {
            Access::Read(tenant) | Access::Write(tenant) => self.enter(tenant),
            Access::Fleet => Ok(()),
        }
    }

    fn enter(&mut self, tenant: TenantId) -> Result<()> {
        self.put_off(
            "SELECT set_config('ambit.tenant', $1::bigint::text, true)",
            vec![Param::One(tenant.into())],
        )
    }

    fn commit(&mut self) -> Result<()> {
        self.put_off("COMMIT", Vec::new())?;
        self.send().map(drop)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        self.put_off(sql, params.iter().map(|value| Param::One(value.to_static())).collect())?;
        let read = |row: &tokio_postgres::Row| {
            let values =
                (0..row.len()).map(|column| row.try_get::<_, Cell>(column).map(|cell| cell.0));
            Ok(Row(values.collect::<Result<Vec<_>, _>>().map_err(fault)?.into_iter()))
        };
        self.send()?.iter().map(read).collect()
    }

    fn query_for_update(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        self.query(&format!("{sql} FOR UPDATE"), params)
    }

    /// One statement for all the rows, with an array for each column.
    fn put(&mut self, table: &'static Table, values: &[Value<'_>]) -> Result<()> {
        let arrays = (1..).zip(table.columns).map(|(place, (_, kind))| match kind {
            Kind::Int => format!("${place}::bigint[]"),
            Kind::Text => format!("${place}::text[]"),
            Kind::Blob => format!("${place}::bytea[]"),
        });
        let sql = table
            .put_sql(&format!("SELECT * FROM unnest({})", arrays.collect::<Vec<_>>().join(", ")));
        let width = table.columns.len();
        self.put_off(
            &sql,
            (0..width)
                .map(|column| Param::array(values.iter().skip(column).step_by(width)))
                .collect(),
        )?;
        self.pending_bytes += values.iter().map(Value::bytes).sum::<usize>();
        if self.pending_bytes > MOST_PENDING_BYTES { self.send().map(drop) } else { Ok(()) }
    }

    fn remove(
        &mut self,
        table: &'static Table,
        tenant: TenantId,
        keys: &[Value<'_>],
    ) -> Result<()> {
        let sql =
            format!("DELETE FROM {} WHERE tenant = $1 AND {} = ANY($2)", table.name, table.key());
        self.put_off(&sql, vec![Param::One(tenant.into()), Param::array(keys.iter())])
    }
}

type Converted<T> = Result<T, Box<dyn Error + Sync + Send>>;

#[derive(Debug)]
enum Param {
    One(Value<'static>),
    Array(Vec<Param>),
}

impl Param {
    fn array<'v>(values: impl Iterator<Item = &'v Value<'v>>) -> Self {
        Self::Array(values.map(|value| Self::One(value.to_static())).collect())
    }
}

impl ToSql for Param {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Self::One(Value::Null) => Ok(IsNull::Yes),
            Self::One(Value::Int(number)) => number.to_sql_checked(wanted, out),
            Self::One(Value::Text(text)) => (&**text).to_sql_checked(wanted, out),
            Self::One(Value::Blob(bytes)) => (&**bytes).to_sql_checked(wanted, out),
            Self::Array(items) => items.to_sql_checked(wanted, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

struct Cell(Value<'static>);

impl FromSql<'_> for Cell {
    fn from_sql(kind: &Type, raw: &[u8]) -> Converted<Self> {
        Ok(Self(match *kind {
            Type::INT8 => i64::from_sql(kind, raw)?.into(),
            Type::TEXT => String::from_sql(kind, raw)?.into(),
            _ => raw.to_vec().into(),
        }))
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self(Value::Null))
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::TEXT | Type::BYTEA)
    }
}
