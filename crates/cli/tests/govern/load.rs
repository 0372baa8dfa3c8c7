//! Stops and changes while callers keep calling.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::firm::{Firm, standing, text};

/// A caller gives up after this many, should the test never end it.
const MOST_CALLS: usize = 20_000;

/// Runs `work` under load. Gives every call's decision by its number, which is its argument.
async fn under_load(
    firm: &Firm,
    callers: usize,
    work: impl Future<Output = ()>,
) -> HashMap<u64, Value> {
    let (done, mut running) = (Arc::new(AtomicBool::new(false)), JoinSet::new());
    for caller in 0..callers {
        let token = [&firm.support, &firm.intern][caller % 2];
        let (request, done) = (firm.request("POST", "/v1/calls").token(token), Arc::clone(&done));
        running.spawn(async move {
            let mut answers = Vec::new();
            for n in (0..MOST_CALLS).take_while(|_| !done.load(Ordering::Relaxed)) {
                let (tool, n) = (["echo", "note"][n % 2], (n * callers + caller) as u64);
                let body = json!({"tool": tool, "arguments": {"n": n}});
                answers.push((n, request.clone().body(body).send().await.ok()));
            }
            answers
        });
    }
    work.await;
    done.store(true, Ordering::Relaxed);
    running.join_all().await.into_iter().flatten().collect()
}

fn sent(firm: &Firm) -> Vec<u64> {
    let calls = firm.upstream.calls().into_iter();
    calls.map(|call| call.json()["params"]["arguments"]["n"].as_u64().unwrap()).collect()
}

/// Worked out from the two entries alone.
fn covers(stop: &Value, asked: &Value) -> bool {
    let by = text(&asked["by"]).trim_start_matches("agent:");
    let named = match text(&stop["scopeType"]) {
        "fleet" | "tenant" => return true,
        "agent" => by.to_owned(),
        "agent_version" => format!("{by}@{}", text(&asked["version"])),
        "action" => text(&asked["tool"]).to_owned(),
        key => text(&asked[key]).to_owned(),
    };
    stop["scopeRef"] == named
}

#[tokio::test]
async fn no_call_is_admitted_after_a_covering_stop_and_none_is_sent_unrecorded() {
    let firm = Firm::open(&[]).await;
    firm.call(&firm.intern, "echo", json!({"n": u32::MAX})).await;
    let session = firm.read("/v1/agents/intern").await["session"]["sessionId"].take();
    let scopes = [
        ("fleet", None),
        ("agent", Some("support")),
        ("tool", Some("echo")),
        ("tenant", None),
        ("agent_version", Some("support@7")),
        ("model", Some("small")),
        ("upstream", Some("shop")),
        ("action", Some("note")),
        ("session", session.as_str()),
    ];
    // Two operators, so that stops also overlap.
    let operate = async |first| {
        for (scope, named) in scopes.iter().cycle().skip(first).take(100) {
            let body = json!({"scopeType": scope, "scopeRef": named, "reason": "Drill."});
            let stopped = firm.post(&firm.otto, "/v1/stops", body).await.ok();
            firm.lift(text(&stopped["stopId"])).await.ok();
        }
    };
    let answers = under_load(&firm, 64, async { tokio::join!(operate(0), operate(4)).0 }).await;

    let (mut in_force, mut lifts, mut refused) = (Vec::new(), 0, 0);
    let mut admitted = HashMap::new();
    for entry in firm.entries(&firm.dana).await {
        match text(&entry["kind"]) {
            "stop.made" => in_force.push(entry),
            "stop.lifted" => {
                in_force.retain(|stop| stop["stop"] != entry["stop"]);
                lifts += 1;
            }
            "call.asked" if entry["status"] == "running" => {
                let stop = in_force.iter().find(|stop| covers(stop, &entry));
                assert!(stop.is_none(), "{entry} was admitted after {stop:?}");
                admitted.insert(text(&entry["call"]).to_owned(), false);
            }
            "call.asked" => {
                assert!(in_force.iter().any(|stop| stop["stop"] == entry["stop"]), "{entry}");
                refused += 1;
            }
            _ => {}
        }
    }
    assert_eq!((lifts, admitted.len() + refused), (200, answers.len() + 1));
    assert!(admitted.len() > 200 && refused > 200, "{} ran, {refused} did not", admitted.len());
    for n in sent(&firm).into_iter().skip(1) {
        let was_sent = admitted.get_mut(text(&answers[&n]["callId"]));
        assert_eq!(was_sent.map(|it| std::mem::replace(it, true)), Some(false), "{}", answers[&n]);
    }
}

#[tokio::test]
async fn changes_under_load_drop_no_call() {
    let firm = Firm::open(&[]).await;
    let source = firm.read("/v1/policy").await["source"].take();
    let change = async {
        for version in 1..=10 {
            // Every other one also replaces the upstream that the calls are running on.
            let timeout = format!("timeout: {}s", 60 + version / 2);
            let policy = text(&source["config"]["text"]).replace("timeout: 60s", &timeout);
            let mut source = source.clone();
            source["config"]["text"] = format!("{policy}# {version}").into();
            let change = json!({"source": source, "baseVersion": version});
            assert_eq!(firm.post(&firm.dana, "/v1/changes", change).await.ok()["changed"], true);
        }
    };
    let answers = under_load(&firm, 16, change).await;
    answers.values().for_each(|call| assert_eq!(standing(call), "completed", "{call}"));
    assert_eq!(sent(&firm).len(), answers.len());
    let mut versions: Vec<_> =
        firm.entries_of("call.asked").await.iter().map(|call| call["policy"].as_u64()).collect();
    versions.dedup();
    assert!(versions.is_sorted() && versions.len() > 2, "{versions:?}");
}
