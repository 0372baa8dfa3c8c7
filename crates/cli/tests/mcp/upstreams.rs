//! Upstreams that fail, forget or keep state.

use ambit_testkit::{Era, Mock, Options};
use serde_json::json;

use crate::{
    client::Client,
    rig::{Rig, decision, reads_only, serve, text},
};

/// U1
#[tokio::test]
async fn bad_upstreams_do_not_hide_a_healthy_one() {
    let good = Mock::stdio("stdio_mock", Options::new(Era::Legacy));
    let down = Mock::http(Options::new(Era::Modern)).await;
    let missing = json!({"command": "./no-such-program"});
    let mut ambit = serve(&reads_only(
        json!({"good": good.config(), "down": down.config(), "missing": missing}),
    ))
    .await;
    assert!(ambit.log().contains("missing"), "{}", ambit.log());
    down.refuse_with(Some(503));
    ambit.restart().await;

    let client =
        Client::connect(&ambit, &ambit.token("worker").await, Era::Modern, json!({})).await;
    assert!(client.tool_names().await.contains(&"good_echo".into()));
    assert_eq!(decision(&client.call("good_echo", json!({})).await)["status"], "completed");
    let failed = client.call("down_echo", json!({})).await;
    assert_eq!(json!([failed["isError"], decision(&failed)["reason"]]), json!([true, "not_sent"]));
    assert!(text(&failed).contains("did not run"));

    down.refuse_with(None);
    for _ in 0..300 {
        if decision(&client.call("down_echo", json!({})).await)["status"] == "completed" {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    assert_eq!(down.call_count(), 1);
}

/// U1
#[tokio::test]
async fn an_upstream_that_never_answers_does_not_hold_up_the_list() {
    let good = Mock::http(Options::new(Era::Modern)).await;
    let silent = json!({"command": "sleep", "args": ["60"], "timeout": "1s"});
    let ambit = serve(&reads_only(json!({"good": good.config(), "silent": silent}))).await;
    let client =
        Client::connect(&ambit, &ambit.token("worker").await, Era::Legacy, json!({})).await;
    assert!(client.tool_names().await.contains(&"good_echo".into()));
    assert!(ambit.log().contains("silent"), "{}", ambit.log());
}

/// U5
#[tokio::test]
async fn an_upstream_that_forgets_its_session_costs_the_client_nothing() {
    let rig = Rig::new(Era::Legacy).await;
    let client = rig.client(Era::Legacy).await;
    client.call("up_echo", json!({})).await;
    rig.mock.forget_sessions();
    assert_eq!(decision(&client.call("up_echo", json!({})).await)["status"], "completed");
    assert_eq!(rig.mock.call_count(), 2);
}

/// U6
#[tokio::test]
async fn agents_share_an_upstreams_state_only_if_that_is_configured() {
    for (shared, counts) in [(false, ["1", "1", "2"]), (true, ["1", "2", "3"])] {
        let edit =
            |policy: &mut serde_json::Value| policy["upstreams"]["up"]["shared"] = json!(shared);
        let rig = Rig::with(crate::rig::options(Era::Legacy), edit).await;
        let (worker, reader) =
            (rig.client(Era::Modern).await, rig.reader(Era::Legacy, json!({})).await);
        for (client, count) in [&worker, &reader, &worker].into_iter().zip(counts) {
            assert_eq!(text(&client.call("up_counter", json!({})).await), count);
        }
    }
}
