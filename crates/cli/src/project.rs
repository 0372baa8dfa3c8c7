//! A policy on disk: `ambit.yaml`, the files that it includes, and the lock beside it.

use std::{
    fs::{self, File, Permissions},
    io::{Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use ambit_core::config::{Config, Lock, MAX_CONFIG_BYTES, Problems, Source, SourceFile, read_yaml};
use anyhow::{Context, Result, anyhow, ensure};

pub const DEFAULT_CONFIG: &str = "ambit.yaml";
/// A lock holds every upstream's schemas, so it outgrows the file that people write.
const MAX_LOCK_BYTES: usize = 64 << 20;

pub struct Project {
    pub source: Source,
    /// The absolute path of the config's folder.
    pub base_dir: PathBuf,
    pub lock_path: PathBuf,
}

impl Project {
    pub fn read(path: &Path) -> Result<Self> {
        let mut project = Self::read_unlocked(path)?;
        let text = project.read_lock_text()?;
        // What cannot be read is left as it is, for loading the policy to report.
        project.source.lock = match (text.as_deref().map(Lock::parse), project.source.read_config())
        {
            (Some(Ok(lock)), Ok(config)) => own_pins(lock, &config),
            _ => text,
        };
        Ok(project)
    }

    /// Leaves the lock unread, so that a damaged one can be replaced.
    pub fn read_unlocked(path: &Path) -> Result<Self> {
        let name = path.display();
        ensure!(path.exists(), "there is no {name}; `ambit init` writes one");
        let config = SourceFile { name: name.to_string(), text: read_text(path)? };
        let absolute = std::path::absolute(path)?;
        let base_dir = absolute.parent().unwrap_or(&absolute).to_owned();
        let names = read_yaml::<Config>(&config).map_err(Problems::from)?.include;
        let included = names.into_iter().map(|included| {
            let text = read_text(&base_dir.join(&included));
            let text = text.with_context(|| format!("{name} includes {included}"))?;
            Ok(SourceFile { name: included, text })
        });
        let source = Source { config, included: included.collect::<Result<_>>()?, lock: None };
        Ok(Self { source, base_dir, lock_path: lock_path(path) })
    }

    pub fn read_lock_text(&self) -> Result<Option<String>> {
        self.lock_path.exists().then(|| read_at_most(&self.lock_path, MAX_LOCK_BYTES)).transpose()
    }

    /// Also makes it the lock of `source`.
    pub fn write_lock(&mut self, lock: &Lock) -> Result<()> {
        let text = lock.to_text();
        replace_file(&self.lock_path, &text)?;
        self.source.lock = Some(text);
        Ok(())
    }
}

/// The lock may also hold other tenants' pins, which are no part of this tenant's policy.
fn own_pins(mut lock: Lock, config: &Config) -> Option<String> {
    lock.upstreams.retain(|name, _| config.upstreams.contains_key(name));
    (!lock.upstreams.is_empty()).then(|| lock.to_text())
}

pub fn lock_path(config: &Path) -> PathBuf {
    config.with_file_name("ambit.lock")
}

/// The text of a file that people write, without any byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    read_at_most(path, MAX_CONFIG_BYTES)
}

pub fn read_at_most(path: &Path, limit: usize) -> Result<String> {
    let name = path.display();
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() <= limit, "{name} is larger than the limit of {} MiB", limit >> 20);
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line =
            bytes.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count() + 1;
        anyhow!("{name}:{line}: this is not UTF-8 text")
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Readers see the old text or the new, never a part. Links and permissions are kept.
pub fn replace_file(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let target = if path.exists() { path.canonicalize()? } else { std::path::absolute(path)? };
        let mut new = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(target.parent().unwrap_or(&target))?;
        if let Ok(old) = fs::metadata(&target) {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(text.as_bytes())?;
        new.as_file().sync_all()?;
        new.persist(&target).map_err(|failure| failure.error)
    };
    write().map(drop).with_context(|| format!("cannot write {}", path.display()))
}
