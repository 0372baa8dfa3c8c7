//! Opens a store together with the keys that it was written with.

use ambit_store::{Keyring, Location, Standing, Store};

use crate::{DataFolder, Error, Result};

const WRONG_KEYS: &str = "this node does not have the store's keys. Copy the file `keys` from the data folder of a \
                          node that has them (after a rotation, the newest), or put its text in AMBIT_KEYS";

impl DataFolder {
    /// The store to serve, with keys made if both are new.
    pub(crate) fn open_or_create(&self, database: Option<&str>) -> Result<(Store, Keyring)> {
        if database.is_none() {
            self.prepare_database()?;
        }
        let made = self.keys()?.is_none() && self.create_keys()?;
        let opened = self.open(database);
        // Left behind, they would pass for the keys of a store that they never opened.
        if made && opened.is_err() {
            self.discard_keys();
        }
        opened
    }

    /// The store of this folder, or the database that its keys belong to.
    pub(crate) fn open(&self, database: Option<&str>) -> Result<(Store, Keyring)> {
        let keys = self.existing_keys()?;
        if database.is_none() {
            self.prepare_database()?;
        }
        let store = open_with(&self.location(database, &keys), &keys)?;
        match store.fleet(|fleet| fleet.standing()).map_err(Error::setup)? {
            Standing::Live => Ok((store, keys)),
            Standing::Backup => Err(Error::setup(
                "this store is a backup; `ambit restore` is the safe way to use one",
            )),
            Standing::Moving => {
                Err(Error::setup("moving this store was interrupted; run `ambit move` again"))
            }
            Standing::Moved => {
                Err(Error::setup("this store has moved to PostgreSQL; serve it with --database"))
            }
        }
    }

    pub(crate) fn location(&self, database: Option<&str>, keys: &Keyring) -> Location {
        match database {
            Some(url) => {
                Location::Postgres { url: url.into(), role_password: keys.database_password() }
            }
            None => Location::Sqlite(self.database()),
        }
    }
}

/// Refuses keys that are not the store's, and notes any that are newer than it has seen.
pub(crate) fn open_with(location: &Location, keys: &Keyring) -> Result<Store> {
    let (store, held) = (Store::open(location).map_err(Error::setup)?, keys.fingerprints());
    let matches = store.fleet(|fleet| {
        let recorded = fleet.key_fingerprints()?;
        if held.starts_with(&recorded) && held != recorded {
            fleet.set_key_fingerprints(&held)?;
        }
        Ok(held.starts_with(&recorded))
    });
    if matches.map_err(Error::setup)? { Ok(store) } else { Err(Error::setup(WRONG_KEYS)) }
}
