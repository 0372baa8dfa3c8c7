//! `plans` and `plan`, and what `approve` and `reject` do with a plan.

mod show;

use std::{path::PathBuf, process::ExitCode};

use ambit_core::{
    Name, PlanId, SessionId, Span, Status, StopReason,
    approval::Proof,
    config::SystemMatter,
    plan::{PlanState, StepState},
};
use ambit_runtime::api::{
    ApplyPlan, Approve, Because, DecideSystem, Me, MoveStep, PlanApplied, PlanText, PlanView,
    Preflight, SessionGrounds, StopPlan,
};
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;

use super::confirm::Confirmation;
use crate::{
    access::Access,
    client::Client,
    output::{Output, exit_code},
    project::read_text,
};

#[derive(Args)]
pub struct Plans {
    /// Show this one in full
    id: Option<PlanId>,
    /// Only those that are draft, in_review, approved, stopped and so on
    #[arg(long, conflicts_with = "id")]
    state: Option<PlanState>,
    /// How many to list
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    access: Access,
}

impl Plans {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        if let Some(id) = self.id {
            return show::plan(out, &client.get(&format!("/v1/plans/{id}")).await?);
        }
        let state = self.state.map(|state| format!("state={state}")).unwrap_or_default();
        let page = client.list(&format!("/v1/plans?{state}"), self.limit).await?;
        out.show(&page, || show::table(out, &page.items))
    }
}

#[derive(Args)]
pub struct Which {
    /// As `ambit plans` lists it
    plan: PlanId,
    #[command(flatten)]
    access: Access,
}

impl Which {
    async fn post<T: serde::de::DeserializeOwned>(
        &self,
        verb: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        self.access.client()?.post(&format!("/v1/plans/{}/{verb}", self.plan), body).await
    }

