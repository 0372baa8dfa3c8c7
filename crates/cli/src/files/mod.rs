//! The commands that set Ambit up. None of them needs a data folder.

mod check;
mod clients;
pub mod coding;
mod connect;
mod init;
mod lock;
mod stdio;
mod test;

use std::{path::PathBuf, process::ExitCode};

use ambit_core::config::Config;
use anyhow::Result;
use clap::{Args, Subcommand};

use crate::{output::Output, project::DEFAULT_CONFIG};

#[derive(Subcommand)]
pub enum Command {
    /// Write a first ambit.yaml and ambit.lock
    Init {
        /// An MCP client's config, such as .mcp.json. Its servers are started, to list their tools
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// Start from a ready-made policy
        #[arg(long, value_name = "NAME", conflicts_with_all = ["from", "openapi"])]
        preset: Option<coding::preset::Preset>,
        #[command(flatten)]
        api: init::Api,
        #[command(flatten)]
        policy: PolicyFile,
    },
    /// Start the upstreams, and pin their tools' definitions in ambit.lock
    Lock(PolicyFile),
    /// Validate a policy against its pinned tools
    Check(PolicyFile),
    /// Judge a table of calls, and compare each decision with the one expected
    Test {
        #[command(flatten)]
        policy: PolicyFile,
        /// The table [default: ambit.test.yaml beside the policy]
        tests: Option<PathBuf>,
    },
    /// Print the JSON Schema of ambit.yaml, for editors
    Schema,
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Print or write a client's MCP server or hook for the Ambit at AMBIT_URL
    Connect(connect::Args),
    /// Serve a coding agent's hook: judge the event on standard input, and block on any error
    Hook(coding::hook::Args),
    /// Serve a stdio-only MCP client, from AMBIT_URL as AMBIT_TOKEN
    Stdio,
}

#[derive(Args)]
pub struct PolicyFile {
    /// The policy
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Init { preset: Some(_), policy, .. } => coding::preset::run(&policy.config, out),
            Self::Hook(args) => Ok(tokio::task::spawn_blocking(move || args.run()).await?),
            Self::Init { from, api, policy, .. } => {
                init::run(&policy.config, from.as_deref(), &api, out).await
            }
            Self::Lock(policy) => lock::run(&policy.config, out).await,
            Self::Check(policy) => check::run(&policy.config, out),
            Self::Test { policy, tests } => test::run(&policy.config, tests.as_deref(), out),
            Self::Schema => out.data(&Config::json_schema()).map(|()| ExitCode::SUCCESS),
            Self::Completions { shell } => {
                let (mut command, mut script) =
                    (<crate::Cli as clap::CommandFactory>::command(), Vec::new());
                clap_complete::generate(shell, &mut command, "ambit", &mut script);
                out.line(String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
            }
            Self::Connect(args) => connect::run(&args, out),
            Self::Stdio => stdio::run().await,
        }
    }
}
