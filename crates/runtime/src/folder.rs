//! The data folder. Whoever can read it is the root of trust.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use ambit_core::Span;
use ambit_store::{Keyring, Vault};

use crate::{Error, Result, signed};

/// Nodes can get their keys this way instead of from the folder.
const KEYS_VARIABLE: &str = "AMBIT_KEYS";
pub(crate) const HOST_PREFIX: &str = "ambit-host.";
const HOST_CONTEXT: [&str; 2] = ["host", ""];

#[derive(Clone)]
pub struct DataFolder(PathBuf);

/// The tenant and the name that a host credential asks for.
pub(crate) type HostClaim = (Option<String>, Option<String>);

impl DataFolder {
    pub fn at(path: impl AsRef<Path>) -> Self {
        Self(path.as_ref().into())
    }

    /// A bearer credential on this folder's authority, good for a minute.
    pub fn host_credential(&self, tenant: Option<&str>, as_name: Option<&str>) -> Result<String> {
        let claim = serde_json::to_vec(&(tenant, as_name)).map_err(Error::setup)?;
        let vault = fleet_vault(&self.existing_keys()?)?;
        Ok(format!("{HOST_PREFIX}{}", signed::sign(&vault, HOST_CONTEXT, &claim, Span::minutes(1))))
    }

    /// Records where the server listens.
    pub fn announce(&self, url: &str) -> Result<()> {
        self.write("url", url, rename_durably)
    }

    /// Where the server that holds this folder listens, if one does.
    pub fn server_url(&self) -> Option<String> {
        // One command looks at a time, or each could take the other for a server.
        let url = File::open(self.file("url")).ok()?;
        url.lock().ok()?;
        let is_held = File::open(self.file("lock")).ok()?.try_lock().is_err();
        io::read_to_string(url).ok().filter(|_| is_held)
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.file("ambit.db")
    }

    /// Creates the folder and holds it until the file is dropped. Nodes of one database may share it.
    pub(crate) fn hold(&self, shared: bool) -> Result<File> {
        let hold = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            let lock = private(&self.file("lock"))?;
            // With no server on the folder, the address in it is one that has ended.
            if shared && lock.try_lock().is_ok() {
                let _ = fs::remove_file(self.file("url"));
                lock.unlock()?;
            }
            let try_lock = || if shared { lock.try_lock_shared() } else { lock.try_lock() };
            // A command that looks for the server holds the lock for an instant.
            for _ in 0..40 {
                match try_lock() {
                    Ok(()) => return Ok(lock),
                    Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(25)),
                    Err(TryLockError::Error(error)) => return Err(error),
                }
            }
            Err(io::Error::other("another Ambit is using this data folder"))
        };
        let lock = hold().map_err(|cause| self.failure("", cause))?;
        if !shared {
            let _ = fs::remove_file(self.file("url"));
        }
        Ok(lock)
    }

    /// Makes the database file, so that only its owner can read it. A missing one is not made anew
    /// beside old keys, since that would quietly start the record over.
    pub(crate) fn prepare_database(&self) -> Result<()> {
        if self.database().metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        if self.file("keys").exists() {
            let why = "it is missing or empty, though the folder has keys. Use `--database` if the store \
                       is there, `ambit restore` if it was lost, or another folder to start afresh";
            return Err(self.failure("ambit.db", why));
        }
        private(&self.database()).map_err(|cause| self.failure("ambit.db", cause))?;
        ambit_store::Store::open(&ambit_store::Location::Sqlite(self.database()))
            .map(drop)
            .map_err(Error::setup)
    }

    pub(crate) fn keys(&self) -> Result<Option<Keyring>> {
        if let Ok(text) = std::env::var(KEYS_VARIABLE) {
            return text
                .parse()
                .map(Some)
                .map_err(|why| Error::setup(format!("{KEYS_VARIABLE}: {why}")));
        }
        let path = self.file("keys");
        if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o007 != 0) {
            return Err(self
                .failure("keys", "every user of this machine can read it; run `chmod 600` on it"));
        }
        match fs::read_to_string(path) {
            Ok(text) => text.parse().map(Some).map_err(|why| self.failure("keys", why)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failure("keys", error)),
        }
    }

    pub(crate) fn existing_keys(&self) -> Result<Keyring> {
        let why =
            "it has no keys. Run `ambit serve` first, or name the server's folder with `--data`";
        self.keys()?.ok_or_else(|| self.failure("", why))
    }

    /// False if another node that shares the folder has just made them.
    pub(crate) fn create_keys(&self) -> Result<bool> {
        let link = |draft: &Path, file: &Path| match fs::hard_link(draft, file) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            linked => linked.and_then(|()| File::open(&self.0)?.sync_all()).map(|()| true),
        };
        self.write("keys", &Keyring::generate().to_text(), link)
    }

    pub(crate) fn write_keys(&self, keys: &Keyring) -> Result<()> {
        self.write("keys", &keys.to_text(), rename_durably)
    }

    /// Keeps them under another name, in case a store did come to depend on them.
    pub(crate) fn discard_keys(&self) {
        let _ =
            fs::rename(self.file("keys"), self.file(&format!("keys.unused-{}", crate::now().0)));
    }

    /// Writes a draft, which `name_it` then gives its name.
    fn write<T>(
        &self,
        name: &str,
        text: &str,
        name_it: impl FnOnce(&Path, &Path) -> io::Result<T>,
    ) -> Result<T> {
        let draft = self.file(&format!(".{name}.{}", std::process::id()));
        let written = private(&draft)
            .and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()));
        let named = written.and_then(|()| name_it(&draft, &self.file(name)));
        let _ = fs::remove_file(draft);
        named.map_err(|cause| self.failure(name, cause))
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn failure(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        Error::setup(format!("{}: {cause}", self.0.join(name).display()))
    }
}

pub(crate) fn rename_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    File::open(std::path::absolute(to)?.parent().unwrap_or(to))?.sync_all()
}

pub(crate) fn private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// The keys of what belongs to no tenant. No tenant's name is empty.
pub(crate) fn fleet_vault(keys: &Keyring) -> Result<Vault> {
    Vault::new(keys, "").map_err(Error::setup)
}

pub(crate) fn read_host_credential(vault: &Vault, credential: &str) -> Option<HostClaim> {
    serde_json::from_slice(&signed::verify(vault, HOST_CONTEXT, credential)?).ok()
}
