//! Children are restarted when they die, and never outlive their upstream.

use std::process::Command;

use ambit_testkit::{Era, Mock, Options, eventually};
use ambit_upstream::{NotSent, Reply};

use crate::rig::*;

/// An orphan that was killed stays a zombie until the system's first process gets round to it.
fn is_running(process: &str) -> bool {
    let state = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_else(|_| {
        let ps = Command::new("ps").args(["-o", "stat=", "-p", process]).output();
        ps.map(|ps| String::from_utf8(ps.stdout).unwrap()).unwrap_or_default()
    });
    let state = state.rsplit(')').next().unwrap().trim();
    !state.is_empty() && !state.starts_with('Z')
}

/// The mock's processes and their workers.
fn any_running(mock: &Mock) -> bool {
    mock.received().iter().any(|message| is_running(&message.connection))
}

async fn launcher() -> Rig {
    let options = Options { spawn_worker: true, ..Options::new(Era::Legacy) };
    Rig::with(options, Via::Stdio, |_| {}).await
}

#[tokio::test]
async fn restarts_and_shutdown_leave_no_process_behind() {
    let rig = launcher().await;
    for _ in 0..10 {
        assert_reply!(rig.call("exit", "{}").await, Reply::Lost(_));
    }
    result(rig.call("echo", "{}").await);
    assert_eq!(rig.mock.requests("mock/worker").len(), 12);
    assert!(any_running(&rig.mock));

    rig.upstream.shutdown().await;
    assert!(!any_running(&rig.mock));
    assert_reply!(rig.call("echo", "{}").await, Reply::NotSent(NotSent::Unreachable(_)));
}

#[tokio::test]
async fn dropping_an_upstream_ends_its_children() {
    let Rig { upstream, mock, .. } = launcher().await;
    drop(upstream);
    eventually("they end", || !any_running(&mock)).await;
}

#[tokio::test]
async fn stopping_the_runtime_ends_the_children() {
    let on_its_own_runtime = || tokio::runtime::Runtime::new().unwrap().block_on(launcher());
    let rig = std::thread::spawn(on_its_own_runtime).join().unwrap();
    eventually("they end", || !any_running(&rig.mock)).await;
}

#[tokio::test]
async fn an_exit_fails_every_waiting_call_and_says_why() {
    for era in [Era::Legacy, Era::Modern] {
        let rig = Rig::with(Options::new(era), Via::Stdio, |spec| spec.shared = true).await;
        let exit = async {
            eventually("the first call arrives", || rig.mock.call_count() == 1).await;
            rig.call("exit", r#"{"stderr":"out of memory"}"#).await
        };
        let (waiting, exited) = tokio::join!(rig.call("hang", "{}"), exit);
        for reply in [waiting, exited] {
            let Reply::Lost(fault) = reply else { panic!("{reply:?}") };
            assert_eq!(fault.to_string(), "its process ended (exit status: 3): out of memory");
        }
        eventually("it restarts unaided", || rig.mock.requests("tools/list").len() > 1).await;
        result(rig.call("echo", "{}").await);
    }
}

#[tokio::test]
async fn a_legacy_child_that_dies_of_the_probe_still_works() {
    let options = Options { exit_if_probed: true, ..Options::new(Era::Legacy) };
    let rig = Rig::with(options, Via::Stdio, |_| {}).await;
    result(rig.call("echo", "{}").await);
}

#[tokio::test]
async fn a_call_dropped_halfway_through_its_line_does_not_spoil_the_next() {
    let rig = Rig::new(Era::Modern, Via::Stdio).await;
    result(rig.call("echo", "{}").await);
    let large = format!(r#"{{"data":"{}"}}"#, "x".repeat(1 << 20));
    let mut call = Box::pin(rig.call("hang", &large));
    assert!(std::future::poll_fn(|cx| call.as_mut().poll(cx).is_pending().into()).await);
    drop(call);
    assert_eq!(text(rig.call("counter", "{}").await), "1");
}
