//! A chain is no wider than any of its members.

use serde_json::json;

use crate::bank::{Bank, Session, each};

#[tokio::test]
async fn a_child_gets_only_what_every_agent_of_its_chain_has() {
    let bank = Bank::open(&[]).await;
    let parent = bank.session().await;
    bank.delegate(&parent, "clerk").await.refused(409, "not_eligible");
    let child = Session::from(bank.delegate(&parent, "helper").await.ok());
    let back = Session::from(bank.delegate(&child, "collector").await.ok());
    for session in [&child, &back] {
        let packet = &session.opened["packet"];
        assert_eq!(packet["allowedTools"], json!(["get_loan", "note"]));
        assert_eq!(each(&packet["allowedFacts"], "name"), ["card"]);
        assert_eq!(packet["level"], "draft");
        assert!(bank.tries(&session.token, "send").await.starts_with("denied"));
    }
    bank.delegate(&back, "helper").await.refused(409, "loop_detected");
    let refusals = bank.entries_of("refused").await;
    assert_eq!(refusals.last().unwrap()["code"], "loop_detected");

    let held = bank.hold(&parent.token).await;
    bank.get(&back.token, &format!("/v1/calls/{held}")).await.refused(404, "not_found");
    let digest = bank.read(&format!("calls/{held}")).await["digest"].take();
    let path = format!("/v1/calls/{held}/approve");
    bank.post(&child.token, &path, json!({"digest": digest})).await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_session_gets_no_seventeenth_child() {
    let bank = Bank::open(&[]).await;
    let parent = bank.session().await;
    for _ in 0..16 {
        let child = Session::from(bank.delegate(&parent, "helper").await.ok());
        bank.end(&child, "completed").await.ok();
    }
    bank.delegate(&parent, "helper").await.refused(409, "loop_detected");
}

#[tokio::test]
async fn a_child_ends_with_its_parent_and_cannot_close_the_task() {
    let bank = Bank::open(&[]).await;
    let parent = bank.session().await;
    let first = Session::from(bank.delegate(&parent, "helper").await.ok());
    let path = format!("/v1/sessions/{}/end", parent.id);
    bank.post(&first.token, &path, json!({"state": "completed"})).await.refused(404, "not_found");
    bank.end(&first, "completed").await.ok();
    assert_eq!(bank.state_of(&parent.task).await, "running");

    let second = Session::from(bank.delegate(&parent, "helper").await.ok());
    bank.end(&parent, "declined").await.ok();
    assert_eq!(bank.ending_of(&second.id).await, "stopped parent_ended");
    assert_eq!(bank.tries(&second.token, "note").await, "denied session_ended");
}

#[tokio::test]
async fn stopping_an_agent_stops_what_it_delegated() {
    let bank = Bank::open(&[]).await;
    let child = Session::from(bank.delegate(&bank.session().await, "helper").await.ok());
    bank.run(&bank.dana, "stop agent:collector --reason Odd.").await.success();
    assert_eq!(bank.tries(&child.token, "note").await, "denied agent_paused");
}
