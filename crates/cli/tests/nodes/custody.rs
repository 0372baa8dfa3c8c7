//! `backup`, `restore`, `move` and `rotate-keys`.

use std::fs;

use ambit_testkit::{Ambit, Database, eventually, run};
use serde_json::json;

use crate::{
    load::{Load, check_answers},
    site::{BINARY, Site, copy_keys, id, lifting, of_kind, standing, until, verified},
};

async fn checkpoint(site: &Site, file: &str) {
    let checkpoint = site.nodes[0].cli(Some(&site.dana), &["ledger", "checkpoint"]).await;
    site.nodes[0].write(file, checkpoint.success());
}

/// A payment is held in the backup, and made after it.
async fn a_restore_cannot_repeat_a_payment(from: Option<Database>, into: Option<Database>) {
    let mut site = Site::open(from, 1, |policy| policy).await;
    let payment = site.ask(0, "refund", json!({"order": 1})).await;
    let mut load = Load::default();
    (0..8).for_each(|_| load.add(&site, &site.agent));
    eventually("the load runs", || site.upstream.call_count() > 50).await;
    let backed_up = site.nodes[0].cli(None, &["backup", "backup.db", "--json"]).await.json();
    site.nodes[0].cli(None, &["backup", "backup.db"]).await.refused("not overwritten");
    let answers = load.end().await;
    assert!(
        answers.iter().all(|answer| answer["status"] == "completed"),
        "the backup got in the way"
    );
    site.nodes[0].approve(&site.omar, id(&payment)).await.ok();
    checkpoint(&site, "later.txt").await;
    let before = site.ledger().await;
    check_answers(&site, &answers, &before);

    let node = &mut site.nodes[0];
    node.cli(None, &["restore", "backup.db"]).await.refused("another Ambit is using");
    node.kill().await;
    if site.database.is_some() {
        node.cli(None, &["restore", "backup.db"]).await.refused("use an empty database");
    }
    node.database_url = into.as_ref().map(Database::url);
    let restored = node.cli(None, &["restore", "backup.db", "--json"]).await.json();
    let (tenant, kept) =
        (&restored["tenants"][0], backed_up[0]["entries"].as_u64().unwrap() as usize);
    assert_eq!(
        (&tenant["entriesKept"], &tenant["lostAfter"]),
        (&json!(kept), &before[kept - 1]["at"])
    );
    assert!(tenant["unknownCalls"].as_array().unwrap().contains(&payment["callId"]));
    if site.database.is_none() && into.is_none() {
        assert_eq!(tenant["entriesLost"], before.len() - kept);
    }

    node.restart().await;
    node.get(&site.agent, "/v1/me").await.refused(401, "unauthenticated");
    (site.agent, site.dana, site.omar) =
        tokio::join!(node.token("support"), node.token("dana"), node.token("omar"));
    let node = &site.nodes[0];
    assert_eq!(standing(&site.ask(0, "echo", json!({})).await), "denied fleet_stopped");
    lifting(node, &site.dana, &restored).send().await.ok();
    node.approve(&site.omar, id(&payment)).await.refused(409, "wrong_state");
    assert_eq!(standing(&site.ask(0, "refund", json!({"order": 1})).await), "unknown interrupted");
    let reworded = site.ask(0, "refund", json!({"order": 1, "again": true})).await;
    assert_eq!(standing(&reworded), "denied duplicate");
    assert_eq!(site.upstream.calls_to("refund").len(), 1);

    let after = site.ledger().await;
    assert_eq!((&after[..kept], &after[kept]["kind"]), (&before[..kept], &json!("store.restored")));
    checkpoint(&site, "new.txt").await;
    let origin =
        |file| fs::read_to_string(node.path(file)).unwrap().lines().next().unwrap().to_owned();
    assert!(origin("new.txt") == tenant["origin"] && origin("new.txt") != origin("later.txt"));
    let since = ["ledger", "verify", "export.jsonl", "--key", "key.txt", "--since", "later.txt"];
    assert_eq!(node.cli(None, &since).await.code, 1, "a rollback passed for a continuation");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_under_load_restores_on_sqlite_and_cannot_repeat_a_payment() {
    a_restore_cannot_repeat_a_payment(None, None).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_backup_under_load_restores_on_postgresql_and_cannot_repeat_a_payment() {
    a_restore_cannot_repeat_a_payment(Some(Database::fresh()), Some(Database::fresh())).await;
}

#[tokio::test]
async fn a_backup_is_not_served_as_it_is_nor_restored_damaged_or_with_other_keys() {
    let mut site = Site::open(None, 1, |policy| policy).await;
    let mut other = Site::open(None, 1, |policy| policy).await;
    let (node, stranger) = (&mut site.nodes[0], &mut other.nodes[0]);
    node.cli(None, &["backup", "backup.db"]).await.success();
    tokio::join!(node.kill(), stranger.kill());
    let backup = node.path("backup.db");
    stranger.cli(None, &["restore", backup.to_str().unwrap()]).await.refused("keys");
    let bytes = fs::read(&backup).unwrap();
    for damaged in [&bytes[..bytes.len() / 2], b"", b"not a backup"] {
        fs::write(stranger.path("damaged.db"), damaged).unwrap();
        let path = stranger.path("damaged.db");
        assert_eq!(node.cli(None, &["restore", path.to_str().unwrap()]).await.code, 1);
    }
    node.restart().await;
    node.get(&site.dana, "/v1/me").await.ok();

    node.terminate().await;
    fs::copy(&backup, node.path("data/ambit.db")).unwrap();
    node.cli(None, &["serve", "--listen", "127.0.0.1:0"]).await.refused("`ambit restore`");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_backup_of_the_wrong_database_does_not_pass_for_one() {
    let (site, empty) = (Site::open(None, 1, |policy| policy).await, Database::fresh());
    let node = &site.nodes[0];
    node.cli(None, &["backup", "backup.db", "--database", &empty.url()]).await.refused("no tenant");
    assert!(!node.path("backup.db").exists());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_moved_store_continues_its_ledger_and_the_old_one_is_never_served_again() {
    let (mut site, database) = (Site::open(None, 1, |policy| policy).await, Database::fresh());
    let held = site.ask(0, "refund", json!({"order": 1})).await;
    checkpoint(&site, "before.txt").await;
    let (node, url) = (&mut site.nodes[0], database.url());
    let (moving, serving) = (["move", "--database", &url], ["serve", "--listen", "127.0.0.1:0"]);
    node.cli(None, &moving).await.refused("another Ambit is using");
    node.kill().await;
    node.cli(None, &moving).await.success();
    node.cli(None, &serving).await.refused("has moved");

    node.database_url = Some(url.clone());
    let auditor = node.token("dana").await;
    node.restart().await;
    assert_eq!(node.approve(&site.omar, id(&held)).await.ok()["status"], "completed");
    verified(node, &auditor, &["--since", "before.txt"]).await;

    // As if the move had been cut short just after its commit.
    node.kill().await;
    let old = rusqlite::Connection::open(node.path("data/ambit.db")).unwrap();
    old.execute_batch(r#"UPDATE settings SET value = '"moving"' WHERE name = 'standing'"#).unwrap();
    node.database_url = None;
    node.cli(None, &serving).await.refused("run `ambit move` again");
    node.cli(None, &moving).await.success();
    node.cli(None, &serving).await.refused("has moved");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn keys_rotate_with_a_rolling_restart_and_every_node_reads_and_verifies_everything() {
    let mut site = Site::of_three().await;
    let old_keys = fs::read_to_string(site.nodes[0].path("data/keys")).unwrap();
    let mut calls = vec![site.ask(0, "refund", json!({"order": 0})).await];
    checkpoint(&site, "before.txt").await;
    site.nodes[0].cli(None, &["rotate-keys"]).await.success();
    site.nodes[1..].iter().for_each(|node| copy_keys(&site.nodes[0], node));
    for restarted in 0..3 {
        assert!(site.nodes[restarted].terminate().await.success());
        site.nodes[restarted].restart().await;
        calls.push(site.ask(restarted, "refund", json!({"order": restarted + 1})).await);
        for (number, node) in site.nodes.iter().enumerate() {
            until("it has both keys", async || has_both_keys(node, &site.dana).await).await;
            verified(node, &site.dana, &[]).await;
            for (order, call) in calls.iter().enumerate() {
                assert_eq!(site.view(number, id(call)).await["arguments"]["order"], order);
            }
        }
    }
    assert_eq!(id(&site.ask(1, "refund", json!({"order": 0})).await), id(&calls[0]));
    let ledger = verified(&site.nodes[0], &site.dana, &["--since", "before.txt"]).await;
    assert_eq!(of_kind(&ledger, "call.asked").len(), 4);

    let stale = Ambit::prepare_on(BINARY, "", site.nodes[0].database_url.clone());
    let mut serve = stale.command(None, &["serve", "--listen", "127.0.0.1:0"]);
    run(serve.env("AMBIT_KEYS", old_keys)).await.refused("after a rotation, the newest");
}

async fn has_both_keys(node: &Ambit, token: &str) -> bool {
    node.get(token, "/v1/ledger/key").await.ok()["earlier"] != json!([])
}

#[tokio::test]
async fn a_backup_between_rotation_and_restart_leaves_the_ledger_verifiable() {
    let site = Site::open(None, 1, |policy| policy).await;
    let node = &site.nodes[0];
    node.cli(None, &["rotate-keys"]).await.success();
    node.cli(None, &["backup", "backup.db"]).await.success();
    site.ask(0, "note", json!({})).await;
    until("it has both keys", async || has_both_keys(node, &site.dana).await).await;
    site.ledger().await;
}
