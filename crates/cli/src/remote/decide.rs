//! `approve`, `reject` and `resolve`.

use std::process::ExitCode;

use ambit_core::{CallId, Status};
use ambit_runtime::api::{Approve, Because, CallView, Outcome, Resolve};
use anyhow::{Result, ensure};
use clap::{Args, builder::TypedValueParser};

use super::{calls::describe, confirm::Confirmation};
use crate::{
    access::Access,
    output::{Output, exit_code, safe},
};

#[derive(Args)]
pub struct ApproveCall {
    /// As `ambit holds` or `ambit calls` lists it
    #[arg(value_name = "CALL")]
    id: CallId,
    /// Do not ask. Needs AMBIT_TOKEN
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    access: Access,
}

impl ApproveCall {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        let (client, id) = (self.access.client()?, self.id);
        let confirmation = Confirmation::unless(self.yes, &client)?;
        let shown: CallView = client.get(&format!("/v1/calls/{id}")).await?;
        ensure!(
            shown.status == Status::Held,
            "{id} is {}, so there is nothing to approve; see `{}`",
            shown.status,
            self.access.command(&format!("why {id}"))
        );
        ensure!(shown.arguments.is_some(), "you may not see its arguments, so cannot approve it");
        confirmation.show(out, &format!("{}\n", describe(&shown)))?;
        confirmation.ask("Run exactly this?")?;
        let approval = Approve { digest: shown.digest };
        let call: CallView = client.post(&format!("/v1/calls/{id}/approve"), &approval).await?;
        out.show(&call, || out.line(self.outcome(&call)))?;
        Ok(exit_code(call.status == Status::Completed || call.status.is_pending()))
    }

    fn outcome(&self, call: &CallView) -> String {
        let why = self.access.command(&format!("why {}", self.id));
        let message = safe(call.message.as_deref().unwrap_or_default());
        match call.status {
            Status::Completed => "Approved. It ran and completed.".into(),
            Status::Held => "Your approval is recorded. It needs someone else's too.".into(),
            Status::Approved | Status::Running => {
                format!("Approved. It is still running; follow it with `{why}`.")
            }
            status => format!("Approved, but it ended as {status}. {message}\nSee `{why}`."),
        }
    }
}

#[derive(Args)]
pub struct RejectCall {
    /// As `ambit holds` or `ambit calls` lists it
    #[arg(value_name = "CALL")]
    id: CallId,
    /// The agent is told this
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

impl RejectCall {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (path, body) =
            (format!("/v1/calls/{}/reject", self.id), Because { reason: self.reason });
        let call: CallView = self.access.client()?.post(&path, &body).await?;
        out.show(&call, || {
            out.line(format_args!("Rejected. It will not run, and {} is told why.", call.by.name()))
        })
    }
}

#[derive(Args)]
pub struct ResolveCall {
    /// As `ambit holds` or `ambit calls` lists it
    #[arg(value_name = "CALL")]
    id: CallId,
    /// Whether the effect landed. After `failed` the agent may try it again
    #[arg(long, value_parser = outcomes())]
    outcome: Outcome,
    /// How you know
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

fn outcomes() -> impl TypedValueParser<Value = Outcome> {
    let words = clap::builder::PossibleValuesParser::new(["completed", "failed"]);
    words.map(|word| if word == "completed" { Outcome::Completed } else { Outcome::Failed })
}

impl ResolveCall {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (client, id) = (self.access.client()?, self.id);
        Confirmation::on_host(&client)?.ask(&match self.outcome {
            Outcome::Completed => format!("Record that {id} did take effect?"),
            Outcome::Failed => {
                format!("Record that {id} had no effect, so that it may be repeated?")
            }
        })?;
        let body = Resolve { outcome: self.outcome, reason: self.reason };
        let call: CallView = client.post(&format!("/v1/calls/{id}/resolve"), &body).await?;
        out.show(&call, || out.line(format_args!("{id} is now {}.", call.status)))
    }
}
