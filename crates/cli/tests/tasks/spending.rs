//! Budgets, limits and runaways.

use std::time::Duration;

use serde_json::json;

use crate::bank::{Bank, Session, count, says, standing};

#[tokio::test]
async fn racing_calls_of_a_whole_chain_admit_exactly_its_budget() {
    let bank = Bank::open(&[("tool_calls: 1000", "tool_calls: 10")]).await;
    let parent = bank.session().await;
    let child = Session::from(bank.delegate(&parent, "helper").await.ok());
    let tokens = [parent.token, child.token];
    let note = |n: usize| (tokens[n % 2].clone(), json!({"tool": "note", "arguments": {"n": n}}));
    let raced = bank.race(note).await;
    assert_eq!((count(&raced, "completed"), count(&raced, "denied budget_exhausted")), (10, 190));
    assert_eq!(bank.upstream.calls_to("note").len(), 10);
}

#[tokio::test]
async fn racing_calls_of_two_sessions_admit_exactly_the_sum_that_fits() {
    let limit = "limits: [{ name: daily, tools: [note], per: args.to, sum: args.amount, max: 3, window: 1d }]";
    let bank = Bank::open(&[("#policy", limit)]).await;
    let tokens = [bank.session().await.token, bank.session().await.token];
    let note = |n: usize| {
        let arguments = json!({"n": n, "to": "a", "amount": 0.1});
        (tokens[n % 2].clone(), json!({"tool": "note", "arguments": arguments}))
    };
    let raced = bank.race(note).await;
    // In binary fractions, thirty tenths are more than three.
    assert_eq!((count(&raced, "completed"), count(&raced, "denied limit_reached")), (30, 170));
    assert_eq!(bank.upstream.calls_to("note").len(), 30);
    for (amount, wanted) in [(-1, "denied rule_error"), (3, "completed")] {
        let call = bank.call(&tokens[0], "note", json!({"to": "b", "amount": amount})).await;
        assert_eq!(standing(&call), wanted);
    }
}

#[tokio::test]
async fn a_repeated_effect_is_a_loop_and_polling_is_not() {
    let bank = Bank::open(&[]).await;
    let session = bank.session().await;
    for _ in 0..25 {
        assert_eq!(bank.tries(&session.token, "note").await, "completed");
    }
    assert_eq!(bank.tries(&session.token, "note").await, "denied loop_detected");
    let held = bank.hold(&session.token).await;
    for _ in 0..40 {
        assert_eq!(bank.tries(&session.token, "get_loan").await, "completed");
        assert_eq!(bank.hold(&session.token).await, held);
    }
    let entries = bank.entries(&bank.dana).await;
    assert_eq!(entries.iter().filter(|entry| entry["reason"] == "loop_detected").count(), 1);
}

#[tokio::test]
async fn the_breaker_spares_an_upstream_that_has_stopped_answering_and_closes_again() {
    let bank = Bank::open(&[]).await;
    let clerk = bank.token("clerk").await;
    for _ in 0..10 {
        assert_eq!(bank.tries(&clerk, "disconnect").await, "failed no_reply");
    }
    let spared = bank.call(&clerk, "disconnect", json!({})).await;
    says(&spared.to_string(), &["not_sent", "left alone"]);
    assert_eq!(bank.upstream.calls_to("disconnect").len(), 10);
    for _ in 0..100 {
        if bank.tries(&clerk, "note").await == "completed" {
            break;
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    for kind in ["breaker.opened", "breaker.closed"] {
        assert_eq!(bank.entries_of(kind).await.len(), 1, "{kind}");
    }
}
