//! Stages, and two versions side by side.

use serde_json::json;

use crate::desk::{CANDIDATE, Desk, cases, says, standing, text};

#[tokio::test]
async fn a_shadows_calls_above_read_never_reach_an_upstream_and_it_closes_no_task() {
    let desk = Desk::open(&[CANDIDATE]).await;
    for version in ["1", "2"] {
        desk.eval(version, cases("ticket", 100, 100)).await.ok();
    }
    desk.run(&desk.dana, "waive support@2 --reason Trusted.").await.success();
    let (own, task) = (desk.token("support@2").await, desk.task("common").await);
    let shadow = desk.post(&own, "/v1/sessions/claim", json!({})).await.ok();
    assert_eq!(shadow["packet"]["allowedFacts"][0]["value"], 40);
    for token in [&own, text(&shadow["token"])] {
        assert_eq!(standing(&desk.call(token, "order", json!({})).await), "completed");
    }
    for tool in ["note", "label", "refund", "send"] {
        let arguments = json!({"order": 1, "amount": 5});
        assert_eq!(standing(&desk.call(&own, tool, arguments.clone()).await), "denied shadow");
        let params = json!({"name": tool, "arguments": arguments});
        let reply = desk.mcp(&own, "tools/call", params).send().await.ok();
        assert_eq!(reply["result"]["_meta"]["ambit/decision"]["reason"], "shadow");
    }
    assert_eq!(standing(&desk.label(&shadow).await), "denied shadow");
    assert_eq!(desk.reply(&shadow, "It was 40.").await["state"], "shadow");
    desk.end(&shadow, "completed").await.ok();
    let untouched = desk.read(&format!("tasks/{task}")).await;
    assert_eq!((&untouched["state"], &untouched["attemptsLeft"]), (&json!("queued"), &json!(3)));
    assert_eq!((desk.effects(), &desk.read("calls?status=held").await["items"]), (0, &json!([])));
    desk.assign(&task, "support@2").await.refused(409, "not_eligible");

    let live = desk.assign(&task, "support").await.ok();
    assert_eq!(standing(&desk.label(&live).await), "completed");
    desk.reply(&live, "You paid 40.").await;
    desk.end(&live, "completed").await.ok();
    let compared = desk.read("agents/support@2/shadow").await["items"][0].take();
    assert_eq!((&compared["sameCalls"], &compared["sameOutputs"]), (&json!(true), &json!(false)));
    says(desk.run(&desk.omar, "shadow support@2").await.success(), &[&task, "0 of 1"]);
}

#[tokio::test]
async fn a_session_keeps_the_lower_of_the_stage_that_it_opened_in_and_the_present_one() {
    let desk = Desk::open(&[("#agent", "stage: shadow")]).await;
    let shadow = desk.session("common").await;
    desk.apply("stage: shadow", "stage: general").await;
    assert_eq!(
        standing(&desk.call(text(&shadow["token"]), "note", json!({})).await),
        "denied shadow"
    );
    let live = desk.session("common").await;
    says(&desk.apply("stage: general", "stage: shadow").await, &["only tightens"]);
    assert_eq!(
        standing(&desk.call(text(&live["token"]), "note", json!({})).await),
        "denied shadow"
    );
    desk.end(&live, "completed").await.refused(409, "not_eligible");
    desk.apply("stage: shadow", "stage: replay").await;
    desk.assign(&desk.task("common").await, "support").await.refused(409, "not_eligible");
    assert_eq!(desk.effects(), 0);
}

#[tokio::test]
async fn moving_up_is_a_change_that_keeps_its_evidence_and_a_canary_acts_on_some_tasks() {
    let desk = Desk::open(&[("#agent", "stage: supervised")]).await;
    desk.eval("1", cases("common", 99, 100)).await.ok();
    let session = desk.session("common").await;
    assert_eq!(standing(&desk.label(&session).await), "held supervised");
    assert_eq!(desk.reply(&session, "You paid 40.").await["state"], "held");

    let shown = desk.apply("stage: supervised", "stage: canary\n    canary_share: 0.5").await;
    says(&shown, &["from supervised to canary", "passed: 0.990 of 100"]);
    let change = desk.read("changes").await["items"][0]["changeId"].take();
    let kept = desk.read(&format!("changes/{}", text(&change))).await;
    assert_eq!(kept["preview"]["promotions"][0]["evidence"][0]["byRun"][0]["cases"], 100);

    let mut standings = std::collections::BTreeSet::new();
    for _ in 0..12 {
        let session = desk.session("common").await;
        let outcome = standing(&desk.label(&session).await);
        assert_eq!(session["effectiveLevel"] == "act", outcome == "completed");
        standings.insert(outcome);
    }
    assert_eq!(Vec::from_iter(standings), ["completed", "held supervised"]);
}
