use ambit_core::{Span, Time};
use ambit_testkit::{Ambit, eventually};
use serde_json::json;

use crate::{
    office::{BINARY, MARKER, Office, text, until, webhook},
    receiver::{Mood, Receiver},
};

#[tokio::test]
async fn a_demotion_stays_open_until_the_agent_is_restored() {
    let office = Office::open(&[]).await;
    office.post(&office.dana, "/v1/agents/clerk/demote", json!({"reason": MARKER})).await.ok();
    assert_eq!(office.queue().await, ["high demotion by_person"]);
    let omars = office.get(&office.omar, "/v1/follow-ups?mine=true").await.ok();
    assert_eq!(omars["items"][0]["about"], "clerk");

    office.post(&office.omar, "/v1/agents/clerk/restore", json!({"reason": MARKER})).await.ok();
    assert_eq!(office.queue().await, [""; 0]);
}

async fn evaluate(office: &Office, action: &str) {
    let cases: Vec<_> = (0..100).map(|id| json!({"id": id.to_string(), "passed": true})).collect();
    let run = json!({"agent": "clerk", "agentVersion": "1", "actions": [action], "cases": cases});
    office.post(&office.dana, "/v1/evals", run).await.ok();
}

#[tokio::test]
async fn a_lapsing_license_is_told_of_and_closes_when_it_is_renewed() {
    let phone = Receiver::start(Mood::Takes).await;
    let told = webhook("phone", "notifications", &phone.url, "person: dana");
    let mut office = Office::on(Ambit::prepare_on(BINARY, "", None), &[told]).await;
    evaluate(&office, "tag").await;
    let entries = office.entries(&office.dana).await;
    let at: Time = text(&entries.iter().find(|it| it["kind"] == "eval.submitted").unwrap()["at"])
        .parse()
        .unwrap();
    office.ambit.kill().await;
    let store = rusqlite::Connection::open(office.path("data/ambit.db")).unwrap();
    let twelve_days_on = "UPDATE licenses SET due = 0, body = replace(body, ?1, ?2)";
    store.execute(twelve_days_on, [at.to_string(), (at - Span::days(12)).to_string()]).unwrap();
    office.ambit.restart().await;

    eventually("the owner is told", || phone.kept().len() == 1).await;
    assert!(phone.each("/data/link")[0].ends_with("/agents/clerk"));
    assert_eq!(office.list("follow-ups").await[0]["actions"], json!(["tag"]));
    assert_eq!(office.queue().await, ["normal license lapsing"]);
    evaluate(&office, "tag").await;
    until("it closes", async || office.queue().await.is_empty()).await;
}
