//! The simulator, and where the console ends and the API begins. `tests/console` drives the pages.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use ambit_testkit::{Ambit, Mock, Options, tool};
use serde_json::{Value, json};

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher] }
  olga: { roles: [operator] }
  omar: { roles: [approver] }
upstreams:
  shop: { url: "URL", prefix: "", shared: true }
tools:
  record: { tier: read }
  note: { tier: draft, once: args.id }
  tag: { tier: reversible }
  send: { tier: external }
  erase: { tier: irreversible }
facts:
  order: { tool: record, args: { id: args.id } }
rules:
  - { name: known, tools: [send], require: facts.order.id == "ours", message: Not ours. }
  - { name: never, tools: [tag], require: args.id != "forbidden", else: quarantine }
task_types:
  chore: { tools: [record] }
agents:
  clerk: { level: act, tools: [note, tag, send, erase], budget: { tool_calls: 10 } }
holds: { wait: 0s }
"#;

struct Shop {
    ambit: Ambit,
    upstream: Mock,
    dana: String,
    clerk: String,
}

impl Shop {
    async fn open() -> Self {
        let tools = ["record", "note", "tag", "send", "erase"].map(tool);
        let upstream = Mock::http(Options::default().tools(tools.into())).await;
        let policy = POLICY.replace("URL", upstream.url());
        let ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &policy).await;
        Self { dana: ambit.token("dana").await, clerk: ambit.token("clerk").await, ambit, upstream }
    }

    async fn simulate(&self, body: Value) -> Value {
        self.ambit.post(&self.dana, "/v1/simulations", body).await.ok()
    }

    async fn suppose(&self, tool: &str, id: &str) -> Value {
        let facts = json!({"order": {"id": id}});
        self.simulate(
            json!({"caller": "clerk", "tool": tool, "arguments": {"id": id}, "facts": facts}),
        )
        .await
    }
}

#[tokio::test]
async fn a_simulation_answers_as_the_real_call_then_does_and_leaves_no_trace() {
    let shop = Shop::open().await;
    for (tool, id, verdict, reason) in [
        ("note", "a", "run", None),
        ("note", "a", "deny", Some("duplicate")),
        ("tag", "a", "hold", Some("no_eval_run")),
        ("send", "ours", "hold", Some("needs_approval")),
        ("send", "theirs", "deny", Some("rule")),
        ("erase", "a", "hand_over", Some("person_only")),
        ("record", "a", "deny", Some("not_granted")),
        ("tag", "forbidden", "deny", Some("rule")),
        ("note", "b", "deny", Some("agent_quarantined")),
    ] {
        let before = (shop.ambit.entries(&shop.dana).await, shop.upstream.calls().len());
        // Three of each would use up the budget, a `once` value or the agent's good name.
        for _ in 0..3 {
            let answer = shop.suppose(tool, id).await;
            assert_eq!(
                (&answer["verdict"], &answer["reason"]),
                (&json!(verdict), &json!(reason)),
                "{tool} {id}"
            );
        }
        assert_eq!((shop.ambit.entries(&shop.dana).await, shop.upstream.calls().len()), before);
        let real = shop.ambit.call(&shop.clerk, tool, json!({"id": id})).await;
        assert_eq!(real["reason"], json!(reason), "{tool} {id}");
    }
}

#[tokio::test]
async fn a_recorded_call_is_judged_again_with_its_own_facts_as_things_stand_now() {
    let shop = Shop::open().await;
    let held = shop.ambit.call(&shop.clerk, "send", json!({"id": "ours"})).await;
    let (again, sent) = (json!({"callId": held["callId"]}), shop.upstream.calls().len());
    let answer = shop.simulate(again.clone()).await;
    assert_eq!(
        (&answer["verdict"], &answer["terms"]["approvers"]),
        (&json!("hold"), &json!(["omar"]))
    );
    let stop = json!({"scopeType": "tool", "scopeRef": "send", "reason": "A drill."});
    shop.ambit.post(&shop.dana, "/v1/stops", stop).await.ok();
    assert_eq!(shop.simulate(again).await["reason"], "stopped");
    assert_eq!(shop.upstream.calls().len(), sent);
}

#[tokio::test]
async fn a_simulation_tells_no_more_of_a_call_than_its_reader_may_see() {
    let shop = Shop::open().await;
    let denied = shop.ambit.call(&shop.clerk, "erase", json!(["SECRET"])).await;
    let again = json!({"callId": denied["callId"]});
    assert_eq!(shop.simulate(again.clone()).await["message"], denied["message"]);
    let operator = shop.ambit.token("olga").await;
    let answer = shop.ambit.post(&operator, "/v1/simulations", again).await.ok();
    assert_eq!(answer["message"], "The arguments do not fit the tool.");
    assert_ne!(answer["message"], denied["message"]);
}

#[tokio::test]
async fn tasks_can_be_paged_from_the_newest() {
    let shop = Shop::open().await;
    for subject in ["a", "b", "c"] {
        let task = json!({"taskType": "chore", "subject": subject, "objective": "Do it."});
        shop.ambit.post(&shop.dana, "/v1/tasks", task).await.ok();
    }
    let first = shop.ambit.get(&shop.dana, "/v1/tasks?newest=true&limit=2").await.ok();
    let rest =
        format!("/v1/tasks?newest=true&state=queued&cursor={}", first["next"].as_str().unwrap());
    let rest = shop.ambit.get(&shop.dana, &rest).await.ok();
    let tasks = [first, rest].map(|page| page["items"].as_array().unwrap().clone()).concat();
    assert_eq!(tasks.iter().map(|task| &task["subject"]).collect::<Vec<_>>(), ["c", "b", "a"]);
}

#[tokio::test]
async fn a_token_opens_no_page() {
    let shop = Shop::open().await;
    for token in [&shop.dana, &shop.clerk] {
        assert_eq!(shop.ambit.get(token, "/inbox").await.status, 303);
    }
}
