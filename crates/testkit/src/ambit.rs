//! A real `ambit serve` in a temporary folder, on a free loopback port.
//!
//! ```ignore
//! let mut ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &yaml).await;
//! let (agent, dana) = (ambit.token("support").await, ambit.token("dana").await);
//! let call = ambit.call(&agent, "shop_refund", json!({"amount": 5})).await;
//! ambit.kill().await;
//! ambit.restart().await;
//! ambit.cli(Some(&dana), &["holds", "--json"]).await.json();
//! ```
//!
//! With `AMBIT_TEST_STORE=postgres` each one gets a fresh PostgreSQL database.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::Database;
use crate::client::{Reply, Request, patiently};

/// The server is killed when this is dropped, and its log is printed if the test failed.
pub struct Ambit {
    server: Option<Child>,
    binary: PathBuf,
    folder: TempDir,
    url: String,
    /// More arguments for `serve`, from its next start.
    pub serve_args: Vec<String>,
    /// More environment for `serve`, from its next start.
    pub serve_env: Vec<(String, String)>,
    /// A program and its arguments, which must `exec` the command that follows them.
    pub launcher: Vec<String>,
    /// What the server and every command get as `AMBIT_DATABASE`.
    pub database_url: Option<String>,
    /// The database that was made for it, if the environment asked for PostgreSQL.
    pub database: Option<Arc<Database>>,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Its output. It must have succeeded.
    #[track_caller]
    pub fn success(&self) -> &str {
        assert_eq!(self.code, 0, "{self:#?}");
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.success()).unwrap()
    }

    /// It must have ended with status 1, saying this.
    #[track_caller]
    pub fn refused(&self, saying: &str) {
        let said = self.stderr.contains(saying) || self.stdout.contains(saying);
        assert!(self.code == 1 && said, "wanted `{saying}`: {self:#?}");
    }
}

impl Ambit {
    /// Writes `ambit.yaml`, and starts nothing.
    pub fn prepare(binary: impl AsRef<Path>, yaml: &str) -> Self {
        let database = match std::env::var("AMBIT_TEST_STORE").as_deref() {
            Ok("postgres") => Some(Database::fresh()),
            Ok("sqlite") | Err(_) => None,
            Ok(other) => panic!("AMBIT_TEST_STORE is `sqlite` or `postgres`, not `{other}`"),
        };
        let mut ambit = Self::prepare_on(binary, yaml, database.as_ref().map(Database::url));
        ambit.database = database.map(Arc::new);
        ambit
    }

    /// The same on this database, or else on SQLite, whatever the environment says.
    pub fn prepare_on(binary: impl AsRef<Path>, yaml: &str, database_url: Option<String>) -> Self {
        let ambit = Self {
            server: None,
            binary: binary.as_ref().to_owned(),
            folder: TempDir::new().unwrap(),
            url: String::new(),
            serve_args: Vec::new(),
            serve_env: Vec::new(),
            launcher: Vec::new(),
            database_url,
            database: None,
        };
        ambit.write("ambit.yaml", yaml);
        ambit
    }

    pub async fn start(binary: impl AsRef<Path>, yaml: &str) -> Self {
        let mut ambit = Self::prepare(binary, yaml);
        ambit.restart().await;
        ambit
    }

    /// Starts the server on the same data and a new port, killing it first if it runs.
    pub async fn restart(&mut self) {
        self.kill().await;
        let log = File::options().create(true).append(true).open(self.path("serve.log")).unwrap();
        let mut serve = self.command(None, &["serve", "--listen", "127.0.0.1:0"]);
        serve.args(&self.serve_args).envs(self.serve_env.iter().cloned());
        let mut server = serve.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let line = patiently(lines.next_line()).await.unwrap().expect("the server did not start");
        self.url = line.rsplit(' ').next().unwrap().to_owned();
        self.server = Some(server);
    }

