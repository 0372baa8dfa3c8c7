//! From files to served tenants.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use ambit_core::config::{Config, Problems};
use ambit_runtime::Runtime;
use anyhow::{Context, Result, bail};
use tracing::{info, warn};

use super::edits;
use crate::{neighbours, output::safe, project::Project};

/// What can be refused before anything is started or created.
pub fn check_files(paths: &[PathBuf]) -> Result<()> {
    let (mut tenants, mut files) = (BTreeMap::new(), Vec::new());
    for path in paths {
        let config = Project::read(path)?.source.read_config()?;
        let tenant = config.tenant();
        files.push((path.clone(), config));
        if let Some(other) = tenants.insert(tenant.clone(), path) {
            let (other, path) = (other.display(), path.display());
            bail!("{other} and {path} are both for tenant `{tenant}`; give each its own `tenant:`");
        }
    }
    neighbours::check_names(&files)
}

pub async fn serve(runtime: &Arc<Runtime>, paths: &[PathBuf]) -> Result<()> {
    for path in paths {
        let mut project = Project::read_unlocked(path)?;
        let config = project.source.read_config()?;
        if !runtime.has_policy(&config.tenant()).await? {
            project.source.lock = project.read_lock_text()?;
            lock_the_rest(project, &config).await?;
        }
        serve_file(runtime, path).await?;
    }
    Ok(())
}

/// Only adds: a pin that this file does not use may be another tenant's.
async fn lock_the_rest(mut project: Project, config: &Config) -> Result<()> {
    let old = project.source.read_lock().map_err(Problems::from)?;
    let mut lock = old.clone();
    for (upstream, why) in ambit_upstream::pin(config, &project.base_dir, &mut lock, true).await {
        warn!(
            "upstream {upstream} cannot be reached, so its tools are denied until you run \
             `ambit lock` and `ambit apply`: {}",
            safe(&why)
        );
    }
    let known = old.upstreams.len();
    lock.upstreams.extend(old.upstreams);
    if lock.upstreams.len() > known {
        project.write_lock(&lock)?;
        info!("pinned the tools' definitions in {}", project.lock_path.display());
    }
    Ok(())
}

async fn serve_file(runtime: &Arc<Runtime>, path: &Path) -> Result<()> {
    let Project { source, base_dir, .. } = Project::read(path)?;
    let served = match runtime.serve_tenant(source, base_dir).await {
        Err(error) if !error.problems.is_empty() => return Err(Problems(error.problems).into()),
        served => served.with_context(|| format!("cannot serve {}", path.display()))?,
    };
    served.warnings.iter().for_each(|warning| warn!("{}", safe(&warning.to_string())));
    info!("serving tenant {} with version {} of its policy", served.tenant, served.version);
    if served.file_differs {
        edits::warn_of_difference(path, served.version);
    }
    Ok(())
}
