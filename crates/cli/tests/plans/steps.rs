//! Steps in their order, roll-backs, and why a plan stops.

use serde_json::{Value, json};

use crate::shop::{Shop, execute, says, step, text};

fn to(step: usize, state: &str) -> Value {
    json!({"step": step, "state": state, "reason": "It is so."})
}

#[tokio::test]
async fn a_call_waits_for_the_approval_hand_off_and_wait_before_it() {
    let shop = Shop::open(&[]).await;
    let (sara, otto) = (shop.token("sara").await, shop.token("otto").await);
    let thoughts =
        ["observe", "reason", "retrieve", "draft", "compare"].map(|kind| step(kind, json!({})));
    let rest = [
        step("request_approval", json!({})),
        step("hand_off", json!({"to": "sara"})),
        step("wait", json!({})),
        execute("refund", "A"),
        step("recommend", json!({})),
    ];
    let plan =
        shop.draft_of(&shop.clerk, shop.text(&shop.clerk, &[thoughts, rest].concat()).await).await;
    assert_eq!(shop.act(&shop.clerk, &plan, "submit", json!({})).await.ok()["state"], "in_review");
    shop.act(&shop.clerk, &plan, "move", to(1, "done")).await.ok();
    shop.act(&otto, &plan, "move", to(6, "done")).await.refused(403, "forbidden");
    shop.agree(&shop.omar, &plan).await.ok();
    says(
        &shop.act(&otto, &plan, "apply", json!({})).await.refused(409, "wrong_state"),
        &["step 7 comes first"],
    );
    for (number, state) in [(7, "done"), (7, "skipped"), (9, "skipped"), (9, "done")] {
        shop.act(&shop.clerk, &plan, "move", to(number, state)).await.refused(403, "forbidden");
    }
    shop.act(&shop.clerk, &plan, "move", to(8, "done")).await.refused(409, "wrong_state");
    shop.act(&sara, &plan, "move", to(7, "done")).await.ok();
    let moved = shop.act(&otto, &plan, "move", to(8, "skipped")).await.ok();
    assert_eq!(moved["steps"][7]["reason"], "It is so.");
    assert!(
        moved["steps"][8]["arguments"].is_null(),
        "an operator applies without seeing arguments"
    );
    assert_eq!(shop.apply(&otto, &plan).await, "completed");
    shop.act(&shop.clerk, &plan, "move", to(10, "done")).await.ok();
    let wanted =
        "completed: done, skipped, skipped, skipped, skipped, done, done, skipped, done, done";
    assert_eq!(shop.standing(&plan).await, wanted);
}

#[tokio::test]
async fn a_timed_wait_ends_by_itself_and_a_stop_step_stops_with_its_reason() {
    let shop = Shop::open(&[]).await;
    let now: ambit_core::Time =
        text(&shop.entries(&shop.dana).await.pop().unwrap()["at"]).parse().unwrap();
    let until = now + ambit_core::Span::seconds(1);
    let steps = [
        step("wait", json!({"until": until})),
        step("stop", json!({"stopReason": "stale_source"})),
        execute("refund", "A"),
    ];
    let plan = shop.in_review(&steps).await;
    shop.comes_to(&plan, "stopped stale_source: done, done stale_source, skipped stale_source")
        .await;
    let waited = &shop.entries_of("plan.stepped").await[0];
    assert!(text(&waited["at"]).parse::<ambit_core::Time>().unwrap() >= until);
}

