//! Ambit never sends a call twice, and says so when it cannot know what became of one.

use serde_json::json;

use crate::shop::{Shop, id, race, standing};

#[tokio::test]
async fn an_unanswered_effect_is_unknown_and_holds_off_repeats_until_a_person_resolves_it() {
    for (outcome, next, sent) in
        [("completed", "denied duplicate", 1), ("failed", "unknown no_reply", 2)]
    {
        let mut shop = Shop::open(&[]).await;
        let charge = async |shop: &Shop| shop.ask("disconnect", json!({"order": 7})).await;
        let lost = charge(&shop).await;
        assert_eq!(standing(&lost), "unknown no_reply");
        shop.restart().await;
        assert_eq!(id(&charge(&shop).await), id(&lost));
        let reworded = shop.ask("disconnect", json!({"order": 7, "try": 2})).await;
        assert_eq!(standing(&reworded), "denied duplicate");

        let body = json!({"outcome": outcome, "reason": "I asked the bank"});
        for token in [&shop.agent, &shop.token("ci").await, &shop.omar] {
            shop.decide(token, &lost, "resolve", body.clone()).await.refused(403, "forbidden");
        }
        shop.decide(&shop.dana, &lost, "resolve", body).await.ok();
        assert_eq!(standing(&charge(&shop).await), outcome);
        assert_eq!(shop.sent().len(), 1);
        assert_eq!(standing(&charge(&shop).await), next);
        assert_eq!(shop.sent().len(), sent);
    }
}

#[tokio::test]
async fn a_crash_leaves_an_effect_in_flight_unknown_and_a_read_failed() {
    let mut shop = Shop::open(&[]).await;
    let arguments = json!({"ms": 50_000});
    for tool in ["slow", "hang"] {
        tokio::spawn(shop.asking(tool, arguments.clone()).try_send());
    }
    shop.until_sent(2).await;
    shop.restart().await;
    assert_eq!(standing(&shop.first_that_is("failed").await), "failed interrupted");
    let lost = shop.first_that_is("unknown").await;
    let repeat = shop.ask("slow", arguments).await;
    assert_eq!((id(&repeat), standing(&repeat)), (id(&lost), "unknown interrupted".into()));
    assert_eq!(shop.sent().len(), 2);
}

#[tokio::test]
async fn an_effect_is_followed_to_its_outcome_when_its_client_leaves_and_repeats_join_it() {
    let shop = Shop::open(&[]).await;
    let arguments = json!({"ms": 1000});
    let client = tokio::spawn(shop.asking_over_mcp("slow", arguments.clone()).send());
    shop.until_sent(1).await;
    client.abort();
    let ended = shop.first_that_is("completed").await;
    assert_eq!(id(&shop.ask("slow", arguments).await), id(&ended));
    assert_eq!((shop.sent().len(), shop.upstream.cancellations()), (1, 0));
}

#[tokio::test]
async fn the_same_call_made_many_times_at_once_is_one_call() {
    let shop = Shop::open(&[]).await;
    let replies = race(vec![shop.asking("refund", json!({"amount": 20})); 30]).await;
    let held = shop.calls_that_are("held").await;
    assert_eq!(held.len(), 1);
    assert!(replies.iter().all(|reply| id(&reply.ok()) == id(&held[0])));
}

#[tokio::test]
async fn a_call_whose_outcome_was_delivered_can_be_made_again_at_once_or_after_a_restart() {
    let mut shop = Shop::open(&[]).await;
    for _ in 0..20 {
        assert_eq!(shop.ask("note", json!({})).await.get("joined"), None);
    }
    assert!(shop.terminate().await.success());
    shop.restart().await;
    assert_eq!(shop.ask("note", json!({})).await.get("joined"), None);
    assert_eq!(shop.sent().len(), 21);
}

#[tokio::test]
async fn an_idempotency_key_names_one_call_of_one_caller_whoever_races_or_crashes() {
    let mut shop = Shop::open(&[]).await;
    let keyed =
        |shop: &Shop, n: u32| shop.asking("note", json!({"n": n})).header("idempotency-key", "k");
    for reply in race(vec![keyed(&shop, 1); 30]).await.iter().filter(|reply| reply.status != 200) {
        reply.refused(409, "in_flight");
    }
    shop.restart().await;
    assert_eq!(keyed(&shop, 1).send().await.ok()["result"]["structuredContent"], json!({"n": 1}));
    keyed(&shop, 2).send().await.refused(422, "key_reused");
    assert_eq!(shop.sent().len(), 1);
    let others = keyed(&shop, 2).token(&shop.token("intern").await);
    assert_eq!(standing(&others.send().await.ok()), "completed");
}
