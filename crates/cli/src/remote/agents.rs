//! `agents` and `waive`.

use ambit_core::{
    Span,
    contract::{Answer, Basis},
};
use ambit_runtime::api::{ActionView, AgentView, CallView, Page, StopView, Waive, WaiverView};
use anyhow::Result;
use clap::Args;

use super::{
    calls,
    confirm::Confirmation,
    licenses, stops,
    words::{fields, listed, or_dash, relative, spoken},
};
use crate::{
    access::Access,
    client::{Client, encoded},
    output::{Output, safe},
};

const LATEST_CALLS: usize = 10;

pub fn path(agent: &str) -> String {
    format!("/v1/agents/{}", encoded(agent))
}

#[derive(Args)]
pub struct Agents {
    /// Show this one, with its contract, its actions and its latest calls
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
            return if out.json {
                out.data(&agent)
            } else {
                self.brief(out, &client, &agent).await
            };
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
                    stage(agent),
                    state(agent),
                    or_dash(lapse(agent)),
                    or_dash(agent.owner.as_ref()),
                    or_dash(agent.waiver.as_ref().map(waiver)),
                ]
            });
            out.table(
                ["agent", "version", "level", "stage", "state", "license", "owner", "waiver"],
                rows,
            )
        })
    }

    /// All that someone on call needs, with the most urgent nearest to the prompt.
    async fn brief(&self, out: &Output, client: &Client, agent: &AgentView) -> Result<()> {
        contract(out, &agent.contract)?;
        describe(out, agent)?;
        // An agent that looks itself up is shown no more than this.
        if agent.contract.is_empty() {
            return Ok(());
        }
        let name = &agent.name;
        let path = format!("/v1/calls?agent={}&limit={LATEST_CALLS}", encoded(name));
        let latest: Page<CallView> = client.get(&path).await?;
        if latest.items.is_empty() {
            out.line("\nThere are no recent calls of it that you may see.")?;
        } else {
            out.line("\nIts latest calls:")?;
            calls::table(out, &latest.items)?;
        }
        if !agent.stops.is_empty() {
            let mut covering: Page<StopView> = client.get("/v1/stops").await?;
            covering.items.retain(|stop| agent.stops.contains(&stop.stop_id));
            out.line("\nStops that cover it, or some of its actions:")?;
            stops::table(out, &covering.items)?;
        }
        let command = |words: String| Some(self.access.command(&words));
        out.line("")?;
        out.line(fields([
            ("More calls:", command(format!("calls --agent {name}"))),
            ("To stop it:", command(format!("stop agent:{name} --reason '...'"))),
        ]))
    }
}

fn contract(out: &Output, answers: &[Answer]) -> Result<()> {
    let keys = answers.iter().flat_map(|answer| &answer.parts).map(|part| part.key.len());
    let width = keys.max().unwrap_or_default();
    for answers in answers.chunk_by(|one, other| one.heading == other.heading) {
        answers.iter().take(1).try_for_each(|first| out.line(safe(&first.heading)))?;
        for answer in answers {
            out.line(format_args!("  {}", safe(&answer.asks)))?;
            for part in &answer.parts {
                let mark = match (part.basis, part.enforced) {
                    (Basis::Default, _) => "  [default]",
                    (Basis::Stated, false) => "  [stated, not enforced]",
                    (Basis::Stated | Basis::Derived, _) => "",
                };
                out.line(format_args!(
                    "    {:width$}  {}{mark}",
                    safe(&part.key),
                    safe(&part.answer)
                ))?;
            }
        }
        out.line("")?;
    }
    Ok(())
}

pub fn describe(out: &Output, agent: &AgentView) -> Result<()> {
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
        ("Stage", Some(stage(agent))),
        ("License", lapse(agent)),
        ("Waiver", waived),
        ("Stops", (!agent.stops.is_empty()).then(|| listed(&agent.stops))),
        ("Session", agent.session.as_ref().map(|session| session.session_id.to_string())),
        ("Budget", budget),
        ("Models", agent.spend.as_ref().map(|spend| listed(&spend.models))),
        ("Spent today", agent.spend.as_ref().map(|spend| spend.today.to_string())),
    ]))?;
    if agent.reach.is_empty() {
        return out.line("\nIt is granted no tools.");
    }
    out.line("")?;
    out.table(
        ["action", "tier", "level", "verdict", "license"],
        agent.reach.iter().map(action_row),
    )?;
    if !agent.licenses.is_empty() {
        out.line("\nIts evidence:")?;
        for line in licenses::evidence(&agent.licenses) {
            out.line(format_args!("  {}", safe(&line)))?;
        }
    }
    demotions(out, agent)
}

fn demotions(out: &Output, agent: &AgentView) -> Result<()> {
    for it in &agent.demotions {
        let details = [
            it.call_id.map(|id| id.to_string()),
            it.output_id.map(|id| id.to_string()),
            it.by.as_ref().map(|by| by.name().into()),
            it.reason.clone(),
        ];
        let (when, details) = (relative(it.at), listed(details.iter().flatten()));
        out.line(format_args!("\nDemoted {when}: {} ({})", it.cause.meaning(), safe(&details)))?;
    }
    if !agent.restorers.is_empty() {
        let (people, name) = (listed(&agent.restorers), &agent.name);
        out.line(format_args!("Who may run `ambit license restore {name} --reason R`: {people}"))?;
    }
    Ok(())
}

fn stage(agent: &AgentView) -> String {
    agent.canary_share.iter().fold(agent.stage.to_string(), |stage, share| {
        format!("{stage} ({}%)", (share * 1e4).round() / 100.0)
    })
}

fn lapse(agent: &AgentView) -> Option<String> {
    let verb = if agent.lapsing { "LAPSES" } else { "lapses" };
    agent.lapses_at.map(|at| format!("{verb} {}", relative(at)))
}

fn action_row(action: &ActionView) -> [String; 5] {
    let license = match (action.licensed_until, action.reason) {
        _ if action.waived => "waived".into(),
        (_, Some(reason)) => format!("none ({reason})"),
        (until, _) => or_dash(until.map(|until| format!("lapses {}", relative(until)))),
    };
    let verdict = spoken(action.verdict);
    [action.action.to_string(), action.tier.to_string(), action.level.to_string(), verdict, license]
}

fn state(agent: &AgentView) -> String {
    agent.reason.iter().fold(spoken(agent.state), |state, reason| format!("{state} ({reason})"))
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
