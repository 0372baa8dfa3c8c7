//! A stop is final at once.

use ambit_testkit::eventually;
use serde_json::json;
use tokio::task::JoinSet;

use crate::shop::{Shop, id, standing};

#[tokio::test]
async fn stops_survive_a_crash_cover_new_agents_and_are_lifted_one_by_one() {
    let mut shop = Shop::open(&[]).await;
    let (paused, fleet) =
        (shop.stop(&shop.dana, Some("support")).await, shop.stop(&shop.dana, None).await);
    assert_eq!([&paused["durable"], &fleet["durable"]], [true, true]);
    shop.apply(&[("agents:", "agents:\n  newcomer: { tools: [echo] }")]).await;
    let newcomer = shop.token("newcomer").await;
    for (lifted, want) in [
        (None, ["denied fleet_stopped"; 2]),
        (Some(&fleet), ["denied agent_paused", "completed"]),
        (Some(&paused), ["completed"; 2]),
    ] {
        if let Some(stop) = lifted {
            shop.lift(&shop.dana, stop).await.ok();
        }
        shop.restart().await;
        for (token, want) in [&shop.agent, &newcomer].into_iter().zip(want) {
            assert_eq!(standing(&shop.call(token, "echo", json!({})).await), want);
        }
    }
    assert_eq!(shop.sent().len(), 3);
}

#[tokio::test]
async fn no_call_is_admitted_after_a_stop_in_the_ledgers_order() {
    let shop = Shop::open(&[]).await;
    let clients = (0..16).map(|client| {
        let request = shop.asking(["echo", "note"][client % 2], json!({"client": client}));
        async move {
            for _ in 0..5000 {
                if request.clone().send().await.ok()["reason"] == "fleet_stopped" {
                    return;
                }
            }
            panic!("it was never stopped");
        }
    });
    let clients: JoinSet<_> = clients.collect();
    shop.until_sent(100).await;
    shop.stop(&shop.dana, None).await;
    clients.join_all().await;

    let ledger = shop.ledger().await;
    let stop = ledger.iter().position(|entry| entry["kind"] == "stop.made").unwrap();
    let admitted: Vec<_> = ledger.iter().map(|entry| entry["status"] == "running").collect();
    assert!(!admitted[stop..].contains(&true));
    assert!(shop.sent().len() <= admitted.iter().filter(|admitted| **admitted).count());
}

#[tokio::test]
async fn a_stop_cancels_a_hanging_read_and_names_the_effects_that_are_still_running() {
    let shop = Shop::open(&[]).await;
    let read = tokio::spawn(shop.asking("hang", json!({})).send());
    tokio::spawn(shop.asking("slow", json!({"ms": 50_000})).try_send());
    shop.until_sent(2).await;
    let stopped = shop.stop(&shop.dana, None).await;
    assert_eq!(standing(&read.await.unwrap().ok()), "cancelled fleet_stopped");
    assert_eq!(stopped["stillRunning"], json!([id(&shop.first_that_is("running").await)]));
    eventually("the upstream was told", || shop.upstream.cancellations() == 1).await;
}

#[tokio::test]
async fn a_covered_hold_waits_cannot_be_approved_and_does_not_run_when_the_stop_is_lifted() {
    let shop = Shop::open(&[]).await;
    let held = shop.hold(20).await;
    let stop = shop.stop(&shop.dana, Some("support")).await;
    shop.approve(&shop.omar, id(&held)).await.refused(409, "stopped");
    shop.lift(&shop.dana, &stop).await.ok();
    assert_eq!((id(&shop.hold(20).await), shop.sent().len()), (id(&held), 0));
    assert_eq!(standing(&shop.approve(&shop.omar, id(&held)).await.ok()), "completed");
}

#[tokio::test]
async fn a_service_can_stop_but_only_an_operator_in_person_lifts() {
    let shop = Shop::open(&[]).await;
    let ci = shop.token("ci").await;
    for agent in [Some("support"), None] {
        let stop = shop.stop(&ci, agent).await;
        for token in [&ci, &shop.agent, &shop.omar] {
            shop.lift(token, &stop).await.refused(403, "forbidden");
        }
        assert_eq!(shop.ask("echo", json!({})).await["status"], "denied");
        shop.lift(&shop.dana, &stop).await.ok();
    }
    let body = json!({"scopeType": "fleet", "reason": "mischief"});
    shop.post(&shop.agent, "/v1/stops", body).await.refused(403, "forbidden");
    assert_eq!(standing(&shop.ask("echo", json!({})).await), "completed");
}
