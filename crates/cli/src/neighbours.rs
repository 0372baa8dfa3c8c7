//! Tenants' files in one folder, which share its lock.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use ambit_core::config::{Config, UpstreamConfig};
use anyhow::{Result, bail};

use crate::project::{Project, lock_path};

/// The policies of other tenants that lie beside this one.
pub fn beside(path: &Path, config: &Config) -> Result<Vec<(PathBuf, Config)>> {
    let files = fs::read_dir(std::path::absolute(path)?.with_file_name(""))?.flatten();
    let mut paths: Vec<_> = files.map(|file| path.with_file_name(file.file_name())).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "yaml" || it == "yml"));
    paths.sort();
    let read = |path: PathBuf| {
        let other = Project::read_unlocked(&path).ok()?.source.read_config().ok()?;
        (other.tenant() != config.tenant()).then_some((path, other))
    };
    Ok(paths.into_iter().filter_map(read).collect())
}

/// The lock knows an upstream by its name, so one server's pins would be taken for the other's.
/// Headers and variables may differ, since each tenant has its own credentials.
pub fn check_names(files: &[(PathBuf, Config)]) -> Result<()> {
    let is_same_server = |a: &UpstreamConfig, b: &UpstreamConfig| {
        (&a.url, &a.command, &a.args, &a.cwd) == (&b.url, &b.command, &b.args, &b.cwd)
    };
    let mut named = HashMap::new();
    for (path, config) in files {
        let lock = std::path::absolute(lock_path(path))?;
        for (name, upstream) in &config.upstreams {
            let (other, first) = *named.entry((lock.clone(), name)).or_insert((path, upstream));
            if !is_same_server(first, upstream) {
                bail!(
                    "{} and {} share one ambit.lock, and each calls a different server `{name}`; \
                     rename one, or give each file a folder of its own",
                    other.display(),
                    path.display()
                );
            }
        }
    }
    Ok(())
}
