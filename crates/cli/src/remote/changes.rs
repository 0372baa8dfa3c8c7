//! `changes`, and deciding one that waits for a second owner.

use ambit_core::ChangeId;
use ambit_runtime::api::{Approve, Because, ChangeState, ChangeView, Page};
use anyhow::{Result, ensure};
use clap::Args;

use super::{
    confirm::Confirmation,
    preview,
    words::{fields, or_dash, relative, spoken},
};
use crate::{access::Access, client::Client, output::Output};

#[derive(Args)]
pub struct Changes {
    /// Show this one, with its preview
    #[arg(value_name = "CHANGE")]
    id: Option<ChangeId>,
    /// How many to list
    #[arg(short = 'n', long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    access: Access,
}

impl Changes {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        if let Some(id) = self.id {
            let change = get(&client, id).await?;
            return if out.json {
                out.data(&change)
            } else {
                out.line(describe(&client, &change).await?)
            };
        }
        let changes: Page<ChangeView> = client.list("/v1/changes?", self.limit as usize).await?;
        out.show(&changes, || {
            let header = ["change", "version", "state", "direction", "author", "reviewer", "made"];
            out.table(header, changes.items.iter().map(row))
        })
    }
}

fn row(change: &ChangeView) -> [String; 7] {
    [
        change.change_id.to_string(),
        or_dash(change.version),
        spoken(change.state),
        change.direction.to_string(),
        change.author.name().into(),
        or_dash(change.reviewer.as_ref().map(|reviewer| reviewer.name())),
        relative(change.made_at),
    ]
}

async fn get(client: &Client, id: ChangeId) -> Result<ChangeView> {
    client.get(&format!("/v1/changes/{id}")).await
}

/// For an owner, with the text diff against the version that it was made on.
async fn describe(client: &Client, change: &ChangeView) -> Result<String> {
    let decided = change.reviewer.as_ref().zip(change.decided_at);
    let facts = fields([
        ("Version", change.version.map(|version| version.to_string())),
        ("Author", Some(format!("{}, at {}", change.author.name(), change.made_at))),
        ("Reviewer", decided.map(|(by, at)| format!("{}, at {at}", by.name()))),
        ("Rolls back to", change.rolls_back_to.map(|version| format!("version {version}"))),
        ("Rejected since", change.reason.clone()),
        ("Expires", change.deadline.map(relative)),
        ("Digest", Some(change.digest.to_string())),
    ]);
    let mut parts = vec![format!("{} is {}\n{facts}\n", change.change_id, spoken(change.state))];
    if let Some(new) = &change.source
        && let Some(base) = of_version(client, change.base_version).await?
    {
        parts.extend(base.source.map(|old| preview::source_diff(&old, new)));
    }
    parts.extend(change.preview.as_ref().map(preview::describe));
    Ok(parts.join("\n"))
}

/// The change that made this version.
pub async fn of_version(client: &Client, version: u64) -> Result<Option<ChangeView>> {
    let history: Page<ChangeView> = client.list("/v1/changes?", usize::MAX).await?;
    match history.items.iter().find(|change| change.version == Some(version)) {
        Some(change) => get(client, change.change_id).await.map(Some),
        None => Ok(None),
    }
}

pub async fn approve(
    out: &Output,
    client: &Client,
    confirmation: &Confirmation,
    id: ChangeId,
) -> Result<()> {
    let shown = get(client, id).await?;
    let state = spoken(shown.state);
    ensure!(
        shown.state == ChangeState::Proposed,
        "{id} is {state}, so there is nothing to approve"
    );
    confirmation.show(out, &describe(client, &shown).await?)?;
    let change: ChangeView = if shown.preview.is_some_and(|preview| preview.needs_passkey) {
        let is_settled = |change: &ChangeView, _: &_| change.state != ChangeState::Proposed;
        super::people::in_browser(client, &format!("/changes/{id}"), is_settled).await?
    } else {
        confirmation.ask("Make exactly this the policy?")?;
        let approval = Approve { digest: shown.digest };
        client.post(&format!("/v1/changes/{id}/approve"), &approval).await?
    };
    ensure!(
        change.version.is_some(),
        "{id} is {}, so the active policy stays",
        spoken(change.state)
    );
    out.show(&change, || out.line(format_args!("Version {} is active.", or_dash(change.version))))
}

pub async fn reject(out: &Output, client: &Client, id: ChangeId, because: &Because) -> Result<()> {
    let change: ChangeView = client.post(&format!("/v1/changes/{id}/reject"), because).await?;
    out.show(&change, || out.line("Rejected. The active policy stays."))
}
