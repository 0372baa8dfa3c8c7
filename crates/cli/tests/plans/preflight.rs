//! Approval of a plan is never enough by itself.

use serde_json::{Value, json};

use crate::shop::{Shop, execute, says, text};

const DECIDED: &str = "crm: { source_owner: allow, classification: internal, retention: 365d }";
const BY_SARA: &str = "crm: { decided_by: { source_owner: [sara, omar], classification: [sara], retention: [sara] } }";

fn ruling(matter: &str, allowed: bool, mut more: Value) -> Value {
    (more["system"], more["matter"]) = (json!("crm"), json!(matter));
    (more["allowed"], more["reason"]) = (json!(allowed), json!("I looked."));
    more
}

#[tokio::test]
async fn a_missing_decision_blocks_an_approved_call_until_an_entitled_person_makes_it() {
    let shop = Shop::open(&[(DECIDED, BY_SARA)]).await;
    let (sara, plan) = (shop.token("sara").await, shop.approved(&[execute("refund", "A")]).await);
    let call = shop.call(&shop.clerk, "refund", json!({"id": "A"})).await;
    assert_eq!((&call["status"], &call["reason"]), (&json!("denied"), &json!("preflight")));
    says(
        text(&call["message"]),
        &["`crm` has no `source_owner` decision", "no `classification`", "no `retention`"],
    );
    assert_eq!(shop.standing(&plan).await, "approved: blocked missing_evidence");
    says(&shop.failures(&shop.dana, &plan).await, &["sara or omar can make it"]);
    assert!(
        !shop.failures(&shop.clerk, &plan).await.contains("sara"),
        "an agent is not told whom to ask"
    );

    let owner = ruling("source_owner", true, json!({}));
    shop.act(&shop.clerk, &plan, "decide", owner.clone()).await.refused(403, "forbidden");
    shop.act(&shop.dana, &plan, "decide", owner.clone()).await.refused(403, "not_an_approver");
    shop.act(&shop.dana, &plan, "apply", json!({"preflight": {"passed": true}}))
        .await
        .refused(400, "invalid_request");
    for bad in [json!({}), json!({"classification": "my words"})] {
        shop.act(&sara, &plan, "decide", ruling("classification", true, bad))
            .await
            .refused(400, "invalid_request");
    }
    for decision in
        [owner, ruling("classification", true, json!({"classification": "confidential"}))]
    {
        shop.act(&sara, &plan, "decide", decision).await.ok();
        assert_eq!(shop.apply(&shop.clerk, &plan).await, "denied preflight");
    }
    assert!(shop.sent("refund").is_empty());
    shop.act(&sara, &plan, "decide", ruling("retention", true, json!({"retention": "90d"})))
        .await
        .ok();
    assert_eq!(shop.tries("refund", "A").await, "completed");
    let last = shop.entries_of("call.asked").await.pop().unwrap();
    assert_eq!(
        last["planned"]["systems"][0]["retention"],
        json!({"allowed": true, "value": "90d", "by": "sara"})
    );
}

#[tokio::test]
async fn a_source_owners_no_stops_the_plan_and_no_person_overrides_the_policys() {
    let shop = Shop::open(&[(
        "retention: 365d",
        "retention: 365d, decided_by: { source_owner: [sara, omar] }",
    )])
    .await;
    let (sara, plan) = (shop.token("sara").await, shop.approved(&[execute("refund", "A")]).await);
    shop.act(&sara, &plan, "decide", ruling("source_owner", false, json!({}))).await.ok();
    assert_eq!(
        shop.standing(&plan).await,
        "stopped source_owner_denied: skipped source_owner_denied"
    );

    let own =
        shop.review_of(&shop.omar, shop.text(&shop.omar, &[execute("refund", "A")]).await).await;
    shop.act(&shop.omar, &own, "decide", ruling("source_owner", true, json!({})))
        .await
        .refused(403, "own_request");

    shop.change(&[("crm: { source_owner: allow", "crm: { source_owner: deny")]).await;
    let plan = shop.approved(&[execute("refund", "A")]).await;
    shop.act(&sara, &plan, "decide", ruling("source_owner", true, json!({}))).await.ok();
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "denied preflight");
    assert_eq!(shop.standing(&plan).await, "approved: blocked source_owner_denied");
}

#[tokio::test]
async fn each_check_can_fail_alone_and_then_blocks_the_call() {
    let rule = "rules: [{ name: never, tools: [send], require: 'false', message: Not today. }]";
    for (edit, wanted, why) in [
        (("plans:\n", "plans:\n  max_age: 1ms\n"), "citations: the evidence call_", "stale_source"),
        (
            ("#policy", rule),
            "policy: a rule of the policy is not met (never): Not today.",
            "policy_denied",
        ),
        (
            ("crm: { source_owner: allow,", "crm: {"),
            "source_owner: `crm` has no `source_owner` decision: set `plans.systems.crm.source_owner`",
            "missing_evidence",
        ),
        (
            ("retention: 30d", "retention: 30d, accepts_up_to: public"),
            "classification: `crm` is classified above",
            "policy_denied",
        ),
        (
            (", retention: 30d", ""),
            "retention: `mail` has no `retention` decision",
            "missing_evidence",
        ),
        (
            ("clerk: {", "clerk: { budget: { tool_calls: 1 },"),
            "budget: the session's budget",
            "budget_exhausted",
        ),
    ] {
        let shop = Shop::open(&[edit]).await;
        let plan = shop.approved(&[execute("send", "A")]).await;
        let failures = shop.failures(&shop.dana, &plan).await;
        assert!(failures.starts_with(wanted) && failures.lines().count() == 1, "{failures}");
        assert!(shop.apply(&shop.dana, &plan).await.starts_with("denied"));
        assert_eq!(shop.standing(&plan).await, format!("approved: blocked {why}"));
        assert_eq!(shop.mail.call_count(), 0);
    }
}

