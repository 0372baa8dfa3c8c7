//! `search`, `graph`, `activity` and `posture`.

use ambit_core::{Name, SessionId, Span, TaskId, Time};
use ambit_runtime::api::{Activity, Counts, EventView, Graph, Page, Posture};
use anyhow::Result;
use clap::{Args, Subcommand};

use super::words::{fields, listed, now, or_dash, relative};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, note, safe},
};

#[derive(Subcommand)]
pub enum Command {
    /// Search the ledger, newest first
    Search(Box<Search>),
    /// Trace a task, session, call, output or plan to all that it rests on and led to
    Graph {
        /// Its id
        id: String,
        #[command(flatten)]
        access: Access,
    },
    /// Count outcomes over time
    Activity {
        /// The length of one row
        #[arg(long, default_value = "1h")]
        step: Span,
        /// How many rows
        #[arg(short = 'n', long, default_value_t = 24)]
        steps: u32,
        #[command(flatten)]
        access: Access,
    },
    /// Summarise how the tenant stands
    Posture(Access),
}

#[derive(Args)]
pub struct Period {
    /// From this time on: RFC 3339, a day in UTC, or how long ago, such as 7d
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub from: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub to: Option<Time>,
}

fn moment(text: &str) -> Result<Time, &'static str> {
    let time = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok();
    let ago = || text.parse::<Span>().ok().map(|span| now() - span);
    time.or_else(ago).ok_or("a time looks like 2027-05-05T09:30:00Z, 2027-05-05 or 7d")
}

#[derive(Args)]
pub struct Search {
    /// Entries about this agent's work
    #[arg(long)]
    agent: Option<Name>,
    /// Entries that name this person or service
    #[arg(long)]
    person: Option<Name>,
    /// Whom the work was about, as the task or the tool's `subject` gave it
    #[arg(long)]
    subject: Option<String>,
    /// A tool or an action
    #[arg(long)]
    tool: Option<Name>,
    /// Such as denied, held, completed or accepted
    #[arg(long)]
    status: Option<Name>,
    /// Such as call.approved or refused
    #[arg(long)]
    kind: Option<Name>,
    /// A task's id
    #[arg(long)]
    task: Option<TaskId>,
    /// A session's id
    #[arg(long)]
    session: Option<SessionId>,
    /// The id of a task's case
    #[arg(long)]
    case: Option<String>,
    #[command(flatten)]
    period: Period,
    /// How many to list
    #[arg(short = 'n', long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    limit: u32,
    #[command(flatten)]
    access: Access,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Search(search) => search.run(out).await,
            Self::Graph { id, access } => {
                let graph = access.client()?.get(&format!("/v1/graph/{}", encoded(&id))).await?;
                out.show(&graph, || show_graph(out, &graph))
            }
            Self::Activity { step, steps, access } => {
                let path = format!("/v1/activity?step={step}&steps={steps}");
                let activity: Activity = access.client()?.get(&path).await?;
                let row = |it: &Counts| [it.from.to_string(), it.entries.to_string(), outcomes(it)];
                let rows = activity.counts.iter().map(row);
                out.show(&activity, || out.table(["from", "entries", "outcomes"], rows))
            }
            Self::Posture(access) => {
                let posture = access.client()?.get("/v1/posture").await?;
                out.show(&posture, || show_posture(out, &posture))
            }
        }
    }
}

impl Search {
    async fn run(self, out: &Output) -> Result<()> {
        let Self { agent, person, subject, tool, status, kind, task, session, case, .. } = self;
        let given = serde_json::json!({
            "agent": agent, "person": person, "subject": subject, "tool": tool, "status": status,
            "kind": kind, "task": task, "session": session, "case": case,
            "from": self.period.from, "to": self.period.to,
        });
        let query = given.as_object().into_iter().flatten();
        let query = query.filter_map(|(key, it)| Some(format!("&{key}={}", encoded(it.as_str()?))));
        let path = format!("/v1/ledger/search?{}", query.collect::<String>());
        let page: Page<EventView> = self.access.client()?.list(&path, self.limit as usize).await?;
        out.show(&page, || {
            if page.items.is_empty() {
                return out.line("No entry matches.");
            }
            let header = ["seq", "at", "kind", "by", "agent", "tool", "status", "reason", "about"];
            out.table(header, page.items.iter().map(row))?;
            if page.next.is_some() {
                note("There may be more; raise -n, or give --to.");
            }
            Ok(())
        })
    }
}

fn row(event: &EventView) -> [String; 9] {
    let about = (event.call_id.map(|it| it.to_string()))
        .or(event.output_id.map(|it| it.to_string()))
        .or(event.plan_id.map(|it| it.to_string()))
        .or(event.session_id.map(|it| it.to_string()))
        .or(event.task_id.map(|it| it.to_string()));
    [
        event.seq.to_string(),
        event.at.to_string(),
        event.kind.clone(),
        or_dash(event.by.as_ref()),
        or_dash(event.agent.as_ref()),
        or_dash(event.tool.as_ref()),
        or_dash(event.status.as_ref()),
        or_dash(event.reason.as_ref()),
        or_dash(about),
    ]
}

fn outcomes(counts: &Counts) -> String {
    listed(counts.outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")))
}

fn show_graph(out: &Output, graph: &Graph) -> Result<()> {
    let rows = graph.nodes.iter().map(|node| {
        let edges = graph.edges.iter().filter(|edge| edge.from == node.id);
        let (name, status) = (or_dash(node.name.as_ref()), or_dash(node.status.as_ref()));
        [node.id.clone(), node.node_type.clone(), name, status, listed(edges.map(|it| &it.to))]
    });
    out.table(["id", "type", "name", "status", "rests on"], rows)?;
    for contribution in &graph.contributions {
        out.line(format_args!("\n{}", safe(&contribution.by.to_string())))?;
        for act in &contribution.acts {
            let status = act.status.as_deref().unwrap_or_default();
            let line = format!("  {}  {:16} {} {status}", act.at, act.kind, act.node);
            out.line(safe(line.trim_end()))?;
        }
    }
    if graph.truncated {
        note("The oldest entries are left out; `ambit search` lists them all.");
    }
    Ok(())
}

fn show_posture(out: &Output, it: &Posture) -> Result<()> {
    let agents = listed(it.agents.iter().map(|(state, count)| format!("{count} {state}")));
    let some = |text: String| Some(text).filter(|text| !text.is_empty());
    out.line(format_args!("{}, under policy version {}", safe(&it.tenant), it.policy_version))?;
    out.line(fields([
        ("Agents", some(agents)),
        ("Last day", some(outcomes(&it.last_day))),
        ("Oldest hold", it.oldest_hold.map(relative)),
        ("Legal holds", (it.legal_holds > 0).then(|| it.legal_holds.to_string())),
        ("Ledger", Some(format!("{} entries, {} signed", it.entries, it.entries_signed))),
    ]))?;
    if it.concerns.is_empty() {
        return out.line("Nothing needs attention.");
    }
    it.concerns.iter().try_for_each(|concern| out.line(safe(&concern.message)))
}
