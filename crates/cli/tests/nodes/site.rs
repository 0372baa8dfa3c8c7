//! One tenant on its nodes. Each node has a folder of its own and its own way to the database.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use ambit_testkit::{Ambit, Database, Mock, Options, Proxy, Request, tool};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ambit");

const POLICY: &str = r#"
people:
  dana: { roles: [owner, operator, auditor] }
  omar: { roles: [approver] }
upstreams:
  shop: { url: "URL", prefix: "", timeout: 5m }
tools:
  echo: { tier: read }
  note: { tier: draft }
  ask: { tier: draft }
  hang: { tier: draft }
  slow: { tier: draft }
  refund: { tier: external, once: args.order }
agents:
  support: { tools: ["*"], budget: { tool_calls: 1000000 } }
  halted: { tools: [echo, note], budget: { tool_calls: 1000000 } }
  capped: { tools: [echo, note], budget: { tool_calls: 100 } }
holds: { wait: 0s }
"#;

pub struct Site {
    pub nodes: Vec<Ambit>,
    /// One for each node, on PostgreSQL.
    pub links: Vec<Proxy>,
    pub database: Option<Database>,
    pub upstream: Mock,
    /// The agent `support`.
    pub agent: String,
    /// Owner, operator and auditor.
    pub dana: String,
    /// Approver.
    pub omar: String,
}

pub async fn upstream() -> Mock {
    let tools = ["echo", "note", "ask", "hang", "slow", "refund"];
    Mock::http(Options::default().tools(tools.map(tool).into())).await
}

pub fn policy(upstream: &Mock) -> String {
    POLICY.replace("URL", upstream.url())
}

impl Site {
    pub async fn of_three() -> Self {
        Self::open(Some(Database::fresh()), 3, |policy| policy).await
    }

    /// Without a database it is one node on SQLite.
    pub async fn open(
        database: Option<Database>,
        count: usize,
        edit: fn(String) -> String,
    ) -> Self {
        let (upstream, mut nodes, mut links) = (upstream().await, Vec::new(), Vec::new());
        for _ in 0..count {
            if let Some(database) = &database {
                links.push(Proxy::to(database).await);
            }
            let url = links.last().map(|link| link.url().to_owned());
            let mut node = Ambit::prepare_on(BINARY, &edit(policy(&upstream)), url);
            if let Some(first) = nodes.first() {
                copy_keys(first, &node);
                fs::copy(first.path("ambit.lock"), node.path("ambit.lock")).unwrap();
            }
            node.restart().await;
            nodes.push(node);
        }
        let token = |name| nodes[0].token(name);
        let (agent, dana, omar) = tokio::join!(token("support"), token("dana"), token("omar"));
        Self { nodes, links, database, upstream, agent, dana, omar }
    }

    /// The agent's call, not yet sent.
    pub fn asking(&self, node: usize, tool: &str, arguments: Value) -> Request {
        let body = json!({"tool": tool, "arguments": arguments});
        self.nodes[node].request("POST", "/v1/calls").token(&self.agent).body(body)
    }

    pub async fn ask(&self, node: usize, tool: &str, arguments: Value) -> Value {
        self.asking(node, tool, arguments).send().await.ok()
    }

    /// The call as an auditor sees it.
    pub async fn view(&self, node: usize, call: &str) -> Value {
        self.nodes[node].get(&self.dana, &format!("/v1/calls/{call}")).await.ok()
    }

    pub async fn calls_that_are(&self, status: &str) -> Vec<Value> {
        let page = self.nodes[0].get(&self.dana, &format!("/v1/calls?status={status}")).await;
        page.ok()["items"].as_array().unwrap().clone()
    }

    pub async fn is_ready(&self, node: usize) -> bool {
        self.nodes[node].request("GET", "/readyz").send().await.status == 200
    }

    pub async fn until_ready(&self) {
        for node in 0..self.nodes.len() {
            until("the node is ready", async || self.is_ready(node).await).await;
        }
    }

    pub async fn ledger(&self) -> Vec<Value> {
        verified(&self.nodes[0], &self.dana, &[]).await
    }
}

/// Every entry, from an export that `ledger verify` accepts with these further arguments.
pub async fn verified(node: &Ambit, auditor: &str, more: &[&str]) -> Vec<Value> {
    node.cli(Some(auditor), &["ledger", "export", "export.jsonl"]).await.success();
    node.write("key.txt", node.cli(Some(auditor), &["ledger", "key"]).await.success());
    let verify = ["ledger", "verify", "export.jsonl", "--key", "key.txt"];
    node.cli(None, &[&verify, more].concat()).await.success();
    let export = fs::read_to_string(node.path("export.jsonl")).unwrap();
    let entries = export.lines().filter(|line| line.starts_with(r#"{"seq":"#));
    entries.map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn copy_keys(from: &Ambit, to: &Ambit) {
    fs::create_dir_all(to.path("data")).unwrap();
    fs::set_permissions(to.path("data"), PermissionsExt::from_mode(0o700)).unwrap();
    fs::copy(from.path("data/keys"), to.path("data/keys")).unwrap();
}

/// A call's status, and its reason if it has one.
pub fn standing(call: &Value) -> String {
    let words: Vec<_> = ["status", "reason"].iter().filter_map(|key| call[key].as_str()).collect();
    words.join(" ")
}

pub fn id(call: &Value) -> &str {
    call["callId"].as_str().unwrap_or_else(|| panic!("{call} has no id"))
}

pub fn of_kind<'l>(ledger: &'l [Value], kind: &str) -> Vec<&'l Value> {
    ledger.iter().filter(|entry| entry["kind"] == kind).collect()
}

pub fn lifting(node: &Ambit, token: &str, stop: &Value) -> Request {
    let path = format!("/v1/stops/{}/lift", stop["stopId"].as_str().unwrap());
    node.request("POST", &path).token(token).body(json!({"reason": "all is well"}))
}

/// The bound only keeps a failing test from hanging.
pub async fn until(what: &str, condition: impl AsyncFn() -> bool) {
    for _ in 0..1200 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it never happened that {what}");
}
