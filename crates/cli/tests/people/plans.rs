//! A plan's hand-over is approved with a passkey, as the call alone would be.

use ambit_core::plan::PlanState;
use ambit_runtime::api::Approve;
use serde_json::json;

use crate::office::{Office, text};

#[tokio::test]
async fn a_hand_over_in_a_plan_runs_once_its_plan_has_been_signed_for() {
    let office = Office::open("").await;
    let plans = r#"plans:
  grounding: optional
  systems: { bank: { source_owner: allow, classification: internal, retention: 1d } }
agents:
  clerk: { plans: true,"#;
    office.change("", &[("agents:\n  clerk: {", plans)]).await.ok();
    let (mut omar, mut key) = office.with_passkey("omar").await;
    let plan =
        json!({"intent": "i", "steps": [{"kind": "execute", "summary": "s", "tool": "wipe"}]});
    let draft = office.node.post(&office.clerk, "/v1/plans", plan).await.ok();
    let id = text(&draft["planId"]);
    let path = |verb| format!("/v1/plans/{id}/{verb}");
    let plan = office.node.post(&office.clerk, &path("request-review"), json!({})).await.ok();

    let purpose = json!({"purpose": "approve", "about": id, "digest": plan["digest"]});
    let answer = key.get(&omar.challenge(purpose).await.ok());
    let signer = omar.caller().await.unwrap().with_passkey(&answer.to_string()).unwrap();
    let approval = Approve { digest: text(&plan["digest"]).parse().unwrap() };
    let approved = signer.approve_plan(id.parse().unwrap(), approval).await.unwrap();
    assert_eq!(approved.state, PlanState::Approved);

    let applied = office.node.post(&office.clerk, &path("apply"), json!({})).await.ok();
    let call = office.read(&format!("calls/{}", text(&applied["calls"][0]["callId"]))).await;
    assert_eq!((&call["status"], &call["takenBy"]), (&json!("completed"), &json!("omar")));
}
