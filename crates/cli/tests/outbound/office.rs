//! The tenant that these tests share.

use std::{fs, ops::Deref, time::Duration};

use ambit_testkit::{Ambit, Mock, Options, Ran, tool};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ambit");
/// It is in every argument, output and reason, and must be in nothing that leaves.
pub const MARKER: &str = "zq-private-zq";
pub const SECRET: &str = "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0";

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher, evaluator] }
  otto: { roles: [owner] }
  omar: { roles: [approver, reviewer] }
  olga: { roles: [approver] }
upstreams:
  shop: { url: "URL", prefix: "", shared: true }
tools:
  echo: { tier: read }
  note: { tier: draft }
  tag: { tier: reversible }
  disconnect: { tier: draft }
  send: { tier: external, approvers: [omar] }
  refund: { tier: external }
  pay: { tier: irreversible, approvals: 2, proof: token }
rules:
  - { name: never-forbidden, tools: [note], require: "!has(args.forbidden)", else: quarantine }
outputs:
  memo: { grounding: optional }
task_types:
  chase: { tools: [note, send], attempts: 2 }
agents:
  clerk: { model: m, plans: true, tools: ["*"], outputs: [memo], budget: { tool_calls: 100000 } }
  chaser: { tools: [note, send], task_types: [chase] }
holds: { wait: 0s }
destinations:
"#;

pub struct Office {
    pub ambit: Ambit,
    pub upstream: Mock,
    /// Owner, auditor, operator, dispatcher and evaluator.
    pub dana: String,
    /// Approver and reviewer.
    pub omar: String,
    pub clerk: String,
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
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

/// Each line is one entry of `destinations`.
pub fn policy(upstream: &str, destinations: &[String]) -> String {
    let policy = POLICY.replace("URL", upstream);
    match destinations {
        [] => policy.replace("destinations:", ""),
        _ => destinations.iter().fold(policy, |policy, line| format!("{policy}  {line}\n")),
    }
}

pub fn webhook(name: &str, send: &str, url: &str, more: &str) -> String {
    format!(r#"{name}: {{ send: {send}, webhook: "{url}", secret: "${{SECRET}}", {more} }}"#)
}

impl Office {
    pub async fn open(destinations: &[String]) -> Self {
        Self::on(Ambit::prepare(BINARY, ""), destinations).await
    }

    pub async fn on(mut ambit: Ambit, destinations: &[String]) -> Self {
        let names = ["echo", "note", "tag", "disconnect", "send", "refund", "pay"];
        let upstream = Mock::http(Options::default().tools(names.map(tool).into())).await;
        ambit.write("ambit.yaml", &policy(upstream.url(), destinations));
        ambit.serve_env.push(("SECRET".into(), SECRET.into()));
        ambit.restart().await;
        let (dana, omar, clerk) =
            tokio::join!(ambit.token("dana"), ambit.token("omar"), ambit.token("clerk"));
        Self { ambit, upstream, dana, omar, clerk }
    }

    pub async fn run(&self, token: &str, words: &str) -> Ran {
        self.cli(Some(token), &words.split(' ').collect::<Vec<_>>()).await
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        self.get(&self.dana, &format!("/v1/{path}")).await.ok()["items"].as_array().unwrap().clone()
    }

    /// The open follow-ups, each as its priority, kind and reason.
    pub async fn queue(&self) -> Vec<String> {
        let words = |it: &Value| {
            let words = ["priority", "kind", "reason"].map(|key| it[key].as_str());
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        self.list("follow-ups").await.iter().map(words).collect()
    }

    /// The id of the open follow-up about this.
    pub async fn follow_up(&self, about: &str) -> String {
        let all = self.list("follow-ups").await;
        text(&all.iter().find(|it| it["about"] == about).unwrap()["followUpId"]).into()
    }

    /// Gives the id of a call that must be held. `number` tells it from a repeat.
    pub async fn hold(&self, tool: &str, number: usize) -> String {
        let call = self.call(&self.clerk, tool, json!({"to": MARKER, "number": number})).await;
        assert_eq!(call["status"], "held", "{call}");
        text(&call["callId"]).into()
    }

    pub async fn reject(&self, call: &str) {
        self.post(&self.omar, &format!("/v1/calls/{call}/reject"), json!({"reason": MARKER}))
            .await
            .ok();
    }

    pub async fn quarantine(&self) {
        self.call(&self.clerk, "note", json!({"forbidden": MARKER})).await;
    }

    /// Ordinary calls, which must complete.
    pub async fn work(&self, count: usize) {
        for _ in 0..count {
            let call = self.call(&self.clerk, "note", json!({"text": MARKER})).await;
            assert_eq!(call["status"], "completed", "{call}");
        }
    }

    /// Opens a session on the task, and gives its id and token.
    pub async fn attempt(&self, task: &str) -> [String; 2] {
        let body = json!({"taskId": task, "agent": "chaser"});
        let opened = self.post(&self.dana, "/v1/sessions", body).await.ok();
        ["sessionId", "token"].map(|key| text(&opened[key]).into())
    }

    pub async fn end(&self, [session, token]: &[String; 2], state: &str) {
        let body = json!({"state": state, "reason": MARKER});
        self.post(token, &format!("/v1/sessions/{session}/end"), body).await.ok();
    }

    pub async fn task(&self) -> String {
        let task = json!({"taskType": "chase", "subject": MARKER, "objective": MARKER});
        text(&self.post(&self.dana, "/v1/tasks", task).await.ok()["taskId"]).into()
    }

    pub async fn destination(&self, name: &str) -> Value {
        self.list("destinations").await.into_iter().find(|it| it["name"] == name).unwrap()
    }

    pub async fn caught_up(&self) {
        let is_done = async || self.list("destinations").await.iter().all(|it| it["behind"] == 0);
        until("every destination is up to date", is_done).await;
    }

    pub async fn failing(&self, name: &str) -> Value {
        until("it fails", async || !self.destination(name).await["trouble"].is_null()).await;
        self.destination(name).await["trouble"].take()
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes `export.jsonl` and `key.txt`.
    pub async fn export(&self) {
        self.run(&self.dana, "ledger export export.jsonl").await.success();
        self.write("key.txt", self.run(&self.dana, "ledger key").await.success());
    }

    pub async fn verify(&self, words: &str) -> Ran {
        self.run(&self.dana, &format!("ledger verify {words} --key key.txt")).await
    }
}

impl Deref for Office {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
