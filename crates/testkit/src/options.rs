//! How a mock behaves.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Era {
    Legacy,
    Modern,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The only era that it speaks.
    pub era: Era,
    /// What `initialize` settles on.
    pub legacy_version: String,
    #[serde(skip)]
    pub tools: Vec<Value>,
    pub page_size: usize,
    /// Whether it declares and sends `list_changed`.
    pub announce_changes: bool,
    /// Whether it has resources and prompts.
    pub offer_extras: bool,
    /// Banners, a megabyte of stderr, CRLF, keep-alives, unknown notifications, tiny chunks.
    pub noisy: bool,
    /// Whether it keeps what it receives. Turn it off under load; calls are still counted.
    pub record: bool,
    /// HTTP: always reply with an event stream, and not only when it has more than a result to say.
    pub sse: bool,
    /// Legacy HTTP: whether it issues session ids.
    pub sessions: bool,
    /// Legacy stdio: exit if the first message is not `initialize`.
    pub exit_if_probed: bool,
    /// Stdio: start a worker that ignores SIGTERM, as a launcher might. It is recorded as the
    /// method `mock/worker`, with its process id as the `connection`.
    pub spawn_worker: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::new(Era::Modern)
    }
}

impl Options {
    pub fn new(era: Era) -> Self {
        Self {
            era,
            legacy_version: "2025-11-25".into(),
            tools: crate::builtin_tools(),
            page_size: 100,
            announce_changes: true,
            offer_extras: true,
            noisy: false,
            record: true,
            sse: false,
            sessions: true,
            exit_if_probed: false,
            spawn_worker: false,
        }
    }

    /// Replaces the catalogue.
    pub fn tools(self, tools: Vec<Value>) -> Self {
        Self { tools, ..self }
    }
}
