use serde_json::{Value, json};

use crate::bureau::{Bureau, text, words};

#[tokio::test]
async fn a_reviewer_gets_facts_gates_and_uncertainty_and_no_model_prompt_or_score() {
    let bureau = Bureau::open(&[]).await;
    let session = bureau.session().await;
    let output =
        bureau.write(&session, json!({"confidence": 0.8765, "uncertainty": "The address."})).await;
    let shown = bureau.look("ruth", &output).await;
    assert_eq!(
        (&shown["citations"][0]["value"], &shown["uncertainty"]),
        (&json!(1517.1), &json!("The address."))
    );
    assert!(shown["citations"][0]["age"].is_string() && shown["hardGates"][0]["passed"] == true);
    let all = format!("{shown}{}", bureau.read("ruth", "reviews").await);
    assert!(
        !["secret-", "north", "0.8765", "http", "bank"].iter().any(|it| all.contains(it)),
        "{all}"
    );
    let record = format!("/v1/outputs/{}/record", text(&output["outputId"]));
    bureau.get(bureau.of("ruth"), &record).await.refused(403, "forbidden");

    let review = format!("/v1/outputs/{}/review", text(&output["outputId"]));
    for token in [&session.token, bureau.of("dana")] {
        let accept = json!({"reviewOutcome": "accepted", "reason": "correct"});
        bureau.post(token, &review, accept).await.refused(403, "forbidden");
    }
    let stranger = bureau.session().await;
    bureau.get(&stranger.token, &review.replace("/review", "")).await.refused(404, "not_found");
}

#[tokio::test]
async fn an_edit_stands_beside_the_original_and_meets_the_same_gates() {
    let bureau = Bureau::open(&[]).await;
    let session = bureau.session().await;
    let output = bureau.write(&session, json!({})).await;
    bureau.edit("rita", &output, "You owe $1,600.").await.refused(409, "failed_check");
    bureau.review("rita", &output, "edited").await.refused(400, "invalid_request");
    let edited =
        bureau.edit("rita", &output, "Kindly pay {{due}} by {{loan.due_date}}.").await.ok();
    assert_eq!(
        words(&edited, "state author content editedBy finalContent"),
        "accepted agent:writer You owe $1,517.10. person:rita Kindly pay 1517.1 by 2027-05-05."
    );
    assert_eq!(edited["review"]["outcome"], "edited");

    let uncited = bureau.write(&session, json!({"content": "You owe $1,517.10."})).await;
    let mut mend = json!({"reviewOutcome": "edited", "finalContent": "You owe $1,517.10."});
    bureau.review_with("rita", &uncited, mend.clone()).await.refused(409, "failed_check");
    mend["evidenceIds"] = json!([bureau.session().await.cite("due")["evidenceId"]]);
    bureau.review_with("rita", &uncited, mend.clone()).await.refused(400, "invalid_request");
    mend["evidenceIds"] = json!([session.cite("due")["evidenceId"]]);
    assert_eq!(bureau.review_with("rita", &uncited, mend).await.ok()["state"], "accepted");
}

#[tokio::test]
async fn second_takes_two_people_who_saw_the_same_text_and_neither_is_its_author() {
    let bureau = Bureau::open(&[("review: before", "review: second, grounding: optional")]).await;
    let output = bureau.write(&bureau.session().await, json!({})).await;
    assert_eq!(bureau.review("rita", &output, "accepted").await.ok()["approvalsOwed"], 1);
    bureau.review("rita", &output, "accepted").await.refused(409, "already_approved");
    let edited = bureau.edit("ravi", &output, "Please pay {{due}}.").await.ok();
    assert_eq!(edited["state"], "held");
    bureau.review("ruth", &output, "accepted").await.refused(409, "digest_mismatch");
    let accept = json!({"reviewOutcome": "accepted", "digest": edited["digest"]});
    assert_eq!(bureau.review_with("rita", &output, accept).await.ok()["state"], "accepted");

    let own = bureau
        .post(bureau.of("rita"), "/v1/outputs", json!({"type": "letter", "content": "Hello."}))
        .await
        .ok();
    bureau.review("rita", &own, "accepted").await.refused(403, "own_request");
    assert_eq!(bureau.review("ravi", &own, "accepted").await.ok()["state"], "held");
}

#[tokio::test]
async fn an_escalation_or_a_disagreement_goes_to_someone_else() {
    let bureau = Bureau::open(&[]).await;
    let output = bureau.write(&bureau.session().await, json!({})).await;
    assert_eq!(bureau.review("rita", &output, "escalated").await.ok()["state"], "escalated");
    assert_eq!(bureau.needs().await, ["escalation"]);
    bureau.review("rita", &output, "accepted").await.refused(409, "already_reviewed");
    assert_eq!(bureau.review("ravi", &output, "accepted").await.ok()["state"], "accepted");

    let disputed = bureau.review("rita", &output, "rejected").await.ok();
    assert_eq!(
        (&disputed["state"], &disputed["review"]["outcome"]),
        (&json!("rejected"), &Value::Null)
    );
    assert_eq!(bureau.needs().await, ["adjudication"]);
    bureau.review("ravi", &output, "rejected").await.refused(409, "already_reviewed");
    let settled = bureau.review("ruth", &output, "accepted").await.ok();
    assert_eq!(settled["state"], "rejected", "no later word brings it back");
    assert_eq!(settled["review"]["outcome"], "accepted");
    assert_eq!(settled["review"]["opinions"][3]["adjudicates"], true);
    assert!(bureau.needs().await.is_empty());
    bureau.review("ruth", &output, "rejected").await.refused(409, "wrong_state");
}

#[tokio::test]
async fn a_held_output_outlives_its_session_and_a_restart_and_keeps_its_task_waiting() {
    let mut bureau = Bureau::open(&[]).await;
    bureau.waive().await;
    let session = bureau.session().await;
    let (output, task) = (bureau.write(&session, json!({})).await, &session.packet["taskId"]);
    bureau.end(&session, "stopped").await.ok();
    bureau.ambit.restart().await;
    assert_eq!(bureau.read("dana", &format!("tasks/{}", text(task))).await["state"], "waiting");
    bureau.review("rita", &output, "accepted").await.ok();

    let next = bureau.take(task, json!({})).await;
    let listed = bureau.get(&next.token, "/v1/outputs").await.ok();
    assert_eq!(bureau.send(&next.token, &listed["items"][0]["finalContent"]).await, "completed");
    let second = bureau.write(&next, json!({})).await;
    bureau.end(&next, "failed").await.ok();
    assert_eq!(bureau.look("rita", &second).await["state"], "cancelled");
    assert!(bureau.needs().await.is_empty());
}

#[tokio::test]
async fn silence_is_never_consent_and_a_stop_keeps_an_output_from_being_made_or_accepted() {
    let bureau = Bureau::open(&[("wait: 0s", "wait: 0s, expire_after: 1500ms")]).await;
    let session = bureau.session().await;
    let output = bureau.write(&session, json!({})).await;
    let stop = json!({"scopeType": "agent", "scopeRef": "writer", "reason": "r"});
    bureau.post(bureau.of("dana"), "/v1/stops", stop).await.ok();
    assert_eq!(bureau.review("rita", &output, "accepted").await.status, 409);
    let another = json!({"type": "letter", "content": "{{due}}", "confidence": 1});
    assert_eq!(bureau.post(&session.token, "/v1/outputs", another).await.status, 409);
    while bureau.look("rita", &output).await["state"] == "held" {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert_eq!(bureau.look("rita", &output).await["state"], "expired");
}
