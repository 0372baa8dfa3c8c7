use ambit_testkit::{Ambit, eventually};
use serde_json::json;

use crate::{
    office::{BINARY, MARKER, Office, policy, text, until, webhook},
    receiver::{Mood, Receiver},
};

#[tokio::test]
async fn a_tracker_hears_of_everything_in_order_after_an_outage_and_a_crash() {
    let tracker = Receiver::start(Mood::Answers(503)).await;
    let mut office = Office::open(&[webhook("desk", "follow_ups", &tracker.url, "")]).await;
    let call = office.hold("send", 0).await;
    let id = office.follow_up(&call).await;
    office.run(&office.dana, &format!("assign {id} omar")).await.success();
    office.reject(&call).await;
    assert_eq!(office.failing("desk").await["error"], "it answered 503 Service Unavailable");
    office.ambit.restart().await;
    tracker.turn(Mood::Takes);
    office.caught_up().await;

    assert_eq!(
        tracker.each("/type"),
        ["follow_up.opened", "follow_up.changed", "follow_up.closed"]
    );
    assert_eq!(tracker.each("/data/about"), [&*call; 3]);
    assert_eq!(tracker.each("/data/assignee"), ["-", "omar", "omar"]);
    assert_eq!(tracker.each("/data/reference"), ["-", "OPS-1", "OPS-1"]);
    let (tries, kept) = (tracker.tries(), tracker.kept());
    assert_eq!(tries[0].header("webhook-id"), kept[0].header("webhook-id"));
    assert_ne!(kept[0].header("webhook-id"), kept[1].header("webhook-id"));
    assert!(
        office
            .run(&office.dana, &format!("follow-ups {id}"))
            .await
            .success()
            .contains("OPS-1 (desk)")
    );
    assert!(office.destination("desk").await["trouble"].is_null());
    assert!(!office.log().contains(MARKER));
}

#[tokio::test]
async fn a_tracker_that_is_gone_needs_a_person_who_can_retry_or_skip() {
    let tracker = Receiver::start(Mood::Answers(410)).await;
    let office =
        Office::open(&[webhook("desk", "follow_ups", &tracker.url, "about: [held_call]")]).await;
    let (_, second) = (office.hold("send", 0).await, office.hold("send", 1).await);
    assert!(office.failing("desk").await["retryAt"].is_null());
    assert_eq!(office.queue().await[0], "high destination");
    assert!(office.run(&office.dana, "destinations").await.success().contains("410 Gone"));

    office.run(&office.omar, "destinations --retry desk").await.refused("operator");
    office.run(&office.dana, "destinations --retry desk").await.success();
    until("it fails again", async || office.destination("desk").await["trouble"]["failures"] == 2)
        .await;
    assert_eq!(tracker.tries().len(), 2);
    tracker.turn(Mood::Takes);
    office.run(&office.dana, "destinations --retry desk --skip").await.success();
    office.caught_up().await;
    assert_eq!(tracker.each("/data/about"), [second]);
    assert_eq!(office.list("follow-ups?kind=destination").await.len(), 0);
    let entries = office.entries(&office.dana).await;
    assert_eq!(entries.iter().filter(|it| it["skipped"] == true).count(), 1);
}

#[tokio::test]
async fn a_follow_up_that_becomes_a_trackers_kind_opens_there() {
    let (tasks, sessions) =
        (Receiver::start(Mood::Takes).await, Receiver::start(Mood::Takes).await);
    let office = Office::open(&[
        webhook("tasks", "follow_ups", &tasks.url, "about: [task]"),
        webhook("sessions", "follow_ups", &sessions.url, "about: [session]"),
    ])
    .await;
    let task = office.task().await;
    for _ in 0..2 {
        office.end(&office.attempt(&task).await, "failed").await;
    }
    office.caught_up().await;
    assert_eq!(tasks.each("/type"), ["follow_up.opened"]);
    assert_eq!(sessions.each("/type"), ["follow_up.opened", "follow_up.closed"].repeat(2));
}

#[tokio::test]
async fn the_outbox_keeps_only_what_is_open_and_a_new_tracker_gets_that() {
    let tracker = Receiver::start(Mood::Takes).await;
    let office = Office::on(Ambit::prepare_on(BINARY, "", None), &[]).await;
    office.reject(&office.hold("send", 0).await).await;
    let open = office.hold("send", 1).await;
    let store = rusqlite::Connection::open(office.path("data/ambit.db")).unwrap();
    let count =
        || store.query_row("SELECT count(*) FROM notices", [], |row| row.get::<_, i64>(0)).unwrap();
    eventually("spent notices are dropped", || count() == 1).await;

    let desk = webhook("desk", "follow_ups", &tracker.url, "about: [held_call]");
    office.write("ambit.yaml", &policy(office.upstream.url(), &[desk]));
    let change = office.run(&office.dana, "apply --yes --json").await.json();
    let approve = format!("approve {} --yes", text(&change["change"]["changeId"]));
    office.run(&office.token("otto").await, &approve).await.success();
    office.caught_up().await;
    assert_eq!(tracker.each("/data/about"), [open]);
    assert_eq!(tracker.kept()[0].json()["data"]["tenant"], json!("default"));
}
