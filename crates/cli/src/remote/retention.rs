//! `erase` and `legal-hold`.

use ambit_runtime::api::{Because, Erase, Erasure, LegalHoldView, Page, PlaceLegalHold};
use anyhow::Result;
use clap::{ArgGroup, Subcommand};

use super::{
    confirm::Confirmation,
    words::{counted, fields, listed, or_dash},
};
use crate::{
    access::Access,
    output::{Output, safe},
};

#[derive(Subcommand)]
pub enum Command {
    /// Erase the content that is about one subject, and cancel its open work
    Erase {
        /// As the task or the tool's `subject` gave it
        subject: String,
        /// It is kept, so do not name the subject in it
        #[arg(long)]
        reason: String,
        /// Do not ask
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        access: Access,
    },
    /// Keep content from expiring and from being erased
    #[command(subcommand)]
    LegalHold(LegalHold),
}

#[derive(Subcommand)]
pub enum LegalHold {
    /// Place one on a subject, a case or everything
    #[command(group(ArgGroup::new("covers").required(true)))]
    Place {
        /// As the task or the tool's `subject` gave it
        #[arg(long, group = "covers")]
        subject: Option<String>,
        /// The id of a task's case
        #[arg(long, group = "covers")]
        case: Option<String>,
        /// Cover the whole tenant
        #[arg(long, group = "covers")]
        all: bool,
        /// Name the matter, since the list cannot show the subject or case
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        access: Access,
    },
    /// List those in force
    List(Access),
    /// Release one. What it kept past its time then expires
    Release {
        /// Its number, as listed
        number: u64,
        /// Why
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        access: Access,
    },
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (subject, reason, yes, access) = match self {
            Self::LegalHold(command) => return command.run(out).await,
            Self::Erase { subject, reason, yes, access } => (subject, reason, yes, access),
        };
        let (client, request) = (access.client()?, Erase { subject, reason, preview: true });
        let confirmation = Confirmation::unless(yes, &client)?;
        let found: Erasure = client.post("/v1/erasures", &request).await?;
        let (subject, items) = (safe(&request.subject), counted(found.items as usize, "item"));
        confirmation.show(out, &format!("The vault has {items} about {subject}."))?;
        confirmation.ask("Erase them for good, and cancel the open work?")?;
        let done: Erasure =
            client.post("/v1/erasures", &Erase { preview: false, ..request }).await?;
        out.show(&done, || show(out, &done))
    }
}

fn show(out: &Output, done: &Erasure) -> Result<()> {
    let some = |text: String| Some(text).filter(|text| !text.is_empty());
    let files = match done.files_scrubbed {
        true => "The database's files are rid of it. Backups and exports are not.",
        false => "The database's files may still hold it, encrypted; see docs/retention.md.",
    };
    out.line(format_args!("Erased {}. {files}", counted(done.items as usize, "item")))?;
    out.line(fields([
        ("Recorded", done.seq.map(|seq| format!("entry {seq}"))),
        ("Cancelled calls", some(listed(&done.cancelled_calls))),
        ("Cancelled outputs", some(listed(&done.cancelled_outputs))),
        ("Cancelled tasks", some(listed(&done.cancelled_tasks))),
        ("Erase again after", some(listed(&done.running_calls))),
    ]))
}

impl LegalHold {
    async fn run(self, out: &Output) -> Result<()> {
        let (hold, state): (LegalHoldView, _) = match self {
            Self::Place { subject, case, all, reason, access } => {
                let request = PlaceLegalHold { subject, case, tenant: all, reason };
                (access.client()?.post("/v1/legal-holds", &request).await?, "in force")
            }
            Self::Release { number, reason, access } => {
                let (client, path) =
                    (access.client()?, format!("/v1/legal-holds/{number}/release"));
                Confirmation::on_host(&client)?.ask(&format!("Release legal hold {number}?"))?;
                (client.post(&path, &Because { reason }).await?, "released")
            }
            Self::List(access) => {
                let page: Page<LegalHoldView> = access.client()?.get("/v1/legal-holds").await?;
                let rows = page.items.iter().map(|it| {
                    let (by, reason) = (it.by.to_string(), or_dash(it.reason.as_ref()));
                    [it.seq.to_string(), it.covers.clone(), by, or_dash(it.at), reason]
                });
                return out.show(&page, || match page.items.is_empty() {
                    true => out.line("There are no legal holds."),
                    false => out.table(["number", "covers", "by", "at", "reason"], rows),
                });
            }
        };
        out.show(&hold, || out.line(format_args!("Legal hold {} is {state}.", hold.seq)))
    }
}
