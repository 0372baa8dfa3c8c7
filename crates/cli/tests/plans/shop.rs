//! The tenant that these tests share. Its upstreams echo, so a result is its call's arguments.

use std::{ops::Deref, time::Duration};

use ambit_testkit::{Ambit, Mock, Options, Reply, tool};
use serde_json::{Value, json};

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher] }
  omar: { roles: [approver, reviewer], plans: true, tools: [order, refund] }
  olga: { roles: [approver] }
  otto: { roles: [operator] }
  sara: { roles: [] }
upstreams:
  crm: { url: "CRM", prefix: "", shared: true }
  mail: { url: "MAIL", prefix: "", shared: true }
tools:
  order: { tier: read, content: trusted, subject: args.id }
  counter: { tier: read, content: trusted }
  refund: { tier: external, content: trusted, subject: args.id, reference: "'RF-' + result.id" }
  tag:
    tier: reversible
    content: trusted
    record: count
    undo: { tool: untag, args: { id: args.id, echoed: result.id, before: facts.count } }
  untag: { tier: reversible, content: trusted, record: count }
  wipe: { tier: irreversible, content: trusted }
  fail: { tier: external, content: trusted }
  disconnect: { tier: external, content: trusted }
  secret: { tier: external }
  send: { tier: external, content: trusted }
facts:
  count: { tool: counter }
  held: { tool: order, args: { id: task.subject }, max_age: 1h }
plans:
  systems:
    crm: { source_owner: allow, classification: internal, retention: 365d }
    mail: { source_owner: allow, classification: public, retention: 30d }
#policy
outputs:
  memo: { grounding: optional }
task_types:
  case: { facts: [held], tools: [order, refund, tag, untag], budget: { tool_calls: 100 } }
agents:
  clerk: { plans: true, model: m, outputs: [memo], tools: [order, refund, tag, untag, wipe, fail, disconnect, send] }
  worker: { plans: true, task_types: [case], tools: [order, refund, tag, untag] }
  plain: { tools: [order, refund] }
holds: { wait: 0s }
"#;

/// Pieces of the policy, and what replaces them.
pub type Edits<'a> = &'a [(&'a str, &'a str)];

pub struct Shop {
    pub ambit: Ambit,
    pub crm: Mock,
    pub mail: Mock,
    /// Owner, auditor, operator and dispatcher.
    pub dana: String,
    /// An approver.
    pub omar: String,
    pub clerk: String,
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// These members, where present, as one line.
pub fn words(value: &Value, keys: &[&str]) -> String {
    keys.iter().filter_map(|key| value[key].as_str()).collect::<Vec<_>>().join(" ")
}

pub fn each(list: &Value, keys: &[&str]) -> String {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is no list"));
    items.iter().map(|item| words(item, keys)).collect::<Vec<_>>().join(", ")
}

#[track_caller]
pub fn says(output: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(output.contains(piece), "no `{piece}` in:\n{output}");
    }
}

pub fn execute(tool: &str, id: &str) -> Value {
    json!({"kind": "execute", "summary": "Do it.", "tool": tool, "arguments": {"id": id}})
}

/// A step of this kind, with these members besides.
pub fn step(kind: &str, mut more: Value) -> Value {
    (more["kind"], more["summary"]) = (json!(kind), json!("A step."));
    more
}

fn edited(policy: String, edits: Edits<'_>) -> String {
    edits.iter().fold(policy, |text, (from, to)| {
        assert!(text.contains(from), "the policy has no `{from}`");
        text.replacen(from, to, 1)
    })
}

