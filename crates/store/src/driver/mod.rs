//! The databases that a store can live in.

mod postgres;
mod sqlite;

use std::path::PathBuf;

use crate::{Result, fault, sql::Sql};

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    /// `role_password` is for the role that Ambit makes itself if the URL's user is too powerful.
    Postgres {
        url: String,
        role_password: String,
    },
}

pub(crate) enum Driver {
    Sqlite(sqlite::Database),
    Postgres(Box<postgres::Database>),
}

impl Driver {
    pub fn open(location: &Location) -> Result<Self> {
        match location {
            Location::Sqlite(path) => sqlite::Database::open(path).map(Self::Sqlite),
            Location::Postgres { url, role_password } => {
                Ok(Self::Postgres(Box::new(postgres::Database::open(url, role_password)?)))
            }
        }
    }

    pub fn connect(&self) -> Result<Box<dyn Sql>> {
        match self {
            Self::Sqlite(database) => Ok(Box::new(database.connect()?)),
            Self::Postgres(database) => Ok(Box::new(database.connect()?)),
        }
    }

    /// Looks for damage in the files, where they are Ambit's to look after.
    pub fn check_files(&self) -> Result<()> {
        match self {
            Self::Sqlite(database) => database.check_pages(),
            Self::Postgres(_) => Ok(()),
        }
    }

    pub fn scrub_files(&self) -> Result<bool> {
        match self {
            Self::Sqlite(database) => database.empty_log(),
            Self::Postgres(_) => Ok(false),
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
