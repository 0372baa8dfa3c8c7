//! How an upstream is configured.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub name: String,
    pub transport: Transport,
    /// How long a call may take, not counting time spent waiting for the client's answers.
    pub timeout: Duration,
    /// Whether all callers use one child or session, and so see each other's state.
    pub shared: bool,
    /// Whether the upstream may ask for the client's roots. Some servers let roots replace the
    /// folders that they were configured with.
    pub roots: bool,
    pub max_result_bytes: usize,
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
    #[error("TLS could not be set up: {0}")]
    Tls(String),
}
