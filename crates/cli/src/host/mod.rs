//! Commands for the machine that holds the data folder.

mod custody;
mod edits;
mod monitoring;
pub mod process;
pub mod serve;
mod sign_in;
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
    /// Print a one-time link that signs a person in to the console
    SignIn(sign_in::SignIn),
    /// Print a new token for a person, service or agent, and nothing else
    Token(tokens::Token),
    /// List tokens, without their secrets
    Tokens(tokens::Tokens),
    /// Revoke a token, at once
    Revoke(tokens::Revoke),
    /// Write the whole store to one file, also while it is served
    Backup(custody::WithFile),
    /// Start again from a backup, with the fleet stopped and every token revoked
    Restore(custody::WithFile),
    /// Move the SQLite store into an empty PostgreSQL database
    Move(custody::Place),
    /// Add a key generation; what was sealed or signed before stays readable and verifiable
    RotateKeys(custody::Place),
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Serve(command) => command.run(out).await?,
            Self::SignIn(command) => command.run(out).await?,
            Self::Token(command) => command.run(out).await?,
            Self::Tokens(command) => command.run(out).await?,
            Self::Revoke(command) => command.run(out).await?,
            Self::Backup(command) => command.backup(out)?,
            Self::Restore(command) => command.restore(out)?,
            Self::Move(place) => custody::move_store(&place, out)?,
            Self::RotateKeys(place) => custody::rotate_keys(&place, out)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