    /// For what lets more go ahead.
    fn confirm(&self, question: &str) -> Result<()> {
        Confirmation::on_host(&self.access.client()?)?.ask(question)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a draft from a JSON file, or replace one
    Write {
        file: PathBuf,
        /// The draft to replace
        #[arg(long)]
        plan: Option<PlanId>,
        #[command(flatten)]
        access: Access,
    },
    /// Drop a draft
    Discard(Which),
    /// Record a draft, and make it actionable
    Submit(Which),
    /// Send a plan for approval as a whole
    RequestReview(Which),
    /// Show what would block each call, and make none
    Preflight(Which),
    /// Make the plan's calls in turn; or if it is stopping, its roll-backs
    Apply {
        #[command(flatten)]
        which: Which,
        /// Only this one
        #[arg(long)]
        step: Option<usize>,
    },
    /// Give a source owner's, classification or retention decision
    Decide(Decide),
    /// Mark a step done or skipped
    Move {
        #[command(flatten)]
        which: Which,
        /// Its number
        step: usize,
        /// done or skipped
        state: StepState,
        /// For the record
        #[arg(long)]
        reason: String,
    },
    /// Stop a plan
    Stop {
        #[command(flatten)]
        which: Which,
        /// Such as reviewer_rejected, missing_evidence or provider_unavailable
        #[arg(long)]
        stop_reason: StopReason,
        /// For the record
        #[arg(long)]
        reason: String,
    },
    /// Show a session's references, with its snapshots of policy and approvals
    References {
        session: SessionId,
        #[command(flatten)]
        access: Access,
    },
}

#[derive(Args)]
pub struct Decide {
    #[command(flatten)]
    which: Which,
    /// An upstream that the plan uses
    system: Name,
    /// source_owner, classification or retention
    matter: SystemMatter,
    /// allow, a classification, or a duration such as 365d. deny stops the plan
    answer: String,
    /// For the record
    #[arg(long)]
    reason: String,
}

impl Decide {
    async fn run(self) -> Result<PlanView> {
        let Self { which, system, matter, answer, reason } = self;
        let (allowed, mut classification, mut retention) = (answer != "deny", None, None);
        match matter {
            _ if !allowed => {}
            SystemMatter::SourceOwner => {
                ensure!(answer == "allow", "a source's owner says allow or deny")
            }
            SystemMatter::Classification => classification = Some(answer.as_str().into()),
            SystemMatter::Retention => {
                retention = Some(answer.parse::<Span>().map_err(anyhow::Error::msg)?)
            }
        }
        if allowed {
            which.confirm(&format!("Decide `{answer}` on {matter} for {system}?"))?;
        }
        let decision = DecideSystem { system, matter, allowed, classification, retention, reason };
        which.post("decide", &decision).await
    }
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        let plan: PlanView = match self {
            Self::Write { file, plan, access } => {
                let text = read_text(&file)?;
                let text: PlanText = serde_json::from_str(text.trim_start_matches('\u{feff}'))
                    .with_context(|| format!("{} cannot be used", file.display()))?;
                let path = plan.map_or("/v1/plans".into(), |id| format!("/v1/plans/{id}/edit"));
                access.client()?.post(&path, &text).await?
            }
            Self::Discard(Which { plan, access }) => {
                let draft: PlanView = access.client()?.delete(&format!("/v1/plans/{plan}")).await?;
                out.show(&draft, || out.line(format_args!("{plan} is discarded.")))?;
                return Ok(ExitCode::SUCCESS);
            }
            Self::Submit(which) => which.post("submit", &()).await?,
            Self::RequestReview(which) => which.post("request-review", &()).await?,
            Self::Preflight(which) => {
                let preflight: Preflight = which.post("preflight", &()).await?;
                out.show(&preflight, || out.line(show::preflight(&preflight)))?;
                return Ok(exit_code(preflight.passed));
            }
            Self::Apply { which, step } => {
                let applied: PlanApplied = which.post("apply", &ApplyPlan { step }).await?;
                out.show(&applied, || show::applied(out, &applied))?;
                let mut statuses = applied.calls.iter().map(|call| call.decision.status);
                return Ok(exit_code(
                    statuses.all(|it| it == Status::Completed || it.is_pending()),
                ));
            }
            Self::Decide(decide) => decide.run().await?,
            Self::Move { which, step, state, reason } => {
                which.confirm(&format!("Mark step {step} as {state}?"))?;
                which.post("move", &MoveStep { step, state, reason }).await?
            }
            Self::Stop { which, stop_reason, reason } => {
                which.post("stop", &StopPlan { stop_reason, reason }).await?
            }
            Self::References { session, access } => {
                let path = format!("/v1/sessions/{session}/references");
                let grounds: SessionGrounds = access.client()?.get(&path).await?;
                out.show(&grounds, || out.line(show::grounds(&grounds)))?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        show::plan(out, &plan).map(|()| ExitCode::SUCCESS)
    }
}

pub async fn approve(
    out: &Output,
    client: &Client,
    confirmation: &Confirmation,
    id: PlanId,
) -> Result<()> {
    let shown: PlanView = client.get(&format!("/v1/plans/{id}")).await?;
    ensure!(
        shown.state == PlanState::InReview,
        "{id} is {}, so there is nothing to approve",
        shown.state
    );
    ensure!(shown.intent.is_some(), "none of its calls is yours to approve");
    confirmation.show(out, &format!("{}\n", show::describe(&shown)))?;
    let Me { actor, .. } = client.get("/v1/me").await?;
    let mut terms =
        shown.steps.iter().filter(|it| it.state.is_startable()).flat_map(|it| &it.terms);
    let needs_passkey = terms.any(|terms| {
        terms.proof == Proof::Passkey && terms.approvers.iter().any(|name| **name == *actor.name())
    });
    let plan: PlanView = if needs_passkey {
        super::people::in_browser(client, &format!("/plans/{id}"), |plan: &PlanView, me| {
            let mut signed = plan.approvals.iter().filter(|it| it.proof == Proof::Passkey);
            plan.state != PlanState::InReview || signed.any(|it| *it.person == *me.actor.name())
        })
        .await?
    } else {
        confirmation
            .ask("Let exactly those of these calls that you may approve run, once each?")?;
        client.post(&format!("/v1/plans/{id}/approve"), &Approve { digest: shown.digest }).await?
    };
    out.show(&plan, || match plan.state {
        PlanState::InReview => {
            out.line(format_args!("Your approval is recorded. {}", show::owed(&plan)))
        }
        _ => out.line(&plan.message),
    })
}

pub async fn reject(out: &Output, client: &Client, id: PlanId, because: &Because) -> Result<()> {
    let plan: PlanView = client.post(&format!("/v1/plans/{id}/reject"), because).await?;
    out.show(&plan, || out.line(format_args!("Rejected. {}", plan.message)))
}
