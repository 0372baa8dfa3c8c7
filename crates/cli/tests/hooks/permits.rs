//! Ask, run, report.

use std::ops::Deref;

use ambit_testkit::{Ambit, Mock, Options, Reply, tool};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::workshop::BINARY;

const POLICY: &str = r#"
people: { dana: { roles: [owner, operator, approver, auditor] } }
upstreams: { db: { url: "URL", prefix: "" } }
tools:
  query: { tier: external, classify: { sql: args.sql } }
  look: { tier: read, run_by: caller }
  note: { tier: draft, run_by: caller }
  can_edit: { tier: draft, run_by: caller }
  refund:
    tier: external
    run_by: caller
    once: args.order
    schema: { type: object, properties: { order: { type: integer } }, required: [order] }
history:
  checked: { tools: [look], when: result.fine }
rules:
  - { name: look-first, tools: [note], require: "!has(args.careful) || history.checked.completed > 0" }
  - { name: own, tools: [can_edit], require: args.resource.properties.owner == agent.name }
agents:
  clerk: { tools: ["*"] }
  other: { tools: ["*"] }
holds: { wait: 0s }
"#;

pub struct Desk {
    ambit: Ambit,
    upstream: Mock,
    pub clerk: String,
    pub dana: String,
}

impl Deref for Desk {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}

impl Desk {
    pub async fn open() -> Self {
        let upstream =
            Mock::http(Options { tools: vec![tool("query")], ..Options::default() }).await;
        let ambit = Ambit::start(BINARY, &POLICY.replace("URL", upstream.url())).await;
        Self { clerk: ambit.token("clerk").await, dana: ambit.token("dana").await, ambit, upstream }
    }

    async fn ask(&self, tool: &str, arguments: Value) -> Value {
        let body = json!({"tool": tool, "arguments": arguments});
        self.post(&self.clerk, "/v1/permits", body).await.ok()
    }

    async fn report(&self, token: &str, asked: &Value, result: Value) -> Reply {
        let body = json!({"permit": asked["permit"], "outcome": "completed", "result": result});
        self.post(token, "/v1/permits/report", body).await
    }
}

#[tokio::test]
async fn of_twenty_racing_claims_one_gets_the_permit_and_it_is_spent_once() {
    let mut desk = Desk::open().await;
    let held = desk.ask("refund", json!({"order": 1})).await;
    assert!(held["status"] == "held" && held.get("permit").is_none(), "{held}");
    desk.approve(&desk.dana, held["callId"].as_str().unwrap()).await.ok();
    let claim = desk.request("POST", "/v1/permits").token(&desk.clerk);
    let claim = claim.body(json!({"tool": "refund", "arguments": {"order": 1}}));
    let answers = JoinSet::from_iter((0..20).map(|_| claim.clone().send())).join_all().await;
    let mut answers: Vec<_> = answers.iter().map(Reply::ok).collect();
    answers.retain(|answer| answer.get("permit").is_some());
    let [permitted] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!(permitted["callId"], held["callId"]);

    desk.ambit.restart().await;
    desk.report(&desk.token("other").await, permitted, json!(1)).await.refused(404, "not_found");
    assert_eq!(desk.report(&desk.clerk, permitted, json!(1)).await.ok()["status"], "completed");
    desk.report(&desk.clerk, permitted, json!(1)).await.refused(409, "wrong_state");
    assert_eq!(desk.ask("refund", json!({"order": 1})).await["reason"], "duplicate");
    assert_eq!(desk.ask("refund", json!({"order": "2"})).await["reason"], "invalid_arguments");
}

#[tokio::test]
async fn a_retry_with_the_same_key_gets_no_second_permit() {
    let desk = Desk::open().await;
    let ask = desk.request("POST", "/v1/permits").token(&desk.clerk).body(json!({"tool": "look"}));
    let ask = ask.header("idempotency-key", "k");
    let first = ask.clone().send().await.ok();
    ask.clone().send().await.refused(409, "in_flight");
    desk.report(&desk.clerk, &first, json!(null)).await.ok();
    let again = ask.send().await.ok();
    assert!(again["status"] == "completed" && again.get("permit").is_none(), "{again}");
}

#[tokio::test]
async fn only_a_reported_result_counts_for_rules_that_read_history() {
    let desk = Desk::open().await;
    for (fine, status) in [(false, "denied"), (true, "running")] {
        let look = desk.ask("look", json!({})).await;
        assert_eq!(desk.ask("note", json!({"careful": true})).await["rule"], "look-first");
        desk.report(&desk.clerk, &look, json!({"fine": fine})).await.ok();
        assert_eq!(desk.ask("note", json!({"careful": true})).await["status"], status);
    }
}

#[tokio::test]
async fn each_tool_has_one_runner_and_the_ledger_says_which() {
    let desk = Desk::open().await;
    let select = json!({"sql": "SELECT 1"});
    assert_eq!(desk.ask("query", select.clone()).await["reason"], "not_granted");
    assert_eq!(desk.call(&desk.clerk, "note", json!({})).await["reason"], "not_granted");
    let listed = desk.mcp(&desk.clerk, "tools/list", json!({})).send().await.text;
    assert!(listed.contains(r#""query""#) && !listed.contains(r#""refund""#), "{listed}");

    assert_eq!(desk.call(&desk.clerk, "query", select).await["status"], "completed");
    assert_eq!(desk.ask("note", json!({})).await["status"], "running");
    let mut ran = desk.entries(&desk.dana).await;
    ran.retain(|entry| entry["kind"] == "call.asked" && entry["status"] == "running");
    let runners: Vec<_> =
        ran.iter().map(|it| (it["runByCaller"] == true, it["node"].is_null())).collect();
    assert_eq!(runners, [(false, false), (true, true)]);
}

#[tokio::test]
async fn an_upstream_s_query_is_tiered_by_what_it_would_do() {
    let desk = Desk::open().await;
    for (sql, tier, status) in [
        (json!("SELECT 1; DROP TABLE t"), "irreversible", "held"),
        (json!("INSERT INTO t VALUES (1)"), "reversible", "held"),
        (json!("SELECT launch()"), "external", "held"),
        (json!(7), "external", "denied"),
    ] {
        let call = desk.call(&desk.clerk, "query", json!({"sql": sql})).await;
        assert_eq!((&call["tier"], &call["status"]), (&json!(tier), &json!(status)), "{sql}");
    }
    assert_eq!(desk.upstream.call_count(), 0);
}
