//! Starting a child with nothing but what it was configured with.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

use crate::secrets::Secrets;
use crate::{Fault, SetupError};

/// What programs and their launchers need in order to run at all.
const BASICS: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "NO_PROXY",
    "NPM_CONFIG_CACHE",
    "NPM_CONFIG_CAFILE",
    "NPM_CONFIG_PREFIX",
    "PIP_CERT",
    "PIP_TRUSTED_HOST",
    "UV_CACHE_DIR",
    "UV_NATIVE_TLS",
    "UV_PYTHON",
    "UV_PYTHON_INSTALL_DIR",
    "UV_TOOL_DIR",
];

/// Passed on only if the address has no user, password or query in it.
const ADDRESSES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NPM_CONFIG_REGISTRY",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
];

pub(crate) struct Launch {
    /// The command as it was written, for messages.
    label: String,
    program: String,
    args: Vec<String>,
    env: Vec<(OsString, OsString)>,
    cwd: PathBuf,
}

impl Launch {
    pub fn resolve(
        command: &str,
        args: &[String],
        configured: &BTreeMap<String, String>,
        cwd: &Path,
        secrets: &mut Secrets,
    ) -> Result<Self, SetupError> {
        let mut env: Vec<_> = std::env::vars_os()
            .filter(|(name, value)| is_basic(&name.to_string_lossy(), &value.to_string_lossy()))
            .collect();
        for (name, value) in configured {
            env.push((name.into(), secrets.resolve_secret(value)?.into()));
        }
        Ok(Self {
            // Any further word is an argument that was put in the wrong place.
            label: command.split_whitespace().next().unwrap_or_default().to_owned(),
            program: secrets.resolve(command)?,
            args: args.iter().map(|arg| secrets.resolve_secret(arg)).collect::<Result<_, _>>()?,
            env,
            cwd: match cwd.to_str() {
                Some("") => ".".into(),
                Some(cwd) => secrets.resolve(cwd)?.into(),
                None => cwd.to_owned(),
            },
        })
    }

    pub(super) fn spawn(&self, secrets: &Secrets) -> Result<tokio::process::Child, Fault> {
        let summary = format!("`{}` could not be started", self.label);
        if !self.cwd.is_dir() {
            return Err(secrets.fault(summary, "its working folder does not exist"));
        }
        Command::new(&self.program)
            .args(&self.args)
            .env_clear()
            .envs(self.env.iter().map(|(name, value)| (name, value)))
            .current_dir(&self.cwd)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| secrets.fault(summary, error))
    }
}

fn is_basic(name: &str, value: &str) -> bool {
    let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    among(BASICS) || (among(ADDRESSES) && !value.contains(['@', '?']))
}

#[cfg(test)]
mod tests {
    use super::is_basic;

    #[test]
    fn launcher_settings_are_inherited_unless_they_hold_a_credential() {
        assert!(is_basic("https_proxy", "http://proxy.test:3128"));
        assert!(!is_basic("https_proxy", "http://me:password@proxy.test:3128"));
        assert!(!is_basic("NPM_TOKEN", "anything"));
    }
}
