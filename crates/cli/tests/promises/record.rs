//! Anyone can check the record, and learns no content from it.

use ambit_testkit::{Mock, Options};
use serde_json::json;

use crate::{
    shop::{Shop, id, race, standing, tools},
    store,
};

#[tokio::test]
async fn each_ending_is_recorded_as_what_it_was_under_one_call_id() {
    let shop = Shop::open(&[]).await;
    shop.apply(&[("<= 5000", "<= 500")]).await;
    let [approved, rejected, cancelled] =
        [shop.hold(1).await, shop.hold(2).await, shop.hold(3).await];
    shop.approve(&shop.omar, id(&approved)).await.ok();
    shop.decide(&shop.omar, &rejected, "reject", json!({"reason": "no"})).await.ok();
    shop.decide(&shop.agent, &cancelled, "cancel", json!({})).await.ok();
    let denied = shop.ask("refund", json!({"amount": 900})).await;
    let rows = [
        (approved, &["held needs_approval", "", "running", "completed"][..]),
        (rejected, &["held needs_approval", "rejected"]),
        (cancelled, &["held needs_approval", "cancelled"]),
        (denied.clone(), &["denied rule"]),
        (shop.ask("echo", json!({})).await, &["running", "completed"]),
        (shop.ask("fail", json!({})).await, &["running", "failed tool_error"]),
    ];
    let ledger = shop.ledger().await;
    for (call, want) in rows {
        let entries = ledger.iter().filter(|entry| entry["call"] == id(&call));
        assert_eq!(entries.map(standing).collect::<Vec<_>>(), want);
    }
    let denial = ledger.iter().find(|entry| entry["call"] == id(&denied)).unwrap();
    assert_eq!((&denial["rule"], &denial["policy"]), (&json!("small"), &json!(2)));
}

#[tokio::test]
async fn no_content_or_credential_is_in_the_export_the_log_or_the_database() {
    let upstream = Mock::http(Options::default().tools(tools())).await;
    let edits = [("timeout", r#"headers: { Authorization: "Bearer ${SHOP_KEY}" }, timeout"#)];
    let shop = Shop::open_on(upstream, &edits, |ambit| {
        let env = [("SHOP_KEY", "MARKER-key"), ("AMBIT_LOG", "debug")];
        ambit.serve_env = env.map(|(name, value)| (name.into(), value.into())).into();
    })
    .await;
    let arguments = |amount| json!({"amount": amount, "order": "MARKER-value", "MARKER-name": 1});
    for tool in ["echo", "note", "disconnect", "MARKER-tool"] {
        shop.asking_over_mcp(tool, arguments(json!(1))).send().await;
    }
    shop.asking("note", json!({}))
        .header("idempotency-key", "MARKER-idempotency")
        .send()
        .await
        .ok();
    shop.ask("refund", arguments(json!("MARKER-invalid"))).await;
    shop.approve(&shop.omar, id(&shop.ask("refund", arguments(json!(1))).await)).await.ok();
    shop.decide(&shop.omar, &shop.hold(2).await, "reject", json!({"reason": "MARKER-no"}))
        .await
        .ok();
    let stop = json!({"scopeType": "fleet", "reason": "MARKER-stop"});
    shop.post(&shop.dana, "/v1/stops", stop).await.ok();

    let stored = String::from_utf8_lossy(&store::contents(&shop)).into_owned();
    assert!(stored.contains("call.asked"), "this is not where the ledger is");
    for (place, text) in
        [("store", stored), ("export", shop.export("all.jsonl").await), ("log", shop.log())]
    {
        for secret in ["MARKER", &shop.agent, &shop.dana, &shop.omar] {
            assert!(!text.contains(secret), "the {place} holds {secret}");
        }
    }
    let received = shop.upstream.calls();
    assert!(received.iter().all(|call| call.header("authorization") == Some("Bearer MARKER-key")));
    assert!(received.iter().filter(|call| call.arguments.contains("MARKER-value")).count() == 4);
    assert!(!format!("{:?}", shop.upstream.received()).contains(&shop.agent));
}

#[tokio::test]
async fn verify_passes_a_busy_ledger_and_names_each_kind_of_tampering() {
    let mut shop = Shop::open(&[]).await;
    let old = shop.export("old.jsonl").await;
    race((0..40).map(|n| shop.asking("note", json!({"n": n})))).await;
    shop.write("since.txt", shop.cli(Some(&shop.dana), &["ledger", "checkpoint"]).await.success());
    let export = shop.export("new.jsonl").await;
    shop.kill().await;

    let lines: Vec<_> = export.split_inclusive('\n').collect();
    let is_entry = |line: &&str| line.starts_with(r#"{"seq":"#);
    let at = lines.windows(2).rposition(|pair| pair.iter().all(is_entry)).unwrap();
    let mut swapped = lines.clone();
    swapped.swap(at, at + 1);
    let verify = async |text: &str| {
        shop.write("it.jsonl", text);
        let args =
            ["ledger", "verify", "it.jsonl", "--key", "key.txt", "--since", "since.txt", "--json"];
        shop.cli(None, &args).await
    };
    verify(&export).await.success();
    for (text, kind) in [
        (export.replacen("agent:support", "agent:intern", 1), "edited"),
        ([&lines[..at], &lines[at + 1..]].concat().concat(), "removed"),
        (swapped.concat(), "reordered"),
        (lines[..at].concat(), "truncated"),
        (old, "older"),
    ] {
        verify(&text).await.refused(&format!(r#""kind": "{kind}""#));
    }
}
