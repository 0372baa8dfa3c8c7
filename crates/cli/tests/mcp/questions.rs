//! An upstream's requests for input.

use ambit_testkit::Era;
use serde_json::{Value, json};

use crate::{
    client::Events,
    rig::{Rig, call_id, decision, pairings, text},
};

fn can_answer() -> Value {
    json!({"elicitation": {}, "sampling": {}})
}

fn name() -> Value {
    json!({"action": "accept", "content": {"name": "Ada"}})
}

/// The params of the request that answers this `input_required` result.
fn retry(asked: &Value) -> Value {
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let arguments = json!({"a": 1, "b": 2});
    json!({"name": "up_ask", "arguments": arguments, "requestState": asked["requestState"], "inputResponses": {key: name()}})
}

#[tokio::test]
async fn a_question_is_put_in_the_clients_own_era_and_stays_one_call() {
    pairings(async |rig, era| {
        let client = rig.client_with(era, can_answer()).await;
        let call = client.raw_call("up_ask", r#"{"b": 2, "a": 1}"#);
        let (question, result) = if era == Era::Modern {
            let asked = call.send().await.ok()["result"].take();
            assert_eq!(
                json!([asked["resultType"], decision(&asked)["status"]]),
                json!(["input_required", "running"])
            );
            let question = asked["inputRequests"].as_object().unwrap().values().next().unwrap();
            (question.clone(), client.result("tools/call", retry(&asked)).await)
        } else {
            let mut events = Events::open(call).await;
            let question = events.next().await.unwrap();
            assert_eq!(client.tell(json!({"id": question["id"], "result": name()})).await, 202);
            (question, events.next().await.unwrap()["result"].take())
        };
        assert_eq!(question["method"], "elicitation/create");
        assert_eq!(question["params"]["message"], "What is your name?");
        assert_eq!(text(&result), name().to_string());
        assert_eq!(rig.entries("call.asked").await.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_client_is_never_asked_what_it_did_not_declare() {
    pairings(async |rig, era| {
        let client = rig.client_with(era, json!({"sampling": {}})).await;
        let messages = client.call_request("up_ask", json!({})).send().await.messages();
        let [only] = &messages[..] else { panic!("{messages:?}") };
        assert!(
            decision(&only["result"])["status"] == "failed"
                || only["error"]["data"]["status"] == "failed",
            "{only}"
        );
    })
    .await;
}

#[tokio::test]
async fn request_state_is_good_for_one_caller_one_request_and_one_answer() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client_with(Era::Modern, can_answer()).await;
    let asked = client.call("up_ask", json!({"a": 1, "b": 2})).await;
    for (member, value) in [
        ("name", json!("up_echo")),
        ("arguments", json!({"a": 1, "b": 3})),
        ("requestState", json!("asked")),
        ("inputResponses", json!([])),
    ] {
        let mut params = retry(&asked);
        params[member] = value;
        assert_eq!(client.error("tools/call", params).await["code"], -32602, "{member}");
    }
    let other = rig.reader(Era::Modern, can_answer()).await;
    assert_eq!(other.error("tools/call", retry(&asked)).await["code"], -32602);
    assert_eq!(rig.mock.call_count(), 1);

    let first = client.result("tools/call", retry(&asked)).await;
    let mut again = retry(&asked);
    again["inputResponses"]["who"] = json!({"action": "decline"});
    assert_eq!(client.result("tools/call", again).await, first);
    assert_eq!(call_id(&first), call_id(&asked));
    assert_eq!((rig.mock.call_count(), rig.entries("call.asked").await.len()), (2, 1));
}

#[tokio::test]
async fn a_legacy_clients_responses_are_gathered_into_one_answer() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client_with(Era::Legacy, can_answer()).await;
    let request = |message| json!({"method": "elicitation/create", "params": {"message": message}});
    let requests = json!({"a": request("first"), "b": request("second"), "c": request("third")});
    let asks = json!({"result": {"resultType": "input_required", "inputRequests": requests}});
    let mut events =
        Events::open(client.call_request("up_verbatim", json!({"answer": asks.to_string()}))).await;
    let mut ids = Vec::new();
    for message in ["first", "second", "third"] {
        let mut question = events.next().await.unwrap();
        assert_eq!(question["params"]["message"], message);
        ids.push(question["id"].take());
    }

    let other = rig.reader(Era::Legacy, can_answer()).await;
    assert_eq!(other.tell(json!({"id": ids[0], "result": {"n": 9}})).await, 400);
    assert_eq!(client.tell(json!({"id": 1, "result": {"n": 9}})).await, 400);
    for response in [
        json!({"id": ids[2], "result": {"n": 3}}),
        json!({"id": ids[2], "result": {"n": 9}}),
        json!({"id": ids[1], "error": {"code": -1, "message": "No."}}),
        json!({"id": ids[0], "result": {"n": 1}}),
    ] {
        assert_eq!(rig.mock.call_count(), 1);
        assert_eq!(client.tell(response).await, 202);
    }
    assert_eq!(text(&events.next().await.unwrap()["result"]), r#"{"a":{"n":1},"c":{"n":3}}"#);
}
