//! Held calls, for clients that declare tasks.

use ambit_testkit::Era;
use serde_json::{Value, json};

use crate::rig::{Rig, call_id, decision, options, text};

pub fn declared() -> Value {
    json!({"extensions": {"io.modelcontextprotocol/tasks": {}}, "elicitation": {}})
}

/// A5
#[tokio::test]
async fn a_hold_is_a_task_that_outlives_the_process() {
    let mut rig =
        Rig::with(options(Era::Legacy), |policy| policy["holds"]["wait"] = json!("1h")).await;
    let client = rig.client_with(Era::Modern, declared()).await;
    assert_eq!(client.call("up_echo", json!({})).await["resultType"], "complete");
    let task = client.call("up_refund", json!({"amount": 20})).await;
    assert_eq!(
        json!([task["resultType"], task["status"], task["taskId"]]),
        json!(["task", "working", call_id(&task)])
    );
    assert!(
        task["createdAt"].is_string()
            && task["lastUpdatedAt"].is_string()
            && task.get("ttlMs").is_some()
    );

    rig.ambit.restart().await;
    let (client, id) =
        (rig.client_with(Era::Modern, declared()).await, json!({"taskId": task["taskId"]}));
    assert_eq!(client.result("tasks/get", id.clone()).await["status"], "working");
    rig.approve(call_id(&task)).await;
    let done = client.result("tasks/get", id).await;
    assert_eq!(json!([done["resultType"], done["status"]]), json!(["complete", "completed"]));
    assert_eq!(done["result"]["structuredContent"], json!({"amount": 20}));
    assert_eq!(decision(&done["result"])["status"], "completed");
    assert_eq!(rig.mock.calls_to("refund").len(), 1);
}

#[tokio::test]
async fn each_ending_has_its_task_status() {
    let held = json!({"tier": "external"});
    let rig =
        Rig::with(options(Era::Modern), |policy| policy["tools"]["up_rpc_error"] = held).await;
    let client = rig.client_with(Era::Modern, declared()).await;
    let get =
        async |task: &Value| client.result("tasks/get", json!({"taskId": task["taskId"]})).await;

    let cancelled = client.call("up_refund", json!({"amount": 1})).await;
    for _ in 0..2 {
        client.result("tasks/cancel", json!({"taskId": cancelled["taskId"]})).await;
    }
    assert_eq!(get(&cancelled).await["status"], "cancelled");
    assert_eq!(rig.ambit.approve(&rig.dana, call_id(&cancelled)).await.status, 409);

    let rejected = client.call("up_refund", json!({"amount": 2})).await;
    rig.ambit
        .cli(Some(&rig.dana), &["reject", call_id(&rejected), "--reason", "No."])
        .await
        .success();
    let rejected = get(&rejected).await;
    assert_eq!(
        json!([rejected["status"], rejected["result"]["isError"]]),
        json!(["completed", true])
    );

    let failed = client.call("up_rpc_error", json!({})).await;
    rig.approve(call_id(&failed)).await;
    let failed = get(&failed).await;
    assert_eq!(json!([failed["status"], failed["error"]["code"]]), json!(["failed", -32000]));
    assert!(rig.mock.calls_to("refund").is_empty());
}

#[tokio::test]
async fn a_task_is_only_for_its_own_agent_and_only_if_declared() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client_with(Era::Modern, declared()).await;
    let task = client.call("up_refund", json!({"amount": 20})).await;
    let params = json!({"taskId": task["taskId"], "inputResponses": {}});
    let (other, plain) = (rig.reader(Era::Modern, declared()).await, rig.client(Era::Modern).await);
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_eq!(other.error(method, params.clone()).await["code"], -32602, "{method}");
        assert_eq!(client.error(method, json!({"taskId": "nonsense"})).await["code"], -32602);
        let reply = plain.request(method, params.clone()).send().await;
        assert_eq!(json!([reply.status, reply.json()["error"]["code"]]), json!([400, -32021]));
    }
    assert_eq!(client.result("tasks/get", params).await["status"], "working");

    let legacy = rig.client_with(Era::Legacy, declared()).await;
    assert_eq!(legacy.call("up_refund", json!({"amount": 20})).await["isError"], true);
}

#[tokio::test]
async fn a_tasks_question_is_answered_with_an_update() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client_with(Era::Modern, declared()).await;
    let id = json!({"taskId": call_id(&client.call("up_ask", json!({})).await)});
    let task = client.result("tasks/get", id.clone()).await;
    assert_eq!(task["status"], "input_required");
    assert_eq!(
        client.result("tasks/get", id.clone()).await["inputRequests"],
        task["inputRequests"]
    );

    let key = task["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let responses = json!({key: {"action": "decline"}, "unknown": {}});
    client
        .result("tasks/update", json!({"taskId": id["taskId"], "inputResponses": responses}))
        .await;
    let mut task = client.result("tasks/get", id.clone()).await;
    while task["status"] == "working" {
        task = client.result("tasks/get", id.clone()).await;
    }
    assert_eq!(text(&task["result"]), r#"{"action":"decline"}"#);
}
