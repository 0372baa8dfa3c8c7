//! Three nodes under load keep the promises of order, whatever breaks meanwhile.

use ambit_testkit::{Database, Fate, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{
    load::{Load, check_answers},
    site::{Site, id, of_kind, standing, until},
};

const HOLDS: usize = 6;

/// Sends each hold's approval to every node at once.
fn race_approvals(site: &Site, holds: &[Value], racing: &mut JoinSet<()>) {
    for hold in holds {
        for node in &site.nodes {
            let approve = node.request("POST", &format!("/v1/calls/{}/approve", id(hold)));
            let approve = approve.token(&site.omar).body(json!({"digest": hold["digest"]}));
            racing.spawn(async { drop(approve.try_send().await) });
        }
    }
}

async fn more_calls(site: &Site, count: usize) {
    let wanted = site.upstream.call_count() + count;
    eventually("more calls were sent", || site.upstream.call_count() >= wanted).await;
}

/// The fault comes while a budget is being spent and approvals are racing. The stop is made before
/// the recovery, so a node that was away knows nothing of it.
async fn promises_hold_through(
    database: Database,
    fault: impl AsyncFnOnce(&mut Site),
    recovery: impl AsyncFnOnce(&mut Site),
) {
    let mut site = Site::open(Some(database), 3, |policy| policy).await;
    let (halted, capped) =
        tokio::join!(site.nodes[0].token("halted"), site.nodes[0].token("capped"));
    let mut holds = Vec::new();
    for order in 0..HOLDS {
        let held = site.ask(order % 3, "refund", json!({"order": order})).await;
        holds.push(site.view(0, id(&held)).await);
    }
    let (mut load, mut racing) = (Load::default(), JoinSet::new());
    [&site.agent, &halted, &halted, &capped].iter().for_each(|token| load.add(&site, token));
    more_calls(&site, 60).await;
    race_approvals(&site, &holds[1..], &mut racing);
    more_calls(&site, 5).await;
    fault(&mut site).await;

    let stop = json!({"scopeType": "agent", "scopeRef": "halted", "reason": "to be safe"});
    until("a stop is durable", async || {
        site.nodes[0].post(&site.dana, "/v1/stops", stop.clone()).await.json()["durable"] == true
    })
    .await;
    recovery(&mut site).await;
    site.until_ready().await;
    race_approvals(&site, &holds, &mut racing);
    racing.join_all().await;
    for node in &site.nodes {
        for (token, want) in
            [(&halted, "denied agent_paused"), (&capped, "denied budget_exhausted")]
        {
            until(want, async || standing(&node.call(token, "echo", json!({})).await) == want)
                .await;
        }
    }
    let answers = load.end().await;
    until("every call has ended", async || site.calls_that_are("running").await.is_empty()).await;

    let ledger = site.ledger().await;
    check_answers(&site, &answers, &ledger);
    let admitted = |agent: &str| -> Vec<_> {
        let asked = of_kind(&ledger, "call.asked").into_iter();
        let admitted = asked.filter(|call| call["by"] == agent && call["status"] == "running");
        admitted.map(|call| call["seq"].as_u64().unwrap()).collect()
    };
    let stopped_at = of_kind(&ledger, "stop.made")[0]["seq"].as_u64().unwrap();
    assert!(*admitted("agent:halted").last().unwrap() < stopped_at);
    assert_eq!(admitted("agent:capped").len(), 100);
    assert_eq!(of_kind(&ledger, "call.released").len(), HOLDS);
    for (order, hold) in holds.iter().enumerate() {
        let (refunds, arguments) =
            (site.upstream.calls_to("refund"), json!({"order": order}).to_string());
        let sent = refunds.iter().filter(|call| call.arguments == arguments).count();
        let status = site.view(order % 3, id(hold)).await["status"].take();
        let is_true = [("completed", 1), ("failed", 0), ("unknown", 0), ("unknown", 1)];
        assert!(is_true.contains(&(status.as_str().unwrap(), sent)), "{status}, sent {sent} times");
        assert!(order > 0 || status == "completed", "no fault met this one, and it is {status}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn stops_budgets_approvals_and_the_ledger_hold_on_three_nodes() {
    promises_hold_through(Database::fresh(), async |_| (), async |_| ()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn they_hold_through_kill_9() {
    promises_hold_through(
        Database::fresh(),
        async |site| site.nodes[1].kill().await,
        async |site| site.nodes[1].restart().await,
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn they_hold_through_a_node_frozen_past_its_lease_and_woken() {
    let freeze = async |site: &mut Site| {
        site.nodes[1].signal(Signal::STOP);
        let count = || site.database.as_ref().unwrap().sql("SELECT count(*) FROM nodes");
        until("it is given up for dead", async || count() == "2").await;
    };
    let wake = async |site: &mut Site| site.nodes[1].signal(Signal::CONT);
    promises_hold_through(Database::fresh(), freeze, wake).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn they_hold_through_a_restart_of_postgresql() {
    let restart = async |site: &mut Site| site.database.as_mut().unwrap().cluster().restart();
    promises_hold_through(Database::alone(), restart, async |_| ()).await;
}

async fn break_commits(site: &mut Site, fate: Fate) {
    for text in ["call.asked", "call.ended"] {
        site.links.iter().for_each(|link| link.break_commit_of(text, fate));
        eventually("they broke", || site.links.iter().all(|link| link.has_broken_it())).await;
    }
    site.links[0].break_commit_of("stop.made", fate);
    site.links[1].break_commit_of("call.asked", fate);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn they_hold_through_commits_that_are_lost() {
    let fault = async |site: &mut Site| break_commits(site, Fate::Lost).await;
    promises_hold_through(Database::fresh(), fault, async |_| ()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn they_hold_through_commits_that_are_stored_and_never_acknowledged() {
    let fault = async |site: &mut Site| break_commits(site, Fate::Stored).await;
    promises_hold_through(Database::fresh(), fault, async |_| ()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn an_unacknowledged_commit_sends_nothing_and_its_step_is_recorded_at_most_once() {
    for fate in [Fate::Lost, Fate::Stored] {
        let site = Site::open(Some(Database::fresh()), 1, |policy| policy).await;
        let (node, link, stored) =
            (&site.nodes[0], &site.links[0], usize::from(fate == Fate::Stored));
        let held = site.ask(0, "refund", json!({"order": 1})).await;

        link.break_commit_of("call.asked", fate);
        assert_eq!(standing(&site.ask(0, "note", json!({})).await), "denied ledger_unavailable");
        link.break_commit_of("call.released", fate);
        node.approve(&site.omar, id(&held)).await.refused(503, "ledger_unavailable");
        assert_eq!(site.upstream.call_count(), 0);

        link.break_commit_of(r#""status":"completed""#, fate);
        let told = site.ask(0, "note", json!({"second": true})).await;
        assert_eq!(standing(&told), "unknown ledger_unavailable");
        link.break_commit_of("stop.made", fate);
        let stop =
            node.post(&site.dana, "/v1/stops", json!({"scopeType": "tenant", "reason": "r"}));
        assert_eq!(stop.await.ok()["durable"], false);

        let ledger = site.ledger().await;
        let endings: Vec<_> = of_kind(&ledger, "call.ended").into_iter().map(standing).collect();
        assert_eq!(endings, [vec!["failed not_sent"; 2 * stored], vec!["completed"]].concat());
        let count = |kind| of_kind(&ledger, kind).len();
        let counts = ["call.asked", "call.released", "call.late", "stop.made"].map(count);
        assert_eq!((counts, site.upstream.call_count()), ([2 + stored, stored, 0, 1], 1));
    }
}
