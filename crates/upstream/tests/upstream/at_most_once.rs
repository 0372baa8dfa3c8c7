//! A call is sent at most once, and its reply says truly whether it may have run.

use std::collections::HashSet;
use std::time::Duration;

use ambit_testkit::{Era, Options, eventually};
use ambit_upstream::{NotSent, Reply};

use crate::rig::*;

#[tokio::test]
async fn a_call_that_lands_and_loses_its_reply_is_lost_and_never_resent() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::new(era, via).await;
        for tool in ["disconnect", "garbage"] {
            assert_reply!(rig.call(tool, "{}").await, Reply::Lost(_));
            assert_eq!(text(rig.call("echo", "{}").await), "{}");
            assert_eq!(rig.mock.calls_to(tool).len(), 1);
        }
    }
}

#[tokio::test]
async fn a_call_that_times_out_is_lost_and_cancelled() {
    for (era, via) in EVERY_WAY {
        let short = Duration::from_millis(500);
        let rig = Rig::with(Options::new(era), via, |spec| spec.timeout = short).await;
        assert_reply!(rig.call("hang", "{}").await, Reply::Lost(_));
        eventually("it is cancelled", || rig.mock.cancellations() == 1).await;
        assert_eq!(rig.mock.call_count(), 1);
    }
}

#[tokio::test]
async fn a_withdrawn_call_never_leaves() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::new(era, via).await;
        let stopped = Client { may_send: Box::new(|| false), ..Client::named("ann") };
        assert_reply!(
            rig.call_as(&stopped, "fail", "{}").await,
            Reply::NotSent(NotSent::Withdrawn)
        );
        result(rig.call("echo", "{}").await);
        assert_eq!((rig.mock.call_count(), rig.mock.cancellations()), (1, 0));
    }
}

#[tokio::test]
async fn tool_errors_and_protocol_errors_are_told_apart() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::new(era, via).await;
        assert_reply!(rig.call("fail", "{}").await, Reply::Result { is_error: true, .. });
        let Reply::Error(error) = rig.call("rpc_error", "{}").await else { panic!() };
        assert_eq!(error.get(), r#"{"code":-32000,"message":"It went wrong."}"#);
    }
}

#[tokio::test]
async fn only_a_status_that_proves_a_refusal_counts_as_not_sent() {
    for era in [Era::Legacy, Era::Modern] {
        let options = Options { sessions: false, ..Options::new(era) };
        let rig = Rig::with(options, Via::Json, |_| {}).await;
        let refused = [307, 400, 401, 403, 404, 413, 429];
        let unknown = [202, 303, 408, 409, 500, 502, 503, 504];
        for code in refused.into_iter().chain(unknown) {
            match rig.call("status", &format!(r#"{{"code":{code}}}"#)).await {
                Reply::NotSent(NotSent::Unreachable(_)) => assert!(refused.contains(&code)),
                Reply::Lost(_) => assert!(unknown.contains(&code), "{code}"),
                other => panic!("{code}: {other:?}"),
            }
        }
        assert_eq!(rig.mock.call_count(), refused.len() + unknown.len());
        assert!(rig.mock.received().iter().all(|request| request.target == "/mcp"));
    }
}

#[tokio::test]
async fn connections_are_reused_but_not_once_closed_or_stale() {
    for via in [Via::Json, Via::Sse] {
        let options = Options { announce_changes: false, ..Options::new(Era::Modern) };
        let rig = Rig::with(options, via, |_| {}).await;
        let ports = || rig.mock.calls().iter().map(|call| call.peer_port).collect::<HashSet<_>>();
        for _ in 0..50 {
            result(rig.call("echo", "{}").await);
        }
        assert!(ports().len() < 10, "{:?}", ports());

        rig.mock.hang_up();
        tokio::time::sleep(Duration::from_millis(100)).await;
        result(rig.call("echo", "{}").await);

        let used = ports().len();
        tokio::time::sleep(Duration::from_millis(1100)).await;
        result(rig.call("echo", "{}").await);
        assert_eq!((ports().len(), rig.mock.call_count()), (used + 1, 52));
    }
}
