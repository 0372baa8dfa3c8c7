use serde_json::json;

use crate::shop::{Shop, policy};

#[tokio::test]
async fn lifting_one_stop_lifts_no_other() {
    let shop = Shop::open().await;
    let dana = Some(shop.dana.as_str());
    let fleet = shop.cli(dana, &["stop", "fleet", "--reason", "Fire.", "--json"]).await.json();
    shop.cli(dana, &["decline", "support", "--reason", "Rude."]).await.success();
    let lifted =
        shop.cli(dana, &["lift", fleet["stopId"].as_str().unwrap(), "--reason", "Out."]).await;
    assert!(lifted.success().contains("Rude."), "{lifted:?}");
    assert_eq!(shop.call(&shop.agent, "echo", json!({})).await["reason"], "agent_declined");
    assert_eq!(shop.cli(dana, &["stops", "--json"]).await.json()["items"][0]["kind"], "decline");
}

#[tokio::test]
async fn a_waiver_shows_wherever_the_agent_does() {
    let shop = Shop::open().await;
    let dana = Some(shop.dana.as_str());
    shop.hold("assign", json!({})).await;
    assert!(shop.cli(Some(&shop.omar), &["holds"]).await.success().contains("ambit eval submit"));

    shop.cli(dana, &["waive", "support", "--reason", "Pilot.", "--for", "15d"]).await.refused("14");
    shop.cli(dana, &["waive", "support", "--reason", "Pilot.", "--for", "2h"]).await.success();
    assert_eq!(shop.status_of("tag").await, "completed");
    for command in [&["agents"][..], &["agents", "support"]] {
        assert!(shop.cli(dana, command).await.success().contains("waived by dana"));
    }
    shop.cli(dana, &["waive", "support", "--end"]).await.success();
    assert_eq!(shop.status_of("tag").await, "held");
}

#[tokio::test]
async fn an_eval_run_licenses_only_what_was_named() {
    let shop = Shop::open().await;
    let ci = shop.token("ci").await;
    let submit = async |agent, flags: &[&str]| {
        shop.cli(Some(&ci), &[&["eval", "submit", agent, "run.jsonl"], flags].concat()).await
    };
    let cases = |passed: bool| (0..30).map(move |n| json!({"id": n.to_string(), "passed": passed}));
    let lines = |passed| cases(passed).map(|case| format!("{case}\r\n\r\n")).collect::<String>();

    shop.write("run.jsonl", &(lines(true) + "{\"id\":\"x\"}"));
    submit("tagger", &[]).await.refused("run.jsonl:61: missing field `passed`");
    shop.write("run.jsonl", &lines(false));
    submit("tagger", &[]).await.refused("0 of 30");

    shop.write("run.jsonl", &format!("\u{feff}{}", lines(true)));
    submit("support", &[]).await.refused("--action");
    assert_eq!(submit("tagger", &["--json"]).await.json()["actions"], json!(["tag"]));

    let body =
        json!({"agent": "support", "actions": ["tag"], "cases": cases(true).collect::<Vec<_>>()});
    shop.write("run.jsonl", &format!("{body:#}"));
    submit("tagger", &[]).await.refused("a run of `support`");
    submit("support", &[]).await.success();
    assert_eq!(shop.status_of("tag").await, "completed");
    assert_eq!(shop.status_of("assign").await, "held");
}

#[tokio::test]
async fn apply_never_silently_undoes_a_change_made_through_the_api() {
    let shop = Shop::open().await;
    let dana = Some(shop.dana.as_str());
    let same = shop.cli(dana, &["apply", "-c", "./ambit.yaml", "--yes", "--json"]).await.json();
    assert_eq!(same["changed"], false);

    let mut source = shop.get(&shop.dana, "/v1/policy").await.ok()["source"].take();
    source["config"]["text"] = json!(policy(&shop.upstream).replace(r#"["*"]"#, "[tag]"));
    shop.post(&shop.dana, "/v1/changes", json!({"source": source, "baseVersion": 1})).await.ok();
    shop.cli(dana, &["apply", "--yes"]).await.refused("--replace 2");
    assert_eq!(shop.status_of("echo").await, "denied");

    shop.cli(Some(&shop.omar), &["apply", "--yes", "--replace", "2"]).await.refused("forbidden");
    shop.cli(dana, &["apply", "--yes", "--replace", "2"]).await.success();
    assert_eq!(shop.status_of("echo").await, "completed");
}