    /// As `kill -9` does.
    pub async fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().await.unwrap();
        }
    }

    /// Sends SIGTERM, and waits until the server has drained.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        patiently(self.server.take().unwrap().wait()).await.unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    pub fn pid(&self) -> u32 {
        self.server.as_ref().and_then(Child::id).expect("the server is not running")
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// In the folder where the server and commands run. The data folder is `data`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// What the server has written to standard error, over all its starts.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("serve.log")).unwrap_or_default()
    }

    /// Without a token it acts on the authority of the data folder.
    pub fn command(&self, token: Option<&str>, args: &[&str]) -> Command {
        let mut words = self.launcher.iter().map(Path::new).chain([&*self.binary]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(args)
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command.env("AMBIT_DATA", self.path("data")).env_remove("AMBIT_KEYS");
        match &self.database_url {
            // A short lease, so that no test waits long for a dead node's calls to end.
            Some(url) => command.env("AMBIT_DATABASE", url).env("AMBIT_LEASE", "5s"),
            None => command.env_remove("AMBIT_DATABASE"),
        };
        match token {
            Some(token) => command.env("AMBIT_TOKEN", token).env("AMBIT_URL", &self.url),
            None => command.env_remove("AMBIT_TOKEN").env_remove("AMBIT_URL"),
        };
        command
    }

    pub async fn cli(&self, token: Option<&str>, args: &[&str]) -> Ran {
        run(&mut self.command(token, args)).await
    }

    /// A new token for a person, service or agent.
    pub async fn token(&self, name: &str) -> String {
        self.cli(None, &["token", name]).await.success().trim_end().to_owned()
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(method, &self.url, path)
    }

    pub async fn get(&self, token: &str, path: &str) -> Reply {
        self.request("GET", path).token(token).send().await
    }

    pub async fn post(&self, token: &str, path: &str, body: Value) -> Reply {
        self.request("POST", path).token(token).body(body).send().await
    }

    /// Makes a call over REST, and gives its decision and result.
    pub async fn call(&self, token: &str, tool: &str, arguments: Value) -> Value {
        self.post(token, "/v1/calls", json!({"tool": tool, "arguments": arguments})).await.ok()
    }

    /// Approves a call as it is shown.
    pub async fn approve(&self, token: &str, call_id: &str) -> Reply {
        let call = self.get(token, &format!("/v1/calls/{call_id}")).await.ok();
        let body = json!({"digest": call["digest"]});
        self.post(token, &format!("/v1/calls/{call_id}/approve"), body).await
    }

    /// Every entry of the ledger, but those that reading it this way adds. The token is an auditor's.
    pub async fn entries(&self, token: &str) -> Vec<Value> {
        let export = self.get(token, "/v1/ledger/export").await;
        assert_eq!(export.status, 200, "{}", export.text);
        let lines = export.text.lines().filter(|line| line.starts_with(r#"{"seq":"#));
        let lines = lines.filter(|line| !line.contains(r#""kind":"ledger.exported""#));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A POST to `/mcp`, still without its message.
    pub fn mcp_raw(&self, token: &str) -> Request {
        let request = self.request("POST", "/mcp").token(token);
        request.header("accept", "application/json, text/event-stream")
    }

    /// A request of the modern era, with the headers and `_meta` that it needs.
    pub fn mcp(&self, token: &str, method: &str, mut params: Value) -> Request {
        const VERSION: &str = "2026-07-28";
        let meta = &mut params["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = json!(VERSION);
        let capabilities = &mut meta["io.modelcontextprotocol/clientCapabilities"];
        if capabilities.is_null() {
            *capabilities = json!({});
        }
        let request = self
            .mcp_raw(token)
            .header("mcp-protocol-version", VERSION)
            .header("mcp-method", method);
        let request = match ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str()) {
            Some(name) => request.header("mcp-name", name),
            None => request,
        };
        request.body(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }
}

impl Drop for Ambit {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}

/// Runs a command to its end.
pub async fn run(command: &mut Command) -> Ran {
    let output = patiently(command.output()).await.unwrap();
    Ran {
        code: output.status.code().expect("a signal ended the command"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
