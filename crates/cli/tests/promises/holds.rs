//! A hold lasts, and its outcome reaches the agent.

use serde_json::json;

use crate::shop::{Shop, decision, id, standing};

const LINGERING: (&str, &str) = ("wait: 0s", "wait: 50s");

#[tokio::test]
async fn a_hold_keeps_its_id_and_deadline_across_a_crash_and_can_still_be_decided() {
    let mut shop = Shop::open(&[]).await;
    let held = shop.hold(20).await;
    shop.restart().await;
    let repeat = shop.hold(20).await;
    assert_eq!((id(&repeat), &repeat["deadline"]), (id(&held), &held["deadline"]));
    assert_eq!(standing(&shop.approve(&shop.omar, id(&held)).await.ok()), "completed");

    shop.restart().await;
    let fetched = shop.ask("refund", json!({"amount": 20})).await;
    assert_eq!((id(&fetched), &fetched["joined"]), (id(&held), &json!(true)));
    assert_eq!(fetched["result"]["structuredContent"], json!({"amount": 20}));
    assert_eq!(shop.sent(), [r#"{"amount":20}"#]);
}

#[tokio::test]
async fn a_hold_outlives_its_client_and_a_repeat_fetches_the_result_once() {
    let shop = Shop::open(&[LINGERING]).await;
    let client = tokio::spawn(shop.asking_over_mcp("refund", json!({"amount": 20})).send());
    let held = shop.first_that_is("held").await;
    client.abort();
    assert!(client.await.unwrap_err().is_cancelled());
    shop.apply(&[(LINGERING.1, LINGERING.0)]).await;
    shop.approve(&shop.omar, id(&held)).await.ok();

    let fetched = shop.ask_over_mcp("refund", json!({"amount": 20.0})).await;
    assert_eq!(id(decision(&fetched)), id(&held));
    assert_eq!(fetched["structuredContent"], json!({"amount": 20}));
    assert_ne!(id(&shop.hold(20).await), id(&held), "once delivered, it is asked anew");
    assert_eq!(shop.sent().len(), 1);
}

#[tokio::test]
async fn a_request_that_lingers_gets_the_result_of_its_approved_call() {
    let shop = Shop::open(&[LINGERING]).await;
    let approve = async { shop.approve(&shop.omar, id(&shop.first_that_is("held").await)).await };
    let (result, _) = tokio::join!(shop.ask_over_mcp("refund", json!({"amount": 20})), approve);
    assert_eq!(standing(decision(&result)), "completed");
    assert_eq!(result["structuredContent"], json!({"amount": 20}));
}

#[tokio::test]
async fn ambit_wait_gives_an_outcome_to_its_asker_alone_and_runs_nothing() {
    let shop = Shop::open(&[("[echo, note]", "[refund]")]).await;
    let held = shop.hold(20).await;
    let waiting = json!({"callId": id(&held)});
    let pending = shop.ask_over_mcp("ambit_wait", waiting.clone()).await;
    assert_eq!((&pending["isError"], id(decision(&pending))), (&json!(true), id(&held)));
    assert_eq!(standing(decision(&pending)), "held needs_approval");
    shop.approve(&shop.omar, id(&held)).await.ok();
    for _ in 0..2 {
        let result = shop.ask_over_mcp("ambit_wait", waiting.clone()).await;
        assert_eq!(result["structuredContent"], json!({"amount": 20}));
    }
    assert_eq!(shop.sent().len(), 1);

    let params = json!({"name": "ambit_wait", "arguments": waiting});
    let other = shop.mcp(&shop.token("intern").await, "tools/call", params).send().await;
    assert!(other.text.contains("no such call") && !other.text.contains("amount"), "{other:?}");
    let last = shop.ledger().await.pop().unwrap();
    assert_eq!((&last["kind"], &last["by"]), (&json!("refused"), &json!("agent:intern")));
}

#[tokio::test]
async fn a_rejections_reason_reaches_the_agent() {
    let shop = Shop::open(&[]).await;
    let held = shop.hold(20).await;
    shop.decide(&shop.omar, &held, "reject", json!({"reason": " "}))
        .await
        .refused(400, "invalid_request");
    shop.decide(&shop.omar, &held, "reject", json!({"reason": "Offer a voucher"})).await.ok();
    for (tool, arguments) in
        [("refund", json!({"amount": 20})), ("ambit_wait", json!({"callId": id(&held)}))]
    {
        let result = shop.ask_over_mcp(tool, arguments).await;
        assert_eq!(
            (standing(decision(&result)), &result["isError"]),
            ("rejected".into(), &json!(true))
        );
        assert!(result["content"].to_string().contains("Offer a voucher"), "{result}");
    }
    assert_eq!(shop.sent().len(), 0);
}

#[tokio::test]
async fn a_hold_that_nobody_decides_expires_and_that_is_never_consent() {
    let shop = Shop::open(&[("wait: 0s", "wait: 50s, expire_after: 200ms")]).await;
    let call = shop.ask("refund", json!({"amount": 20})).await;
    assert_eq!(standing(&call), "expired");
    shop.approve(&shop.omar, id(&call)).await.refused(409, "wrong_state");
    assert_eq!((shop.calls_that_are("held").await.len(), shop.sent().len()), (0, 0));
}
