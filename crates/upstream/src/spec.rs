//! How an upstream is configured.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ambit_core::config::UpstreamConfig;

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub name: String,
    pub transport: Transport,
    /// For an HTTP API, which does not speak MCP.
    pub api: Option<crate::ApiSpec>,
    /// How long a call may take, not counting time spent waiting for the client's answers.
    pub timeout: Duration,
    /// Whether all callers use one child or session, and so see each other's state.
    pub shared: bool,
    /// Whether the upstream may ask for the client's roots. Some servers let roots replace the
    /// folders that they were configured with.
    pub roots: bool,
    pub max_result_bytes: usize,
}

impl Spec {
    /// `base_dir` is the folder of `ambit.yaml`.
    pub fn from_config(
        name: &str,
        config: &UpstreamConfig,
        base_dir: &Path,
        max_result_bytes: usize,
    ) -> Spec {
        let transport = match &config.command {
            Some(command) => Transport::Stdio {
                command: command.clone(),
                args: config.args.clone(),
                env: config.env.clone(),
                cwd: match &config.cwd {
                    // A variable there, such as `${HOME}`, stands for a whole path.
                    Some(cwd) if cwd.starts_with("${") => cwd.into(),
                    Some(cwd) => base_dir.join(cwd),
                    None => base_dir.to_owned(),
                },
            },
            None => Transport::Http {
                url: config.url.clone().unwrap_or_default(),
                headers: config.headers.clone(),
            },
        };
        Spec {
            name: name.to_owned(),
            transport,
            api: config.is_api().then(|| crate::ApiSpec {
                described: crate::Described {
                    document: config.openapi.as_ref().map(|file| base_dir.join(file)),
                    endpoints: config.endpoints.clone(),
                },
                oauth: config.oauth.clone(),
            }),
            timeout: config.timeout.into(),
            shared: config.shared,
            roots: config.roots,
            max_result_bytes,
        }
    }
}

/// Strings may hold `${VAR}` or `${VAR:-default}`.
#[derive(Clone, PartialEq)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: PathBuf },
    Http { url: String, headers: BTreeMap<String, String> },
}

/// Any field might hold a credential that was written out.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Transport::Stdio { .. } => "Stdio { .. }",
            Transport::Http { .. } => "Http { .. }",
        })
    }
}

/// Why a spec cannot work. It names variables and headers, never their values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error("the environment variable {0} is not set")]
    UnsetVariable(String),
    #[error("a `${{` does not start a reference; write ${{NAME}} or ${{NAME:-default}}")]
    BadReference,
    #[error("the url must start with http:// or https:// and name a host")]
    BadUrl,
    #[error("the header {0} has a name or value that HTTP does not allow")]
    BadHeader(String),
    #[error("{0}")]
    Unusable(&'static str),
    #[error("TLS could not be set up: {0}")]
    Tls(String),
}
