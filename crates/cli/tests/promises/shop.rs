//! The tenant that these tests share.

use std::{
    fs,
    ops::{Deref, DerefMut},
    time::Duration,
};

use ambit_testkit::{Ambit, Mock, Options, Reply, Request, eventually, tool};
use serde_json::{Value, json};

use crate::store;

const POLICY: &str = r#"
people:
  dana: { roles: [owner, operator, auditor] }
  omar: { roles: [approver], tools: [tag, refund] }
  pia: { roles: [approver, operator] }
services:
  ci: { roles: [operator, evaluator] }
upstreams:
  shop: { prefix: "", timeout: 60s, ADDRESS }
tools:
  echo: { tier: read }
  hang: { tier: read }
  fail: { tier: read }
  env: { tier: read }
  exit: { tier: draft }
  note: { tier: draft }
  slow: { tier: draft }
  disconnect: { tier: draft, once: args.order }
  tag: { tier: reversible }
  refund: { tier: external }
  publish: { tier: external, approvals: 2 }
  wipe: { tier: irreversible }
rules:
  - { name: small, tools: [refund], require: args.amount <= 5000, message: That is too much. }
  - { name: some, tools: [tag], require: 10 / args.share > 1 }
agents:
  support: { level: act, tools: ["*"], budget: { tool_calls: 1000000 } }
  intern: { tools: [echo, note] }
holds: { wait: 0s }
"#;

/// Pieces of the policy, and what replaces them.
pub type Edits<'a> = &'a [(&'a str, &'a str)];

pub struct Shop {
    pub ambit: Ambit,
    pub upstream: Mock,
    /// The agent `support`.
    pub agent: String,
    /// Owner, operator and auditor.
    pub dana: String,
    /// Approver.
    pub omar: String,
}

pub fn tools() -> Vec<Value> {
    let names = "echo hang fail env exit note slow disconnect tag refund publish wipe unlisted";
    let mut tools: Vec<_> = names.split(' ').map(tool).collect();
    let refund = tools.iter_mut().find(|tool| tool["name"] == "refund").unwrap();
    refund["inputSchema"]["properties"] = json!({"amount": {"type": "number"}});
    tools
}

fn edited(text: String, edits: Edits) -> String {
    edits.iter().fold(text, |text, (from, to)| {
        assert!(text.contains(from), "the policy has no `{from}`");
        text.replace(from, to)
    })
}

/// A call's status, and its reason if it has one.
pub fn standing(call: &Value) -> String {
    let words: Vec<_> = ["status", "reason"].iter().filter_map(|key| call[key].as_str()).collect();
    words.join(" ")
}

pub fn id(call: &Value) -> &str {
    call["callId"].as_str().unwrap_or_else(|| panic!("{call} has no id"))
}

pub fn decision(result: &Value) -> &Value {
    &result["_meta"]["ambit/decision"]
}

/// Sends them all at once.
pub async fn race(requests: impl IntoIterator<Item = Request>) -> Vec<Reply> {
    let sent: tokio::task::JoinSet<_> = requests.into_iter().map(Request::send).collect();
    sent.join_all().await
}

