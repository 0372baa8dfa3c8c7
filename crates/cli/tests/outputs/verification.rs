use ambit_testkit::Reply;
use serde_json::{Value, json};

use crate::bureau::{Bureau, Session, text};

const VERIFIERS: &str = "agents:
  joiner: { model_family: north, verifies: { as: integrating, outputs: [letter] } }
  twin: { model_family: North, verifies: { as: adversarial, outputs: [letter] } }
  critic: { model_family: south, verifies: { as: adversarial, outputs: [letter] } }";

async fn verify(
    bureau: &Bureau,
    agent: &str,
    session: &Session,
    output: &Value,
    approved: bool,
) -> Reply {
    let path = format!("/v1/outputs/{}/verify", text(&output["outputId"]));
    let finding = json!({"approved": approved, "findings": "f", "evidenceIds": [session.cite("due")["evidenceId"]]});
    bureau.post(&bureau.token(agent).await, &path, finding).await
}

#[tokio::test]
async fn it_takes_both_verifiers_and_they_never_stand_in_for_a_person() {
    let bureau =
        Bureau::open(&[("agents:", VERIFIERS), ("collect: {", "collect: { verified: true,")]).await;
    let session = bureau.session().await;
    bureau.end(&session, "completed").await.refused(409, "work_owed");
    let output = bureau.write(&session, json!({})).await;
    verify(&bureau, "twin", &session, &output, true).await.refused(404, "not_found");
    let path = format!("/v1/outputs/{}/verify", text(&output["outputId"]));
    let mut finding = json!({"approved": true, "findings": "f", "evidenceIds": [session.cite("due")["evidenceId"]]});
    bureau.post(&session.token, &path, finding.clone()).await.refused(409, "not_eligible");
    finding["evidenceIds"] = json!([]);
    bureau
        .post(&bureau.token("critic").await, &path, finding)
        .await
        .refused(400, "invalid_request");

    assert_eq!(
        verify(&bureau, "joiner", &session, &output, true).await.ok()["verifiersOwed"],
        json!(["adversarial"])
    );
    bureau.end(&session, "completed").await.refused(409, "work_owed");
    assert_eq!(verify(&bureau, "critic", &session, &output, true).await.ok()["state"], "held");
    bureau.end(&session, "completed").await.ok();
    assert_eq!(bureau.review("rita", &output, "accepted").await.ok()["state"], "accepted");
}

#[tokio::test]
async fn a_person_does_not_stand_in_for_a_verifier_and_one_objection_rejects_it() {
    let bureau =
        Bureau::open(&[("agents:", VERIFIERS), ("review: before", "verified: true")]).await;
    let session = bureau.session().await;
    let output = bureau.write(&session, json!({})).await;
    verify(&bureau, "joiner", &session, &output, true).await.ok();
    let edited = bureau.edit("rita", &output, "Pay {{due}}.").await.ok();
    assert_eq!(
        (&edited["state"], &edited["verifiersOwed"]),
        (&json!("held"), &json!(["integrating", "adversarial"]))
    );
    verify(&bureau, "critic", &session, &output, true).await.refused(409, "digest_mismatch");

    let second = bureau.write(&session, json!({})).await;
    assert_eq!(verify(&bureau, "critic", &session, &second, false).await.ok()["state"], "rejected");
}
