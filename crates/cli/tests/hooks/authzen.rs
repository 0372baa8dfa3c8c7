use serde_json::{Value, json};

use crate::permits::Desk;

fn tool_call(tool: &str, arguments: Value) -> Value {
    json!({
        "subject": {"type": "agent", "id": "clerk"},
        "action": {"name": "tools/call"},
        "resource": {"type": "tool", "id": tool, "properties": {"arguments": arguments}},
        "context": {"time": "noon"},
    })
}

#[tokio::test]
async fn a_yes_is_a_permit_and_a_hold_is_a_no_until_it_is_approved() {
    let desk = Desk::open().await;
    let metadata = desk.request("GET", "/.well-known/authzen-configuration").send().await.ok();
    let endpoint = metadata["access_evaluation_endpoint"].as_str().unwrap();
    let path = endpoint.strip_prefix(metadata["policy_decision_point"].as_str().unwrap()).unwrap();
    let request = desk.request("POST", path).header("x-request-id", "r-1");
    let stranger = request.clone().send().await;
    assert_eq!((stranger.status, stranger.header("x-request-id")), (401, Some("r-1")));

    let refund = request.token(&desk.clerk).body(tool_call("refund", json!({"order": 1})));
    let held = refund.clone().send().await.ok();
    assert_eq!((&held["decision"], &held["context"]["status"]), (&json!(false), &json!("held")));
    desk.approve(&desk.dana, held["context"]["callId"].as_str().unwrap()).await.ok();
    let permitted = refund.clone().send().await.ok();
    assert_eq!(permitted["decision"], true);
    assert_eq!(refund.send().await.ok()["decision"], false);
    let report = json!({"permit": permitted["context"]["permit"], "outcome": "failed"});
    assert_eq!(desk.post(&desk.clerk, "/v1/permits/report", report).await.ok()["status"], "failed");

    desk.post(&desk.clerk, path, json!({})).await.refused(400, "invalid_request");
    desk.post(&desk.dana, path, tool_call("look", json!({}))).await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_batch_takes_defaults_and_stops_where_its_semantic_says() {
    let desk = Desk::open().await;
    for (semantic, decisions) in [
        ("execute_all", &[true, false, true][..]),
        ("deny_on_first_deny", &[true, false]),
        ("permit_on_first_permit", &[true]),
    ] {
        let owners = ["clerk", "other", "clerk"].iter().enumerate().map(|(at, owner)| {
            json!({"resource": {"type": semantic, "id": at.to_string(), "properties": {"owner": owner}}})
        });
        let batch = json!({
            "subject": {"type": "agent", "id": "clerk"},
            "action": {"name": "can_edit"},
            "evaluations": owners.collect::<Vec<_>>(),
            "options": {"evaluations_semantic": semantic},
        });
        let answer = desk.post(&desk.clerk, "/access/v1/evaluations", batch).await.ok();
        let found =
            answer["evaluations"].as_array().unwrap().iter().map(|it| it["decision"] == true);
        assert_eq!(found.collect::<Vec<_>>(), decisions, "{semantic}");
    }
    let too_many = json!({"evaluations": vec![tool_call("look", json!({})); 101]});
    desk.post(&desk.clerk, "/access/v1/evaluations", too_many)
        .await
        .refused(400, "invalid_request");
}
