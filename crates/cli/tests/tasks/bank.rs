//! The tenant that these tests share. Its upstream echoes, so a fact is what its `args` say.

use std::{ops::Deref, time::Duration};

use ambit_testkit::{Ambit, Mock, Options, Ran, Reply, tool};
use serde_json::{Value, json};

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher] }
  omar: { roles: [approver] }
  olga: { roles: [approver] }
upstreams:
  bank: { url: "URL", prefix: "", shared: true }
tools:
  record: { tier: read, content: trusted }
  get_loan: { tier: read, content: trusted, subject: args.id }
  counter: { tier: read, content: trusted }
  fail: { tier: read, content: trusted }
  disconnect: { tier: read, content: trusted }
  web: { tier: read, content: fenced }
  rpc_error: { tier: read, content: fenced }
  note: { tier: draft, content: trusted }
  tag: { tier: reversible, content: trusted, record: count }
  send: { tier: external, content: trusted, approvers: [omar] }
facts:
  due: { tool: record, args: { id: task.subject, due: "120" }, value: result.due, group: balances }
  card: { tool: record, args: { card: "'4111111111111234'" }, value: result.card, mask: last_four }
  score: { tool: record, args: { score: "'SECRET-SCORE'" }, value: result.score, group: risk }
  count: { tool: counter }
  #facts
#policy
task_types:
  collect:
    queue: late
    facts: [due, card, score]
    tools: [get_loan, web, note, tag, send]
    attempts: 2
    budget: { tool_calls: 1000 }
agents:
  collector:
    level: act
    tools: [get_loan, web, note, tag, send, disconnect]
    task_types: [collect]
    fact_groups: [balances]
    delegates: [helper]
  helper: { level: draft, tools: [get_loan, note, fail], task_types: [collect], delegates: [collector] }
  clerk: { tools: [get_loan, web, rpc_error, note, send, disconnect] }
holds: { wait: 0s }
"#;

/// Pieces of the policy, and what replaces them.
pub type Edits<'a> = &'a [(&'a str, &'a str)];

pub struct Bank {
    pub ambit: Ambit,
    pub upstream: Mock,
    /// Owner, auditor, operator and dispatcher.
    pub dana: String,
}

pub struct Session {
    pub id: String,
    pub token: String,
    pub task: String,
    pub opened: Value,
}

impl From<Value> for Session {
    fn from(opened: Value) -> Self {
        let [id, token, task] =
            [&opened["sessionId"], &opened["token"], &opened["packet"]["taskId"]]
                .map(|it| text(it).to_owned());
        Self { id, token, task, opened }
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// These members, where present, as one line.
pub fn words(value: &Value, keys: &[&str]) -> String {
    keys.iter().filter_map(|key| value[key].as_str()).collect::<Vec<_>>().join(" ")
}

pub fn standing(call: &Value) -> String {
    words(call, &["status", "reason"])
}

/// One member of each item.
pub fn each<'v>(list: &'v Value, key: &str) -> Vec<&'v str> {
    list.as_array().unwrap().iter().map(|item| text(&item[key])).collect()
}

#[track_caller]
pub fn says(output: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(output.contains(piece), "no `{piece}` in:\n{output}");
    }
}

impl Bank {
    pub async fn open(edits: Edits<'_>) -> Self {
        let names = "record get_loan counter fail disconnect web rpc_error note tag send";
        let upstream =
            Mock::http(Options::default().tools(names.split(' ').map(tool).collect())).await;
        let policy =
            edits.iter().fold(POLICY.replace("URL", upstream.url()), |text, (from, to)| {
                assert!(text.contains(from), "the policy has no `{from}`");
                text.replacen(from, to, 1)
            });
        let ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &policy).await;
        Self { dana: ambit.token("dana").await, ambit, upstream }
    }

    pub async fn run(&self, token: &str, words: &str) -> Ran {
        self.cli(Some(token), &words.split(' ').collect::<Vec<_>>()).await
    }

    pub async fn read(&self, path: &str) -> Value {
        self.get(&self.dana, &format!("/v1/{path}")).await.ok()
    }

    /// A task about the loan `L-1`, with these members besides.
    pub async fn task(&self, mut task: Value) -> String {
        (task["subject"], task["objective"]) = (json!("L-1"), json!("Agree on a payment."));
        task.as_object_mut().unwrap().entry("taskType").or_insert(json!("collect"));
        text(&self.post(&self.dana, "/v1/tasks", task).await.ok()["taskId"]).into()
    }

    pub async fn assign(&self, task: &str, agent: &str) -> Reply {
        self.post(&self.dana, "/v1/sessions", json!({"taskId": task, "agent": agent})).await
    }

    /// The collector's, on a new task.
    pub async fn session(&self) -> Session {
        self.assign(&self.task(json!({})).await, "collector").await.ok().into()
    }

    pub async fn end(&self, session: &Session, state: &str) -> Reply {
        let path = format!("/v1/sessions/{}/end", session.id);
        self.post(&session.token, &path, json!({"state": state, "reason": "No answer."})).await
    }

    pub async fn delegate(&self, parent: &Session, agent: &str) -> Reply {
        let body = json!({"agent": agent, "objective": "Check it."});
        self.post(&parent.token, "/v1/sessions/delegate", body).await
    }

    /// What becomes of a call about `L-1`.
    pub async fn tries(&self, token: &str, tool: &str) -> String {
        standing(&self.call(token, tool, json!({"id": "L-1"})).await)
    }

    /// Gives the id of a call that must be held.
    pub async fn hold(&self, token: &str) -> String {
        let call = self.call(token, "send", json!({"to": "L-1"})).await;
        assert_eq!(call["status"], "held", "{call}");
        text(&call["callId"]).into()
    }

    pub async fn state_of(&self, task: &str) -> String {
        words(&self.read(&format!("tasks/{task}")).await, &["state"])
    }

    /// Waits for a session to end, and says how it did.
    pub async fn ending_of(&self, session: &str) -> String {
        for _ in 0..1000 {
            let session = self.read(&format!("sessions/{session}")).await;
            if !session["endedAt"].is_null() {
                return words(&session, &["state", "ending"]);
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        panic!("{session} never ended");
    }

    pub async fn over_mcp(&self, token: &str, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments});
        self.mcp(token, "tools/call", params).send().await.ok()
    }

    pub async fn listed(&self, token: &str) -> String {
        let list = self.mcp(token, "tools/list", json!({})).send().await.ok();
        let mut names = each(&list["result"]["tools"], "name");
        names.sort_unstable();
        names.join(" ")
    }

    pub async fn entries_of(&self, kind: &str) -> Vec<Value> {
        self.entries(&self.dana).await.into_iter().filter(|entry| entry["kind"] == kind).collect()
    }

    /// Makes 200 calls at once, and gives how each stands.
    pub async fn race(&self, call: impl Fn(usize) -> (String, Value)) -> Vec<String> {
        let mut calls = tokio::task::JoinSet::new();
        for (token, body) in (0..200).map(call) {
            calls.spawn(self.request("POST", "/v1/calls").token(&token).body(body).send());
        }
        calls.join_all().await.iter().map(|reply| standing(&reply.ok())).collect()
    }
}

pub fn count(standings: &[String], wanted: &str) -> usize {
    standings.iter().filter(|it| *it == wanted).count()
}

impl Deref for Bank {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
