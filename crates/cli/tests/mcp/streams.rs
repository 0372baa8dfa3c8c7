//! Streams of list changes.

use ambit_testkit::Era;
use serde_json::{Value, json};

use crate::{
    client::Events,
    rig::{ERAS, Rig, pairings},
};

/// Gives the first message with this method.
async fn until(events: &mut Events, method: &str) -> Value {
    loop {
        let message = events.next().await.expect("the stream ended");
        if message["method"] == method {
            return message;
        }
    }
}

/// A subscription ends with its result, and a session's stream just ends.
async fn assert_ends(mut events: Events, era: Era) {
    if era == Era::Modern {
        assert_eq!(events.next().await.unwrap()["result"]["resultType"], "complete");
    }
    assert_eq!(events.next().await, None);
}

#[tokio::test]
async fn changes_of_policy_and_of_upstreams_are_announced() {
    pairings(async |rig, era| {
        let client = rig.client(era).await;
        let mut events = client.listen().await;
        rig.apply(|policy| policy["agents"]["worker"]["tools"] = json!(["up_echo"])).await;
        let notice = until(&mut events, "notifications/tools/list_changed").await;
        let tag = &notice["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"];
        assert_eq!(tag.is_number(), era == Era::Modern);
        assert_eq!(client.tool_names().await, ["up_echo"]);

        let mut events = client.listen().await;
        rig.mock.announce("prompts");
        rig.mock.announce("resources");
        // Only the session asked for changes of prompts.
        let first = if era == Era::Legacy { "prompts" } else { "resources" };
        assert_eq!(
            events.next().await.unwrap()["method"],
            format!("notifications/{first}/list_changed")
        );
    })
    .await;
}

#[tokio::test]
async fn a_stream_ends_on_revocation_without_another_word() {
    for era in ERAS {
        let rig = Rig::new(Era::Modern).await;
        let events = rig.client(era).await.listen().await;
        rig.revoke_worker().await;
        rig.apply(|policy| policy["agents"]["worker"]["tools"] = json!([])).await;
        assert_ends(events, era).await;
    }
}

#[tokio::test]
async fn streams_end_cleanly_on_shutdown() {
    let mut rig = Rig::new(Era::Modern).await;
    let legacy = rig.client(Era::Legacy).await.listen().await;
    let modern = rig.client(Era::Modern).await.listen().await;
    assert!(rig.ambit.terminate().await.success());
    assert_ends(legacy, Era::Legacy).await;
    assert_ends(modern, Era::Modern).await;
}

/// U7
#[tokio::test]
async fn one_agent_cannot_take_every_stream_or_leak_any() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client(Era::Legacy).await;
    let mut open = Vec::new();
    for _ in 0..256 {
        open.push(client.listen().await);
    }
    let refused = client.http("GET").send().await;
    assert!(refused.status == 503 && refused.text.contains("256"), "{}", refused.text);
    rig.reader(Era::Modern, json!({})).await.listen().await;

    open.clear();
    let reopened = async { while client.http("GET").open().await.unwrap().status() != 200 {} };
    tokio::time::timeout(std::time::Duration::from_secs(60), reopened).await.unwrap();
}
