//! The tenant that these tests share.

use std::{fs, ops::Deref};

use ambit_testkit::{Ambit, Mock, Options, Ran, Reply, tool};
use serde_json::{Value, json};

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor] }
  otto: { roles: [operator] }
  omar: { roles: [approver, reviewer], tools: [echo] }
services:
  ci: { roles: [evaluator] }
upstreams:
  shop: { url: "URL", prefix: "", timeout: 60s }
  docs: { url: "URL" }
tools:
  echo: { tier: read }
  docs_echo: { tier: read }
  lookup: { tier: read, data: [pii] }
  slow: { tier: draft }
  note: { tier: draft, actions: { loud: { when: has(args.loud), tier: draft } } }
  tag: { tier: reversible }
  refund: { tier: external }
rules:
  - { name: never-negative, tools: [refund], require: args.amount > 0, else: quarantine }
agents:
  support:
    owner: dana
    purpose: Answers order questions.
    version: "7"
    model: large
    level: act
    tools: ["*"]
    data: [pii]
    budget: { tool_calls: 1000000 }
  intern: { model: small, tools: [echo, note], budget: { tool_calls: 1000000 } }
holds: { wait: 0s }
"#;

/// Pieces of the policy, and what replaces them.
pub type Edits<'a> = &'a [(&'a str, &'a str)];

pub const SECOND_OWNER: (&str, &str) = ("people:", "people:\n  olga: { roles: [owner] }");
pub const TIGHTER: (&str, &str) = ("[echo, note]", "[echo]");
pub const LOOSER: (&str, &str) = ("tools: [echo, note]", "tools: [slow, echo, note]");

pub struct Firm {
    pub ambit: Ambit,
    pub upstream: Mock,
    pub support: String,
    pub intern: String,
    /// Owner and auditor.
    pub dana: String,
    /// Operator.
    pub otto: String,
    /// Approver and reviewer.
    pub omar: String,
}

pub fn tools() -> Vec<Value> {
    let mut tools = ["refund", "purge", "echo", "lookup", "slow", "note", "tag"].map(tool);
    tools[0]["inputSchema"]["properties"] = json!({"amount": {"type": "number"}});
    tools[1]["annotations"] = json!({"readOnlyHint": false});
    tools.into()
}

fn edited(text: String, edits: Edits) -> String {
    edits.iter().fold(text, |text, (from, to)| {
        assert!(text.contains(from), "the policy has no `{from}`");
        text.replacen(from, to, 1)
    })
}

/// A call's status, and its reason if it has one.
pub fn standing(call: &Value) -> String {
    let words: Vec<_> = ["status", "reason"].iter().filter_map(|key| call[key].as_str()).collect();
    words.join(" ")
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// They must all be there, in this order. Runs of spaces count as one.
#[track_caller]
pub fn says(output: &str, pieces: &[&str]) {
    let squeezed = output.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    pieces.iter().fold(squeezed.as_str(), |rest, piece| {
        rest.split_once(piece).unwrap_or_else(|| panic!("no `{piece}` in its place:\n{output}")).1
    });
}

impl Firm {
    pub async fn open(edits: Edits<'_>) -> Self {
        let upstream = Mock::http(Options::default().tools(tools())).await;
        let policy = edited(POLICY.replace("URL", upstream.url()), edits);
        let ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &policy).await;
        let token = |name| ambit.token(name);
        let (support, intern, dana, otto, omar) = tokio::join!(
            token("support"),
            token("intern"),
            token("dana"),
            token("otto"),
            token("omar")
        );
        Self { ambit, upstream, support, intern, dana, otto, omar }
    }

    pub async fn run(&self, token: &str, words: &str) -> Ran {
        self.cli(Some(token), &words.split(' ').collect::<Vec<_>>()).await
    }

    pub fn edit(&self, edits: Edits) {
        let text = fs::read_to_string(self.path("ambit.yaml")).unwrap();
        self.write("ambit.yaml", &edited(text, edits));
    }

    pub async fn apply(&self, edits: Edits<'_>) -> Value {
        self.edit(edits);
        self.run(&self.dana, "apply --yes --json").await.json()
    }

    /// What becomes of a call with no arguments.
    pub async fn tries(&self, token: &str, tool: &str) -> String {
        standing(&self.call(token, tool, json!({})).await)
    }

    pub async fn refund(&self, amount: impl Into<Value>) -> Value {
        self.call(&self.support, "refund", json!({"amount": amount.into()})).await
    }

    /// Gives the stop's id.
    pub async fn stop(&self, scope: &str) -> String {
        let stopped = self.run(&self.otto, &format!("stop {scope} --reason Odd. --json")).await;
        text(&stopped.json()["stopId"]).into()
    }

    pub async fn lift(&self, stop: &str) -> Reply {
        self.post(&self.otto, &format!("/v1/stops/{stop}/lift"), json!({"reason": "Fine."})).await
    }

    pub async fn read(&self, path: &str) -> Value {
        self.get(&self.dana, path).await.ok()
    }

    pub async fn entries_of(&self, kind: &str) -> Vec<Value> {
        self.entries(&self.dana).await.into_iter().filter(|entry| entry["kind"] == kind).collect()
    }
}

impl Deref for Firm {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
