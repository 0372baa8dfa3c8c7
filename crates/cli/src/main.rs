//! The `ambit` command: arguments, printing and exit codes.

// Some of what is shared serves only the parts that `ai` adds.
#![cfg_attr(not(feature = "ai"), allow(dead_code, unused_imports))]

mod access;
mod client;
#[cfg(feature = "ai")]
mod demo;
mod files;
mod host;
mod neighbours;
mod output;
mod project;
mod remote;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use output::Output;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const AFTER_HELP: &str = "\
Getting started:
  ambit demo                   see it work on a sample business
  ambit init --from .mcp.json  write a policy for the MCP servers that you already use
  ambit init --preset coding   write one for a coding agent
  ambit serve                  run it

Exit status: 0 success, 1 a refusal or failed check, 2 wrong usage.";

/// Stands between AI agents and their tools: every call is tiered, judged and recorded, and then
/// run, held for a person, or refused.
#[derive(Parser)]
#[command(name = "ambit", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print data as JSON
    #[arg(long, global = true, display_order = 1000)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    #[cfg(feature = "ai")]
    #[command(flatten)]
    Demo(demo::Command),
    #[command(flatten)]
    Files(files::Command),
    #[command(flatten)]
    Host(host::Command),
    #[command(flatten)]
    Remote(remote::Command),
}

fn main() -> ExitCode {
    if let Some(ended) = files::coding::hook::if_asked() {
        return ended;
    }
    run(Cli::parse()).unwrap_or_else(|error| {
        output::report(&error);
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    let out = Output::new(cli.json);
    // One core is left to the sequencer, which every call waits for.
    let workers = std::thread::available_parallelism()?.get().saturating_sub(1).max(1);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let ended = runtime.block_on(async {
        match cli.command {
            #[cfg(feature = "ai")]
            Command::Demo(command) => command.run(&out).await,
            Command::Files(command) => command.run(&out).await,
            Command::Host(command) => command.run(&out).await,
            Command::Remote(command) => command.run(&out).await,
        }
    });
    // Dropping it would wait for a read of standard input that may never return.
    runtime.shutdown_background();
    ended
}
