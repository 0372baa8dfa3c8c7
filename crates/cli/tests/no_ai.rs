//! What the `ai` feature adds, and what works without it. It is run on both builds.

use ambit_testkit::{Ambit, Era, Mock, Options};
use serde_json::json;

const BINARY: &str = env!("CARGO_BIN_EXE_ambit");
const HAS_AI: bool = cfg!(feature = "ai");

async fn start() -> (Ambit, Mock) {
    let mock = Mock::http(Options::new(Era::Modern)).await;
    let policy = json!({
        "people": {
            "dana": {"roles": ["owner", "auditor"], "tools": ["up_echo"]},
            "omar": {"roles": ["approver"]},
        },
        "upstreams": {"up": mock.config()},
        "tools": {"up_echo": {"tier": "external"}},
        "agents": {"worker": {"owner": "dana", "tools": ["up_echo"]}},
        "holds": {"wait": "0s"},
    });
    (Ambit::start(BINARY, &policy.to_string()).await, mock)
}

#[tokio::test]
async fn peoples_calls_approvals_and_the_ledger_work_in_every_build() {
    let (ambit, mock) = start().await;
    let (dana, omar) = (ambit.token("dana").await, ambit.token("omar").await);
    let held = ambit.call(&dana, "up_echo", json!({})).await;
    assert_eq!((&held["status"], mock.call_count()), (&json!("held"), 0));
    ambit.approve(&omar, held["callId"].as_str().unwrap()).await.ok();
    ambit_testkit::eventually("the call runs", || mock.call_count() == 1).await;

    let key = ambit.cli(Some(&dana), &["ledger", "key"]).await.stdout;
    ambit.cli(Some(&dana), &["ledger", "export", "all.jsonl"]).await.success();
    ambit.cli(None, &["ledger", "verify", "all.jsonl", "--key", key.trim()]).await.success();
}

#[tokio::test]
async fn agents_routes_pages_and_plans_come_only_with_ai() {
    let (ambit, _mock) = start().await;
    let dana = ambit.token("dana").await;
    for (method, path) in [
        ("POST", "/mcp"),
        ("POST", "/models/v1/messages"),
        ("POST", "/v1/hooks/codex"),
        ("POST", "/v1/sessions"),
        ("GET", "/v1/agents"),
        ("GET", "/v1/outputs"),
        ("GET", "/v1/plans"),
        ("GET", "/agents"),
        ("GET", "/quality"),
    ] {
        let reply = ambit.request(method, path).token(&dana).send().await;
        assert_eq!(reply.status != 404, HAS_AI, "{path}");
    }
    let worker = ambit.token("worker").await;
    assert_eq!(ambit.get(&worker, "/v1/me").await.status == 200, HAS_AI);
}
