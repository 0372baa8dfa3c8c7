//! The packet is frozen, and acting is in the present.

use serde_json::json;

use crate::bank::{Bank, count, each, says, standing, text};

#[tokio::test]
async fn a_missing_or_stale_fact_is_never_guessed() {
    let facts = r#"gone: { tool: fail }
  old: { tool: record, args: { at: "'2020-01-01T00:00:00Z'" }, as_of: result.at, max_age: 15m }
  extra: { tool: fail, optional: true }"#;
    let types = "task_types:\n  a: { facts: [gone], tools: [note] }\n  b: { facts: [old], tools: [note] }\n  c: { facts: [extra], tools: [note] }";
    let rule = "rules: [{ name: known, tools: [note], require: facts.gone == 1 }]";
    let edits =
        [("#facts", facts), ("task_types:", types), ("[collect]", "[a, b, c]"), ("#policy", rule)];
    let bank = Bank::open(&edits).await;
    for (kind, fact) in [("a", "`gone`"), ("b", "`old`")] {
        let task = bank.task(json!({"taskType": kind})).await;
        says(&bank.assign(&task, "collector").await.refused(409, "missing_facts"), &[fact]);
        let task = bank.read(&format!("tasks/{task}")).await;
        assert_eq!(task["state"], "queued");
        assert_eq!(each(&task["sessions"], "ending"), ["missing_facts"]);
    }
    let opened = bank.assign(&bank.task(json!({"taskType": "c"})).await, "collector").await.ok();
    assert_eq!(opened["packet"]["allowedFacts"], json!([]));
    assert_eq!(bank.tries(text(&opened["token"]), "note").await, "denied missing_facts");
}

#[tokio::test]
async fn facts_are_read_again_at_approval_and_only_its_approvers_see_them() {
    let rule = "rules: [{ name: unchanged, tools: [send], require: facts.count == 1 }]";
    let bank = Bank::open(&[("#policy", rule)]).await;
    let (session, omar) = (bank.session().await, bank.token("omar").await);
    let held = bank.hold(&session.token).await;
    let shown = bank.run(&omar, &format!("why {held}")).await;
    says(shown.success(), &[&session.task, "Evidence", "counter {} gave 1"]);
    let other = bank.get(&bank.token("olga").await, &format!("/v1/calls/{held}")).await.ok();
    assert!(other["lookups"].is_null());

    let decided = bank.approve(&omar, &held).await.ok();
    assert_eq!(standing(&decided), "denied rule");
    assert_eq!(decided["lookups"][0]["result"], 2);
    assert!(bank.upstream.calls_to("send").is_empty());
    says(bank.run(&bank.dana, "calls").await.success(), &["collector (lookup)"]);
}

#[tokio::test]
async fn a_reversible_call_records_its_fact_before_and_after_at_no_cost_to_the_budget() {
    let bank = Bank::open(&[]).await;
    bank.run(&bank.dana, "waive collector --reason Trial.").await.success();
    let session = bank.session().await;
    let call = bank.call(&session.token, "tag", json!({})).await;
    let call = bank.read(&format!("calls/{}", text(&call["callId"]))).await;
    let lookups = call["lookups"].as_array().unwrap();
    assert_eq!(lookups.iter().map(|it| &it["result"]).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(call["evidenceAfter"], json!([lookups[1]["callId"]]));
    assert_eq!(bank.read(&format!("sessions/{}", session.id)).await["callsUsed"], 1);
}

#[tokio::test]
async fn history_rules_hold_for_each_session_and_under_a_race() {
    let policy = "history: { read: { tools: [get_loan] }, noted: { tools: [note] } }
rules:
  - { name: read-first, tools: [note], require: history.read.completed > 0, message: Read it. }
  - { name: one-note, tools: [note], require: history.noted.started == 0 }";
    let bank = Bank::open(&[("#policy", policy)]).await;
    let (session, other) = (bank.session().await, bank.session().await);
    assert_eq!(bank.tries(&session.token, "get_loan").await, "completed");
    let early = bank.call(&other.token, "note", json!({})).await;
    says(&early.to_string(), &["read-first", "Read it."]);

    let note = |n| (session.token.clone(), json!({"tool": "note", "arguments": {"n": n}}));
    let raced = bank.race(note).await;
    assert_eq!((count(&raced, "completed"), count(&raced, "denied rule")), (1, 199));
}

#[tokio::test]
async fn diff_replays_task_calls_with_the_facts_that_they_had() {
    let rule = "rules: [{ name: owed, tools: [note], require: facts.due > 100 }]";
    let bank = Bank::open(&[("#policy", rule)]).await;
    assert_eq!(bank.tries(&bank.session().await.token, "note").await, "completed");
    let (file, sent) =
        (std::fs::read_to_string(bank.path("ambit.yaml")), bank.upstream.call_count());
    bank.write("ambit.yaml", &file.unwrap().replace("> 100", "> 200"));
    says(bank.run(&bank.dana, "diff").await.success(), &["collector", "note", "deny"]);
    assert_eq!(bank.upstream.call_count(), sent);
}