/// Tries until there is something. The bound only keeps a failing test from hanging.
pub async fn until<T>(what: &str, attempt: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..1000 {
        if let Some(found) = attempt().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    panic!("it never happened that {what}");
}

impl Shop {
    pub async fn open(edits: Edits<'_>) -> Self {
        let upstream = Mock::http(Options::default().tools(tools())).await;
        Self::open_on(upstream, edits, |_| ()).await
    }

    pub async fn open_on(upstream: Mock, edits: Edits<'_>, set_up: fn(&mut Ambit)) -> Self {
        let address = upstream.config().to_string();
        let policy = POLICY.replace("ADDRESS", &address[1..address.len() - 1]);
        let mut ambit = store::prepare(&edited(policy, edits));
        set_up(&mut ambit);
        ambit.restart().await;
        let (agent, dana, omar) =
            tokio::join!(ambit.token("support"), ambit.token("dana"), ambit.token("omar"));
        Self { ambit, upstream, agent, dana, omar }
    }

    pub fn edit(&self, edits: Edits) {
        let text = fs::read_to_string(self.path("ambit.yaml")).unwrap();
        self.write("ambit.yaml", &edited(text, edits));
    }

    pub async fn apply(&self, edits: Edits<'_>) {
        self.edit(edits);
        self.cli(Some(&self.dana), &["apply", "--yes"]).await.success();
    }

    /// The agent's call over REST, not yet sent.
    pub fn asking(&self, tool: &str, arguments: Value) -> Request {
        let body = json!({"tool": tool, "arguments": arguments});
        self.request("POST", "/v1/calls").token(&self.agent).body(body)
    }

    pub async fn ask(&self, tool: &str, arguments: Value) -> Value {
        self.asking(tool, arguments).send().await.ok()
    }

    pub fn asking_over_mcp(&self, tool: &str, arguments: Value) -> Request {
        self.mcp(&self.agent, "tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub async fn ask_over_mcp(&self, tool: &str, arguments: Value) -> Value {
        self.asking_over_mcp(tool, arguments).send().await.ok()["result"].take()
    }

    pub async fn hold(&self, amount: u32) -> Value {
        let call = self.ask("refund", json!({"amount": amount})).await;
        assert_eq!(standing(&call), "held needs_approval");
        call
    }

    /// The call as an auditor sees it.
    pub async fn view(&self, call: &Value) -> Value {
        self.get(&self.dana, &format!("/v1/calls/{}", id(call))).await.ok()
    }

    pub async fn decide(&self, token: &str, call: &Value, verb: &str, body: Value) -> Reply {
        self.post(token, &format!("/v1/calls/{}/{verb}", id(call)), body).await
    }

    pub async fn calls_that_are(&self, status: &str) -> Vec<Value> {
        let page = self.get(&self.dana, &format!("/v1/calls?status={status}")).await.ok();
        page["items"].as_array().unwrap().clone()
    }

    /// Waits until some call has this status.
    pub async fn first_that_is(&self, status: &str) -> Value {
        until(&format!("a call is {status}"), async || self.calls_that_are(status).await.pop())
            .await
    }

    /// Stops an agent, or else the fleet.
    pub async fn stop(&self, token: &str, agent: Option<&str>) -> Value {
        let scope = if agent.is_some() { "agent" } else { "fleet" };
        let body = json!({"scopeType": scope, "scopeRef": agent, "reason": "to be safe"});
        self.post(token, "/v1/stops", body).await.ok()
    }

    pub async fn lift(&self, token: &str, stop: &Value) -> Reply {
        let path = format!("/v1/stops/{}/lift", stop["stopId"].as_str().unwrap());
        self.post(token, &path, json!({"reason": "all is well"})).await
    }

    pub async fn ledger(&self) -> Vec<Value> {
        self.entries(&self.dana).await
    }

    /// Exports the ledger to `file`, and puts its key in `key.txt`.
    pub async fn export(&self, file: &str) -> String {
        self.write("key.txt", self.cli(Some(&self.dana), &["ledger", "key"]).await.success());
        self.cli(Some(&self.dana), &["ledger", "export", file]).await.success();
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub async fn verify_ledger(&self) {
        self.export("ledger.jsonl").await;
        self.cli(None, &["ledger", "verify", "ledger.jsonl", "--key", "key.txt"]).await.success();
    }

    /// The arguments of each call that reached the upstream.
    pub fn sent(&self) -> Vec<String> {
        self.upstream.calls().into_iter().map(|call| call.arguments).collect()
    }

    pub async fn until_sent(&self, calls: usize) {
        eventually("the calls were sent", || self.upstream.call_count() >= calls).await;
    }
}

impl Deref for Shop {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}

impl DerefMut for Shop {
    fn deref_mut(&mut self) -> &mut Ambit {
        &mut self.ambit
    }
}
