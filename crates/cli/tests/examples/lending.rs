use std::fs;

use ambit_testkit::Ambit;
use serde_json::{Value, json};

use crate::desk::{self, Desk, example_file};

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

fn reminder(loan: &str, number: usize) -> Value {
    json!({ "loan_id": loan, "text": format!("Reminder {number}: a payment is overdue.") })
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
    for number in 1..=7 {
        let session = desk.open(task("L-1001"), "collector").await;
        let facts = session.opened["packet"]["allowedFacts"].as_array().unwrap();
        let value = |name| &facts.iter().find(|fact| fact["name"] == name).unwrap()["value"];
        assert_eq!((value("past_due"), value("phone")), (&json!(412.5), &json!("****0142")));
        assert_eq!(desk.complete(&session).await.status, 409, "nobody has been contacted");

        let contact = desk.call(&session, "loans_send_message", reminder("L-1001", number)).await;
        assert_eq!(contact["status"], "completed", "{contact}");
        desk.complete(&session).await.ok();
        let task = format!("/v1/tasks/{}", session.opened["packet"]["taskId"].as_str().unwrap());
        assert_eq!(desk.ambit.get(&desk.dispatcher, &task).await.ok()["state"], "completed");
    }
    let session = desk.open(task("L-1001"), "collector").await;
    let eighth = desk.call(&session, "loans_send_message", reminder("L-1001", 8)).await;
    assert_eq!(
        [&eighth["status"], &eighth["reason"], &eighth["rule"]],
        ["denied", "limit_reached", "seven-in-seven"]
    );

    let other = desk.open(task("L-1002"), "collector").await;
    let contact = desk.call(&other, "loans_send_message", reminder("L-1002", 1)).await;
    assert_eq!(contact["status"], "completed", "{contact}");
}
