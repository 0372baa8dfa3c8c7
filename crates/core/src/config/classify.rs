//! Tools that their caller runs, and tools that are tiered by what their arguments would do.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::words::word_list;

word_list! {
    /// Who runs a tool that has no upstream.
    pub enum RunBy {
        /// It asks, runs the tool and reports. An effect that is never reported ends `unknown`.
        Caller,
        /// The same, for a client that may never report. Below `external`, repeats then go ahead.
        Hook,
    }
}

/// Each value is CEL over `args`. The first five give text or a list of texts.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ClassifyConfig {
    /// A Bash command line.
    pub shell: Option<String>,
    /// An SQL query.
    pub sql: Option<String>,
    /// Files or folders that are read.
    pub read: Option<String>,
    /// Files that are written.
    pub edit: Option<String>,
    /// Files that are deleted.
    pub delete: Option<String>,
    /// The project's folder: CEL, or an absolute path. Default: `/project`.
    pub project: Option<String>,
    /// Where relative paths start: CEL, or an absolute path. Default: the project.
    pub cwd: Option<String>,
    /// What `~` means: CEL, or an absolute path. Default: `/home/user`.
    pub home: Option<String>,
}
