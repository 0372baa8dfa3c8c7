//! `session` and `reset`.

use ambit_core::{Level, Name, SessionId, TaskId, Via, task::SessionState};
use ambit_runtime::api::{
    AgentView, Because, ClaimTask, Delegate, EndSession, Me, OpenSession, Opened, SignedPacket,
    TaskSessionView,
};
use anyhow::{Result, bail};
use clap::{Args, Subcommand};

use super::{
    agents,
    confirm::Confirmation,
    words::{fields, listed, or_dash, relative, spoken},
};
use crate::{access::Access, client::Client, output::Output};

#[derive(Subcommand)]
pub enum Command {
    /// Open a session for an agent on a task, and print its token
    Open {
        /// As `ambit tasks` lists it
        task: TaskId,
        /// Its name in the policy
        agent: Name,
        #[command(flatten)]
        opening: Opening,
    },
    /// As an agent, take the oldest task in your queues
    Claim {
        /// Default: any of the agent's
        #[arg(long)]
        queue: Option<Name>,
        #[command(flatten)]
        opening: Opening,
    },
    /// As a session, open a child for another agent
    Delegate {
        /// One of the contract's `delegates`
        agent: Name,
        /// The part of the task that it is to do
        #[arg(long)]
        objective: String,
        #[command(flatten)]
        opening: Opening,
    },
    /// Show a session's state and what it has spent
    Show(Which),
    /// Show a session's packet; with --json, also signed
    Packet(Which),
    /// End a session
    End {
        /// completed, declined, stopped or failed
        #[arg(long)]
        state: SessionState,
        /// Why it stopped short, such as missing_evidence or provider_unavailable
        #[arg(long)]
        stop_reason: Option<ambit_core::StopReason>,
        /// Required unless it completed
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        which: Which,
    },
}

#[derive(Args)]
pub struct Opening {
    /// Lower the session's level to this
    #[arg(long)]
    level: Option<Level>,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Which {
    /// Default: the one whose token is in AMBIT_TOKEN
    session: Option<SessionId>,
    #[command(flatten)]
    access: Access,
}

impl Which {
    async fn path(&self) -> Result<(Client, String)> {
        let client = self.access.client()?;
        let id = match self.session {
            Some(id) => id,
            None => match client.get::<Me>("/v1/me").await?.via {
                Via::Session(id) => id,
                Via::Token(_) | Via::Host => bail!("name the session, as `ambit tasks TASK` does"),
            },
        };
        Ok((client, format!("/v1/sessions/{id}")))
    }
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Open { task, agent, opening: Opening { level, access } } => {
                let body = OpenSession { task_id: task, agent, level };
                opened(out, &access.client()?.post("/v1/sessions", &body).await?)
            }
            Self::Claim { queue, opening: Opening { level, access } } => {
                let body = ClaimTask { queue, level };
                opened(out, &access.client()?.post("/v1/sessions/claim", &body).await?)
            }
            Self::Delegate { agent, objective, opening: Opening { level, access } } => {
                let body = Delegate { agent, objective, level };
                opened(out, &access.client()?.post("/v1/sessions/delegate", &body).await?)
            }
            Self::Show(which) => {
                let (client, path) = which.path().await?;
                show(out, &client.get(&path).await?)
            }
            Self::Packet(which) => {
                let (client, path) = which.path().await?;
                let signed = client.get(&format!("{path}/packet")).await?;
                out.show(&signed, || packet(out, &signed))
            }
            Self::End { state, stop_reason, reason, which } => {
                let (client, path) = which.path().await?;
                show(
                    out,
                    &client
                        .post(&format!("{path}/end"), &EndSession { state, stop_reason, reason })
                        .await?,
                )
            }
        }
    }
}

fn opened(out: &Output, opened: &Option<Opened>) -> Result<()> {
    out.show(opened, || {
        let Some(opened) = opened else { return out.line("No task is waiting.") };
        packet(out, &opened.signed)?;
        out.line("")?;
        let rows = opened.actions.iter().map(|it| {
            [it.action.to_string(), it.level.to_string(), spoken(it.cut_by), spoken(it.verdict)]
        });
        out.table(["action", "level", "set by", "verdict"], rows)?;
        out.line(format_args!("\nIts token, shown only now:\n{}", opened.token))
    })
}

fn packet(out: &Output, SignedPacket { packet, .. }: &SignedPacket) -> Result<()> {
    let (labels, budget) = (&packet.labels, &packet.budget);
    let any = |list: String| Some(list).filter(|list| !list.is_empty());
    let expires = relative(budget.expires_at);
    out.line(format_args!("{}: {} on {}", packet.session_id, packet.agent, labels.task_id))?;
    out.line(fields([
        ("Subject", Some(packet.matter.subject.clone())),
        ("Objective", Some(packet.matter.objective.clone())),
        ("Level", Some(format!("at most {}", packet.level))),
        ("Tools", any(listed(&packet.allowed_tools))),
        ("Models", any(listed(&packet.allowed_models))),
        ("Outputs", any(listed(&packet.allowed_outputs))),
        ("Prohibited", any(listed(&packet.prohibited_actions))),
        ("Budget", Some(format!("{} calls; expires {expires}", budget.tool_calls))),
        ("Model budget", budget.models.in_words()),
    ]))?;
    if packet.allowed_facts.is_empty() {
        return Ok(());
    }
    out.line("")?;
    let rows = packet.allowed_facts.iter().map(|it| {
        [it.name.to_string(), it.source.to_string(), relative(it.as_of), it.value.to_string()]
    });
    out.table(["fact", "source", "as of", "value"], rows)
}

fn why_ended(session: &TaskSessionView) -> Option<String> {
    session.ending.map(spoken).or_else(|| session.reason.clone())
}

fn spent(session: &TaskSessionView) -> String {
    format!("{} of {}", session.calls_used, session.calls_allowed)
}

fn show(out: &Output, session: &TaskSessionView) -> Result<()> {
    out.show(session, || {
        out.line(format_args!("{} is {}", session.session_id, session.state))?;
        out.line(fields([
            ("Agent", Some(session.agent.to_string())),
            ("Task", Some(session.task_id.to_string())),
            ("Parent", session.parent.map(|parent| parent.to_string())),
            ("Calls", Some(spent(session))),
            ("Untrusted", session.untrusted.then(|| "it has read untrusted content".into())),
            ("Expires", session.state.is_open().then(|| relative(session.expires_at))),
            ("Ended by", session.ended_by.as_ref().map(ToString::to_string)),
            (
                "Stopped as",
                session.stop_reason.filter(|_| !session.stop_reason_assumed).map(spoken),
            ),
            ("Reason", why_ended(session)),
        ]))
    })
}

pub fn table(out: &Output, sessions: &[TaskSessionView]) -> Result<()> {
    let rows = sessions.iter().map(|session| {
        [
            session.session_id.to_string(),
            session.agent.to_string(),
            or_dash(session.parent),
            session.state.to_string(),
            spent(session),
            or_dash(why_ended(session)),
        ]
    });
    out.table(["session", "agent", "parent", "state", "calls", "reason"], rows)
}

#[derive(Args)]
pub struct Reset {
    /// Its name in the policy
    agent: String,
    /// For the record
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

impl Reset {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        Confirmation::on_host(&client)?.ask("Forget what it has done and read?")?;
        let path = format!("{}/reset", agents::path(&self.agent));
        let agent: AgentView = client.post(&path, &Because { reason: self.reason }).await?;
        out.show(&agent, || {
            out.line(format_args!("{} has no history and no untrusted mark now.", agent.name))
        })
    }
}
