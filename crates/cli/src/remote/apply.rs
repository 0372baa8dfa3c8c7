//! `apply`.

use std::path::PathBuf;

use ambit_core::{config::Source, policy::Policy};
use ambit_runtime::api::{Changed, MakeChange, Me, PolicyView};
use anyhow::{Result, ensure};
use clap::Args;

use super::{
    confirm::Confirmation,
    words::{fields, relative},
};
use crate::{
    access::Access,
    output::{Output, note, safe},
    project::{DEFAULT_CONFIG, Project},
};

#[derive(Args)]
pub struct Apply {
    /// The policy, with its lock beside it
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    /// Do not ask. Needs AMBIT_TOKEN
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
        let (file, source) = (self.config.display(), Project::read(&self.config)?.source);
        // A mistake is better shown before the question than after it.
        Policy::load(&source)?;
        let tenant = source.read_config()?.tenant();
        let client = self.access.client_for(Some(&tenant))?;
        let confirmation = Confirmation::unless(self.yes, &client)?;
        let me: Me = client.get("/v1/me").await?;
        ensure!(
            me.tenant == tenant,
            "{file} is for tenant `{tenant}`, and you are in `{}`",
            me.tenant
        );

        let active: PolicyView = client.get("/v1/policy").await?;
        let version = active.version;
        // Someone who may not see the source may not change it either, as the server will say.
        if let Some(old) = active.source.as_ref().filter(|old| !old.is_same_as(&source)) {
            let made =
                format!("version {version}, by {} {}", active.by.name(), relative(active.at));
            ensure!(
                active.from_file || self.replace == Some(version),
                "the active policy ({made}) was made through the API, and {file} would undo it\n\
                 Bring its change into the file (GET /v1/policy has its text), then pass \
                 --replace {version}."
            );
            let heading = format!("{file} replaces {made}.");
            confirmation
                .show(out, &format!("{}\n{}\n", safe(&heading), differences(old, &source)))?;
            confirmation.ask("Apply it?")?;
        } else if active.source.is_none() {
            confirmation.ask(&format!("Apply {file}?"))?;
        }

        let change = MakeChange { source, base_version: version, from_file: true };
        let changed: Changed = client.post("/v1/changes", &change).await?;
        out.show(&changed, || {
            changed.warnings.iter().for_each(|warning| note(safe(&warning.to_string())));
            out.line(match changed.changed {
                true => format!("Version {} is active.", changed.version),
                false => format!("Nothing to apply: version {} is this policy.", changed.version),
            })
        })
    }
}

fn differences(old: &Source, new: &Source) -> String {
    let word = |same: bool| Some(if same { "unchanged" } else { "changed" }.to_owned());
    let includes = !old.included.is_empty() || !new.included.is_empty();
    fields([
        ("Policy", word(old.config.text == new.config.text)),
        ("Included files", word(old.included == new.included).filter(|_| includes)),
        ("Tool definitions", word(old.lock == new.lock)),
    ])
}
