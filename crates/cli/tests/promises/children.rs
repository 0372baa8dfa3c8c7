//! Upstreams that Ambit runs as its children.

use ambit_testkit::{Mock, Options, eventually};
use serde_json::json;

use crate::shop::{Shop, standing, tools, until};

fn child(options: Options) -> Mock {
    Mock::stdio("stdio_mock", options.tools(tools()))
}

/// One that has ended and that no parent has reaped yet does not count.
#[cfg(target_os = "linux")]
fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_child_or_worker_outlives_its_upstream_or_the_server() {
    let upstream = child(Options { spawn_worker: true, ..Options::default() });
    let mut shop = Shop::open_on(upstream, &[], |_| ()).await;
    assert_eq!(standing(&shop.ask("echo", json!({})).await), "completed");
    shop.apply(&[("timeout: 60s", "timeout: 61s")]).await;
    assert_eq!(standing(&shop.ask("echo", json!({})).await), "completed");
    assert!(shop.terminate().await.success());
    let started = shop.upstream.received();
    assert!(shop.upstream.requests("mock/worker").len() >= 2);
    eventually("all have ended", || !started.iter().any(|it| is_running(&it.connection))).await;
}

#[tokio::test]
async fn a_noisy_child_that_dies_in_a_call_is_restarted_and_not_sent_it_again() {
    let shop =
        Shop::open_on(child(Options { noisy: true, ..Options::default() }), &[], |_| ()).await;
    let waiting = tokio::spawn(shop.asking("hang", json!({})).send());
    shop.until_sent(1).await;
    assert_eq!(standing(&shop.ask("exit", json!({})).await), "unknown no_reply");
    assert_eq!(standing(&waiting.await.unwrap().ok()), "failed no_reply");
    let note = async || {
        Some(standing(&shop.ask("note", json!({})).await)).filter(|it| it != "failed not_sent")
    };
    assert_eq!(until("it is back", note).await, "completed");
    assert_eq!(standing(&shop.ask("exit", json!({})).await), "unknown no_reply");
    assert_eq!(["exit", "note"].map(|tool| shop.upstream.calls_to(tool).len()), [1, 1]);
}

#[tokio::test]
async fn a_child_gets_only_its_own_variables_and_they_are_never_logged() {
    let edits = [("timeout", r#"env: { KEY: "${SHOP_KEY}" }, timeout"#)];
    let shop = Shop::open_on(child(Options::default()), &edits, |ambit| {
        let env =
            [("SHOP_KEY", "shop-secret-1"), ("OTHER", "other-secret"), ("AMBIT_LOG", "debug")];
        ambit.serve_env = env.map(|(name, value)| (name.into(), value.into())).into();
    })
    .await;
    let seen = shop.ask("env", json!({})).await.to_string();
    assert!(seen.contains("shop-secret-1") && seen.contains("PATH"), "{seen}");
    assert!(!seen.contains("other-secret") && !seen.contains("AMBIT_"), "{seen}");
    let died = shop.ask("exit", json!({"stderr": "bad key shop-secret-1"})).await;
    let policy = shop.get(&shop.dana, "/v1/policy").await.text;
    for text in [died.to_string(), policy, shop.log()] {
        assert!(!text.contains("shop-secret-1"), "{text}");
    }
}
