//! A test's handle on a mock, the same for both transports.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::AbortHandle;

use crate::http::HttpServer;
use crate::server::{DISCONNECTED, Server};
use crate::{Options, Received};

const LOG: &str = "received.jsonl";
const TOOLS: &str = "tools.json";

/// An HTTP mock stops when this is dropped. A stdio mock is started by the code under test, any
/// number of times; all its processes share one catalogue and one record.
pub struct Mock {
    address: Address,
    backend: Backend,
}

#[derive(Clone, Debug)]
pub enum Address {
    Http { url: String },
    Stdio { command: String, args: Vec<String> },
}

enum Backend {
    Http(Arc<HttpServer>, AbortHandle),
    Stdio(TempDir),
}

impl Mock {
    /// Listens on a free loopback port, at any path.
    pub async fn http(options: Options) -> Self {
        let (http, listener) = HttpServer::start(Server::new(options, None)).await;
        let address = Address::Http { url: format!("http://{}/mcp", http.address) };
        Self { address, backend: Backend::Http(http, listener) }
    }

    /// `example` names an example of the crate under test that calls [`crate::stdio_main`].
    pub fn stdio(example: &str, options: Options) -> Self {
        let folder = TempDir::new().unwrap();
        let file = |name| folder.path().join(name).display().to_string();
        let flags = [
            ("--options", json!(options).to_string()),
            ("--log", file(LOG)),
            ("--tools", file(TOOLS)),
        ];
        let args = flags.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]).collect();
        let command = example_path(example).display().to_string();
        let mock =
            Self { address: Address::Stdio { command, args }, backend: Backend::Stdio(folder) };
        mock.set_tools(options.tools);
        mock
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// HTTP only.
    pub fn url(&self) -> &str {
        let Address::Http { url } = &self.address else { panic!("a stdio mock has no url") };
        url
    }

    /// Its entry under `upstreams` or `mcpServers`.
    pub fn config(&self) -> Value {
        match &self.address {
            Address::Http { url } => json!({"url": url}),
            Address::Stdio { command, args } => json!({"command": command, "args": args}),
        }
    }

    /// Replaces the catalogue, and sends `list_changed` if it differs.
    pub fn set_tools(&self, tools: Vec<Value>) {
        self.set_tools_json(&json!(tools).to_string());
    }

    /// The same from JSON text, which is served untouched. If it is not an array, listing fails.
    pub fn set_tools_json(&self, tools: &str) {
        match &self.backend {
            Backend::Http(http, _) => http.server.set_catalogue(tools.to_owned()),
            Backend::Stdio(folder) => {
                let draft = folder.path().join("draft");
                fs::write(&draft, tools).unwrap();
                fs::rename(draft, folder.path().join(TOOLS)).unwrap();
            }
        }
    }

    /// Every message that got past the transport's own checks, in order.
    pub fn received(&self) -> Vec<Received> {
        match &self.backend {
            Backend::Http(http, _) => http.server.received.lock().clone(),
            Backend::Stdio(folder) => {
                let log = fs::read(folder.path().join(LOG)).unwrap_or_default();
                // The last line may still be being written.
                let lines = log.split_inclusive(|b| *b == b'\n').filter(|l| l.ends_with(b"\n"));
                lines.map(|line| serde_json::from_slice(line).unwrap()).collect()
            }
        }
    }

    pub fn requests(&self, method: &str) -> Vec<Received> {
        self.received().into_iter().filter(|message| message.method == method).collect()
    }

    pub fn calls(&self) -> Vec<Received> {
        self.requests("tools/call")
    }

    pub fn calls_to(&self, tool: &str) -> Vec<Received> {
        self.calls().into_iter().filter(|call| call.name == tool).collect()
    }

    /// Counts even where `record` is off.
    pub fn call_count(&self) -> usize {
        match &self.backend {
            Backend::Http(http, _) => http.server.call_count.load(Ordering::SeqCst),
            Backend::Stdio(_) => self.calls().len(),
        }
    }

    /// How many requests were cancelled in the way of its era and transport.
    pub fn cancellations(&self) -> usize {
        let by_hanging_up = matches!(&self.backend, Backend::Http(http, _)
            if http.server.options.era == crate::Era::Modern);
        self.requests(if by_hanging_up { DISCONNECTED } else { "notifications/cancelled" }).len()
    }

    /// HTTP only. From now on every tool call gets the result that `script` gives.
    pub fn answer_with(&self, script: impl Fn(&Received) -> Value + Send + 'static) {
        *self.http_server().server.script.lock() = Some(Box::new(script));
    }

    /// HTTP only. Sends `list_changed` for `tools`, `resources` or `prompts`.
    pub fn announce(&self, list: &str) {
        self.http_server().server.announce(list);
    }

    /// HTTP only. Tells every listener, subscribed or not, that the resource changed.
    pub fn announce_update(&self, uri: &str) {
        self.http_server().server.announce_update(uri);
    }

    /// HTTP only. Answers 404 to every session opened so far.
    pub fn forget_sessions(&self) {
        self.http_server().sessions.lock().clear();
    }

    /// HTTP only. Answers every request with this status, unrecorded, until given `None`.
    pub fn refuse_with(&self, status: Option<u16>) {
        *self.http_server().refusal.lock() = status;
    }

    /// HTTP only. Closes every open connection, and goes on listening.
    pub fn hang_up(&self) {
        self.http_server().hang_up.send_replace(());
    }

    fn http_server(&self) -> &HttpServer {
        let Backend::Http(http, _) = &self.backend else { panic!("only an HTTP mock can do that") };
        http
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        if let Backend::Http(_, listener) = &self.backend {
            listener.abort();
            self.hang_up();
        }
    }
}

/// Where Cargo put an example that it built along with the running test.
pub fn example_path(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let mut candidates = test.ancestors().map(|folder| folder.join("examples").join(name));
    let found = candidates.find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("the example {name} is not built: run `cargo build --examples`"))
}

/// Waits until `condition` holds. The deadline only keeps a failing test from hanging.
pub async fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(25);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
