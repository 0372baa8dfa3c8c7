//! Calls that run or are refused.

use ambit_testkit::{Era, eventually};
use serde_json::{Value, json};

use crate::rig::{ERAS, Rig, decision, pairings, text};

#[tokio::test]
async fn a_call_runs_in_every_pairing_of_eras() {
    pairings(async |rig, era| {
        let client = rig.client(era).await;
        let reply = client.call_request("up_echo", json!({"n": 1})).send().await;
        assert_eq!(reply.header("content-type"), Some("application/json"));
        let result = &reply.ok()["result"];
        assert_eq!(result["structuredContent"], json!({"n": 1}));
        assert_eq!(result["resultType"].as_str(), (era == Era::Modern).then_some("complete"));
        assert_eq!(
            json!([decision(result)["status"], decision(result)["tier"]]),
            json!(["completed", "read"])
        );
        assert_eq!(rig.entries("call.asked").await[0]["call"], decision(result)["callId"]);
        assert_eq!(rig.mock.calls_to("echo").len(), 1);
        assert!(!format!("{:?}", rig.mock.received()).contains(&rig.worker));

        let failed = client.call("up_fail", json!({})).await;
        assert_eq!(
            json!([failed["isError"], decision(&failed)["status"]]),
            json!([true, "failed"])
        );
        let error = client.error("tools/call", json!({"name": "up_rpc_error"})).await;
        assert_eq!(json!([error["code"], error["data"]["status"]]), json!([-32000, "failed"]));
    })
    .await;
}

/// P5
#[tokio::test]
async fn the_list_and_the_gate_agree() {
    let rig = Rig::new(Era::Modern).await;
    for era in ERAS {
        let worker = rig.client(era).await.tool_names().await;
        assert!(worker.is_sorted() && worker.contains(&"ambit_wait".into()));
        assert!(worker.contains(&"up_refund".into()) && !worker.contains(&"up_secret".into()));

        // Nothing of its can be held, and its level rules out `up_refund`.
        let reader = rig.reader(era, json!({})).await;
        assert_eq!(reader.tool_names().await, ["up_ask", "up_counter", "up_echo", "up_progress"]);
        let mut errors = Vec::new();
        for name in ["up_secret", "up_nothing", "secret", "ambit_wait"] {
            let mut error = reader.error("tools/call", json!({"name": name})).await;
            assert!(error["data"]["callId"].take().is_string());
            errors.push(error);
        }
        assert_eq!(
            json!([errors[0]["code"], errors[0]["data"]["reason"]]),
            json!([-32602, "not_granted"])
        );
        assert!(errors.iter().all(|error| *error == errors[0]), "{errors:#?}");
        let above = reader.call("up_refund", json!({"amount": 1})).await;
        assert_eq!(decision(&above)["reason"], "above_level");
    }
    assert_eq!(rig.mock.call_count(), 0);
}

/// W7
#[tokio::test]
async fn a_refusal_is_a_tool_error_that_says_why_and_what_next() {
    let rig = Rig::with(crate::rig::options(Era::Modern), |policy| {
        policy["agents"]["reader"]["budget"] = json!({"tool_calls": 0});
    })
    .await;
    let check = |result: Value, reason: &str, says: &str| {
        let said = text(&result);
        assert_eq!(json!([result["isError"], decision(&result)["reason"]]), json!([true, reason]));
        assert!(result.get("structuredContent").is_none());
        assert!(
            said.contains(says) && said.contains("did not run") && said.contains("Next:"),
            "{said}"
        );
        assert!(
            ["ambit ", "/v1", "lift", "waive"].iter().all(|word| !said.contains(word)),
            "{said}"
        );
    };
    let clients = [rig.client(Era::Legacy).await, rig.client(Era::Modern).await];
    for client in &clients {
        check(client.call("up_refund", json!({"amount": 900})).await, "rule", "Too much.");
        check(client.call("up_refund", json!("{}")).await, "invalid_arguments", "JSON object");
        assert_eq!(decision(&client.call("up_echo", json!({})).await)["status"], "completed");
    }
    let reader = rig.reader(Era::Modern, json!({})).await;
    check(reader.call("up_echo", json!({})).await, "budget_exhausted", "renews at 20");
    rig.ambit
        .cli(Some(&rig.dana), &["stop", "agent:worker", "--reason", "a drill"])
        .await
        .success();
    for client in &clients {
        check(client.call("up_echo", json!({})).await, "agent_paused", "Stop working");
    }
    assert_eq!(rig.mock.call_count(), 2);
}

