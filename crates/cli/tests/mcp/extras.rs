//! Resources and prompts.

use ambit_testkit::Era;
use serde_json::json;

use crate::{
    client::Events,
    rig::{ERAS, Rig, decision, pairings},
};

fn not_found(era: Era) -> i64 {
    if era == Era::Legacy { -32002 } else { -32602 }
}

#[tokio::test]
async fn granted_resources_and_prompts_are_recorded_reads() {
    pairings(async |rig, era| {
        let client = rig.client(era).await;
        let list = async |method| client.result(method, json!({})).await;
        assert_eq!(list("resources/list").await["resources"][0]["uri"], "mock://greeting");
        assert_eq!(list("resources/templates/list").await["resourceTemplates"][0]["name"], "item");
        assert_eq!(list("prompts/list").await["prompts"][0]["name"], "up_greet");

        let read = client.result("resources/read", json!({"uri": "mock://items/7"})).await;
        assert_eq!(read["contents"][0]["text"], "Hello from mock://items/7");
        assert_eq!(read["ttlMs"].as_u64(), (era == Era::Modern).then_some(0));
        let prompt = client
            .result("prompts/get", json!({"name": "up_greet", "arguments": {"name": "Ada"}}))
            .await;
        assert_eq!(prompt["messages"][0]["content"]["text"], "Greet Ada");
        let asked = rig.entries("call.asked").await;
        assert_eq!(
            json!([asked[0]["call"], asked[1]["call"]]),
            json!([decision(&read)["callId"], decision(&prompt)["callId"]])
        );

        let missing = client.error("resources/read", json!({"uri": "mock://nothing"})).await;
        assert_eq!(missing["code"], not_found(era));
    })
    .await;
}

/// P5
#[tokio::test]
async fn without_a_grant_they_are_neither_listed_nor_read() {
    let rig = Rig::new(Era::Modern).await;
    for era in ERAS {
        let reader = rig.reader(era, json!({})).await;
        for (method, member) in [
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
            ("prompts/list", "prompts"),
        ] {
            assert_eq!(reader.result(method, json!({})).await[member], json!([]));
        }
        let read = reader.error("resources/read", json!({"uri": "mock://greeting"})).await;
        assert_eq!(
            json!([read["code"], read["data"]["reason"]]),
            json!([not_found(era), "not_granted"])
        );
        let prompt = reader.error("prompts/get", json!({"name": "up_greet"})).await;
        assert_eq!(
            json!([prompt["code"], prompt["data"]["reason"]]),
            json!([-32602, "not_granted"])
        );
    }

    rig.ambit
        .cli(Some(&rig.dana), &["stop", "agent:worker", "--reason", "a drill"])
        .await
        .success();
    let stopped = rig
        .client(Era::Modern)
        .await
        .error("resources/read", json!({"uri": "mock://greeting"}))
        .await;
    assert_eq!(
        json!([stopped["code"], stopped["data"]["reason"]]),
        json!([-31000, "agent_paused"])
    );
    assert!(
        rig.mock.requests("resources/read").is_empty()
            && rig.mock.requests("prompts/get").is_empty()
    );
}

#[tokio::test]
async fn a_completion_is_a_recorded_read_under_the_same_grant() {
    pairings(async |rig, era| {
        let argument = json!({"name": "name", "value": "Ad"});
        let of = |reference| json!({"ref": reference, "argument": argument});
        let prompt = of(json!({"type": "ref/prompt", "name": "up_greet"}));
        let template = of(json!({"type": "ref/resource", "uri": "mock://items/{id}"}));
        let (client, reader) = (rig.client(era).await, rig.reader(era, json!({})).await);
        for (params, value) in [(prompt, "Ad greet"), (template, "Ad mock://items/{id}")] {
            let completed = client.result("completion/complete", params.clone()).await;
            assert_eq!(completed["completion"]["values"], json!([value]));
            assert_eq!(decision(&completed)["tier"], "read");
            let refused = reader.error("completion/complete", params).await;
            assert_eq!(refused["data"]["reason"], "not_granted");
        }
        assert_eq!(rig.mock.requests("completion/complete").len(), 2);
    })
    .await;
}

#[tokio::test]
async fn a_subscriber_hears_of_the_granted_resources_that_it_named() {
    pairings(async |rig, era| {
        let client = rig.client(era).await;
        let mut events = if era == Era::Legacy {
            let events = client.listen().await;
            client.result("resources/subscribe", json!({"uri": "mock://greeting"})).await;
            let refused = client.error("resources/subscribe", json!({"uri": "other://a"})).await;
            assert_eq!(refused["code"], -32002);
            events
        } else {
            let filter = json!({"resourceSubscriptions": ["mock://greeting", "other://a"]});
            let listen = client.request("subscriptions/listen", json!({"notifications": filter}));
            let mut events = Events::open(listen).await;
            let accepted = &events.next().await.unwrap()["params"]["notifications"];
            assert_eq!(*accepted, json!({"resourceSubscriptions": ["mock://greeting"]}));
            events
        };
        // The subscription upstream is made in the background.
        let announcing = async {
            loop {
                for uri in ["mock://items/1", "other://a", "mock://greeting"] {
                    rig.mock.announce_update(uri);
                }
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
        };
        let hearing = async {
            loop {
                let heard = events.next().await.unwrap();
                if heard["method"] == "notifications/resources/updated" {
                    break heard;
                }
            }
        };
        let heard = tokio::select! { heard = hearing => heard, never = announcing => never };
        assert_eq!(heard["params"]["uri"], "mock://greeting");
    })
    .await;
}
