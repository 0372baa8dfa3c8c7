//! `kill -9` under load, again and again.

use std::collections::{HashMap, HashSet};

use ambit_testkit::Request;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::shop::{Shop, id, until};

const ROUNDS: usize = 10;
const CLIENTS: usize = 18;
/// So that the load ends even if the server is never killed.
const MOST_CALLS: usize = 2000;

/// Makes one call after another. One that gets no answer it makes again, as a real client would.
#[derive(Default)]
struct Client {
    number: usize,
    answers: Vec<Value>,
}

impl Client {
    async fn call(&mut self, calls: &Request, approver: &(String, String)) -> Option<()> {
        let serial = format!("{}-{}", self.number, self.answers.len());
        let tool = ["note", "note", "note", "note", "echo", "refund"][self.number % 6];
        let body = json!({"tool": tool, "arguments": {"amount": 1, "serial": serial}});
        let mut request = calls.clone().body(body);
        if self.number.is_multiple_of(6) {
            request = request.header("idempotency-key", &serial);
        }
        let mut answer = request.try_send().await.ok()?.ok();
        if answer["status"] == "held" {
            let ((url, token), path) = (approver, format!("/v1/calls/{}", id(&answer)));
            let shown = Request::new("GET", url, &path).token(token).try_send().await.ok()?.ok();
            let approve = Request::new("POST", url, &(path + "/approve")).token(token);
            answer = approve.body(json!({"digest": shown["digest"]})).try_send().await.ok()?.ok();
        }
        (answer["tool"], answer["serial"]) = (tool.into(), serial.into());
        self.answers.push(answer);
        Some(())
    }
}

fn load(shop: &Shop, clients: Vec<Client>, most_calls: usize) -> JoinSet<Client> {
    let work = |mut client: Client| {
        let (calls, approver) =
            (shop.asking("", json!({})), (shop.url().into(), shop.omar.clone()));
        async move {
            for _ in 0..most_calls {
                let Some(()) = client.call(&calls, &approver).await else { break };
            }
            client
        }
    };
    clients.into_iter().map(work).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn crashes_lose_no_acknowledged_record_repeat_no_effect_and_leave_no_call_unended() {
    let mut shop = Shop::open(&[]).await;
    let mut clients = (0..CLIENTS).map(|number| Client { number, ..Client::default() }).collect();
    for round in 0..ROUNDS {
        let running = load(&shop, clients, MOST_CALLS);
        shop.until_sent(shop.upstream.call_count() + 40 + round * 7).await;
        shop.kill().await;
        clients = running.join_all().await;
        shop.restart().await;
        until("the dead node's calls have ended", async || {
            shop.calls_that_are("running").await.is_empty().then_some(())
        })
        .await;
    }
    let clients = load(&shop, clients, 1).join_all().await;

    let mut sent = HashSet::new();
    for effect in shop.upstream.calls().iter().filter(|call| call.name != "echo") {
        let serial = effect.json()["params"]["arguments"]["serial"].take();
        assert!(sent.insert(serial), "{} was sent twice", effect.arguments);
    }
    let ledger = shop.ledger().await;
    let endings =
        ledger.iter().filter_map(|it| Some((it["call"].as_str()?, it["status"].as_str()?)));
    let endings: HashMap<_, _> = endings.collect();
    assert!(
        endings.values().all(|it| ["completed", "failed", "unknown"].contains(it)),
        "{endings:?}"
    );
    assert!(endings.values().any(|status| *status == "unknown"), "no crash met an effect");

    let mut effects = 0;
    for answer in clients.iter().flat_map(|client| &client.answers) {
        let recorded = endings.get(id(answer)).unwrap_or_else(|| panic!("{answer} was lost"));
        // A read's outcome may have been waiting for the next commit.
        if answer["tool"] != "echo" {
            assert_eq!(answer["status"], *recorded);
            assert!(*recorded != "completed" || sent.contains(&answer["serial"]), "{answer}");
            effects += 1;
        }
    }
    let asked = ledger.iter().filter(|it| it["kind"] == "call.asked" && it["tier"] != "read");
    assert_eq!(asked.count(), effects, "a repeat became a call of its own");
    shop.verify_ledger().await;
}