impl Shop {
    pub async fn open(edits: Edits<'_>) -> Self {
        let mock = |names: &str| {
            Mock::http(Options::default().tools(names.split(' ').map(tool).collect()))
        };
        let crm = mock("order counter refund tag untag wipe fail disconnect secret").await;
        let mail = mock("send").await;
        let policy = edited(POLICY.replace("CRM", crm.url()).replace("MAIL", mail.url()), edits);
        let ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &policy).await;
        let (dana, omar, clerk) =
            tokio::join!(ambit.token("dana"), ambit.token("omar"), ambit.token("clerk"));
        Self { ambit, crm, mail, dana, omar, clerk }
    }

    pub fn edit(&self, edits: Edits<'_>) {
        let policy = std::fs::read_to_string(self.path("ambit.yaml")).unwrap();
        self.write("ambit.yaml", &edited(policy, edits));
    }

    pub async fn change(&self, edits: Edits<'_>) {
        self.edit(edits);
        self.cli(Some(&self.dana), &["apply", "--yes"]).await.success();
    }

    /// A plan with these steps that rests on a fresh read about `A`.
    pub async fn text(&self, token: &str, steps: &[Value]) -> Value {
        let read = self.call(token, "order", json!({"id": "A"})).await;
        json!({"intent": "Put things right.", "steps": steps, "references": {"evidence": [read["callId"]]}})
    }

    pub async fn draft_of(&self, token: &str, plan: Value) -> String {
        text(&self.post(token, "/v1/plans", plan).await.ok()["planId"]).into()
    }

    pub async fn act(&self, token: &str, plan: &str, verb: &str, body: Value) -> Reply {
        self.post(token, &format!("/v1/plans/{plan}/{verb}"), body).await
    }

    pub async fn review_of(&self, token: &str, plan: Value) -> String {
        let id = self.draft_of(token, plan).await;
        self.act(token, &id, "request-review", json!({})).await.ok();
        id
    }

    /// The clerk's.
    pub async fn in_review(&self, steps: &[Value]) -> String {
        self.review_of(&self.clerk, self.text(&self.clerk, steps).await).await
    }

    pub async fn agree(&self, token: &str, plan: &str) -> Reply {
        let digest = self.plan(plan).await["digest"].take();
        self.act(token, plan, "approve", json!({"digest": digest})).await
    }

    pub async fn approved(&self, steps: &[Value]) -> String {
        let plan = self.in_review(steps).await;
        assert_eq!(self.agree(&self.omar, &plan).await.ok()["state"], "approved");
        plan
    }

    pub async fn plan(&self, plan: &str) -> Value {
        self.get(&self.dana, &format!("/v1/plans/{plan}")).await.ok()
    }

    /// Such as `approved: done, blocked policy_denied`.
    pub async fn standing(&self, plan: &str) -> String {
        let (plan, keys) = (self.plan(plan).await, ["state", "stopReason"]);
        format!("{}: {}", words(&plan, &keys), each(&plan["steps"], &keys))
    }

    pub async fn comes_to(&self, plan: &str, wanted: &str) {
        for _ in 0..400 {
            if self.standing(plan).await == wanted {
                return;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        assert_eq!(self.standing(plan).await, wanted);
    }

    /// How each call that it made stands.
    pub async fn apply(&self, token: &str, plan: &str) -> String {
        each(&self.act(token, plan, "apply", json!({})).await.ok()["calls"], &["status", "reason"])
    }

    /// What becomes of the clerk's own call.
    pub async fn tries(&self, tool: &str, id: &str) -> String {
        words(&self.call(&self.clerk, tool, json!({"id": id})).await, &["status", "reason"])
    }

    /// The checks that the first remaining call fails, with what they say.
    pub async fn failures(&self, token: &str, plan: &str) -> String {
        let preflight = self.act(token, plan, "preflight", json!({})).await.ok();
        let checks = preflight["steps"][0]["checks"].as_array().unwrap();
        assert_eq!(checks.len(), 9);
        let failed = checks.iter().filter(|check| check["passed"] == false);
        failed
            .map(|it| format!("{}: {}", text(&it["check"]), text(&it["details"][0])))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub async fn entries_of(&self, kind: &str) -> Vec<Value> {
        self.entries(&self.dana).await.into_iter().filter(|entry| entry["kind"] == kind).collect()
    }

    pub fn sent(&self, tool: &str) -> Vec<String> {
        self.crm.calls_to(tool).into_iter().map(|call| call.arguments).collect()
    }
}

impl Deref for Shop {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
