//! `license` and `shadow`.

use ambit_core::{
    Name,
    license::{ANY_CASE, Grade, Graded, Leave, Measure, worst},
};
use ambit_runtime::api::{AgentView, Because, LicenseView, Page, ReviewFairness, Shadowed};
use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::{
    agents,
    confirm::Confirmation,
    words::{listed, or_dash, relative},
};
use crate::{access::Access, output::Output};

#[derive(Subcommand)]
pub enum Command {
    /// Take an agent's autonomy away, and leave it working
    Demote(Reasoned),
    /// Record the review that ends a demotion
    Restore(Reasoned),
    /// Record a fairness review for a regulated case type
    Fairness(Fairness),
}

#[derive(Args)]
pub struct Reasoned {
    /// Its name in the policy
    agent: String,
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Fairness {
    /// Its name in the policy
    agent: String,
    case_type: Name,
    /// What was looked at, and what was found
    #[arg(long)]
    findings: String,
    /// It is not fair. This withdraws an earlier approval
    #[arg(long)]
    reject: bool,
    #[command(flatten)]
    access: Access,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<()> {
        let agent: AgentView = match self {
            Self::Demote(Reasoned { agent, reason, access }) => {
                let path = format!("{}/demote", agents::path(&agent));
                access.client()?.post(&path, &Because { reason }).await?
            }
            Self::Restore(Reasoned { agent, reason, access }) => {
                let (client, path) = (access.client()?, agents::path(&agent));
                let confirmation = Confirmation::on_host(&client)?;
                let demoted: AgentView = client.get(&path).await?;
                let causes = listed(demoted.demotions.iter().map(|it| it.cause.meaning()));
                ensure!(!causes.is_empty(), "{agent} is not demoted");
                confirmation.ask(&format!("{agent} was demoted because {causes}. Restore it?"))?;
                client.post(&format!("{path}/restore"), &Because { reason }).await?
            }
            Self::Fairness(Fairness { agent, case_type, findings, reject, access }) => {
                let (client, path) = (access.client()?, agents::path(&agent));
                if !reject {
                    let question = format!("Record that {agent} is fair on {case_type}?");
                    Confirmation::on_host(&client)?.ask(&question)?;
                }
                let review = ReviewFairness { case_type, approved: !reject, findings };
                client.post(&format!("{path}/fairness"), &review).await?
            }
        };
        out.show(&agent, || {
            out.line("It is recorded.\n")?;
            agents::describe(out, &agent)
        })
    }
}

/// A line for each license, and under it whatever falls short. It is not yet safe to print.
pub fn evidence(licenses: &[LicenseView]) -> Vec<String> {
    let mut lines = Vec::new();
    for license in licenses {
        let cases = match &*license.case_type {
            ANY_CASE => "any case type".into(),
            name => format!("`{name}`"),
        };
        let standing = match license.rests_on.zip(license.licensed_until) {
            Some((Leave::Record, until)) => format!("by its record, lapses {}", relative(until)),
            Some((_, until)) => format!("by an eval run, lapses {}", relative(until)),
            None => format!("not licensed ({})", or_dash(license.reason)),
        };
        lines.push(format!("{} on {cases}: {standing}", license.action));
        for (source, graded) in [("run", &license.by_run), ("record", &license.by_record)] {
            let tells = |it: &&Graded| {
                it.grade != Grade::Met
                    || it.measure == Measure::Passed && worst(graded) == Grade::Met
            };
            lines.extend(
                graded.iter().filter(tells).map(|it| {
                    format!("  {source}, {}: {it}", it.grade.to_string().replace('_', " "))
                }),
            );
        }
    }
    lines
}

#[derive(Args)]
pub struct Shadow {
    /// The version in shadow, such as support@2
    agent: String,
    /// The most tasks, from the latest
    #[arg(long, default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    access: Access,
}

impl Shadow {
    pub async fn run(self, out: &Output) -> Result<()> {
        let path = format!("{}/shadow?", agents::path(&self.agent));
        let tasks: Page<Shadowed> = self.access.client()?.list(&path, self.limit.max(1)).await?;
        out.show(&tasks, || {
            if tasks.items.is_empty() {
                return out.line("It has shadowed no task.");
            }
            let said =
                |same: Option<bool>| or_dash(same.map(|it| if it { "same" } else { "differ" }));
            let rows = tasks.items.iter().map(|task| {
                let items = |it: &ambit_runtime::api::Attempted| {
                    let calls = it.calls.iter().map(ToString::to_string);
                    listed(calls.chain(it.outputs.iter().map(ToString::to_string)))
                };
                let (id, kind) = (task.task_id.to_string(), task.case_type.to_string());
                let (calls, outputs) = (said(task.same_calls), said(task.same_outputs));
                [id, kind, calls, outputs, items(&task.shadow), items(&task.live)]
            });
            out.table(["task", "case type", "calls", "outputs", "shadow", "live"], rows)?;
            let both = tasks.items.iter().filter_map(|it| Some(it.same_calls? & it.same_outputs?));
            let (agreed, all) = (both.clone().filter(|same| *same).count(), both.count());
            out.line(format_args!(
                "\nIt agrees with the live work on {agreed} of {all} finished tasks."
            ))
        })
    }
}
