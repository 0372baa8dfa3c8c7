//! An upstream's questions reach only the client that can, and should, answer them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ambit_testkit::{Era, Options, eventually};
use ambit_upstream::{Capabilities, Reply};
use futures_util::future::join_all;

use crate::rig::*;

#[track_caller]
fn assert_unanswered(era: Era, reply: Reply) {
    match (era, reply) {
        (Era::Legacy, Reply::Result { is_error: true, .. }) | (Era::Modern, Reply::Error(_)) => {}
        (_, other) => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_question_is_answered_and_thinking_does_not_count_against_the_timeout() {
    join_all(EVERY_WAY.map(async |(era, via)| {
        let timeout = Duration::from_secs(3);
        let rig = Rig::with(Options::new(era), via, |spec| spec.timeout = timeout).await;
        let client =
            Client { thinks: timeout + Duration::from_millis(200), ..Client::named("ann") };
        assert!(text(rig.call_as(&client, "ask", "{}").await).contains(r#""name":"ann""#));
        assert_eq!(client.questions.lock()[0]["method"], "elicitation/create");
    }))
    .await;
}

#[tokio::test]
async fn a_client_that_cannot_or_does_not_answer_ends_the_call_without_a_repeat() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::new(era, via).await;
        let unable = Client { capabilities: Capabilities::NONE, ..Client::named("ann") };
        let silent = Client { answer: None, ..Client::named("ann") };
        assert_unanswered(era, rig.call_as(&unable, "ask", "{}").await);
        assert_unanswered(era, rig.call_as(&silent, "ask", "{}").await);
        assert_eq!((unable.questions.lock().len(), rig.mock.call_count()), (0, 2));
    }
}

#[tokio::test]
async fn a_call_withdrawn_between_rounds_goes_no_further_and_is_not_called_unsent() {
    let rig = Rig::new(Era::Modern, Via::Json).await;
    let first = AtomicBool::new(true);
    let may_send = Box::new(move || first.swap(false, Ordering::SeqCst));
    let client = Client { may_send, ..Client::named("ann") };
    assert_reply!(rig.call_as(&client, "ask", "{}").await, Reply::Error(_));
    assert_eq!(rig.mock.call_count(), 1);
}

#[tokio::test]
async fn roots_are_neither_declared_nor_given_unless_configured() {
    for (era, via) in EVERY_WAY {
        for roots in [false, true] {
            let rig = Rig::with(Options::new(era), via, |spec| spec.roots = roots).await;
            let client = Client::named("ann");
            rig.call_as(&client, "ask", r#"{"method":"roots/list"}"#).await;
            assert_eq!(client.questions.lock().len(), usize::from(roots));
            let declared = rig.mock.received().iter().any(|m| m.body.contains(r#""roots":"#));
            assert_eq!(declared, roots);
        }
    }
}

#[tokio::test]
async fn a_question_that_could_be_another_calls_is_put_to_nobody() {
    let rig = Rig::with(Options::new(Era::Legacy), Via::Stdio, |spec| spec.shared = true).await;
    let (ann, bob) = (Client::named("ann"), Client::named("bob"));
    let asking = async {
        eventually("the other call arrives", || rig.mock.call_count() == 1).await;
        rig.call_as(&ann, "ask", "{}").await
    };
    tokio::select! {
        reply = rig.call_as(&bob, "hang", "{}") => panic!("{reply:?}"),
        reply = asking => assert_unanswered(Era::Legacy, reply),
    }
    // The abandoned call may still be running.
    assert_unanswered(Era::Legacy, rig.call_as(&ann, "ask", "{}").await);
    assert!(ann.questions.lock().is_empty() && bob.questions.lock().is_empty());
}

#[tokio::test]
async fn a_ping_is_answered_without_troubling_the_client() {
    for via in [Via::Stdio, Via::Sse] {
        let (rig, client) = (Rig::new(Era::Legacy, via).await, Client::named("ann"));
        assert_eq!(text(rig.call_as(&client, "ask", r#"{"method":"ping"}"#).await), "{}");
        assert!(client.questions.lock().is_empty());
    }
}
