//! `diff`, `apply` and `rollback`.

use std::path::PathBuf;

use ambit_core::{
    Span,
    config::{Source, SourceFile},
    policy::Policy,
};
use ambit_runtime::api::{
    AskPreview, ChangeState, ChangeView, Changed, MakeChange, Me, PolicyView, RollBack,
};
use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{changes, confirm::Confirmation, preview, words::relative};
use crate::{
    access::Access,
    client::Client,
    output::{Output, note, safe},
    project::{DEFAULT_CONFIG, Project},
};

#[derive(Args)]
struct File {
    /// The policy, with its lock beside it
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
}

impl File {
    /// The active policy, and what would replace it.
    async fn against(&self, access: &Access) -> Result<(Client, PolicyView, Source)> {
        let (file, mut source) = (self.config.display(), Project::read(&self.config)?.source);
        let tenant = Policy::load(&source)?.tenant;
        let client = access.client_for(Some(&tenant))?;
        let me: Me = client.get("/v1/me").await?;
        ensure!(
            me.tenant == tenant,
            "{file} is for tenant `{tenant}`, and you are in `{}`",
            me.tenant
        );
        let active: PolicyView = client.get("/v1/policy").await?;
        // Someone who may not see the source may not change it either, as the server will say.
        if let Some(old) = &active.source {
            source = source.keeping_registered(old)?;
            let is_replaced = |file: &&SourceFile| !source.included.contains(file);
            for agent in old.included.iter().filter(is_replaced).filter_map(SourceFile::registered)
            {
                note(safe(&format!("{file} defines {agent}, and replaces its registration.")));
            }
        }
        Ok((client, active, source))
    }
}

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    file: File,
    /// How far back to replay recorded calls
    #[arg(long, value_name = "DURATION", default_value = "30d")]
    since: Span,
    #[command(flatten)]
    access: Access,
}

impl Diff {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (client, _, source) = self.file.against(&self.access).await?;
        let request = AskPreview { source, since: Some(self.since), quick: false };
        let preview = preview::fetch(&client, &request).await?;
        out.show(&preview, || out.line(preview::describe(&preview)))
    }
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    file: File,
    /// Do not ask. For a change that loosens, it needs AMBIT_TOKEN
    #[arg(long)]
    yes: bool,
    /// Replace this version even though it was made through the API, and so undo it
    #[arg(long, value_name = "VERSION")]
    replace: Option<u64>,
    #[command(flatten)]
    access: Access,
}

impl Apply {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (client, active, source) = self.file.against(&self.access).await?;
        let (file, version) = (self.file.config.display(), active.version);
        if active.source.as_ref().is_some_and(|old| !old.is_same_as(&source)) {
            ensure!(
                active.from_file || self.replace == Some(version),
                "the active policy (version {version}, by {} {}) was made through the API or \
                 rolled back, and {file} would undo it\n\
                 Bring its change into the file (`{}` shows it), then pass --replace {version}.",
                active.by.name(),
                relative(active.at),
                self.access.command("changes"),
            );
            confirm(out, &client, version, &source, self.yes).await?;
        }
        let change = MakeChange { source, base_version: version, from_file: true };
        report(out, &client.post("/v1/changes", &change).await?)
    }
}

#[derive(Args)]
pub struct Rollback {
    /// As `ambit changes` lists it
    #[arg(id = "to", value_name = "VERSION")]
    version: u64,
    /// Do not ask. For a change that loosens, it needs AMBIT_TOKEN
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    access: Access,
}

impl Rollback {
    pub async fn run(self, out: &Output) -> Result<()> {
        let (client, to_version) = (self.access.client()?, self.version);
        let wanted = changes::of_version(&client, to_version).await?.with_context(|| {
            format!("there is no version {to_version}; see `{}`", self.access.command("changes"))
        })?;
        let active: PolicyView = client.get("/v1/policy").await?;
        if let Some((old, new)) = active.source.zip(wanted.source)
            && !old.is_same_as(&new)
        {
            confirm(out, &client, active.version, &new, self.yes).await?;
        }
        let request = RollBack { to_version, base_version: active.version };
        report(out, &client.post("/v1/changes/rollback", &request).await?)
    }
}

async fn confirm(out: &Output, client: &Client, base: u64, new: &Source, yes: bool) -> Result<()> {
    let request = AskPreview { source: new.clone(), since: None, quick: true };
    let preview = preview::fetch(client, &request).await?;
    ensure!(preview.base_version == base, "the policy has changed meanwhile; try again");
    let confirmation = Confirmation::of_change(preview.comparison.direction, yes, client)?;
    confirmation.show(out, &preview::describe(&preview))?;
    confirmation.ask(if preview.needs_second_owner || preview.needs_passkey {
        "Propose it?"
    } else {
        "Apply it?"
    })
}

fn report(out: &Output, changed: &Changed) -> Result<()> {
    out.show(changed, || {
        changed.warnings.iter().for_each(|warning| note(safe(&warning.to_string())));
        let version = changed.version;
        out.line(match &changed.change {
            None => format!("Nothing to apply: version {version} is this policy."),
            Some(ChangeView {
                state: ChangeState::Proposed,
                change_id: id,
                preview: Some(preview),
                ..
            }) if !preview.needs_second_owner => {
                format!(
                    "NOT in force yet: {id} waits for your passkey, and version {version} stays \
                     active.\nApprove it with: ambit approve {id}"
                )
            }
            Some(ChangeView { state: ChangeState::Proposed, change_id: id, deadline, .. }) => {
                let expiry = deadline.map(|at| format!(" It expires {}.", relative(at)));
                format!(
                    "NOT in force yet: {id} waits for a second owner, and version {version} stays \
                     active.{}\nAnother owner approves it with: ambit approve {id}",
                    expiry.unwrap_or_default()
                )
            }
            Some(_) if changed.changed => format!("Version {version} is active."),
            Some(change) => {
                format!("{} is no longer waiting; see `ambit changes`.", change.change_id)
            }
        })
    })
}
