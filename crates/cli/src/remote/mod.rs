//! Commands that act on a running server.

mod agents;
mod apply;
mod audit;
mod calls;
mod changes;
pub mod confirm;
mod copies;
mod decide;
mod destinations;
mod eval;
mod evidence;
mod follow_ups;
pub mod ledger;
mod licenses;
mod lift;
mod memory;
mod outputs;
mod people;
#[cfg(feature = "ai")]
mod plans;
mod preview;
mod quality;
mod reach;
mod retention;
mod reviews;
mod sessions;
mod signatures;
mod spend;
mod stops;
mod tasks;
pub mod words;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// List everything that needs a person, or show one follow-up
    FollowUps(follow_ups::FollowUps),
    /// Give a follow-up to a person
    Assign(follow_ups::AssignOne),
    /// Close a follow-up about a session, a demotion or a license
    Dismiss(follow_ups::Dismiss),
    /// List the calls that wait for a person
    Holds(calls::Holds),
    /// List recent calls
    Calls(calls::Calls),
    /// Explain a call, layer by layer
    Why(calls::Explain),
    /// Show a held call, a plan or a proposed change, and let it go ahead
    Approve(decide::ApproveOne),
    /// Refuse a held call, a plan or a proposed change
    Reject(decide::RejectOne),
    /// Say what became of a call whose outcome is unknown
    Resolve(decide::ResolveCall),
    /// Halt an agent, a tool, the fleet or any other scope, at once
    Stop(stops::Stop),
    /// Stop an agent that this tenant does not want working for it
    Decline(stops::Decline),
    /// List the stops in force
    Stops(stops::Stops),
    /// Lift one stop
    Lift(lift::Lift),
    /// List tasks, or show one with its sessions
    Tasks(tasks::Tasks),
    /// Make a task, or take up one that needs a person
    #[command(subcommand)]
    Task(tasks::Command),
    /// Open, look at and end sessions on tasks
    #[command(subcommand)]
    Session(sessions::Command),
    /// Submit an output, with a session's token or your own
    Output(outputs::Submit),
    /// List outputs, or show one
    Outputs(outputs::Outputs),
    /// List the outputs and calls that wait for a reviewer
    Reviews(reviews::Reviews),
    /// Accept, edit, reject, ignore or escalate an output, or review a call that has run
    Review(reviews::ReviewOne),
    /// List plans, or show one
    #[cfg(feature = "ai")]
    Plans(plans::Plans),
    /// Write, check, apply and stop a plan
    #[command(subcommand)]
    #[cfg(feature = "ai")]
    Plan(plans::Command),
    /// Supervise a session live
    Watch(reviews::Watch),
    /// Record a complaint, opt-out, correction, reversal or ground truth
    Feedback(reviews::Feedback),
    /// Show how well an agent's scores match reviews
    Calibration(outputs::Calibration),
    /// Show what each level and band allows
    Routing(outputs::ShowRouting),
    /// Keep and search agents' notes
    #[command(subcommand)]
    Memory(memory::Command),
    /// As an agent, record an instruction that was found in content
    Report(memory::ReportInstruction),
    /// Clear the history and the untrusted mark of an agent's standing session
    Reset(sessions::Reset),
    /// List people with their roles and passkeys, or take a passkey or an account away
    People(people::People),
    /// Show agents' state and level, or one agent's contract and latest calls
    Agents(agents::Agents),
    /// Show what agents could touch, now or at a past time
    Reach(reach::ShowReach),
    /// Show what agents have spent on models, and what they may
    Spend(spend::Spend),
    /// Let an agent act without a license, for at most 14 days
    Waive(agents::WaiveLicense),
    /// Earn an agent its license
    #[command(subcommand)]
    Eval(eval::Command),
    /// Demote or restore an agent, or record a fairness review
    #[command(subcommand)]
    License(licenses::Command),
    /// Compare a shadow's work with the live version's
    Shadow(licenses::Shadow),
    /// Show how well agents work, and how reviewers do
    Quality(quality::ShowQuality),
    /// Show what applying the file would do
    Diff(apply::Diff),
    /// Make the file the active policy
    Apply(apply::Apply),
    /// List the policy's versions and proposed changes, or show one
    Changes(changes::Changes),
    /// Bring an earlier version of the policy back, as a new change
    Rollback(apply::Rollback),
    #[command(flatten)]
    Evidence(evidence::Command),
    /// Show how sending the ledger, follow-ups and notifications is going
    Destinations(destinations::Destinations),
    #[command(flatten)]
    Retention(retention::Command),
    /// Make and check a package of evidence for an auditor
    #[command(subcommand)]
    Audit(audit::Command),
    /// Read and check the record
    #[command(subcommand)]
    Ledger(ledger::Command),
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Approve(command) => return command.run(out).await,
            Self::Eval(command) => return command.run(out).await,
            Self::Audit(command) => return command.run(out).await,
            Self::Ledger(command) => return command.run(out).await,
            Self::Reach(command) => return command.run(out).await,
            Self::Output(command) => return command.run(out).await,
            #[cfg(feature = "ai")]
            Self::Plan(command) => return command.run(out).await,
            #[cfg(feature = "ai")]
            Self::Plans(command) => command.run(out).await?,
            Self::Spend(command) => command.run(out).await?,
            Self::Outputs(command) => command.run(out).await?,
            Self::Reviews(command) => command.run(out).await?,
            Self::Review(command) => command.run(out).await?,
            Self::Watch(command) => command.run(out).await?,
            Self::Feedback(command) => command.run(out).await?,
            Self::Calibration(command) => command.run(out).await?,
            Self::Routing(command) => command.run(out).await?,
            Self::FollowUps(command) => command.run(out).await?,
            Self::Assign(command) => command.run(out).await?,
            Self::Dismiss(command) => command.run(out).await?,
            Self::Evidence(command) => command.run(out).await?,
            Self::Destinations(command) => command.run(out).await?,
            Self::Retention(command) => command.run(out).await?,
            Self::Holds(command) => command.run(out).await?,
            Self::Calls(command) => command.run(out).await?,
            Self::Why(command) => command.run(out).await?,
            Self::Reject(command) => command.run(out).await?,
            Self::Resolve(command) => command.run(out).await?,
            Self::Stop(command) => command.run(out).await?,
            Self::Decline(command) => command.run(out).await?,
            Self::Stops(command) => command.run(out).await?,
            Self::Lift(command) => command.run(out).await?,
            Self::Tasks(command) => command.run(out).await?,
            Self::Task(command) => command.run(out).await?,
            Self::Session(command) => command.run(out).await?,
            Self::Memory(command) => command.run(out).await?,
            Self::Report(command) => command.run(out).await?,
            Self::Reset(command) => command.run(out).await?,
            Self::People(command) => command.run(out).await?,
            Self::Agents(command) => command.run(out).await?,
            Self::Waive(command) => command.run(out).await?,
            Self::License(command) => command.run(out).await?,
            Self::Shadow(command) => command.run(out).await?,
            Self::Quality(command) => command.run(out).await?,
            Self::Diff(command) => command.run(out).await?,
            Self::Apply(command) => command.run(out).await?,
            Self::Changes(command) => command.run(out).await?,
            Self::Rollback(command) => command.run(out).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
