//! Says so when a file is edited while it is served, since an edit alone does nothing.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use ambit_runtime::Runtime;
use anyhow::{Context, Result};
use tracing::warn;

use crate::{
    output::safe,
    project::{Project, lock_path},
};

const POLL: Duration = Duration::from_secs(1);

pub fn warn_of_difference(path: &Path, version: u64) {
    let file = path.display();
    warn!(
        "{file} DIFFERS from the active policy (version {version}), and is NOT in force. An owner \
         makes it so with `ambit apply -c {file}`"
    );
}

pub fn watch(runtime: Arc<Runtime>, path: PathBuf) {
    let included = Project::read_unlocked(&path).map(|project| {
        project.source.included.iter().map(|file| project.base_dir.join(&file.name)).collect()
    });
    let files = [vec![path.clone(), lock_path(&path)], included.unwrap_or_default()].concat();
    let stamps = move || files.iter().map(|file| stamp(file)).collect::<Vec<_>>();
    let mut seen = stamps();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(POLL).await;
            let now = stamps();
            if std::mem::replace(&mut seen, now) != seen
                && let Err(error) = compare(&runtime, &path).await
            {
                let (file, error) = (path.display(), format!("{error:#}"));
                warn!(
                    "{file} was edited and cannot be used; the active policy stays: {}",
                    safe(&error)
                );
            }
        }
    });
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

async fn compare(runtime: &Runtime, path: &Path) -> Result<()> {
    let source = Project::read(path)?.source;
    let tenant = source.read_config()?.tenant();
    let (version, active) =
        runtime.active_source(&tenant).await?.context("it names another tenant")?;
    if !active.is_same_as(&source.keeping_registered(&active)?) {
        warn_of_difference(path, version);
    }
    Ok(())
}
