//! Every session ends, and only completing closes its task.

use serde_json::json;

use crate::bank::{Bank, Session, each, says, standing, text};

#[tokio::test]
async fn a_task_stays_owed_until_its_work_is_done_and_then_goes_to_a_person() {
    let bank = Bank::open(&[("attempts: 2", "attempts: 2\n    requires: [note]")]).await;
    let first = bank.session().await;
    says(&bank.end(&first, "completed").await.refused(409, "work_owed"), &["`note`"]);
    bank.end(&first, "running").await.refused(400, "invalid_request");
    bank.end(&first, "declined").await.ok();
    bank.end(&first, "completed").await.refused(409, "session_ended");
    let task = &first.task;
    assert_eq!(bank.state_of(task).await, "queued");
    bank.end(&bank.assign(task, "helper").await.ok().into(), "failed").await.ok();
    says(bank.run(&bank.dana, "tasks --state needs_person").await.success(), &[task]);
    bank.assign(task, "collector").await.refused(409, "wrong_state");

    bank.run(&bank.dana, &format!("task retry {task} --reason Again.")).await.success();
    let last = Session::from(bank.assign(task, "collector").await.ok());
    assert_eq!(bank.tries(&last.token, "note").await, "completed");
    bank.end(&last, "completed").await.ok();
    let done = bank.read(&format!("tasks/{task}")).await;
    assert_eq!(done["state"], "completed");
    assert_eq!(each(&done["sessions"], "state"), ["declined", "failed", "completed"]);
    assert_eq!(done["sessions"][0]["reason"], "No answer.");
}

#[tokio::test]
async fn a_hold_outlives_its_session_unless_that_failed() {
    let bank = Bank::open(&[]).await;
    let session = bank.session().await;
    let held = bank.hold(&session.token).await;
    bank.end(&session, "stopped").await.ok();
    assert_eq!(bank.state_of(&session.task).await, "waiting");
    assert_eq!(standing(&bank.approve(&bank.token("omar").await, &held).await.ok()), "completed");
    let heard = bank.over_mcp(&session.token, "ambit_wait", json!({"callId": held})).await;
    assert_eq!(heard["result"]["structuredContent"], json!({"to": "L-1"}));
    assert_eq!(bank.state_of(&session.task).await, "queued");

    let session = bank.session().await;
    let held = bank.hold(&session.token).await;
    bank.end(&session, "failed").await.ok();
    assert_eq!(bank.read(&format!("calls/{held}")).await["status"], "cancelled");
    assert_eq!(bank.state_of(&session.task).await, "queued");
}

#[tokio::test]
async fn a_session_sees_no_call_of_another() {
    let bank = Bank::open(&[]).await;
    let (first, second) = (bank.session().await, bank.session().await);
    let held = bank.hold(&first.token).await;
    bank.get(&second.token, &format!("/v1/calls/{held}")).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_stop_ends_the_sessions_that_it_covers_and_costs_their_tasks_nothing() {
    let bank = Bank::open(&[]).await;
    let task = bank.task(json!({"channel": "phone", "case": {"type": "arrears"}})).await;
    for scope in ["queue:late", "task_type:collect", "channel:phone", "case_type:arrears"] {
        let session = Session::from(bank.assign(&task, "collector").await.ok());
        let stop = bank.run(&bank.dana, &format!("stop {scope} --reason Odd. --json")).await.json();
        assert_eq!(bank.tries(&session.token, "get_loan").await, "denied stopped", "{scope}");
        assert_eq!(bank.ending_of(&session.id).await, "stopped stop");
        bank.assign(&task, "collector").await.refused(409, "stopped");
        let lift = format!("/v1/stops/{}/lift", text(&stop["stopId"]));
        bank.post(&bank.dana, &lift, json!({"reason": "Fine."})).await.ok();
    }
}

#[tokio::test]
async fn expiry_and_a_vanished_agent_each_end_a_session_also_across_a_crash() {
    for (budget, ending) in
        [("expires_in: 3s", "stopped expired"), ("idle_for: 1s", "stopped vanished")]
    {
        let mut bank = Bank::open(&[("tool_calls: 1000", budget)]).await;
        let session = bank.session().await;
        bank.ambit.restart().await;
        assert_eq!(bank.ending_of(&session.id).await, ending);
        assert_eq!(bank.state_of(&session.task).await, "queued");
        assert_eq!(bank.tries(&session.token, "note").await, "denied session_ended");
    }
}

#[tokio::test]
async fn a_session_and_its_budget_survive_a_crash() {
    let mut bank = Bank::open(&[("tool_calls: 1000", "tool_calls: 2")]).await;
    let session = bank.session().await;
    assert_eq!(bank.tries(&session.token, "get_loan").await, "completed");
    bank.ambit.restart().await;
    assert_eq!(bank.tries(&session.token, "get_loan").await, "completed");
    assert_eq!(bank.tries(&session.token, "get_loan").await, "denied budget_exhausted");
    bank.end(&session, "completed").await.ok();
}

#[tokio::test]
async fn a_restore_does_not_bring_a_session_back() {
    let mut bank = Bank::open(&[]).await;
    let session = bank.session().await;
    bank.cli(None, &["backup", "backup.db"]).await.success();
    bank.end(&session, "declined").await.ok();
    bank.ambit.kill().await;
    let empty = bank.database.is_some().then(ambit_testkit::Database::fresh);
    bank.ambit.database_url = empty.as_ref().map(ambit_testkit::Database::url);
    bank.cli(None, &["restore", "backup.db"]).await.success();
    bank.ambit.restart().await;
    bank.get(&session.token, "/v1/me").await.refused(401, "unauthenticated");
    bank.dana = bank.token("dana").await;
    assert_eq!(bank.ending_of(&session.id).await, "stopped stop");
    assert_eq!(bank.state_of(&session.task).await, "queued");
}
