//! `backup`, `restore`, `move` and `rotate-keys`.

use std::path::PathBuf;

use ambit_runtime::{DataFolder, LedgerSize, Restored};
use anyhow::{Context, Result};
use clap::Args;
use tokio::task::block_in_place;

use crate::{access::data_dir, output::Output};

/// Where a store and its keys are.
#[derive(Args)]
pub struct Place {
    /// Where the keys, and without --database the store, are kept [default: AMBIT_DATA, or the
    /// user's state directory]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// PostgreSQL 15 or later, as postgres://USER:PASSWORD@HOST/DATABASE. Other users of a machine
    /// can see arguments, so give a password through the variable
    #[arg(long, value_name = "URL", env = "AMBIT_DATABASE", hide_env_values = true)]
    pub database: Option<String>,
}

impl Place {
    pub fn data_dir(&self) -> Result<PathBuf> {
        data_dir(self.data.clone())
    }

    fn folder(&self) -> Result<DataFolder> {
        self.data_dir().map(DataFolder::at)
    }
}

#[derive(Args)]
pub struct WithFile {
    /// The backup
    file: PathBuf,
    #[command(flatten)]
    place: Place,
}

impl WithFile {
    pub fn backup(self, out: &Output) -> Result<()> {
        let folder = self.place.folder()?;
        let sizes = block_in_place(|| folder.backup(self.place.database.as_deref(), &self.file))?;
        show_sizes(
            out,
            &sizes,
            &format!(
                "Wrote {}. It is useless without the keys, which are not in it: keep a copy of {} elsewhere.",
                self.file.display(),
                self.place.data_dir()?.join("keys").display()
            ),
        )
    }

    pub fn restore(self, out: &Output) -> Result<()> {
        let folder = self.place.folder()?;
        let restored =
            block_in_place(|| folder.restore(self.place.database.as_deref(), &self.file))?;
        out.show(&restored, || describe(&restored).into_iter().try_for_each(|line| out.line(line)))
    }
}

fn describe(restored: &Restored) -> Vec<String> {
    let mut lines = Vec::new();
    for tenant in &restored.tenants {
        lines.push(format!(
            "{}: {} entries restored, under the new origin {}",
            tenant.tenant, tenant.entries_kept, tenant.origin
        ));
        let count =
            tenant.entries_lost.map(|count| format!(" ({count} entries)")).unwrap_or_default();
        lines.extend(
            tenant.lost_after.map(|time| format!("  Lost: everything after {time}{count}.")),
        );
        lines.push(format!("  Tokens revoked: {}.", tenant.tokens_revoked));
        lines.extend(tenant.unknown_calls.iter().map(|call| format!("  Now unknown: {call}")));
    }
    lines.extend(
        restored.set_aside.iter().map(|path| format!("The store that was here is now {path}.")),
    );
    lines.push(format!(
        "The fleet is stopped. Ambit no longer knows of the effects, stops and policy changes since the \
         backup, nor the `once` values that they used. Check them against your upstreams, resolve the \
         unknown calls, issue new tokens, and only then run `ambit lift {} --reason R`.",
        restored.stop_id
    ));
    lines
}

pub fn move_store(place: &Place, out: &Output) -> Result<()> {
    let url =
        place.database.as_deref().context("name the empty database to move to, with --database")?;
    let folder = place.folder()?;
    let sizes = block_in_place(|| folder.move_to(url))?;
    show_sizes(
        out,
        &sizes,
        "Moved. Run `ambit serve` with the same --database; the SQLite file can no longer be served.",
    )
}

pub fn rotate_keys(place: &Place, out: &Output) -> Result<()> {
    anyhow::ensure!(
        std::env::var_os("AMBIT_KEYS").is_none(),
        "unset AMBIT_KEYS, and rotate the file that it was filled from"
    );
    let generation = place.folder()?.rotate_keys()?;
    let file = place.data_dir()?.join("keys");
    out.show(&serde_json::json!({"generation": generation}), || {
        out.line(format_args!(
            "Added key generation {generation} to {}.\nCopy that file to every node and to your key backup, then restart the nodes one by one.",
            file.display()
        ))
    })
}

fn show_sizes(out: &Output, sizes: &[LedgerSize], closing: &str) -> Result<()> {
    out.show(&sizes, || {
        sizes.iter().try_for_each(|size| {
            out.line(format_args!("{}: {} entries", size.tenant, size.entries))
        })?;
        out.line(closing)
    })
}
