//! Runs a command with one private PostgreSQL server for all its tests, and then stops the server.

use std::process::{Command, ExitCode};

use ambit_testkit::{Cluster, SERVER_VARIABLE};

fn main() -> std::io::Result<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let program = words.next().ok_or_else(|| std::io::Error::other("name a command to run"))?;
    let cluster = Cluster::start();
    let status = Command::new(program).args(words).env(SERVER_VARIABLE, cluster.url()).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
