//! An empty store in either database, and short ways to write to it.

use ambit_core::{
    Digest, Time,
    admit::Rows,
    event::{Attached, Event, Sealed},
};
use ambit_store::{Batch, Cache, Changes, Connection, Location, Result, Store, TenantId};
use ambit_testkit::Database;
use tempfile::TempDir;

pub const NOW: Time = Time(1_800_000_000_000);

pub enum Place {
    Sqlite(TempDir),
    Postgres(Database),
}

impl Place {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub fn postgres() -> Self {
        Self::Postgres(Database::fresh())
    }

    pub fn try_open(&self) -> Result<Store> {
        match self {
            Self::Sqlite(folder) => Store::open(&Location::Sqlite(folder.path().join("db"))),
            Self::Postgres(database) => open_url(&database.url()),
        }
    }

    pub fn open(&self) -> Store {
        self.try_open().unwrap()
    }
}

pub fn open_url(url: &str) -> Result<Store> {
    Store::open(&Location::Postgres { url: url.into(), role_password: "from the keys".into() })
}

pub fn tenant(store: &Store, name: &str) -> TenantId {
    store.fleet(|fleet| fleet.tenant(name, format!("ambit/{name}"))).unwrap()
}

/// One node's way to one tenant's ledger.
pub struct Writer<'s>(&'s Store, Connection, Cache);

impl<'s> Writer<'s> {
    pub fn new(store: &'s Store, tenant: TenantId) -> Self {
        Self(store, Connection::default(), Cache::new(tenant))
    }

    pub fn write<T>(
        &mut self,
        steps: impl FnOnce(&mut Batch<'_>) -> Result<T>,
    ) -> Result<(T, Changes)> {
        self.0.write(&mut self.1, &mut self.2, || NOW, steps)
    }
}

/// An entry, with this in the vault.
pub fn append(batch: &mut Batch<'_>, content: &[u8]) -> Result<()> {
    let sealed = Sealed { digest: Digest([0; 32]), bytes: content.into() };
    batch.append(&Event::BackedUp {}, Attached::content(sealed))
}

pub fn lines(store: &Store, tenant: TenantId) -> Vec<(u64, String)> {
    store.read(tenant, |rows| rows.lines(0, u64::MAX)).unwrap()
}