/// U6
#[tokio::test]
async fn progress_reaches_its_own_call_under_the_callers_token() {
    pairings(async |rig, era| {
        let client = rig.client(era).await;
        let call = |label: &str| {
            let (arguments, meta) = (json!({"label": label}), json!({"progressToken": label}));
            client.request("tools/call", json!({"name": "up_progress", "arguments": arguments, "_meta": meta})).send()
        };
        let (first, second) = tokio::join!(call("first"), call("second"));
        for (reply, label) in [(first, "first"), (second, "second")] {
            let messages = reply.messages();
            let progress = messages.iter().filter(|message| message["method"] == "notifications/progress");
            let progress: Vec<_> = progress.map(|message| message["params"].clone()).collect();
            let step = |step| json!({"progressToken": label, "progress": step, "total": 3, "message": label});
            assert_eq!(progress, [1, 2, 3].map(step));
            assert_eq!(reply.json()["result"]["structuredContent"]["label"], label);
        }
    })
    .await;
}

#[tokio::test]
async fn a_modern_client_hears_logs_only_if_it_asks() {
    let rig = Rig::new(Era::Legacy).await;
    let client = rig.client(Era::Modern).await;
    for (level, logs) in [(Value::Null, 0), (json!("error"), 0), (json!("debug"), 1)] {
        let params =
            json!({"name": "up_progress", "_meta": {"io.modelcontextprotocol/logLevel": level}});
        assert_eq!(client.request("tools/call", params).send().await.messages().len(), logs + 1);
    }
}

#[tokio::test]
async fn a_client_cancels_in_the_way_of_its_era() {
    pairings(async |rig, era| {
        let client = rig.client(era).await;
        let (request, message) = client.parts("tools/call", json!({"name": "up_hang"}));
        let call = tokio::spawn(request.body(&message).send());
        eventually("the call arrived", || rig.mock.call_count() == 1).await;
        if era == Era::Modern {
            call.abort();
        } else {
            let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": message["id"]}});
            // The same request id in another session names another request.
            assert_eq!(rig.client(era).await.tell(cancel.clone()).await, 202);
            assert!(rig.entries("call.cancelling").await.is_empty());
            assert_eq!(client.tell(cancel).await, 202);
            assert_eq!(decision(&call.await.unwrap().ok()["result"])["status"], "cancelled");
        }
        eventually("the upstream was told", || rig.mock.cancellations() == 1).await;
    })
    .await;
}

#[tokio::test]
async fn a_legacy_client_that_hangs_up_has_not_cancelled() {
    let rig = Rig::new(Era::Modern).await;
    let call = rig.client(Era::Legacy).await.call_request("up_slow", json!({"ms": 500}));
    let call = tokio::spawn(call.send());
    eventually("the call arrived", || rig.mock.call_count() == 1).await;
    call.abort();
    let ended = async {
        loop {
            match rig.entries("call.ended").await.pop() {
                Some(ended) => return ended,
                None => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
            }
        }
    };
    let ended = tokio::time::timeout(std::time::Duration::from_secs(60), ended).await.unwrap();
    assert_eq!(ended["status"], "completed");
}

#[tokio::test]
async fn a_silent_call_still_gets_its_first_byte() {
    let rig = Rig::new(Era::Modern).await;
    let response =
        rig.client(Era::Modern).await.call_request("up_hang", json!({})).open().await.unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    drop(response);
    eventually("hanging up on the stream cancelled it", || rig.mock.cancellations() == 1).await;
}
