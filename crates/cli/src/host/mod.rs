//! Commands for the machine that holds the data folder.

mod edits;
pub mod process;
pub mod serve;
pub mod tenants;
mod tokens;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Run the server
    Serve(serve::Serve),
    /// Print a new token for a person, service or agent, and nothing else
    Token(tokens::Token),
    /// List tokens, without their secrets
    Tokens(tokens::Tokens),
    /// Revoke a token, at once
    Revoke(tokens::Revoke),
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Serve(command) => command.run(out).await?,
            Self::Token(command) => command.run(out).await?,
            Self::Tokens(command) => command.run(out).await?,
            Self::Revoke(command) => command.run(out).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
