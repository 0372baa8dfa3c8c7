//! The databases that a store can live in.

mod sqlite;

use std::path::PathBuf;

use crate::{Result, fault, sql::Sql};

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
}

pub(crate) enum Driver {
    Sqlite(sqlite::Database),
}

impl Driver {
    pub fn open(location: &Location) -> Result<Self> {
        match location {
            Location::Sqlite(path) => sqlite::Database::open(path).map(Self::Sqlite),
        }
    }

    pub fn connect(&self) -> Result<Box<dyn Sql>> {
        match self {
            Self::Sqlite(database) => Ok(Box::new(database.connect()?)),
        }
    }

    pub fn is_shared(&self) -> bool {
        !matches!(self, Self::Sqlite(_))
    }
}

/// The migrations that a store of this version has yet to get.
fn pending<'m>(migrations: &'m [&'m str], version: i64) -> Result<&'m [&'m str]> {
    usize::try_from(version).ok().and_then(|version| migrations.get(version..)).ok_or_else(|| {
        let known = migrations.len();
        fault(format!(
            "the store has format {version}, and this Ambit knows only up to {known}; upgrade Ambit"
        ))
    })
}
