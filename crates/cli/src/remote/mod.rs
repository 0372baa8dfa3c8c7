//! Commands that act on a running server.

mod agents;
mod apply;
mod calls;
mod confirm;
mod decide;
mod eval;
pub mod ledger;
mod stops;
pub mod words;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// List the calls that wait for a person
    Holds(calls::Holds),
    /// List recent calls
    Calls(calls::Calls),
    /// Explain a call, layer by layer
    Why(calls::Explain),
    /// Show a held call, and let it run
    Approve(decide::ApproveCall),
    /// Refuse a held call
    Reject(decide::RejectCall),
    /// Say what became of a call whose outcome is unknown
    Resolve(decide::ResolveCall),
    /// Halt an agent, the tenant or the fleet, at once
    Stop(stops::Stop),
    /// Stop an agent that this tenant does not want working for it
    Decline(stops::Decline),
    /// List the stops in force
    Stops(stops::Stops),
    /// Lift one stop
    Lift(stops::Lift),
    /// Show agents' state and level, or what one of them may do
    Agents(agents::Agents),
    /// Let an agent act without a license, for at most 14 days
    Waive(agents::WaiveLicense),
    /// Earn an agent its license
    #[command(subcommand)]
    Eval(eval::Command),
    /// Make the file the active policy
    Apply(apply::Apply),
    /// Read and check the record
    #[command(subcommand)]
    Ledger(ledger::Command),
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Approve(command) => return command.run(out).await,
            Self::Eval(command) => return command.run(out).await,
            Self::Ledger(command) => return command.run(out).await,
            Self::Holds(command) => command.run(out).await?,
            Self::Calls(command) => command.run(out).await?,
            Self::Why(command) => command.run(out).await?,
            Self::Reject(command) => command.run(out).await?,
            Self::Resolve(command) => command.run(out).await?,
            Self::Stop(command) => command.run(out).await?,
            Self::Decline(command) => command.run(out).await?,
            Self::Stops(command) => command.run(out).await?,
            Self::Lift(command) => command.run(out).await?,
            Self::Agents(command) => command.run(out).await?,
            Self::Waive(command) => command.run(out).await?,
            Self::Apply(command) => command.run(out).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
