use serde_json::json;

use crate::bureau::{Bureau, text, words};

const LIVE: [(&str, &str); 2] = [
    ("tag: { tier: reversible,", "tag: { tier: reversible, review: live,"),
    ("review: before", "review: live"),
];

#[tokio::test]
async fn live_work_runs_only_while_watched_and_its_supervisor_can_step_in_or_stop_it() {
    let bureau = Bureau::open(&LIVE).await;
    bureau.waive().await;
    let (session, other, ruth) =
        (bureau.session().await, bureau.session().await, bureau.of("ruth"));
    let tag = async |token: &str, n: u8| {
        words(&bureau.call(token, "tag", json!({"n": n})).await, "status reason")
    };
    let watch = async |more: Option<bool>| {
        bureau.post(ruth, "/v1/watches", json!({"target": session.id, "stepIn": more})).await.ok()
    };
    assert_eq!(tag(&session.token, 0).await, "denied unwatched");
    assert_eq!(bureau.write(&session, json!({})).await["state"], "held");

    watch(None).await;
    assert_eq!(tag(&session.token, 1).await, "completed");
    assert_eq!(tag(&other.token, 2).await, "denied unwatched");
    assert_eq!(bureau.write(&session, json!({})).await["state"], "accepted");
    let seen = watch(Some(true)).await;
    assert_eq!(
        (&seen["calls"][0]["arguments"], &seen["outputs"][0]["content"]),
        (&json!({"n": 1}), &json!("You owe $1,517.10."))
    );
    assert_eq!(bureau.write(&session, json!({})).await["state"], "held");
    let held = bureau.call(&session.token, "tag", json!({"n": 3})).await;
    assert_eq!(words(&held, "status reason"), "held stepped_in");

    let path = format!("/v1/watches/{}", session.id);
    bureau.request("DELETE", &path).token(ruth).send().await.ok();
    let approved = bureau.approve(bureau.of("dana"), text(&held["callId"])).await.ok();
    assert_eq!(words(&approved, "status reason"), "denied unwatched");
    watch(Some(false)).await;
    assert_eq!(tag(&session.token, 4).await, "completed");
    bureau.post(ruth, &format!("{path}/stop"), json!({"reason": "It is off course."})).await.ok();
    assert_eq!(tag(&session.token, 5).await, "denied stopped");
    assert_eq!(bureau.upstream.calls_to("tag").len(), 2);
}

#[tokio::test]
async fn a_persons_own_live_call_needs_someone_else_to_watch() {
    let bureau = Bureau::open(&LIVE).await;
    let (rita, watch) = (bureau.of("rita"), json!({"target": "rita"}));
    bureau.post(rita, "/v1/watches", watch.clone()).await.refused(403, "own_request");
    assert_eq!(bureau.call(rita, "tag", json!({})).await["reason"], "unwatched");
    bureau.post(bureau.of("ruth"), "/v1/watches", watch).await.ok();
    assert_eq!(bureau.call(rita, "tag", json!({})).await["status"], "completed");
}
