//! A bad upstream shows its fault, holds nobody up, and recovers unaided.

use std::time::Duration;

use ambit_testkit::{Address, Era, Options, eventually};
use ambit_upstream::{NotSent, Reply};

use crate::rig::*;

#[tokio::test]
async fn a_missing_binary_is_named_and_used_once_it_appears() {
    let mock = mock(Options::new(Era::Legacy), Via::Stdio).await;
    let Address::Stdio { command: real, args } = mock.address().clone() else { panic!() };
    let folder = tempfile::tempdir().unwrap();
    let command = folder.path().join("late-server").display().to_string();
    let upstream = start(spec(Address::Stdio { command: command.clone(), args }));
    let fault = upstream.catalog(PATIENCE).await.unwrap_err();
    assert!(fault.to_string().contains("late-server` could not be started"), "{fault}");

    std::os::unix::fs::symlink(real, command).unwrap();
    eventually("it recovers", || upstream.fault().is_none()).await;
    assert!(upstream.last_catalog().is_some());
}

#[tokio::test]
async fn an_upstream_that_never_answers_holds_up_neither_listing_nor_shutdown() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    for spec in [spec(Address::Http { url }), shell("exec sleep 100", "")] {
        let upstream = start(spec);
        assert!(upstream.catalog(Duration::from_millis(100)).await.is_err());
        upstream.shutdown().await;
        assert_eq!(upstream.fault().unwrap().summary(), "it has been shut down");
    }
}

#[tokio::test]
async fn a_server_that_refuses_at_first_is_used_once_it_relents() {
    for era in [Era::Legacy, Era::Modern] {
        let mock = mock(Options::new(era), Via::Json).await;
        mock.refuse_with(Some(401));
        let upstream = start(spec(mock.address().clone()));
        assert!(upstream.catalog(PATIENCE).await.unwrap_err().to_string().contains("401"));
        mock.refuse_with(None);
        eventually("it recovers", || upstream.last_catalog().is_some()).await;
    }
}

#[tokio::test]
async fn a_call_to_a_server_that_has_gone_is_not_sent() {
    for era in [Era::Legacy, Era::Modern] {
        let rig = Rig::new(era, Via::Json).await;
        let pinned = rig.pin("echo");
        drop(rig.mock);
        eventually("it is missed", || rig.upstream.fault().is_some()).await;
        let reply = Client::named("ann").call(&rig.upstream, &pinned, "{}").await;
        assert_reply!(reply, Reply::NotSent(NotSent::Unreachable(_)));
    }
}

#[tokio::test]
async fn a_forgotten_session_is_reopened_and_the_call_runs_once() {
    for shared in [false, true] {
        let rig =
            Rig::with(Options::new(Era::Legacy), Via::Json, |spec| spec.shared = shared).await;
        assert_eq!(text(rig.call("counter", "{}").await), "1");
        rig.mock.forget_sessions();
        assert_eq!(text(rig.call("counter", "{}").await), "1");
        assert_eq!(rig.mock.call_count(), 2);
    }
}

#[tokio::test]
async fn a_session_is_reopened_only_once_for_one_call() {
    let rig = Rig::new(Era::Legacy, Via::Json).await;
    let reply = rig.call("status", r#"{"code":404}"#).await;
    assert_reply!(reply, Reply::NotSent(NotSent::Unreachable(_)));
    assert_eq!(rig.mock.call_count(), 2);
}

#[tokio::test]
async fn shutdown_ends_every_session() {
    let rig = Rig::new(Era::Legacy, Via::Json).await;
    result(rig.call("echo", "{}").await);
    rig.upstream.shutdown().await;
    assert_eq!(rig.mock.requests("DELETE").len(), 2);
}
