use serde_json::json;

use crate::shop::Shop;

#[tokio::test]
async fn an_approver_sees_everything_and_only_that_runs() {
    let shop = Shop::open().await;
    let filler = "é".repeat(5000);
    let id = shop.hold("refund", json!({"note": filler, "to": "a\u{202e}b\u{9b}"})).await;
    let other = shop.hold("refund", json!({"amount": 2000})).await;

    shop.cli(None, &["holds"]).await.refused("--as");
    let holds = shop.cli(Some(&shop.omar), &["holds"]).await;
    assert!(holds.success().contains("é… (+"), "{holds:?}");
    let approved = shop.cli(Some(&shop.omar), &["approve", &id, "--yes"]).await;
    assert!(approved.success().contains(&filler));
    assert!(approved.stdout.contains(r#""to": "a\u{202e}b\u{9b}""#));
    shop.cli(Some(&shop.omar), &["reject", &other, "--reason", "Too much."]).await.success();

    assert_eq!(shop.upstream.call_count(), 1);
    assert!(shop.upstream.calls()[0].arguments.contains(&filler));
    shop.cli(Some(&shop.omar), &["approve", &other, "--yes"]).await.refused("is rejected");
    assert!(shop.cli(Some(&shop.dana), &["why", &other]).await.success().contains("Too much."));
}

#[tokio::test]
async fn nothing_is_loosened_on_the_folders_authority_without_a_terminal() {
    let shop = Shop::open().await;
    let id = shop.hold("refund", json!({})).await;
    let stop =
        shop.cli(None, &["stop", "agent:tagger", "--reason", "r", "--as", "dana", "--json"]).await;
    let stop = stop.json()["stopId"].as_str().unwrap().to_owned();
    shop.write("run.jsonl", r#"{"id":"1","passed":true}"#);
    let before = shop.entries(&shop.dana).await.len();

    for command in [
        format!("approve {id} --as omar"),
        format!("approve {id} --as omar --yes"),
        format!("resolve {id} --outcome failed --reason r --as dana"),
        format!("lift {stop} --reason r --as dana"),
        "waive support --reason r --as dana".into(),
        "eval submit tagger run.jsonl --as dana".into(),
    ] {
        shop.cli(None, &command.split(' ').collect::<Vec<_>>()).await.refused("at a terminal");
    }
    shop.cli(Some(&shop.omar), &["approve", &id]).await.refused("--yes");
    assert_eq!(shop.entries(&shop.dana).await.len(), before);
}

#[tokio::test]
async fn an_unknown_outcome_is_listed_and_resolved() {
    let shop = Shop::open().await;
    assert_eq!(shop.status_of("disconnect").await, "unknown");
    let unknown =
        shop.cli(Some(&shop.dana), &["calls", "--status", "unknown", "--json"]).await.json();
    let id = unknown["items"][0]["callId"].as_str().unwrap();
    let resolve = ["resolve", id, "--outcome", "completed", "--reason", "It is there.", "--json"];
    assert_eq!(shop.cli(Some(&shop.dana), &resolve).await.json()["status"], "completed");
}

#[tokio::test]
async fn wrong_usage_exits_with_2() {
    let shop = ambit_testkit::Ambit::prepare(crate::shop::BINARY, "");
    for command in ["approve 12", "stop support --reason r", "stop fleet", "waive support"] {
        let ran = shop.cli(None, &command.split(' ').collect::<Vec<_>>()).await;
        assert_eq!(ran.code, 2, "{ran:?}");
    }
}
