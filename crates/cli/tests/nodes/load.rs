//! Clients that call every node until they are told to end, and remember what they were told.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::site::Site;

/// So that the load ends by itself.
const MOST_CALLS: usize = 10_000;
static SERIAL: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Load {
    clients: JoinSet<Vec<Value>>,
    is_over: Arc<AtomicBool>,
}

impl Load {
    /// One more client on each node, each of whose calls is an effect with a serial of its own.
    pub fn add(&mut self, site: &Site, token: &str) {
        for node in &site.nodes {
            let (request, is_over) =
                (node.request("POST", "/v1/calls").token(token), Arc::clone(&self.is_over));
            self.clients.spawn(async move {
                let mut answers = Vec::new();
                for _ in (0..MOST_CALLS).take_while(|_| !is_over.load(SeqCst)) {
                    let serial = SERIAL.fetch_add(1, SeqCst);
                    let body = json!({"tool": "note", "arguments": {"serial": serial}});
                    let reply = request.clone().body(body).try_send().await;
                    let mut answer = reply.map_or(json!({}), |reply| reply.json());
                    if answer["status"] != "completed" {
                        tokio::time::sleep(Duration::from_millis(25)).await;
                    }
                    answer["serial"] = serial.into();
                    answers.push(answer);
                }
                answers
            });
        }
    }

    pub async fn end(self) -> Vec<Value> {
        self.is_over.store(true, SeqCst);
        self.clients.join_all().await.concat()
    }
}

/// No effect was sent twice or unrecorded, every call has ended, and no answer was untrue.
pub fn check_answers(site: &Site, answers: &[Value], ledger: &[Value]) {
    let mut sent = HashSet::new();
    for effect in site.upstream.calls_to("note") {
        let serial = effect.json()["params"]["arguments"]["serial"].take();
        assert!(sent.insert(serial), "{} was sent twice", effect.arguments);
    }
    let endings = ledger.iter().filter(|entry| entry["kind"] != "call.late");
    let endings = endings.filter_map(|it| Some((it["call"].as_str()?, it["status"].as_str()?)));
    let endings: HashMap<_, _> = endings.collect();
    assert!(!endings.values().any(|status| *status == "running"));
    let may_have_landed = endings.values().filter(|it| ["completed", "unknown"].contains(it));
    assert!(may_have_landed.count() >= sent.len());
    for answer in answers {
        let was_sent = sent.contains(&answer["serial"]);
        match answer["status"].as_str() {
            Some("completed") => {
                assert!(was_sent && endings[answer["callId"].as_str().unwrap()] == "completed");
            }
            Some("denied" | "failed" | "cancelled") => assert!(!was_sent, "{answer} was sent"),
            _ => {}
        }
    }
}
