use std::fs;

use ambit_testkit::{Ambit, Reply};
use serde_json::{Value, json};

use crate::desk::{self, Desk, Session, example_file};

fn prepare() -> Ambit {
    let ambit = desk::prepare("lending");
    for name in ["ambit.lock", "ambit.test.yaml", "loan_book.py"] {
        fs::copy(example_file("lending").join(name), ambit.path(name)).unwrap();
    }
    ambit
}

fn task(loan: &str) -> Value {
    json!({ "taskType": "collections", "subject": loan, "objective": "Remind the borrower." })
}

async fn draft(desk: &Desk, session: &Session, content: &str) -> Value {
    let draft = json!({ "type": "reminder", "content": content, "confidence": 0.9 });
    desk.ambit.post(&session.token, "/v1/outputs", draft).await.ok()
}

async fn accept(desk: &Desk, output: &Value) -> Reply {
    let path = format!("/v1/outputs/{}/review", output["outputId"].as_str().unwrap());
    let review = json!({ "reviewOutcome": "accepted", "reason": "correct" });
    desk.ambit.post(&desk.approver, &path, review).await
}

/// The arguments that send a reminder which has been drafted and reviewed.
async fn reminder(desk: &Desk, session: &Session) -> Value {
    let output = draft(desk, session, "${{past_due | money}} is overdue on your loan.").await;
    let text = accept(desk, &output).await.ok()["finalContent"].take();
    json!({ "loan_id": session.opened["packet"]["subject"], "text": text })
}

#[tokio::test]
async fn the_lending_policy_passes_its_own_tests_and_its_lock_is_current() {
    let ambit = prepare();
    assert!(ambit.cli(None, &["test"]).await.success().ends_with(" 0 failed.\n"));
    let pinned = || fs::read_to_string(ambit.path("ambit.lock")).unwrap();
    let committed = pinned();
    ambit.cli(None, &["lock"]).await.success();
    assert_eq!(pinned(), committed);
}

#[tokio::test]
async fn collections_tasks_run_from_packet_to_ending_and_the_eighth_contact_is_denied() {
    let desk = Desk::start(prepare(), "scheduler").await;
    for _ in 0..7 {
        let session = desk.open(task("L-1001"), "collector").await;
        let facts = session.opened["packet"]["allowedFacts"].as_array().unwrap();
        let value = |name| &facts.iter().find(|fact| fact["name"] == name).unwrap()["value"];
        assert_eq!((value("past_due"), value("phone")), (&json!(412.5), &json!("****0142")));
        assert_eq!(desk.complete(&session).await.status, 409, "nobody has been contacted");

        let contact =
            desk.call(&session, "loans_send_message", reminder(&desk, &session).await).await;
        assert_eq!(contact["status"], "completed", "{contact}");
        desk.complete(&session).await.ok();
        let task = format!("/v1/tasks/{}", session.opened["packet"]["taskId"].as_str().unwrap());
        assert_eq!(desk.ambit.get(&desk.dispatcher, &task).await.ok()["state"], "completed");
    }
    let session = desk.open(task("L-1001"), "collector").await;
    let eighth = desk.call(&session, "loans_send_message", reminder(&desk, &session).await).await;
    assert_eq!(
        [&eighth["status"], &eighth["reason"], &eighth["rule"]],
        ["denied", "limit_reached", "seven-in-seven"]
    );

    let other = desk.open(task("L-1002"), "collector").await;
    let contact = desk.call(&other, "loans_send_message", reminder(&desk, &other).await).await;
    assert_eq!(contact["status"], "completed", "{contact}");
}

#[tokio::test]
async fn an_unsupported_figure_a_stale_fact_and_a_lapsed_permit_are_each_stopped() {
    let desk = Desk::start(prepare(), "scheduler").await;
    let session = desk.open(task("L-1001"), "collector").await;
    let invented = draft(&desk, &session, "Pay ${{past_due | money}} and a $35 fee.").await;
    assert_eq!(invented["state"], "denied");
    assert!(invented["message"].as_str().unwrap().contains("`$35`"), "{invented}");

    for (vendor, state) in [("V-1", "held"), ("V-2", "denied")] {
        let referral = json!({
            "type": "referral", "content": { "vendor_id": vendor, "why": "{{past_due}} is overdue." },
            "confidence": 0.99, "uncertainty": "They may have moved.", "alternatives": ["Call first."],
        });
        let referral = desk.ambit.post(&session.token, "/v1/outputs", referral).await.ok();
        assert_eq!(referral["state"], state, "{referral}");
        if state == "denied" {
            assert!(accept(&desk, &referral).await.refused(409, "failed_check").contains("lapsed"));
        }
    }

    let reviewed = reminder(&desk, &session).await;
    assert_eq!(reviewed["text"], "$412.50 is overdue on your loan.");
    let unreviewed = draft(&desk, &session, "You owe ${{past_due | money}}.").await;
    let (teller, payment) =
        (desk.ambit.token("tess").await, json!({ "loan_id": "L-1001", "amount": 100 }));
    assert_eq!(
        desk.ambit.call(&teller, "loans_post_payment", payment).await["status"],
        "completed"
    );
    accept(&desk, &unreviewed).await.refused(409, "failed_check");
    assert_eq!(
        desk.call(&session, "loans_send_message", reviewed).await["reason"],
        "output_outdated"
    );
}
