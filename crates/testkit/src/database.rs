//! An empty PostgreSQL database that one test has to itself.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use crate::Cluster;
use crate::cluster::{output, program, random};

/// A superuser's URL, with no query, of a server that tests may make databases and roles on.
pub const SERVER_VARIABLE: &str = "AMBIT_TEST_PG_SERVER";

/// It is removed, with its roles, when this is dropped.
pub struct Database {
    server: String,
    name: String,
    cluster: Option<Cluster>,
}

/// Rolls back when dropped.
pub struct Transaction(Child);

impl Database {
    /// On the server that the environment names, which is quick, or else on one of its own.
    pub fn fresh() -> Self {
        std::env::var(SERVER_VARIABLE).map_or_else(|_| Self::alone(), |url| Self::on(url, None))
    }

    /// On a server of its own.
    pub fn alone() -> Self {
        let cluster = Cluster::start();
        Self::on(cluster.url(), Some(cluster))
    }

    fn on(server: String, cluster: Option<Cluster>) -> Self {
        let name = format!("test_{:x}", random());
        output(psql(&server).args(["-c", &format!("CREATE DATABASE {name}")]));
        Self { server, name, cluster }
    }

    pub fn cluster(&mut self) -> &mut Cluster {
        self.cluster.as_mut().expect("only a database that is alone has its own server")
    }

    /// A superuser's.
    pub fn url(&self) -> String {
        format!("{}/{}", self.server.rsplit_once('/').unwrap().0, self.name)
    }

    /// Host and port.
    pub fn address(&self) -> &str {
        self.server.rsplit(['@', '/']).nth(1).unwrap()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes the role `NAME_user` with these attributes, and gives its URL.
    pub fn user(&self, password: &str, attributes: &str) -> String {
        let name = &self.name;
        self.sql(&format!("CREATE ROLE {name}_user LOGIN PASSWORD '{password}' {attributes}"));
        format!("postgres://{name}_user:{password}@{}/{name}", self.address())
    }

    /// Runs it as a superuser. Gives a line for each row, with `|` between the values.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        output(psql(&self.url()).args(["-c", sql]))
    }

    /// Runs statements that give no rows, and keeps their locks.
    pub fn begin(&self, sql: &str) -> Transaction {
        let mut psql = psql(&self.url());
        let mut child = psql.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "BEGIN; {sql}; SELECT 'begun';").unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "begun");
        Transaction(child)
    }

    /// All that is stored, as text.
    pub fn dump(&self) -> String {
        let mut dump = Command::new(program("pg_dump"));
        output(dump.arg(self.url()).env("PGOPTIONS", "-c bytea_output=escape"))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.cluster.is_none() {
            let name = &self.name;
            let database = format!("DROP DATABASE {name} WITH (FORCE)");
            let roles = format!("DROP ROLE IF EXISTS ambit_{name}, {name}_user");
            psql(&self.server).args(["-c", &database, "-c", &roles]).output().ok();
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}

fn psql(url: &str) -> Command {
    let mut command = Command::new(program("psql"));
    command
        .args(["-XAtqw", "-v", "ON_ERROR_STOP=1", "-d", url])
        .env("PGOPTIONS", "-c search_path=ambit");
    command
}
