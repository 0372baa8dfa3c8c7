//! `approve`, `reject` and `resolve`.

use std::{process::ExitCode, str::FromStr};

use ambit_core::{
    CallId, ChangeId, PlanId, Status,
    approval::{ApprovalError, Proof},
};
use ambit_runtime::api::{Approve, Because, CallView, Me, Outcome, Resolve};
use anyhow::{Result, ensure};
use clap::{Args, builder::TypedValueParser};

#[cfg(feature = "ai")]
use super::plans;
use super::{calls::describe, changes, confirm::Confirmation};
use crate::{
    access::Access,
    output::{Output, exit_code, safe},
};

/// What can wait for a person.
#[derive(Clone, Copy)]
enum Waiting {
    Call(CallId),
    Change(ChangeId),
    #[cfg(feature = "ai")]
    Plan(PlanId),
}

impl FromStr for Waiting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = text.parse().map(Self::Call).or_else(|_| text.parse().map(Self::Change));
        #[cfg(feature = "ai")]
        let id = id.or_else(|_| text.parse().map(Self::Plan));
        id.map_err(|_| "an id looks like call_12_0123456789ab, plan_1f3a or change_1f")
    }
}

#[derive(Args)]
pub struct ApproveOne {
    /// As `ambit holds`, `ambit plans` or `ambit changes` lists it
    id: Waiting,
    /// Do not ask. Needs AMBIT_TOKEN
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    access: Access,
}

impl ApproveOne {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        let client = self.access.client()?;
        let confirmation = Confirmation::unless(self.yes, &client)?;
        let id = match self.id {
            Waiting::Call(id) => id,
            #[cfg(feature = "ai")]
            Waiting::Plan(id) => {
                plans::approve(out, &client, &confirmation, id).await?;
                return Ok(ExitCode::SUCCESS);
            }
            Waiting::Change(id) => {
                changes::approve(out, &client, &confirmation, id).await?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        let shown: CallView = client.get(&format!("/v1/calls/{id}")).await?;
        ensure!(
            shown.status == Status::Held,
            "{id} is {}, so there is nothing to approve; see `{}`",
            shown.status,
            self.access.command(&format!("why {id}"))
        );
        ensure!(shown.arguments.is_some(), "you may not see its arguments, so cannot approve it");
        confirmation.show(out, &format!("{}\n", describe(&shown)))?;
        let call: CallView = if let Some(terms) =
            shown.terms.filter(|it| it.proof == Proof::Passkey)
        {
            let Me { actor, .. } = client.get("/v1/me").await?;
            ensure!(actor != shown.by, ApprovalError::OwnRequest);
            ensure!(terms.approvers.contains(&actor.name().into()), ApprovalError::NotAnApprover);
            super::people::in_browser(&client, &format!("/calls/{id}"), |call: &CallView, me| {
                let has_signed = call.approved_by.iter().any(|name| **name == *me.actor.name());
                call.status != Status::Running && (call.status != Status::Held || has_signed)
            })
            .await?
        } else {
            confirmation.ask("Run exactly this?")?;
            let approval = Approve { digest: shown.digest };
            client.post(&format!("/v1/calls/{id}/approve"), &approval).await?
        };
        out.show(&call, || out.line(self.outcome(&call)))?;
        Ok(exit_code(call.status == Status::Completed || call.status.is_pending()))
    }

    fn outcome(&self, call: &CallView) -> String {
        let why = self.access.command(&format!("why {}", call.call_id));
        let message = safe(call.message.as_deref().unwrap_or_default());
        match call.status {
            Status::Completed => "Approved. It ran and completed.".into(),
            Status::Held => "Your approval is recorded. It needs someone else's too.".into(),
            Status::Approved => {
                format!("Approved. {} has ten minutes to ask again and run it.", call.by.name())
            }
            Status::Running => {
                format!("Approved. It is still running; follow it with `{why}`.")
            }
            status @ (Status::Rejected | Status::Expired | Status::Cancelled) => {
                format!("It did not run: it is {status}. See `{why}`.")
            }
            status => format!("Approved, but it ended as {status}. {message}\nSee `{why}`."),
        }
    }
}

#[derive(Args)]
pub struct RejectOne {
    /// As `ambit holds`, `ambit plans` or `ambit changes` lists it
    id: Waiting,
    /// Whoever asked is told this
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

impl RejectOne {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (client, body) = (self.access.client()?, Because { reason: self.reason });
        let call: CallView = match self.id {
            Waiting::Call(id) => client.post(&format!("/v1/calls/{id}/reject"), &body).await?,
            #[cfg(feature = "ai")]
            Waiting::Plan(id) => return plans::reject(out, &client, id, &body).await,
            Waiting::Change(id) => return changes::reject(out, &client, id, &body).await,
        };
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
