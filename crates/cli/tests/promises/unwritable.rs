//! With a ledger that cannot be written nothing happens, and stopping still works.

use ambit_testkit::Ambit;
use serde_json::json;

use crate::{
    shop::{Shop, id, standing, until},
    store::{self, Fault},
};

async fn refuses_all_but_a_stop(fault: fn(&Ambit) -> Fault) {
    let mut shop = Shop::open(&[]).await;
    let held = shop.view(&shop.hold(20).await).await;
    let before = shop.ledger().await.len();
    let fault = fault(&shop);
    let (read, effect, approval, stop) = tokio::join!(
        shop.ask("echo", json!({})),
        shop.ask("note", json!({})),
        shop.decide(&shop.omar, &held, "approve", json!({"digest": held["digest"]})),
        shop.stop(&shop.dana, Some("intern")),
    );
    assert_eq!([&read, &effect].map(standing), ["denied ledger_unavailable"; 2]);
    approval.refused(503, "ledger_unavailable");
    assert_eq!((&stop["durable"], shop.sent().len()), (&json!(false), 0));
    drop(fault);

    assert_eq!(standing(&shop.ask("note", json!({})).await), "completed");
    let first = &shop.ledger().await[before];
    assert_eq!((&first["kind"], &first["stop"]), (&json!("stop.made"), &stop["stopId"]));
    shop.restart().await;
    let intern = shop.token("intern").await;
    assert_eq!(standing(&shop.call(&intern, "echo", json!({})).await), "denied agent_paused");
    assert_eq!(standing(&shop.approve(&shop.omar, id(&held)).await.ok()), "completed");
    assert_eq!(shop.sent().len(), 2);
    shop.verify_ledger().await;
}

#[tokio::test]
async fn a_full_disk_refuses_all_but_a_stop_which_is_the_first_entry_on_recovery() {
    refuses_all_but_a_stop(store::fill).await;
}

#[tokio::test]
async fn a_stalled_store_refuses_all_but_a_stop_which_is_the_first_entry_on_recovery() {
    refuses_all_but_a_stop(store::stall).await;
}

#[tokio::test]
async fn a_fleet_stop_that_was_never_durable_holds_and_stays_lifted_once_lifted() {
    let mut shop = Shop::open(&[]).await;
    let fault = store::fill(&shop);
    let stop = shop.stop(&shop.dana, None).await;
    assert_eq!(stop["durable"], false);
    assert_eq!(standing(&shop.ask("echo", json!({})).await), "denied fleet_stopped");
    drop(fault);
    shop.lift(&shop.dana, &stop).await.ok();
    // Long enough for the server to try again to store the stop, if it were going to.
    tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
    shop.restart().await;
    assert_eq!(standing(&shop.ask("echo", json!({})).await), "completed");
}

#[tokio::test]
async fn a_token_that_was_never_used_can_stop_though_the_store_is_failing() {
    let mut shop = Shop::open(&[]).await;
    shop.restart().await;
    let ci = shop.token("ci").await;
    let _fault = store::fill(&shop);
    for (token, agent) in [(&ci, None), (&shop.dana, Some("support"))] {
        assert_eq!(shop.stop(token, agent).await["durable"], false);
    }
}

#[tokio::test]
async fn an_outcome_is_told_only_once_it_is_on_disk_and_is_not_lost_meanwhile() {
    let shop = Shop::open(&[]).await;
    let arguments = json!({"ms": 1500});
    let running = tokio::spawn(shop.asking("slow", arguments.clone()).send());
    shop.until_sent(1).await;
    let fault = store::fill(&shop);
    let told = running.await.unwrap().ok();
    assert_eq!((standing(&told), told.get("result")), ("unknown ledger_unavailable".into(), None));
    drop(fault);
    shop.first_that_is("completed").await;
    assert_eq!(shop.ask("slow", arguments.clone()).await["result"]["structuredContent"], arguments);
    assert_eq!(shop.sent().len(), 1);
}

#[tokio::test]
async fn a_server_is_not_ready_until_a_write_has_succeeded_again() {
    let shop = Shop::open(&[]).await;
    let readiness = async || shop.request("GET", "/readyz").send().await.status;
    shop.export("signed.jsonl").await;
    let fault = store::fill(&shop);
    shop.ask("echo", json!({})).await;
    for _ in 0..15 {
        // Looking commits too, though nothing.
        shop.calls_that_are("held").await;
        assert_eq!(readiness().await, 503);
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    drop(fault);
    until("it is ready", async || (readiness().await == 200).then_some(())).await;
}

#[tokio::test]
async fn a_deleted_database_is_noticed_before_anything_is_sent() {
    let shop = Shop::open(&[]).await;
    shop.ask("echo", json!({})).await;
    store::delete(&shop);
    assert_eq!(standing(&shop.ask("note", json!({})).await), "denied ledger_unavailable");
    assert_eq!(shop.sent().len(), 1);
}
