//! The tenant that these tests share. Its upstream echoes.

use std::ops::Deref;

use ambit_testkit::{Ambit, Mock, Options, Ran, Reply, tool};
use serde_json::{Value, json};

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher] }
  omar: { roles: [approver, reviewer] }
services:
  ci: { roles: [evaluator] }
upstreams:
  desk: { url: "URL", prefix: "", shared: true }
tools:
  order: { tier: read, content: trusted }
  note: { tier: draft }
  label: { tier: reversible }
  refund: { tier: reversible, once: args.order }
  send: { tier: external }
  wipe: { tier: irreversible }
facts:
  total: { tool: order, args: { id: task.subject, total: "40" }, value: result.total }
rules:
  - { name: no-fortunes, tools: [refund], require: args.amount < 1000, else: quarantine }
outputs:
  reply: { review: sampled }
task_types:
  ticket: { facts: [total], tools: ["*"], outputs: [reply] }
agents:
  support:
    owner: dana
    model: small-1
    prompt: "=cmd()"
    level: act
    tools: [order, note, label, refund, send]
    prohibited: [wipe]
    task_types: [ticket]
    standing: true
    #agent
holds: { wait: 0s }
licenses: { least_review: 0s }
"#;

pub const CANDIDATE: (&str, &str) = ("#agent", r#"candidate: { version: "2", model: large-1 }"#);

pub struct Desk {
    pub ambit: Ambit,
    pub upstream: Mock,
    pub dana: String,
    pub omar: String,
    pub ci: String,
    pub support: String,
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn standing(call: &Value) -> String {
    ["status", "reason"].iter().filter_map(|key| call[key].as_str()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn says(output: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(output.contains(piece), "no `{piece}` in:\n{output}");
    }
}

/// So many cases of a type, of which the first `right` pass.
pub fn cases(case_type: &str, right: usize, of: usize) -> Vec<Value> {
    let case =
        |n| json!({"id": format!("{case_type}-{n}"), "passed": n < right, "caseType": case_type});
    (0..of).map(case).collect()
}

impl Desk {
    pub async fn open(edits: &[(&str, &str)]) -> Self {
        let tools = "order note label refund send wipe".split(' ').map(tool).collect();
        let upstream = Mock::http(Options::default().tools(tools)).await;
        let policy = POLICY.replace("URL", upstream.url());
        let policy = edits.iter().fold(policy, |text, (from, to)| edited(&text, from, to));
        let ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &policy).await;
        let (dana, omar) = (ambit.token("dana").await, ambit.token("omar").await);
        let (ci, support) = (ambit.token("ci").await, ambit.token("support").await);
        Self { ambit, upstream, dana, omar, ci, support }
    }

    pub async fn run(&self, token: &str, words: &str) -> Ran {
        self.cli(Some(token), &words.split(' ').collect::<Vec<_>>()).await
    }

    pub async fn read(&self, path: &str) -> Value {
        self.get(&self.dana, &format!("/v1/{path}")).await.ok()
    }

    pub fn edit(&self, from: &str, to: &str) {
        let policy = std::fs::read_to_string(self.path("ambit.yaml")).unwrap();
        self.write("ambit.yaml", &edited(&policy, from, to));
    }

    pub async fn apply(&self, from: &str, to: &str) -> String {
        self.edit(from, to);
        self.run(&self.dana, "apply --yes").await.success().into()
    }

    /// A run on `label`.
    pub async fn eval(&self, version: &str, cases: Vec<Value>) -> Reply {
        let run = json!({"agent": "support", "agentVersion": version, "actions": ["label"], "cases": cases});
        self.post(&self.ci, "/v1/evals", run).await
    }

    pub async fn task(&self, case_type: &str) -> String {
        let task = json!({
            "taskType": "ticket", "subject": "A-1", "objective": "Sort it.",
            "case": {"type": case_type}, "subgroups": ["north"],
        });
        text(&self.post(&self.dana, "/v1/tasks", task).await.ok()["taskId"]).into()
    }

    pub async fn assign(&self, task: &str, agent: &str) -> Reply {
        self.post(&self.dana, "/v1/sessions", json!({"taskId": task, "agent": agent})).await
    }

    pub async fn session(&self, case_type: &str) -> Value {
        self.assign(&self.task(case_type).await, "support").await.ok()
    }

    pub async fn end(&self, session: &Value, state: &str) -> Reply {
        let path = format!("/v1/sessions/{}/end", text(&session["sessionId"]));
        self.post(text(&session["token"]), &path, json!({"state": state, "reason": "So."})).await
    }

    /// What becomes of a label that is this session's own.
    pub async fn label(&self, session: &Value) -> Value {
        let arguments = json!({"task": session["packet"]["taskId"]});
        self.call(text(&session["token"]), "label", arguments).await
    }

    pub async fn reply(&self, session: &Value, content: &str) -> Value {
        let evidence = &session["packet"]["allowedFacts"][0]["evidenceId"];
        let citations = json!([{"fact": "total", "evidenceId": evidence}]);
        let output =
            json!({"type": "reply", "content": content, "citations": citations, "confidence": 0.9});
        self.post(text(&session["token"]), "/v1/outputs", output).await.ok()
    }

    pub fn effects(&self) -> usize {
        self.upstream.calls().len() - self.upstream.calls_to("order").len()
    }
}

fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "the policy has no `{from}`");
    text.replacen(from, to, 1)
}

impl Deref for Desk {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
