//! `audit export` and `audit verify`.

use std::{fs::File, path::PathBuf, process::ExitCode};

use ambit_core::{Name, SessionId, passkey::Auditor};
use ambit_runtime::api::ExportAudit;
use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use http::Method;
use serde_json::json;

use super::{
    evidence::Period,
    ledger::{download, trusted},
    signatures,
};
use crate::{
    access::Access,
    output::{Output, exit_code, safe},
};

#[derive(Subcommand)]
pub enum Command {
    /// Write entries with their proofs, the policy, a CSV and a report to one tar archive
    Export(Box<Export>),
    /// Check a package, offline
    Verify(Verify),
}

#[derive(Args)]
pub struct Export {
    /// Where to write it, such as audit.tar
    file: PathBuf,
    #[command(flatten)]
    period: Period,
    /// Only this agent's work
    #[arg(long)]
    agent: Option<Name>,
    /// Only the tasks of this case
    #[arg(long)]
    case: Option<String>,
    /// Only this session, and those that it delegated to
    #[arg(long)]
    session: Option<SessionId>,
    /// The report's title
    #[arg(long)]
    title: Option<String>,
    /// Add arguments, results, packets, outputs and people's reasons, unencrypted
    #[arg(long)]
    content: bool,
    /// Prove that the ledger continues this checkpoint, or the one in this file
    #[arg(long, value_name = "CHECKPOINT")]
    since: Option<String>,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Verify {
    /// What `audit export` wrote
    file: PathBuf,
    /// What `ledger key` printed, or a file that holds it
    #[arg(long, required = true)]
    key: Vec<String>,
    /// The checkpoint that it was exported with, or a file that holds it
    #[arg(long, value_name = "CHECKPOINT")]
    since: Option<String>,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Export(export) => export.run(out).await.map(|()| ExitCode::SUCCESS),
            Self::Verify(arguments) => verify(out, &arguments),
        }
    }
}

impl Export {
    async fn run(self, out: &Output) -> Result<()> {
        let Self { file, period, agent, case, session, title, content, since, access } = self;
        let since = trusted(&[], since.as_deref())?.1.map(|checkpoint| checkpoint.to_string());
        let Period { from, to } = period;
        let request = ExportAudit { from, to, agent, case, session, title, content, since };
        let client = access.client()?;
        let body = client.send(Method::POST, "/v1/audit/export", serde_json::to_vec(&request)?);
        let bytes = download(body, &file).await?;
        out.show(&json!({"file": file.to_string_lossy(), "bytes": bytes}), || {
            let (file, key) = (file.display(), access.command("ledger key"));
            out.line(format_args!(
                "Wrote {file}. Check it with the key from `{key}`, and read it:"
            ))?;
            out.line(format_args!("  ambit audit verify {file} --key KEY"))?;
            out.line(format_args!("  tar -xf {file} report.html entries.csv"))
        })
    }
}

fn verify(out: &Output, arguments: &Verify) -> Result<ExitCode> {
    let (keys, since) = trusted(&arguments.key, arguments.since.as_deref())?;
    let file = File::open(&arguments.file)
        .with_context(|| format!("cannot read {}", arguments.file.display()))?;
    let (name, mut auditor) = (arguments.file.display(), Auditor::default());
    let verdict =
        ambit_ledger::audit::verify(file, &keys, since.as_ref(), |entry| auditor.read_line(entry));
    let passkeys = verdict.is_ok().then(|| auditor.finish());
    let is_sound = passkeys.as_ref().is_some_and(|it| it.problems.is_empty());
    let mut data =
        verdict.as_ref().map_or_else(|flaw| json!({"message": flaw.to_string()}), |it| json!(it));
    (data["verified"], data["passkeys"]) = (is_sound.into(), json!(passkeys));
    out.show(&data, || match &verdict {
        Err(flaw) => out.line(safe(&format!("{name} does NOT verify: {flaw}"))),
        Ok(finding) => {
            out.line(format_args!("{name} is intact."))?;
            passkeys.iter().flat_map(signatures::describe).try_for_each(|it| out.line(it))?;
            for (heading, all) in [("Proved", &finding.proved), ("Not proved", &finding.not_proved)]
            {
                out.line(format_args!("{heading}:"))?;
                all.iter().try_for_each(|it| out.line(format_args!("  - {}", safe(it))))?;
            }
            Ok(())
        }
    })?;
    Ok(exit_code(is_sound))
}