#[tokio::test]
async fn a_failure_stops_the_plan_and_its_roll_backs_run_the_declared_undo_through_the_gate() {
    let shop = Shop::open(&[]).await;
    let undo = |number: usize| step("roll_back", json!({"undoesStep": number}));
    let steps = [
        execute("tag", "A"),
        execute("tag", "B"),
        execute("fail", "A"),
        execute("tag", "C"),
        undo(1),
        undo(2),
        undo(4),
    ];
    let plan = shop.approved(&steps).await;
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed, completed, failed tool_error");
    let why = "provider_unavailable";
    let wanted = format!(
        "stopping {why}: done, done, stopped {why}, skipped {why}, pending, pending, skipped {why}"
    );
    assert_eq!(shop.standing(&plan).await, wanted);
    says(
        &shop.act(&shop.dana, &plan, "apply", json!({"step": 5})).await.refused(409, "wrong_state"),
        &["step 6 comes first"],
    );

    let applied = shop.act(&shop.dana, &plan, "apply", json!({})).await.ok();
    assert_eq!(applied["calls"][0]["status"], "held", "nobody has seen the undo's arguments");
    shop.approve(&shop.omar, text(&applied["calls"][0]["callId"])).await.ok();
    // The counter was read before and after the first call, and then before the second.
    assert_eq!(shop.sent("untag"), [r#"{"before":3,"echoed":"B","id":"B"}"#]);
    shop.act(&shop.dana, &plan, "move", to(5, "skipped")).await.ok();
    assert_eq!(shop.plan(&plan).await["state"], "stopped");
}

#[tokio::test]
async fn a_finished_plans_call_is_taken_back_by_another_plan() {
    let shop = Shop::open(&[]).await;
    let first =
        shop.approved(&[execute("tag", "A"), step("roll_back", json!({"undoesStep": 1}))]).await;
    shop.apply(&shop.clerk, &first).await;
    assert_eq!(shop.standing(&first).await, "completed: done, skipped");
    let call = shop.plan(&first).await["steps"][0]["callId"].take();
    let written = json!({"intent": "Take it back.", "steps": [step("roll_back", json!({"undoesCall": call}))]});
    let second = shop.review_of(&shop.clerk, written).await;
    let shown = shop.agree(&shop.omar, &second).await.ok();
    assert_eq!(shown["steps"][0]["arguments"], json!({"id": "A", "echoed": "A", "before": 1}));
    assert_eq!(shop.apply(&shop.clerk, &second).await, "completed");
    assert_eq!(shop.sent("untag").len(), 1);
}

#[tokio::test]
async fn an_unknown_outcome_holds_the_plan_up_until_it_is_resolved() {
    let shop = Shop::open(&[]).await;
    let plan = shop.approved(&[execute("disconnect", "A"), execute("refund", "A")]).await;
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "unknown no_reply");
    says(
        &shop.act(&shop.clerk, &plan, "apply", json!({})).await.refused(409, "wrong_state"),
        &["step 1 is unknown"],
    );
    let path = format!("/v1/calls/{}/resolve", text(&shop.plan(&plan).await["steps"][0]["callId"]));
    shop.post(&shop.dana, &path, json!({"outcome": "completed", "reason": "I checked."}))
        .await
        .ok();
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed");
    assert_eq!(shop.sent("disconnect").len(), 1);
}

#[tokio::test]
async fn a_plan_whose_time_is_up_stops_and_its_approval_goes_with_it() {
    let shop = Shop::open(&[("plans:\n", "plans:\n  expire_after: 200ms\n")]).await;
    let plan = shop.in_review(&[execute("refund", "A")]).await;
    shop.agree(&shop.omar, &plan).await.ok();
    shop.comes_to(&plan, "stopped budget_exhausted: skipped budget_exhausted").await;
    assert_eq!(shop.tries("refund", "A").await, "held needs_approval");
}

#[tokio::test]
async fn a_plan_keeps_what_its_roll_back_needs_and_then_expires_by_all_of_its_tools() {
    let shop = Shop::open(&[
        ("counter: { tier: read,", "counter: { data: [pii], tier: read,"),
        ("fail: { tier: external,", "fail: { data: [pii], tier: external,"),
        ("clerk: { plans: true,", "clerk: { data: [pii], plans: true,"),
        ("worker: { plans: true,", "worker: { data: [pii], plans: true,"),
        ("#policy", "retention: { classes: { pii: 2s } }"),
    ])
    .await;
    let undo = step("roll_back", json!({"undoesStep": 1}));
    let plan = shop.approved(&[execute("tag", "A"), execute("fail", "A"), undo]).await;
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed, failed tool_error");

    let later = shop.in_review(&[execute("refund", "A"), execute("fail", "B")]).await;
    let why = json!({"stopReason": "policy_denied", "reason": "No."});
    shop.act(&shop.clerk, &later, "stop", why).await.ok();
    for _ in 0..600 {
        if shop.plan(&later).await["intent"].is_null() {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    assert!(shop.plan(&later).await["intent"].is_null());
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "held needs_approval");
}

#[tokio::test]
async fn a_hand_off_and_a_roll_back_on_offer_are_follow_ups() {
    let shop = Shop::open(&[]).await;
    let reasons = async |token: &str| {
        let page = shop.get(token, "/v1/follow-ups?mine=true&kind=plan").await.ok();
        crate::shop::each(&page["items"], &["reason"])
    };
    let handed = step("hand_off", json!({"to": "omar"}));
    let undo = step("roll_back", json!({"undoesStep": 2}));
    let plan = shop.approved(&[handed, execute("tag", "A"), execute("fail", "A"), undo]).await;
    assert_eq!(reasons(&shop.omar).await, "hand_off");
    shop.act(&shop.omar, &plan, "move", to(1, "done")).await.ok();
    assert_eq!(reasons(&shop.omar).await, "");
    shop.apply(&shop.clerk, &plan).await;
    assert_eq!(reasons(&shop.dana).await, "roll_back");
    shop.apply(&shop.clerk, &plan).await;
    assert_eq!(reasons(&shop.dana).await, "");
}
