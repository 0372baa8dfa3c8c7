//! Quality metrics, and the supervised record behind them.

use serde_json::{Value, json};

use crate::desk::{Desk, says, standing, text};

/// Three labels that omar approves, one that he rejects, a refusal, and a declined session.
async fn work(desk: &Desk) -> Vec<Value> {
    let mut calls = Vec::new();
    for number in 0..4 {
        let session = desk.session("common").await;
        let id = desk.label(&session).await["callId"].take();
        let path = format!("/v1/calls/{}/reject", text(&id));
        match number {
            3 => desk.post(&desk.omar, &path, json!({"reason": "No."})).await.ok(),
            _ => desk.approve(&desk.omar, text(&id)).await.ok(),
        };
        desk.end(&session, if number == 3 { "declined" } else { "completed" }).await.ok();
        calls.push(id);
    }
    desk.call(&desk.support, "wipe", json!({})).await;
    calls
}

#[tokio::test]
async fn metrics_split_every_way_and_ground_truth_outranks_an_approval() {
    let desk = Desk::open(&[]).await;
    let calls = work(&desk).await;
    let rates = |row: &Value| {
        ["accuracy", "abstention", "override", "refusals"]
            .map(|key| format!("{}/{}", row[key]["hits"], row[key]["of"]))
    };
    let all = desk.read("quality").await["items"][0].take();
    assert_eq!(
        (rates(&all), &all["safetyEvents"]),
        (["3/4", "1/4", "1/4", "1/5"].map(String::from), &json!(1))
    );
    assert!(all["latencyP95Ms"].is_u64());

    let truth = json!({"about": calls[0], "kind": "incorrect"});
    desk.post(&desk.dana, "/v1/feedback", truth.clone()).await.refused(403, "forbidden");
    desk.post(&desk.ci, "/v1/feedback", truth).await.ok();
    for (by, name) in [
        ("action", "label"),
        ("model", "small-1"),
        ("prompt", "=cmd()"),
        ("policy", "1"),
        ("cohort", "common"),
        ("subgroup", "north"),
        ("reviewer", "omar"),
        ("version", "support@1"),
    ] {
        let quality = desk.read(&format!("quality?by={by}&agent=support")).await;
        let row = quality["items"].as_array().unwrap().iter().find(|row| row["name"] == name);
        assert_eq!(rates(row.unwrap_or_else(|| panic!("{quality}")))[0], "2/4", "{by}");
    }
    says(desk.run(&desk.dana, "quality --by action").await.success(), &["label", "50.0%"]);
    says(
        desk.run(&desk.dana, "quality --by prompt --csv").await.success(),
        &["\n\"'=cmd()\",5,0,4,0.5000,"],
    );
    desk.get(&desk.omar, "/v1/quality?by=action").await.ok();
    for by in ["model", "prompt"] {
        desk.get(&desk.omar, &format!("/v1/quality?by={by}")).await.refused(403, "forbidden");
    }
    desk.get(&desk.dana, "/v1/quality?since=91d").await.refused(400, "invalid_request");
}

#[tokio::test]
async fn approvals_earn_a_license_unless_they_are_rubber_stamps() {
    for (least, want, shown) in
        [("0s", "completed", "12,1.0000,"), ("1h", "held no_eval_run", ",12,yes")]
    {
        let bar = format!("least_review: {least}, min_cases: 12, pass_rate: 0.8");
        let desk = Desk::open(&[("least_review: 0s", &bar)]).await;
        for number in 0..12 {
            let held = desk.call(&desk.support, "label", json!({"n": number})).await;
            desk.approve(&desk.omar, text(&held["callId"])).await.ok();
        }
        assert_eq!(standing(&desk.call(&desk.support, "label", json!({})).await), want);
        says(desk.run(&desk.dana, "quality --reviewers --csv").await.success(), &["omar", shown]);
    }
}
