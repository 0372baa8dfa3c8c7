use ambit_core::Digest;
use serde_json::{Value, json};

use crate::bureau::{Bureau, text};

async fn draws(bureau: &Bureau) -> Vec<Value> {
    let entries = bureau.entries(bureau.of("dana")).await;
    entries.into_iter().filter(|entry| entry["kind"] == "review.drawn").collect()
}

#[tokio::test]
async fn risk_raises_the_rate_over_its_floor_and_an_auditor_can_repeat_every_draw() {
    let bureau = Bureau::open(&[("review: before", "review: sampled")]).await;
    let (session, mut last) = (bureau.session().await, Value::Null);
    for _ in 0..60 {
        last = bureau.write(&session, json!({})).await;
        assert_eq!((&last["state"], &last["review"]), (&json!("accepted"), &Value::Null));
    }
    let task = json!({"sensitivity": "hardship", "subgroups": ["over-65"], "language": "es"});
    let risky = bureau.session_with(task, json!({})).await;
    assert!(!risky.packet.to_string().contains("over-65"));
    let complaint = json!({"about": last["outputId"], "kind": "complaint"});
    bureau.post(&session.token, "/v1/feedback", complaint.clone()).await.refused(403, "forbidden");
    bureau.post(bureau.of("dana"), "/v1/feedback", complaint).await.ok();
    bureau.write(&risky, json!({"confidence": 0.81})).await;

    let draws = draws(&bureau).await;
    let shown = |at: usize| json!([draws[at]["rate"], draws[at]["risks"]]);
    assert_eq!(shown(0), json!([350_000, ["rare_action", "newly_changed"]]));
    assert_eq!(shown(59), json!([50_000, []]));
    assert_eq!(
        shown(60),
        json!([800_000, ["sensitive", "subgroup", "language", "shaky_confidence", "complaint"]])
    );
    for draw in &draws {
        let seed = bureau.read("dana", &format!("sampling/{}", &text(&draw["at"])[..10])).await;
        let (seed, item) = (text(&seed["seed"]), text(&draw["item"]));
        assert_eq!(draw["seed"], Digest::of(&[seed.as_bytes()]).to_string());
        let hash = Digest::of(&[format!("{seed} {item}").as_bytes()]).to_string();
        let roll = u64::from_str_radix(&hash[..16], 16).unwrap() % 1_000_000;
        assert_eq!(draw["drawn"], roll < draw["rate"].as_u64().unwrap());
    }
    let is_queued = |draw: &&Value| draw["drawn"] == true || draw["item"] == last["outputId"];
    assert_eq!(bureau.needs().await.len(), draws.iter().filter(is_queued).count());
    bureau.get(&session.token, "/v1/sampling/2027-01-01").await.refused(403, "forbidden");
    bureau.get(bureau.of("dana"), "/v1/sampling/2999-01-01").await.refused(400, "invalid_request");
}

#[tokio::test]
async fn a_sampled_call_goes_out_and_only_then_can_a_reviewer_see_it() {
    let edits = [
        ("tag: { tier: reversible,", "tag: { tier: reversible, review: sampled,"),
        ("#policy", "sampling: { floor: 1 }"),
    ];
    let bureau = Bureau::open(&edits).await;
    let session = bureau.session().await;
    let held = bureau.call(&session.token, "tag", json!({"label": "late"})).await;
    let path = format!("/v1/calls/{}", text(&held["callId"]));
    bureau.get(bureau.of("ruth"), &path).await.refused(404, "not_found");
    bureau.approve(bureau.of("dana"), text(&held["callId"])).await.ok();
    bureau.waive().await;
    assert_eq!(bureau.call(&session.token, "tag", json!({})).await["status"], "completed");
    assert_eq!(bureau.needs().await, ["sample", "sample"]);

    assert_eq!(bureau.get(bureau.of("ruth"), &path).await.ok()["arguments"]["label"], "late");
    let review = json!({"reviewOutcome": "rejected", "reason": "wrong_fact"});
    let review = bureau.post(bureau.of("ruth"), &format!("{path}/review"), review).await.ok();
    assert_eq!(
        (&review["outcome"], &review["opinions"][0]["reason"]),
        (&json!("rejected"), &json!("wrong_fact"))
    );
    assert_eq!(bureau.needs().await, ["sample"]);
}