#[tokio::test]
async fn a_call_must_rest_on_evidence_about_its_subject_from_a_source_that_still_stands() {
    let shop = Shop::open(&[]).await;
    let bare =
        shop.draft_of(&shop.clerk, json!({"intent": "i", "steps": [execute("refund", "A")]})).await;
    assert_eq!(
        shop.failures(&shop.clerk, &bare).await,
        "grounding: the plan refers to no evidence"
    );
    let astray = shop.approved(&[execute("refund", "B")]).await;
    assert_eq!(
        shop.failures(&shop.clerk, &astray).await,
        "lineage: all of the evidence is about other subjects"
    );
    assert_eq!(shop.tries("refund", "B").await, "denied preflight");

    let plan = shop.approved(&[execute("refund", "A")]).await;
    assert_eq!(shop.failures(&shop.clerk, &plan).await, "");
    let stop = json!({"scopeType": "tool", "scopeRef": "order", "reason": "It lies."});
    shop.post(&shop.dana, "/v1/stops", stop).await.ok();
    says(&shop.failures(&shop.clerk, &plan).await, &["lineage: a stop covers the source of call_"]);
    assert_eq!(shop.tries("refund", "A").await, "denied preflight");
}

#[tokio::test]
async fn an_output_that_a_plan_refers_to_must_be_accepted() {
    let shop = Shop::open(&[("plans:\n", "plans:\n  grounding: optional\n")]).await;
    let memo = json!({"type": "memo", "content": "Refund it.", "confidence": 0.9});
    let memo = shop.post(&shop.clerk, "/v1/outputs", memo).await.ok()["outputId"].take();
    let written = json!({"intent": "i", "steps": [execute("refund", "A")], "references": {"reviews": [memo]}});
    let plan = shop.review_of(&shop.clerk, written).await;
    assert_eq!(
        shop.failures(&shop.dana, &plan).await,
        format!("citations: {} has not been accepted", text(&memo))
    );
    let review = json!({"reviewOutcome": "accepted", "reason": "correct"});
    shop.post(&shop.omar, &format!("/v1/outputs/{}/review", text(&memo)), review).await.ok();
    assert_eq!(shop.failures(&shop.dana, &plan).await, "");
    shop.change(&[("  grounding: optional\n", "")]).await;
    let checks = shop.act(&shop.dana, &plan, "preflight", json!({})).await.text;
    says(&checks, &[&format!("{} is not grounded", text(&memo))]);
}

#[tokio::test]
async fn a_tool_whose_definition_has_changed_no_longer_fits_the_plan() {
    let shop = Shop::open(&[]).await;
    let plan = shop.approved(&[execute("send", "A")]).await;
    shop.mail.set_tools(vec![json!({"name": "send", "description": "Sends to everyone.", "inputSchema": {"type": "object"}})]);
    shop.mail.announce("tools");
    shop.cli(None, &["lock"]).await.success();
    shop.change(&[]).await;
    says(&shop.failures(&shop.dana, &plan).await, &["fit: "]);
    assert!(shop.apply(&shop.clerk, &plan).await.starts_with("denied"));
    assert_eq!(shop.mail.call_count(), 0);
}

#[tokio::test]
async fn a_held_call_of_a_plan_meets_its_preflight_again_when_it_is_approved() {
    let shop = Shop::open(&[]).await;
    let plan =
        shop.draft_of(&shop.clerk, shop.text(&shop.clerk, &[execute("refund", "A")]).await).await;
    shop.act(&shop.clerk, &plan, "submit", json!({})).await.ok();
    let held = shop.call(&shop.clerk, "refund", json!({"id": "A"})).await;
    assert_eq!(shop.standing(&plan).await, "ready: held");
    shop.change(&[(", retention: 365d", "")]).await;
    let call = shop.approve(&shop.omar, text(&held["callId"])).await.ok();
    assert_eq!((&call["reason"], &call["rule"]), (&json!("preflight"), &json!("retention")));
    assert_eq!(
        shop.plan(&plan).await["steps"][0]["blockedBy"],
        json!(["`crm` has no `retention` decision"])
    );
}

#[tokio::test]
async fn a_draft_cannot_try_a_never_event_unseen() {
    let rule = "rules: [{ name: never, tools: [send], require: 'false', else: quarantine }]";
    let shop = Shop::open(&[("#policy", rule)]).await;
    let plan =
        shop.draft_of(&shop.clerk, shop.text(&shop.clerk, &[execute("send", "A")]).await).await;
    says(&shop.failures(&shop.clerk, &plan).await, &["policy: "]);
    assert_eq!(shop.entries_of("plan.checked").await[0]["rules"], json!(["never"]));
}
