//! Nodes that die, freeze, are cut off, start and end.

use std::{fs, time::Duration};

use ambit_testkit::{Ambit, Database, eventually, run};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::site::{BINARY, Site, id, of_kind, policy, standing, until};

/// Starts an effect on the node, and gives it once the upstream has it.
async fn in_flight(site: &Site, node: usize, tool: &str, ms: u32) -> Value {
    let before = site.upstream.call_count();
    tokio::spawn(site.asking(node, tool, json!({"node": node, "ms": ms})).try_send());
    eventually("it is sent", || site.upstream.call_count() > before).await;
    let running = site.calls_that_are("running").await.into_iter();
    { running }.find(|call| call["arguments"]["node"] == node).unwrap()
}

async fn until_it_is(site: &Site, call: &Value, want: &str) {
    until(want, async || standing(&site.view(0, id(call)).await) == want).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_dead_nodes_calls_become_unknown_once_and_a_live_nodes_are_left_alone() {
    let mut site = Site::of_three().await;
    let (doomed, alive) =
        (in_flight(&site, 1, "hang", 0).await, in_flight(&site, 2, "hang", 0).await);
    site.nodes[1].restart().await;
    until_it_is(&site, &doomed, "unknown interrupted").await;
    assert_eq!(site.view(1, id(&alive)).await["status"], "running");

    let repeat = site.ask(2, "hang", json!({"node": 1, "ms": 0})).await;
    assert_eq!((id(&repeat), site.upstream.call_count()), (id(&doomed), 2));
    let (path, body) =
        (format!("/v1/calls/{}/resolve", id(&doomed)), json!({"outcome": "failed", "reason": "r"}));
    let early = site.nodes[0].post(&site.dana, &path, body).await;
    assert!(early.refused(409, "wrong_state").contains("may still report"));
    assert_eq!(of_kind(&site.ledger().await, "call.ended").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_woken_nodes_late_outcome_is_flagged_and_ends_the_doubt() {
    let site = Site::of_three().await;
    let call = in_flight(&site, 1, "slow", 3000).await;
    site.nodes[1].signal(Signal::STOP);
    until_it_is(&site, &call, "unknown interrupted").await;
    site.nodes[1].signal(Signal::CONT);
    until_it_is(&site, &call, "completed").await;
    assert_eq!(of_kind(&site.ledger().await, "call.late").len(), 1);
    site.until_ready().await;
    assert_eq!(standing(&site.ask(1, "note", json!({})).await), "completed");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_cut_off_node_turns_unready_before_its_lease_ends_and_refuses_calls() {
    let mut site = Site::of_three().await;
    site.nodes[1].serve_env.push(("AMBIT_LEASE".into(), "1h".into()));
    site.nodes[1].restart().await;
    site.links[1].set_cut(true);
    until("it is unready", async || !site.is_ready(1).await).await;
    assert!(!site.nodes[1].log().contains("cannot be written"), "it took a write's time-out");
    assert_eq!(standing(&site.ask(1, "note", json!({})).await), "denied ledger_unavailable");
    assert!(site.is_ready(0).await && site.upstream.call_count() == 0);

    site.links[1].set_cut(false);
    site.until_ready().await;
    assert_eq!(standing(&site.ask(1, "note", json!({})).await), "completed");
    let password = site.links[1].url().split([':', '@']).nth(2).unwrap();
    assert!(!site.nodes[1].log().contains(password));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_node_with_a_short_lease_leaves_alone_one_with_a_long_lease() {
    let mut site = Site::of_three().await;
    site.nodes[1].serve_env.push(("AMBIT_LEASE".into(), "1h".into()));
    site.nodes[1].restart().await;
    let (long, short) =
        (in_flight(&site, 1, "hang", 0).await, in_flight(&site, 2, "hang", 0).await);
    site.links[1].set_cut(true);
    until("it is unready", async || !site.is_ready(1).await).await;
    site.nodes[2].kill().await;
    until_it_is(&site, &short, "unknown interrupted").await;
    assert_eq!(site.view(0, id(&long)).await["status"], "running");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn an_outage_that_all_nodes_share_takes_none_of_them_for_dead() {
    let site = Site::of_three().await;
    let call = in_flight(&site, 1, "hang", 0).await;
    let nodes = || site.database.as_ref().unwrap().sql("SELECT id FROM nodes ORDER BY id");
    let before = nodes();
    site.links[1].set_cut(true);
    // The others see its last renewal, and then lose the database for longer than a lease.
    tokio::time::sleep(Duration::from_millis(1500)).await;
    site.links.iter().for_each(|link| link.set_cut(true));
    tokio::time::sleep(Duration::from_secs(6)).await;
    site.links[0].set_cut(false);
    until("the first is back", async || site.is_ready(0).await).await;
    site.links.iter().for_each(|link| link.set_cut(false));
    site.until_ready().await;
    assert_eq!(
        (nodes(), site.view(0, id(&call)).await["status"].take()),
        (before, "running".into())
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn timed_work_is_recorded_once() {
    let brief = |policy: String| {
        let policy = policy.replace("wait: 0s", "wait: 0s, expire_after: 1s");
        policy.replace("tool_calls: 100 }", "expires_in: 1s }")
    };
    let site = Site::open(Some(Database::fresh()), 3, brief).await;
    site.nodes[0].call(&site.nodes[0].token("capped").await, "echo", json!({})).await;
    for order in 0..9 {
        site.ask(order % 3, "refund", json!({"order": order})).await;
    }
    until("they expire", async || site.calls_that_are("expired").await.len() == 9).await;
    let ledger = site.ledger().await;
    let expired = ledger.iter().filter(|entry| entry["status"] == "expired").count();
    assert_eq!((expired, of_kind(&ledger, "session.expired").len()), (9, 1));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn shutdown_drains_for_longer_than_a_lease_and_then_gives_it_up() {
    let mut site = Site::of_three().await;
    let call = in_flight(&site, 1, "slow", 8000).await;
    assert!(site.nodes[1].terminate().await.success());
    assert_eq!(site.view(0, id(&call)).await["status"], "completed");
    assert_eq!(of_kind(&site.ledger().await, "call.ended").len(), 1);
    assert_eq!(site.database.unwrap().sql("SELECT count(*) FROM nodes"), "2");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_node_joins_only_with_the_keys_which_are_never_in_the_database() {
    let site = Site::open(Some(Database::fresh()), 1, |policy| policy).await;
    let database = site.database.as_ref().unwrap();
    let mut joiner = Ambit::prepare_on(BINARY, &policy(&site.upstream), Some(database.url()));
    let refused = run(&mut joiner.command(None, &["serve", "--listen", "127.0.0.1:0"])).await;
    refused.refused("keys");
    assert!(!refused.stderr.contains(database.url().split([':', '@']).nth(2).unwrap()));

    let keys = fs::read_to_string(site.nodes[0].path("data/keys")).unwrap();
    joiner.serve_env.push(("AMBIT_KEYS".into(), keys.clone()));
    joiner.restart().await;
    let call = joiner.call(&site.agent, "note", json!({"card": "4111-secret"})).await;
    assert_eq!(site.view(0, id(&call)).await["arguments"]["card"], "4111-secret");
    let dump = database.dump();
    assert!(dump.contains(id(&call)));
    for secret in [keys.trim().trim_start_matches("ambit-key-"), "4111-secret", &site.agent] {
        assert!(!dump.contains(secret));
    }
}
