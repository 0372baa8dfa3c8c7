//! `tasks` and `task`.

use ambit_core::{Name, TaskId, packet::Case, task::TaskState};
use ambit_runtime::api::{Because, NewTask, Page, TaskView};
use anyhow::Result;
use clap::{Args, Subcommand};

use super::{
    confirm::Confirmation,
    sessions,
    words::{fields, listed, or_dash, preview, relative},
};
use crate::{access::Access, output::Output};

#[derive(Args)]
pub struct Tasks {
    /// Show this one, with its sessions
    #[arg(value_name = "TASK")]
    id: Option<TaskId>,
    /// Only those that are queued, running, waiting, needs_person or completed
    #[arg(long, conflicts_with = "id")]
    state: Option<TaskState>,
    /// How many to list, oldest first
    #[arg(short = 'n', long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    access: Access,
}

impl Tasks {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        if let Some(id) = self.id {
            return show(out, &client.get(&format!("/v1/tasks/{id}")).await?);
        }
        let state = self.state.map(|state| format!("state={state}")).unwrap_or_default();
        let tasks: Page<TaskView> =
            client.list(&format!("/v1/tasks?{state}"), self.limit as usize).await?;
        out.show(&tasks, || {
            if tasks.items.is_empty() {
                return out.line("There are no such tasks.");
            }
            let rows = tasks.items.iter().map(|task| {
                [
                    task.labels.task_id.to_string(),
                    relative(task.created_at),
                    task.labels.task_type.to_string(),
                    task.labels.queue.to_string(),
                    task.state.to_string(),
                    or_dash(task.matter.as_ref().map(|matter| preview(&matter.subject, 32))),
                ]
            });
            out.table(["task", "made", "type", "queue", "state", "subject"], rows)?;
            match tasks.next {
                Some(_) => out.line("\nThere may be more; raise --limit to see them."),
                None => Ok(()),
            }
        })
    }
}

fn show(out: &Output, task: &TaskView) -> Result<()> {
    out.show(task, || {
        let (labels, matter) = (&task.labels, task.matter.as_ref());
        let text = |name: &Option<Name>| name.as_deref().map(String::from);
        let case = matter.and_then(|matter| matter.case.as_ref()).map(|case| {
            listed([case.id.clone(), text(&case.case_type), case.stage.clone()].iter().flatten())
        });
        let is_owed = task.state.is_owed();
        out.line(format_args!("{} is {}", labels.task_id, task.state))?;
        out.line(fields([
            ("Type", Some(format!("{}, in the queue {}", labels.task_type, labels.queue))),
            ("Subject", matter.map(|matter| matter.subject.clone())),
            ("Objective", matter.map(|matter| matter.objective.clone())),
            ("Content", task.erased.then(|| "erased".into())),
            ("Case", case),
            ("Channel", text(&labels.channel)),
            ("Sensitivity", text(&labels.sensitivity)),
            ("Jurisdiction", text(&labels.jurisdiction)),
            ("Attempts left", is_owed.then(|| task.attempts_left.to_string())),
            ("Holds", (!task.holds.is_empty()).then(|| listed(&task.holds))),
        ]))?;
        if task.sessions.is_empty() {
            return Ok(());
        }
        out.line("")?;
        sessions::table(out, &task.sessions)
    })
}

#[derive(Subcommand)]
pub enum Command {
    /// Queue a task
    New(New),
    /// Put a task that needs a person back in its queue
    Retry(Decide),
    /// Complete a task that needs a person, as your own work
    Complete(Decide),
}

#[derive(Args)]
pub struct New {
    /// One of the policy's `task_types`
    #[arg(value_name = "TYPE")]
    task_type: Name,
    /// Whom or what it is about
    #[arg(long)]
    subject: String,
    /// What is to be done
    #[arg(long)]
    objective: String,
    /// The id of the case that it belongs to
    #[arg(long)]
    case: Option<String>,
    /// A stop can name it
    #[arg(long)]
    case_type: Option<Name>,
    /// Rules can read it
    #[arg(long)]
    case_stage: Option<String>,
    /// It may lower the level, and a stop can name it
    #[arg(long)]
    channel: Option<Name>,
    /// It may lower the level
    #[arg(long)]
    sensitivity: Option<Name>,
    /// It may lower the level
    #[arg(long)]
    jurisdiction: Option<Name>,
    /// For sampling and fairness. The agent is not shown it
    #[arg(long = "subgroup")]
    subgroups: Vec<Name>,
    /// For sampling and fairness
    #[arg(long)]
    language: Option<Name>,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Decide {
    /// As `ambit tasks --state needs_person` lists it
    #[arg(value_name = "TASK")]
    id: TaskId,
    /// For the record
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<()> {
        let task = match self {
            Self::New(new) => new.run().await?,
            Self::Retry(task) => task.run("retry", "Give it fresh attempts?").await?,
            Self::Complete(task) => task.run("complete", "Record it as done by you?").await?,
        };
        show(out, &task)
    }
}

impl New {
    async fn run(self) -> Result<TaskView> {
        let Self { task_type, subject, objective, channel, sensitivity, jurisdiction, .. } = self;
        let has_case = self.case.is_some() || self.case_type.is_some() || self.case_stage.is_some();
        let case = Case { id: self.case, case_type: self.case_type, stage: self.case_stage };
        let (case, queue) = (has_case.then_some(case), None);
        let task = NewTask {
            task_type,
            subject,
            objective,
            case,
            queue,
            channel,
            sensitivity,
            jurisdiction,
            subgroups: self.subgroups,
            language: self.language,
        };
        self.access.client()?.post("/v1/tasks", &task).await
    }
}

impl Decide {
    async fn run(self, verb: &str, question: &str) -> Result<TaskView> {
        let client = self.access.client()?;
        Confirmation::on_host(&client)?.ask(question)?;
        let path = format!("/v1/tasks/{}/{verb}", self.id);
        client.post(&path, &Because { reason: self.reason }).await
    }
}
