//! Held calls, for clients without tasks.

use ambit_testkit::Era;
use serde_json::json;

use crate::rig::{ERAS, Rig, call_id, decision, options, pairings, text};

/// A5
#[tokio::test]
async fn a_held_effect_runs_once_however_often_it_is_repeated() {
    pairings(async |rig, era| {
        let held = rig.client(era).await.call("up_refund", json!({"amount": 20})).await;
        let id = call_id(&held);
        assert_eq!(json!([held["isError"], decision(&held)["status"]]), json!([true, "held"]));
        assert!(held.get("structuredContent").is_none());
        assert!([id, "ambit_wait", "repeat"].iter().all(|word| text(&held).contains(word)));

        // A new connection, session and request id.
        let client = rig.client(era).await;
        assert_eq!(call_id(&client.call("up_refund", json!({"amount": 20})).await), id);
        assert_eq!(
            decision(&client.call("ambit_wait", json!({"callId": id})).await)["status"],
            "held"
        );
        assert_eq!(rig.mock.call_count(), 0);

        rig.approve(id).await;
        let repeated = client.call("up_refund", json!({"amount": 20})).await;
        let fetched = client.call("ambit_wait", json!({"callId": id})).await;
        for result in [repeated, fetched] {
            assert_eq!(
                (call_id(&result), &result["structuredContent"]),
                (id, &json!({"amount": 20}))
            );
        }
        assert_eq!(rig.mock.call_count(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_lingering_request_gets_the_result_of_a_quick_approval() {
    let rig =
        Rig::with(options(Era::Modern), |policy| policy["holds"]["wait"] = json!("50s")).await;
    let call = rig.client(Era::Legacy).await.call_request("up_refund", json!({"amount": 20}));
    let call = tokio::spawn(call.send());
    while !call.is_finished() && rig.entries("call.asked").await.is_empty() {}
    rig.approve(rig.entries("call.asked").await[0]["call"].as_str().unwrap()).await;
    assert_eq!(call.await.unwrap().ok()["result"]["structuredContent"]["amount"], 20);
}

#[tokio::test]
async fn a_held_read_is_fetched_only_by_waiting() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client(Era::Legacy).await;
    let held = client.call("up_lookup", json!({"private": true})).await;
    assert!(text(&held).contains("ambit_wait") && !text(&held).contains("repeat"), "{held}");
    rig.approve(call_id(&held)).await;
    let fetched = client.call("ambit_wait", json!({"callId": call_id(&held)})).await;
    assert_eq!(fetched["structuredContent"], json!({"private": true}));
}

/// A5
#[tokio::test]
async fn expiry_is_not_consent() {
    let holds = json!({"wait": "50s", "expire_after": "200ms"});
    let rig = Rig::with(options(Era::Modern), |policy| policy["holds"] = holds).await;
    let result = rig.client(Era::Modern).await.call("up_refund", json!({"amount": 20})).await;
    assert_eq!(json!([result["isError"], decision(&result)["status"]]), json!([true, "expired"]));
    assert_eq!(rig.mock.call_count(), 0);
}

#[tokio::test]
async fn a_rejections_reason_reaches_only_the_agent_that_asked() {
    let rig = Rig::with(options(Era::Modern), |policy| {
        policy["agents"]["reader"]["level"] = json!("propose")
    })
    .await;
    for era in ERAS {
        let client = rig.client(era).await;
        let held = client.call("up_refund", json!({"amount": 20})).await;
        let id = call_id(&held);
        rig.ambit.cli(Some(&rig.dana), &["reject", id, "--reason", "Wrong order."]).await.success();
        let rejected = client.call("ambit_wait", json!({"callId": id})).await;
        assert_eq!(
            json!([rejected["isError"], decision(&rejected)["status"]]),
            json!([true, "rejected"])
        );
        assert!(text(&rejected).contains("Wrong order."));

        let other = rig.reader(era, json!({})).await;
        let theirs = other.call("ambit_wait", json!({"callId": id})).await;
        assert_eq!(theirs, other.call("ambit_wait", json!({"callId": "call_999_0"})).await);
        for result in [theirs, other.call("ambit_wait", json!({"callId": 7})).await] {
            assert_eq!(
                json!([result["isError"], decision(&result)["reason"]]),
                json!([true, "invalid_arguments"])
            );
        }
    }
}
