//! The commands that work on files and need no server.

use std::process::ExitCode;

use ambit_core::config::Config;
use anyhow::Result;
use clap::Subcommand;

use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Print the JSON Schema of ambit.yaml, for editors
    Schema,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Schema => out.data(&Config::json_schema()).map(|()| ExitCode::SUCCESS),
        }
    }
}
