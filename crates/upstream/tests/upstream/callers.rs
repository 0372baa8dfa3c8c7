//! State, replies, progress and cancellations reach only their own caller.

use ambit_testkit::{Era, Options, eventually};
use ambit_upstream::{Notice, Reply};
use futures_util::future::join_all;

use crate::rig::*;

const STATEFUL: [(Era, Via); 3] =
    [(Era::Legacy, Via::Stdio), (Era::Modern, Via::Stdio), (Era::Legacy, Via::Json)];

#[tokio::test]
async fn state_is_separate_unless_sharing_is_configured() {
    for (era, via) in STATEFUL {
        for (shared, want) in [(false, ["1", "2", "1", "3"]), (true, ["1", "2", "3", "4"])] {
            let rig = Rig::with(Options::new(era), via, |spec| spec.shared = shared).await;
            for (name, want) in ["ann", "ann", "bob", "ann"].into_iter().zip(want) {
                assert_eq!(text(rig.call_as(&Client::named(name), "counter", "{}").await), want);
            }
        }
    }
}

#[tokio::test]
async fn racing_first_calls_of_one_caller_share_one_link() {
    for (era, via) in STATEFUL {
        let rig = Rig::new(era, via).await;
        let replies = join_all((0..8).map(|_| rig.call("counter", "{}"))).await;
        assert_eq!(replies.into_iter().map(text).max().unwrap(), "8");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn replies_and_progress_reach_only_their_own_call() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::with(Options::new(era), via, |spec| spec.shared = true).await;
        join_all((0..20).map(async |number| {
            let label = format!("<{number}>");
            let client = Client::named(&label);
            let arguments = format!(r#"{{"label":"{label}"}}"#);
            assert_eq!(text(rig.call_as(&client, "progress", &arguments).await), arguments);
            let notices = client.notices.lock();
            assert_eq!(notices.iter().filter(|n| matches!(n, Notice::Progress(_))).count(), 3);
            for Notice::Progress(params) | Notice::Log(params) in notices.iter() {
                assert!(params.get().contains(&label), "{label} heard {params}");
            }
        }))
        .await;
    }
}

#[tokio::test]
async fn dropping_a_call_cancels_it_and_no_other() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::with(Options::new(era), via, |spec| spec.shared = true).await;
        let abandoned = async {
            tokio::select! {
                reply = rig.call("hang", "{}") => panic!("{reply:?}"),
                () = eventually("both arrive", || rig.mock.call_count() == 2) => {}
            }
        };
        let (_, other) = tokio::join!(abandoned, rig.call("slow", "{}"));
        assert_reply!(other, Reply::Result { .. });
        eventually("it is cancelled", || rig.mock.cancellations() == 1).await;
        for cancelled in rig.mock.requests("notifications/cancelled") {
            let hung = rig.mock.calls_to("hang")[0].json();
            assert_eq!(cancelled.json()["params"]["requestId"], hung["id"]);
        }
    }
}

#[tokio::test]
async fn sessions_are_capped_by_ending_the_longest_idle() {
    let options = Options::new(Era::Legacy).tools(vec![ambit_testkit::tool("echo")]);
    let rig = Rig::with(options, Via::Json, |_| {}).await;
    for number in 0..258 {
        result(rig.call_as(&Client::named(&number.to_string()), "echo", "{}").await);
    }
    eventually("two sessions end", || rig.mock.requests("DELETE").len() == 2).await;
    let oldest: Vec<_> = rig.mock.calls().into_iter().take(2).map(|call| call.connection).collect();
    assert!(rig.mock.requests("DELETE").iter().all(|ended| oldest.contains(&ended.connection)));
}
