//! A plan's approval is for its exact listed calls, once each, by those who could approve them.

use serde_json::{Value, json};

use crate::shop::{Shop, execute, text};

fn numbered(count: usize) -> Vec<Value> {
    let refund = |n| json!({"kind": "execute", "summary": "s", "tool": "refund", "arguments": {"id": "A", "n": n}});
    (0..count).map(refund).collect()
}

#[tokio::test]
async fn one_approval_lets_twenty_listed_calls_run_with_no_hold() {
    let shop = Shop::open(&[]).await;
    let plan = shop.approved(&numbered(20)).await;
    assert!(shop.sent("refund").is_empty(), "approving runs nothing");
    for n in 0..10 {
        // Other key order, and so the same values.
        let body = format!(r#"{{"tool":"refund","arguments":{{"n":{n},"id":"A"}}}}"#);
        let call = shop.request("POST", "/v1/calls").token(&shop.clerk).body(body).send().await;
        assert_eq!(call.ok()["status"], "completed");
    }
    assert_eq!(shop.apply(&shop.token("otto").await, &plan).await, ["completed"; 10].join(", "));
    assert_eq!(shop.sent("refund").len(), 20);
    let shown = shop.plan(&plan).await;
    assert_eq!(
        (&shown["state"], &shown["steps"][19]["reference"]),
        (&json!("completed"), &json!("RF-A"))
    );

    let asked = shop.entries_of("call.asked").await;
    let planned: Vec<_> = asked.iter().filter(|it| it["planned"]["plan"] == plan).collect();
    assert_eq!(planned.len(), 20);
    for (call, at) in planned.iter().zip(1..) {
        assert_eq!((&call["status"], &call["by"]), (&json!("running"), &json!("agent:clerk")));
        assert_eq!(
            (&call["planned"]["step"], &call["planned"]["approvedBy"]),
            (&json!(at), &json!(["omar"]))
        );
        assert_eq!(call["planned"]["appliedBy"] == "person:otto", at > 10);
    }
    let why = shop.cli(Some(&shop.dana), &["why", text(&planned[0]["call"])]).await;
    assert!(why.success().contains("omar approved it with the plan"), "{}", why.success());
}

#[tokio::test]
async fn whatever_departs_from_the_plan_is_held_as_usual() {
    let shop = Shop::open(&[]).await;
    let plan =
        shop.approved(&[execute("refund", "A"), execute("tag", "A"), execute("untag", "A")]).await;
    let held = "held needs_approval";
    assert_eq!(shop.tries("refund", "B").await, held, "other arguments");
    let more = shop.call(&shop.clerk, "refund", json!({"id": "A", "amount": 1})).await;
    assert_eq!(more["status"], "held", "one more argument");
    let other = shop.call(&shop.token("plain").await, "refund", json!({"id": "A"})).await;
    assert_eq!(other["status"], "held", "another caller");
    let early = shop.call(&shop.clerk, "untag", json!({"id": "A"})).await;
    assert_eq!(early["status"], "held", "out of its turn");
    assert_eq!(shop.tries("refund", "A").await, "completed");
    assert_eq!(shop.tries("refund", "A").await, held, "a second time");

    // Approved by itself, the early call uses its step up.
    shop.approve(&shop.omar, text(&early["callId"])).await.ok();
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed");
    assert_eq!(shop.standing(&plan).await, "completed: done, done, done");
    assert_eq!(["refund", "tag", "untag"].map(|tool| shop.sent(tool).len()), [1; 3]);
}

#[tokio::test]
async fn a_call_that_was_held_before_it_was_planned_does_not_run_twice() {
    let shop = Shop::open(&[]).await;
    let held = shop.call(&shop.clerk, "refund", json!({"id": "A"})).await;
    let plan = shop.approved(&[execute("refund", "A"), execute("disconnect", "A")]).await;
    shop.approve(&shop.omar, text(&held["callId"])).await.refused(409, "wrong_state");
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed, unknown no_reply");
    assert_eq!(shop.sent("refund").len(), 1);

    let again = shop.text(&shop.clerk, &[execute("disconnect", "A")]).await;
    let again = shop.draft_of(&shop.clerk, again).await;
    shop.act(&shop.clerk, &again, "submit", json!({})).await.refused(409, "wrong_state");
}

#[tokio::test]
async fn arguments_are_approved_and_sent_digit_for_digit() {
    let shop = Shop::open(&[("plans:\n", "plans:\n  grounding: optional\n")]).await;
    let exact = r#"{"id":"A","amount":12345678901234567890.10}"#;
    let body = format!(
        r#"{{"intent":"i","steps":[{{"kind":"execute","summary":"s","tool":"refund","arguments":{exact}}}]}}"#
    );
    let draft = shop.request("POST", "/v1/plans").token(&shop.clerk).body(body).send().await.ok();
    let plan = text(&draft["planId"]);
    shop.act(&shop.clerk, plan, "request-review", json!({})).await.ok();
    assert!(shop.agree(&shop.omar, plan).await.text.contains(exact));
    let near = format!(r#"{{"tool":"refund","arguments":{}}}"#, exact.replace(".10", ".11"));
    let near = shop.request("POST", "/v1/calls").token(&shop.clerk).body(near).send().await.ok();
    assert_eq!(near["status"], "held");
    assert_eq!(shop.apply(&shop.clerk, plan).await, "completed");
    assert_eq!(shop.sent("refund"), [exact]);
}

#[tokio::test]
async fn each_call_needs_its_own_approvers_and_their_count() {
    let shop = Shop::open(&[
        ("refund: {", "refund: { approvals: 2,"),
        ("send: {", "send: { approvers: [olga],"),
    ])
    .await;
    let (olga, plan) = (
        shop.token("olga").await,
        shop.in_review(&[execute("refund", "A"), execute("send", "A")]).await,
    );
    let stale = json!({"digest": "0".repeat(64)});
    shop.act(&shop.omar, &plan, "approve", stale).await.refused(409, "digest_mismatch");
    shop.agree(&shop.clerk, &plan).await.refused(403, "forbidden");
    shop.agree(&shop.dana, &plan).await.refused(403, "forbidden");

    let part = shop.agree(&shop.omar, &plan).await.ok();
    assert_eq!(
        (&part["state"], &part["approvals"][0]["steps"]),
        (&json!("in_review"), &json!([1]))
    );
    assert!(part["steps"][1]["arguments"].is_null(), "the other call is not his to see");
    shop.agree(&shop.omar, &plan).await.refused(409, "already_approved");
    shop.act(&shop.clerk, &plan, "apply", json!({})).await.refused(409, "wrong_state");
    assert_eq!(shop.agree(&olga, &plan).await.ok()["state"], "approved");
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed, completed");
    assert_eq!(shop.mail.call_count(), 1);
}

#[tokio::test]
async fn nobody_approves_their_own_plan() {
    let shop = Shop::open(&[]).await;
    let plan =
        shop.review_of(&shop.omar, shop.text(&shop.omar, &[execute("refund", "A")]).await).await;
    shop.agree(&shop.omar, &plan).await.refused(403, "own_request");
    shop.agree(&shop.token("olga").await, &plan).await.ok();
    assert_eq!(shop.apply(&shop.omar, &plan).await, "completed");
}

#[tokio::test]
async fn a_hand_over_in_a_plan_needs_its_proof_and_becomes_its_approvers_act() {
    let shop = Shop::open(&[]).await;
    let plan = shop.in_review(&[execute("refund", "A"), execute("wipe", "A")]).await;
    assert_eq!(shop.agree(&shop.omar, &plan).await.ok()["state"], "in_review");
    shop.agree(&shop.omar, &plan).await.refused(403, "passkey_required");

    shop.change(&[("wipe: { tier: irreversible,", "wipe: { tier: irreversible, proof: token,")])
        .await;
    shop.agree(&shop.omar, &plan).await.ok();
    let applied = shop.act(&shop.clerk, &plan, "apply", json!({})).await.ok();
    let call = shop
        .get(&shop.dana, &format!("/v1/calls/{}", text(&applied["calls"][1]["callId"])))
        .await
        .ok();
    assert_eq!(
        (&call["status"], &call["takenBy"], &call["planId"]),
        (&json!("completed"), &json!("omar"), &json!(plan))
    );
}

#[tokio::test]
async fn an_approval_lapses_when_the_policy_comes_to_ask_for_more() {
    let from = "refund: { tier: external,";
    for (to, wanted) in [
        ("refund: { tier: external, approvals: 2,", "held needs_approval"),
        ("refund: { tier: external, approvers: [olga],", "held needs_approval"),
        ("refund: { tier: external, proof: passkey,", "held needs_approval"),
        ("refund: { tier: irreversible, proof: token,", "held person_only"),
    ] {
        let shop = Shop::open(&[]).await;
        shop.approved(&[execute("refund", "A")]).await;
        shop.change(&[(from, to)]).await;
        assert_eq!(shop.tries("refund", "A").await, wanted, "{to}");
    }
}

#[tokio::test]
async fn an_approved_call_still_meets_stops_limits_rules_and_a_supervisor() {
    let limit = "limits: [{ name: few, tools: [refund], max: 1, window: 1d }]";
    let shop = Shop::open(&[("#policy", limit)]).await;
    let plan = shop.in_review(&numbered(2)).await;
    let stop = json!({"scopeType": "tool", "scopeRef": "refund", "reason": "r"});
    let lift = async |made: Value| {
        let path = format!("/v1/stops/{}/lift", text(&made["stopId"]));
        shop.post(&shop.dana, &path, json!({"reason": "r"})).await.ok()
    };
    let made = shop.post(&shop.dana, "/v1/stops", stop.clone()).await.ok();
    shop.agree(&shop.omar, &plan).await.refused(409, "stopped");
    lift(made).await;
    shop.agree(&shop.omar, &plan).await.ok();
    let made = shop.post(&shop.dana, "/v1/stops", stop).await.ok();
    assert_eq!(shop.apply(&shop.dana, &plan).await, "denied stopped");
    lift(made).await;
    assert_eq!(shop.apply(&shop.dana, &plan).await, "completed, denied limit_reached");
    assert_eq!(shop.standing(&plan).await, "approved: done, blocked budget_exhausted");

    shop.change(&[(limit, "rules: [{ name: small, tools: [refund], require: args.n < 1 }]")]).await;
    assert_eq!(shop.apply(&shop.dana, &plan).await, "denied rule");
    shop.change(&[("args.n < 1", "args.n < 9")]).await;
    shop.post(&shop.omar, "/v1/watches", json!({"target": "clerk", "stepIn": true})).await.ok();
    assert_eq!(shop.apply(&shop.dana, &plan).await, "held needs_approval");
    assert_eq!(shop.sent("refund").len(), 1);
}

#[tokio::test]
async fn each_listed_call_runs_once_however_many_race_to_apply_it() {
    let shop = Shop::open(&[]).await;
    let mut text = shop.text(&shop.clerk, &numbered(10)).await;
    text["anyOrder"] = true.into();
    let plan = shop.review_of(&shop.clerk, text).await;
    shop.agree(&shop.omar, &plan).await.ok();
    let mut racers = tokio::task::JoinSet::new();
    for n in (0..10).rev() {
        let apply = shop.request("POST", &format!("/v1/plans/{plan}/apply")).token(&shop.dana);
        let own = json!({"tool": "refund", "arguments": {"id": "A", "n": n}});
        racers.spawn(shop.request("POST", "/v1/calls").token(&shop.clerk).body(own).send());
        racers.spawn(apply.body("{}").send());
    }
    racers.join_all().await;
    shop.comes_to(&plan, &format!("completed: {}", ["done"; 10].join(", "))).await;
    assert_eq!(shop.sent("refund").len(), 10);
}

#[tokio::test]
async fn an_approver_can_take_a_yes_back_and_the_author_hears_why() {
    let shop = Shop::open(&[]).await;
    let plan = shop.approved(&[execute("refund", "A"), execute("tag", "A")]).await;
    let early = shop.call(&shop.clerk, "tag", json!({"id": "A"})).await;
    shop.act(&shop.omar, &plan, "reject", json!({"reason": "Wrong order."})).await.ok();
    let told = shop.get(&shop.clerk, &format!("/v1/plans/{plan}")).await.ok();
    assert_eq!(
        (&told["stopReason"], &told["reason"]),
        (&json!("reviewer_rejected"), &json!("Wrong order."))
    );
    let early = shop.get(&shop.dana, &format!("/v1/calls/{}", text(&early["callId"]))).await.ok();
    assert_eq!((&early["status"], &early["reason"]), (&json!("cancelled"), &json!("plan_stopped")));
    assert_eq!(shop.tries("refund", "A").await, "held needs_approval");
}

#[tokio::test]
async fn a_restore_stops_every_plan_since_its_calls_may_have_run() {
    let mut shop = Shop::open(&[]).await;
    let plan = shop.approved(&[execute("refund", "A")]).await;
    shop.cli(None, &["backup", "copy"]).await.success();
    assert_eq!(shop.apply(&shop.clerk, &plan).await, "completed");
    shop.ambit.terminate().await;
    let empty = shop.database.is_some().then(ambit_testkit::Database::fresh);
    shop.ambit.database_url = empty.as_ref().map(ambit_testkit::Database::url);
    shop.cli(None, &["restore", "copy"]).await.success();
    shop.ambit.restart().await;
    shop.dana = shop.token("dana").await;
    assert_eq!(
        shop.standing(&plan).await,
        "stopped deployment_unsupported: skipped deployment_unsupported"
    );
}
