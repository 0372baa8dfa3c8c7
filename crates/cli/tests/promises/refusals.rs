//! Nothing by default, and never more than the budget.

use serde_json::json;

use crate::shop::{Shop, race, standing};

#[tokio::test]
async fn what_is_unlisted_or_cannot_be_judged_is_denied_and_recorded() {
    let shop = Shop::open(&[]).await;
    let rows = [
        ("unlisted", "{}", "denied not_granted"),
        ("tag", r#"{"share":0}"#, "denied rule_error"),
        ("refund", "{}", "denied rule_error"),
        ("refund", r#"{"amount":5000.0000000000000001}"#, "denied rule_error"),
        ("refund", r#"{"amount":5001}"#, "denied rule"),
        ("refund", r#"{"amount":"9000"}"#, "denied invalid_arguments"),
        ("refund", r#"{"amount":1,"amount":9000}"#, "denied invalid_arguments"),
        ("refund", r#"{"amount":1,"Amount":9000}"#, "denied invalid_arguments"),
        ("refund", r#""{\"amount\":1}""#, "denied invalid_arguments"),
        ("disconnect", "{}", "denied rule_error"),
    ];
    for (tool, arguments, want) in rows {
        let body = format!(r#"{{"tool":"{tool}","arguments":{arguments}}}"#);
        let call = shop.asking(tool, json!({})).body(body).send().await.ok();
        assert_eq!(standing(&call), want, "{tool} {arguments}");
    }
    let ledger = shop.ledger().await;
    let recorded = ledger.iter().filter(|entry| entry["kind"] == "call.asked").map(standing);
    assert_eq!(recorded.collect::<Vec<_>>(), rows.map(|(.., want)| want));
    assert_eq!(shop.sent().len(), 0);
}

#[tokio::test]
async fn a_revoked_token_fails_its_next_call_though_one_is_still_running() {
    let shop = Shop::open(&[]).await;
    let token = shop.get(&shop.agent, "/v1/me").await.ok()["via"].take();
    let running = tokio::spawn(shop.asking("slow", json!({"ms": 300})).send());
    shop.until_sent(1).await;
    let path = format!("/v1/tokens/{}", token.as_str().unwrap());
    shop.request("DELETE", &path).token(&shop.dana).send().await.ok();
    shop.asking("echo", json!({})).send().await.refused(401, "unauthenticated");
    assert_eq!(standing(&running.await.unwrap().ok()), "completed");
    assert_eq!(shop.asking_over_mcp("echo", json!({})).send().await.status, 401);
    assert_eq!(shop.sent().len(), 1);
    let ledger = shop.ledger().await;
    assert!(ledger.iter().any(|it| it["code"] == "unauthenticated" && it["via"] == token));
}

#[tokio::test]
async fn racing_calls_never_exceed_a_budget_and_a_crash_does_not_renew_it() {
    let mut shop = Shop::open(&[("tool_calls: 1000000", "tool_calls: 37")]).await;
    let calls = (0..200).map(|n| shop.asking(["echo", "note"][n % 2], json!({"n": n})));
    let answers: Vec<_> = race(calls).await.iter().map(|reply| standing(&reply.ok())).collect();
    let count = |want: &str| answers.iter().filter(|answer| *answer == want).count();
    assert_eq!((count("completed"), count("denied budget_exhausted")), (37, 163));

    shop.restart().await;
    shop.agent = shop.token("support").await;
    let denied = shop.ask("echo", json!({})).await;
    assert_eq!(standing(&denied), "denied budget_exhausted");
    assert!(denied["renewsAt"].is_string());
    assert_eq!(shop.sent().len(), 37);
}

#[tokio::test]
async fn acting_alone_takes_a_license_or_an_owners_waiver_that_the_tenant_allows() {
    let shop = Shop::open(&[]).await;
    let ci = shop.token("ci").await;
    let tag = async |n: u32| standing(&shop.ask("tag", json!({"share": 1, "n": n})).await);
    let waive = async |token, lasts| {
        let body = json!({"reason": "first day", "expiresIn": lasts});
        shop.post(token, "/v1/agents/support/waiver", body).await
    };
    waive(&shop.omar, "1d").await.refused(403, "forbidden");
    waive(&shop.dana, "15d").await.refused(400, "invalid_request");
    assert_eq!(tag(1).await, "held no_eval_run");
    waive(&shop.dana, "14d").await.ok();
    assert_eq!(tag(2).await, "completed");
    shop.apply(&[("holds:", "licenses: { waivers: false }\nholds:")]).await;
    waive(&shop.dana, "1d").await.refused(403, "waivers_forbidden");

    let cases: Vec<_> = (0..100).map(|n| json!({"id": n.to_string(), "passed": n > 0})).collect();
    let run = json!({"agent": "support", "agentVersion": "1", "actions": ["tag"], "cases": cases});
    shop.post(&shop.agent, "/v1/evals", run.clone()).await.refused(403, "forbidden");
    assert_eq!(tag(3).await, "held no_eval_run");
    shop.post(&ci, "/v1/evals", run).await.ok();
    assert_eq!(tag(4).await, "completed");
    assert_eq!(tag(1).await, "held no_eval_run", "a license releases no hold");
}
