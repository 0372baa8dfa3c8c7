use std::{fs, os::unix::fs::PermissionsExt};

use ambit_testkit::{Ambit, Database, eventually};
use serde_json::json;

use crate::{
    office::{BINARY, MARKER, Office, webhook},
    receiver::{Mood, Receiver},
};

fn entries_of(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with(r#"{"seq":"#)).collect()
}

fn file(path: &str) -> String {
    format!("archive: {{ send: ledger, file: {path}, every: 0s }}")
}

#[tokio::test]
async fn a_stalled_target_holds_up_nothing_and_catches_up_from_disk_after_a_crash() {
    let target = Receiver::start(Mood::Stalls).await;
    let mut office =
        Office::open(&[webhook("siem", "ledger", &target.url, "every: 0s"), file("copy.jsonl")])
            .await;
    eventually("it is stuck", || target.tries().len() == 1).await;
    let mut calls = tokio::task::JoinSet::new();
    for number in 0..600 {
        let call = json!({"tool": "note", "arguments": {"text": MARKER, "number": number}});
        calls.spawn(office.request("POST", "/v1/calls").token(&office.clerk).body(call).send());
        if calls.len() == 30 {
            assert_eq!(calls.join_next().await.unwrap().unwrap().ok()["status"], "completed");
        }
    }
    assert!(calls.join_all().await.iter().all(|call| call.ok()["status"] == "completed"));
    office.run(&office.dana, "stop agent:chaser --reason Drill.").await.success();
    eventually("the other stream goes on", || office.read_file("copy.jsonl").contains("stop.made"))
        .await;
    assert!(office.destination("siem").await["behind"].as_u64().unwrap() > 1200);

    office.ambit.kill().await;
    target.turn(Mood::Takes);
    office.ambit.restart().await;
    office.caught_up().await;
    office.write("received.jsonl", &target.copy());
    office.export().await;
    let (export, received) = (office.read_file("export.jsonl"), target.copy());
    assert!(
        entries_of(&export).starts_with(&entries_of(&received)) && received.contains("stop.made")
    );
    assert!(target.kept().len() > 1 && target.kept().iter().all(|post| post.body.len() < 1 << 20));
    for copy in ["received.jsonl", "copy.jsonl"] {
        assert!(office.verify(copy).await.success().contains("is intact"));
        office.verify(&format!("export.jsonl --stream {copy}")).await.success();
        assert!(!office.read_file(copy).contains(MARKER));
    }
}

#[tokio::test]
async fn a_piece_that_comes_twice_does_no_harm_and_any_edit_of_the_copy_shows() {
    let target = Receiver::start(Mood::Forgets).await;
    let office = Office::open(&[webhook("siem", "ledger", &target.url, "every: 0s")]).await;
    office.failing("siem").await;
    office
        .run(&office.dana, "destinations --retry siem --skip")
        .await
        .refused("nothing of a stream");
    office.work(2).await;
    target.turn(Mood::Takes);
    office.caught_up().await;
    office.export().await;
    let copy = target.copy();
    assert!(copy.matches(r#"{"seq":0,"#).count() > 1);
    office.write("copy.jsonl", &format!("\u{feff}{}\r\n", copy.replace('\n', "\r\n")));
    office.verify("copy.jsonl").await.success();

    let (ended, first) = (copy.rfind("completed").unwrap(), copy.rfind("policy.changed").unwrap());
    let last_entry = entries_of(&copy).pop().unwrap();
    for (edited, saying) in [
        (format!("{}X{}", &copy[..ended], &copy[ended + 1..]), "does not continue"),
        (
            format!("{}X{}", &copy[..first], &copy[first + 1..]),
            "came a second time, and is different",
        ),
        (copy.replace(last_entry, ""), "the copy lacks entry"),
        (format!("{copy}{{\"note\":1}}\n"), "not one that the stream sends"),
        (copy[..copy.len() - 9].into(), "cut off"),
    ] {
        office.write("copy.jsonl", &edited);
        office.verify("copy.jsonl").await.refused(saying);
    }
}

#[tokio::test]
async fn a_file_waits_for_its_folder_mends_a_torn_line_and_can_be_rotated() {
    let office = Office::open(&[file("logs/copy.jsonl")]).await;
    assert!(office.failing("archive").await["error"].to_string().contains("cannot be written"));
    office.work(1).await;
    fs::create_dir(office.path("logs")).unwrap();
    office.caught_up().await;
    office.write("logs/copy.jsonl", &(office.read_file("logs/copy.jsonl") + r#"{"seq":9"#));
    office.work(1).await;
    office.caught_up().await;
    let older = office.read_file("logs/copy.jsonl");
    fs::remove_file(office.path("logs/copy.jsonl")).unwrap();
    office.work(1).await;
    office.caught_up().await;
    office.write("joined.jsonl", &(older + &office.read_file("logs/copy.jsonl")));
    office.export().await;
    office.verify("export.jsonl --stream logs/copy.jsonl").await.refused("join its pieces");
    office.verify("export.jsonl --stream joined.jsonl").await.success();
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn one_node_sends_at_a_time_and_another_takes_over_when_it_dies() {
    let (database, target) = (Database::fresh(), Receiver::start(Mood::Takes).await);
    let tracker = Receiver::start(Mood::Takes).await;
    let node = || Ambit::prepare_on(BINARY, "", Some(database.url()));
    let destinations = [
        webhook("siem", "ledger", &target.url, "every: 0s"),
        webhook("desk", "follow_ups", &tracker.url, ""),
    ];
    let mut office = Office::on(node(), &destinations).await;
    let first = office.hold("send", 0).await;
    office.caught_up().await;

    let mut other = node();
    fs::create_dir(other.path("data")).unwrap();
    fs::set_permissions(other.path("data"), PermissionsExt::from_mode(0o700)).unwrap();
    for name in ["data/keys", "ambit.yaml", "ambit.lock"] {
        fs::copy(office.path(name), other.path(name)).unwrap();
    }
    other.serve_env.clone_from(&office.serve_env);
    other.restart().await;
    for number in 0..20 {
        other.call(&office.clerk, "note", json!({"number": number})).await;
        office.work(1).await;
        office.caught_up().await;
    }
    std::mem::swap(&mut office.ambit, &mut other);
    other.kill().await;
    office.reject(&first).await;
    office.caught_up().await;

    assert_eq!(tracker.each("/type"), ["follow_up.opened", "follow_up.closed"]);
    let received = target.copy();
    office.export().await;
    assert!(entries_of(&office.read_file("export.jsonl")).starts_with(&entries_of(&received)));
    assert!(received.contains("rejected"));
}
