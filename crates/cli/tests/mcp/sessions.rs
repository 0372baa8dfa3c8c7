//! Legacy sessions.

use ambit_testkit::Era;
use serde_json::json;

use crate::{
    client::{Client, initialize},
    rig::Rig,
};

async fn ping(client: &Client) -> u16 {
    client.request("ping", json!({})).send().await.status
}

/// U5
#[tokio::test]
async fn a_session_that_is_not_the_callers_is_not_found() {
    let rig = Rig::new(Era::Modern).await;
    let client = rig.client(Era::Legacy).await;
    assert_eq!(client.result("ping", json!({})).await, json!({}));

    let id = client.session.clone().unwrap();
    for wrong in ["forgotten".to_owned(), id.chars().rev().collect(), format!("{id}AAAA")] {
        assert_eq!(ping(&Client { session: Some(wrong), ..client.clone() }).await, 404);
    }
    let borrower = Client { token: rig.ambit.token("reader").await, ..client.clone() };
    assert_eq!(ping(&borrower).await, 404);
    let without = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    assert_eq!(rig.ambit.mcp_raw(&rig.worker).body(without).send().await.status, 400);
    assert_eq!(client.error("tasks/get", json!({"taskId": "x"})).await["code"], -32601);
}

#[tokio::test]
async fn a_session_and_its_ending_both_outlive_the_process() {
    let mut rig = Rig::new(Era::Modern).await;
    let (mut kept, mut ended) = (rig.client(Era::Legacy).await, rig.client(Era::Legacy).await);
    assert_eq!(ended.http("DELETE").send().await.status, 200);
    assert_eq!(ended.call_request("up_echo", json!({})).send().await.status, 404);

    rig.ambit.restart().await;
    (kept.url, ended.url) = (rig.ambit.url().into(), rig.ambit.url().into());
    assert_eq!((ping(&kept).await, ping(&ended).await), (200, 404));
    assert_eq!(rig.mock.call_count(), 0);
}

#[tokio::test]
async fn a_session_hears_only_logs_at_its_level() {
    let rig = Rig::new(Era::Legacy).await;
    let client = rig.client(Era::Legacy).await;
    let logs =
        async || client.call_request("up_progress", json!({})).send().await.messages().len() - 1;
    assert_eq!(logs().await, 1);
    client.result("logging/setLevel", json!({"level": "error"})).await;
    assert_eq!(logs().await, 0);
    client.result("logging/setLevel", json!({"level": "info"})).await;
    assert_eq!(logs().await, 1);
    assert_eq!(client.error("logging/setLevel", json!({"level": "loud"})).await["code"], -32602);
}

/// U7
#[cfg(target_os = "linux")]
#[tokio::test]
async fn clients_that_open_a_session_and_vanish_leave_nothing_behind() {
    let rig = Rig::new(Era::Legacy).await;
    let opening = rig.ambit.mcp_raw(&rig.worker).body(initialize("2025-11-25", &json!({})));
    let resident_kib_after = async |clients: usize| {
        let mut lanes = tokio::task::JoinSet::new();
        for opening in vec![opening.clone(); 4] {
            lanes.spawn(async move {
                for _ in 0..clients / 4 {
                    assert_eq!(opening.clone().send().await.status, 200);
                }
            });
        }
        lanes.join_all().await;
        let status = std::fs::read_to_string(format!("/proc/{}/status", rig.ambit.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let warm = resident_kib_after(2000).await;
    let (entries, upstream) =
        (rig.ambit.entries(&rig.dana).await.len(), rig.mock.requests("initialize").len());
    let after = resident_kib_after(8000).await;
    assert!(after < warm + 8 * 1024, "memory grew from {warm} to {after} KiB");
    assert_eq!(rig.ambit.entries(&rig.dana).await.len(), entries);
    assert_eq!(rig.mock.requests("initialize").len(), upstream);
}
