use serde_json::json;

use crate::office::{MARKER, Office, text};

#[tokio::test]
async fn a_plan_needs_a_person_while_it_is_in_review_or_blocked() {
    let office = Office::open(&[]).await;
    let step =
        json!({"kind": "execute", "summary": MARKER, "tool": "send", "arguments": {"to": MARKER}});
    let plan = office
        .post(&office.clerk, "/v1/plans", json!({"intent": MARKER, "steps": [step]}))
        .await
        .ok();
    let id = text(&plan["planId"]);
    let act = async |token: &str, verb: &str, body| {
        office.post(token, &format!("/v1/plans/{id}/{verb}"), body).await.ok()
    };
    let omars =
        async || office.get(&office.omar, "/v1/follow-ups?mine=true").await.ok()["items"].take();
    assert_eq!(office.queue().await, [""; 0]);

    act(&office.clerk, "request-review", json!({})).await;
    assert_eq!(office.queue().await, ["normal plan in_review"]);
    assert_eq!(omars().await[0]["path"], format!("/plans/{id}"));
    assert!(!omars().await.to_string().contains(MARKER));
    let shown = office.get(&office.omar, &format!("/v1/plans/{id}")).await.ok();
    act(&office.omar, "approve", json!({"digest": shown["digest"]})).await;
    assert_eq!(office.queue().await, [""; 0]);

    // It refers to no evidence, so its preflight fails.
    act(&office.clerk, "apply", json!({})).await;
    assert_eq!(office.queue().await, ["normal plan blocked"]);
    assert_eq!((omars().await, office.list("follow-ups?mine=true").await.len()), (json!([]), 1));
    act(&office.dana, "stop", json!({"stopReason": "policy_denied", "reason": "No."})).await;
    assert_eq!(office.queue().await, [""; 0]);
}
