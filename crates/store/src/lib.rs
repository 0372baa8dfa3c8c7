//! Ambit's SQL, migrations, vault and database drivers.
//!
//! Everything here blocks. Each query is written once; only the drivers and migrations differ.

mod backlog;
mod batch;
mod cached;
mod copy;
mod driver;
mod fleet;
mod follow_ups;
mod index;
mod keys;
mod licenses;
mod meters;
mod outputs;
mod people;
mod plans;
mod reader;
mod repeats;
mod retention;
mod sql;
mod tables;
mod vault;
mod work;

use ambit_core::Time;
pub use ambit_core::admit::Unavailable;
pub use batch::{Batch, Cache, Changes};
pub use driver::Location;
pub use fleet::{Fleet, FleetStop, Node, Standing};
pub use index::{
    Describer, Facet, Facets, Fields, Found, IndexPart, Mention, Prover, Query, Tally,
};
pub use keys::Keyring;
use parking_lot::{Condvar, FairMutex, Mutex};
pub use reader::{Head, OpenCall, Part, Reader, StoredCheckpoint};
use sql::{Access, Sql};
pub use tables::TenantId;
pub use vault::Vault;

pub type Result<T, E = Unavailable> = std::result::Result<T, E>;

/// Connections for everything but the sequencer and the lease, which have their own.
pub const POOLED_CONNECTIONS: usize = 6;

pub struct Store {
    driver: driver::Driver,
    idle: Mutex<Vec<Connection>>,
    freed: Condvar,
    /// SQLite's own wait for its one writer sleeps and retries, and starves under load.
    write_turn: FairMutex<()>,
}

impl Store {
    /// Creates the store or migrates it, and refuses one that a newer Ambit wrote.
    pub fn open(location: &Location) -> Result<Self> {
        let idle = std::iter::repeat_with(Connection::default).take(POOLED_CONNECTIONS).collect();
        Ok(Self {
            driver: driver::Driver::open(location)?,
            idle: Mutex::new(idle),
            freed: Condvar::new(),
            write_turn: FairMutex::new(()),
        })
    }

    /// Whether other nodes may be writing too.
    pub fn is_shared(&self) -> bool {
        self.driver.is_shared()
    }

    pub fn check_files(&self) -> Result<()> {
        self.driver.check_files()
    }

    /// Rids the files of what has been erased, where they are Ambit's. Says whether that is done.
    pub fn scrub_files(&self) -> Result<bool> {
        let _turn = self.write_turn.lock();
        self.driver.scrub_files()
    }

    /// Locks the tenant's head, runs `steps` and commits. After an error the batch may or may not
    /// have been stored.
    pub fn write<T>(
        &self,
        connection: &mut Connection,
        cache: &mut Cache,
        now: impl FnOnce() -> Time,
        steps: impl FnOnce(&mut Batch<'_>) -> Result<T>,
    ) -> Result<(T, Changes)> {
        let written = self.transact(connection, Access::Write(cache.tenant()), |sql| {
            let mut batch = Batch::begin(sql, cache, now)?;
            Ok((steps(&mut batch)?, batch.finish()?))
        });
        if written.is_err() {
            cache.forget();
        }
        written
    }

    /// Runs `queries` on one snapshot of one tenant.
    pub fn read<T>(
        &self,
        tenant: TenantId,
        queries: impl FnOnce(&mut Reader<'_>) -> Result<T>,
    ) -> Result<T> {
        self.pooled(Access::Read(tenant), |sql| queries(&mut Reader { sql, tenant }))
    }

    /// For what belongs to no tenant.
    pub fn fleet<T>(&self, queries: impl FnOnce(&mut Fleet<'_>) -> Result<T>) -> Result<T> {
        self.pooled(Access::Fleet, |sql| queries(&mut Fleet { sql }))
    }

    /// As `fleet`, for what must not wait for a pooled connection.
    pub fn fleet_on<T>(
        &self,
        connection: &mut Connection,
        queries: impl FnOnce(&mut Fleet<'_>) -> Result<T>,
    ) -> Result<T> {
        self.transact(connection, Access::Fleet, |sql| queries(&mut Fleet { sql }))
    }

    fn pooled<T>(&self, access: Access, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let mut idle = self.idle.lock();
        self.freed.wait_while(&mut idle, |idle| idle.is_empty());
        let mut connection = idle.pop().unwrap_or_default();
        drop(idle);
        let outcome = self.transact(&mut connection, access, work);
        self.idle.lock().push(connection);
        self.freed.notify_one();
        outcome
    }

    fn transact<T>(
        &self,
        connection: &mut Connection,
        access: Access,
        work: impl FnOnce(&mut dyn Sql) -> Result<T>,
    ) -> Result<T> {
        let takes_turn = !self.is_shared() && !matches!(access, Access::Read(_));
        let _turn = takes_turn.then(|| self.write_turn.lock());
        let kept = connection.0.take().filter(|sql| sql.is_open());
        let mut sql = kept.map_or_else(|| self.driver.connect(), Ok)?;
        sql.begin(access)?;
        // On any error the connection is dropped, which also rolls back.
        let outcome = work(&mut *sql)?;
        sql.commit()?;
        connection.0 = Some(sql);
        Ok(outcome)
    }
}

/// Connects when first used, and again after any error.
#[derive(Default)]
pub struct Connection(Option<Box<dyn Sql>>);

fn fault(cause: impl std::fmt::Display) -> Unavailable {
    Unavailable(cause.to_string())
}
