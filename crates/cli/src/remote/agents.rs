//! `agents` and `waive`.

use ambit_core::{Span, Verdict};
use ambit_runtime::api::{ActionView, AgentState, AgentView, Page, Waive, WaiverView};
use anyhow::Result;
use clap::Args;

use super::{
    confirm::Confirmation,
    words::{fields, listed, or_dash, relative},
};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, safe},
};

pub fn path(agent: &str) -> String {
    format!("/v1/agents/{}", encoded(agent))
}

#[derive(Args)]
pub struct Agents {
    /// Show this one, with every action that it is granted
    #[arg(value_name = "NAME")]
    agent: Option<String>,
    #[command(flatten)]
    access: Access,
}

impl Agents {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        if let Some(name) = &self.agent {
            let agent: AgentView = client.get(&path(name)).await?;
            return out.show(&agent, || describe(out, &agent));
        }
        let agents: Page<AgentView> = client.get("/v1/agents").await?;
        out.show(&agents, || {
            if agents.items.is_empty() {
                return out.line("The policy has no agents.");
            }
            let rows = agents.items.iter().map(|agent| {
                [
                    agent.name.to_string(),
                    agent.version.to_string(),
                    agent.level.to_string(),
                    state(agent),
                    or_dash(agent.owner.as_ref()),
                    or_dash(agent.waiver.as_ref().map(waiver)),
                ]
            });
            out.table(["agent", "version", "level", "state", "owner", "waiver"], rows)
        })
    }
}

fn describe(out: &Output, agent: &AgentView) -> Result<()> {
    let budget = agent.session.as_ref().map(|session| {
        let (used, allowed) = (session.calls_used, session.calls_allowed);
        format!("{used} of {allowed} calls used; renews {}", relative(session.expires_at))
    });
    let waived = agent.waiver.as_ref().map(|given| {
        given.reason.iter().fold(waiver(given), |text, reason| format!("{text}: {reason}"))
    });
    out.line(format_args!("{}, version {}", agent.name, safe(&agent.version)))?;
    out.line(fields([
        ("Purpose", agent.purpose.clone()),
        ("Owner", agent.owner.as_deref().map(Into::into)),
        ("State", Some(state(agent))),
        ("Level", Some(format!("at most {}", agent.level))),
        ("Waiver", waived),
        ("Stops", (!agent.stops.is_empty()).then(|| listed(&agent.stops))),
        ("Budget", budget),
    ]))?;
    if agent.reach.is_empty() {
        return out.line("\nIt is granted no tools.");
    }
    out.line("")?;
    out.table(["action", "tier", "level", "verdict", "license"], agent.reach.iter().map(action_row))
}

fn action_row(action: &ActionView) -> [String; 5] {
    let license = match (action.licensed_until, action.reason) {
        _ if action.waived => "waived".into(),
        (_, Some(reason)) if reason.is_about_license() => format!("none ({reason})"),
        (until, _) => or_dash(until.map(|until| format!("lapses {}", relative(until)))),
    };
    let verdict = match action.verdict {
        Verdict::HandOver => "hand over".into(),
        verdict => verdict.to_string(),
    };
    [action.action.to_string(), action.tier.to_string(), action.level.to_string(), verdict, license]
}

fn state(agent: &AgentView) -> String {
    let state = match agent.state {
        AgentState::Active => "active",
        AgentState::Degraded => "degraded",
        AgentState::Paused => "paused",
        AgentState::Quarantined => "quarantined",
        AgentState::Declined => "declined",
    };
    agent.reason.iter().fold(state.into(), |state, reason| format!("{state} ({reason})"))
}

fn waiver(waiver: &WaiverView) -> String {
    format!("waived by {}, ends {}", waiver.by.name(), relative(waiver.until))
}

#[derive(Args)]
pub struct WaiveLicense {
    /// Its name in the policy
    agent: String,
    /// Shown with the waiver, wherever the agent is
    #[arg(long, required_unless_present = "end")]
    reason: Option<String>,
    /// How long it lasts
    #[arg(long = "for", value_name = "DURATION", default_value = "14d")]
    span: Span,
    /// End the waiver now
    #[arg(long, conflicts_with = "span")]
    end: bool,
    #[command(flatten)]
    access: Access,
}

impl WaiveLicense {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (client, path) = (self.access.client()?, format!("{}/waiver", path(&self.agent)));
        let agent: AgentView = match self.reason.filter(|_| !self.end) {
            None => client.delete(&path).await?,
            Some(reason) => {
                let (agent, span) = (&self.agent, self.span);
                let question = format!("Let {agent} act without a license for {span}?");
                Confirmation::on_host(&client)?.ask(&question)?;
                client.post(&path, &Waive { reason, expires_in: Some(span) }).await?
            }
        };
        out.show(&agent, || {
            out.line(if self.end {
                "The waiver has ended.\n"
            } else {
                "The waiver is recorded.\n"
            })?;
            describe(out, &agent)
        })
    }
}
