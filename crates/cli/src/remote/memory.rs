//! `memory` and `report`.

use ambit_core::{CallId, Name};
use ambit_runtime::api::{Note, Page, Recorded, Remember, Report};
use anyhow::Result;
use clap::{Args, Subcommand};

use super::words::relative;
use crate::{access::Access, client::encoded, output::Output};

#[derive(Subcommand)]
pub enum Command {
    /// As an agent, keep a note
    Add {
        /// The note
        text: String,
        /// Default: the only one that the agent may write
        #[arg(long)]
        space: Option<Name>,
        #[command(flatten)]
        access: Access,
    },
    /// As an agent or an auditor, search notes
    Search {
        /// Default: list the latest
        words: Vec<String>,
        /// Default: all that you may read
        #[arg(long)]
        space: Option<Name>,
        /// How many to list
        #[arg(short = 'n', long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=500))]
        limit: u32,
        #[command(flatten)]
        access: Access,
    },
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Add { text, space, access } => recorded(
                out,
                &access.client()?.post("/v1/memory", &Remember { space, text }).await?,
            ),
            Self::Search { words, space, limit, access } => {
                let space = space.map(|space| format!("&space={}", encoded(&space)));
                let (query, space) = (words.join(" "), space.unwrap_or_default());
                let path = format!("/v1/memory?query={}&limit={limit}{space}", encoded(&query));
                let notes: Page<Note> = access.client()?.get(&path).await?;
                out.show(&notes, || table(out, &notes.items))
            }
        }
    }
}

fn table(out: &Output, notes: &[Note]) -> Result<()> {
    if notes.is_empty() {
        return out.line("There are no such notes.");
    }
    let rows = notes.iter().map(|note| {
        [note.space.to_string(), note.author.name().into(), relative(note.at), note.text.clone()]
    });
    out.table(["space", "author", "kept", "advice"], rows)
}

#[derive(Args)]
pub struct ReportInstruction {
    /// As it was found
    instruction: String,
    /// The call whose result held it
    #[arg(long)]
    call: Option<CallId>,
    #[command(flatten)]
    access: Access,
}

impl ReportInstruction {
    pub async fn run(self, out: &Output) -> Result<()> {
        let report = Report { instruction: self.instruction, call_id: self.call };
        recorded(out, &self.access.client()?.post("/v1/reports", &report).await?)
    }
}

fn recorded(out: &Output, recorded: &Recorded) -> Result<()> {
    out.show(recorded, || out.line(format_args!("Recorded as entry {}.", recorded.seq)))
}
