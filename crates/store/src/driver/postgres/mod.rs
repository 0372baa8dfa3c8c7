//! PostgreSQL 15 and later, for several nodes.

mod connection;
mod endpoint;
mod setup;

use connection::Postgres;
use endpoint::Endpoint;

use crate::{Result, fault};

pub(crate) struct Database(Endpoint);

impl Database {
    pub fn open(url: &str, role_password: &str) -> Result<Self> {
        let endpoint = setup::restricted(Endpoint::parse(url)?, role_password)?;
        setup::migrate(&mut Postgres::connect(&endpoint)?)?;
        Ok(Self(endpoint))
    }

    pub fn connect(&self) -> Result<Postgres> {
        let mut connection = Postgres::connect(&self.0)?;
        // Checked every time, since a role can be altered while Ambit runs.
        if setup::is_exempt(&mut connection)? {
            return Err(fault("the database user has become exempt from row-level security"));
        }
        Ok(connection)
    }
}

/// The server's message without its detail, which may quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(from_server), _) => from_server.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
