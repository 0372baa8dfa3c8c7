//! What is admitted never exceeds a budget, and each reservation is settled once.

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::lab::{CHAT, Lab, asking, read_until, refusal, used};

const CHUNK: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"word\"}}]}\n\n";

fn thirty_cents() -> Value {
    asking("big", json!({"max_tokens": 20_000}))
}

fn over_budget() -> (u16, String) {
    (402, "budget_exhausted".into())
}

/// Twenty requests at once, none answered until the rest are refused. Gives the refusals' codes.
async fn race(lab: &Lab, tokens: &[&str], passing: usize) -> Vec<String> {
    let (mut racing, mut codes) = (JoinSet::new(), Vec::new());
    for token in tokens.iter().cycle().take(20) {
        racing.spawn(lab.ask(token, CHAT, thirty_cents()).send());
    }
    for _ in passing..20 {
        codes.push(refusal(&racing.join_next().await.unwrap().unwrap()).1);
    }
    for _ in 0..passing {
        lab.provider.next().await.answer(200, used(10, 20_000)).await;
    }
    racing.join_all().await.iter().for_each(|reply| drop(reply.ok()));
    assert!(lab.provider.has_nothing_more().await);
    codes.dedup();
    codes
}

#[tokio::test]
async fn of_twenty_racing_requests_for_thirty_cents_three_fit_in_a_dollar() {
    let lab = Lab::open(&[]).await;
    assert_eq!(race(&lab, &[&lab.bot], 3).await, ["budget_exhausted"]);
    lab.endings(3).await;
    let spend = lab.spend().await;
    assert_eq!(spend["session"], json!({"tokens": 60_030, "usd": "0.90009"}));
    assert_eq!(spend["last30Days"], spend["session"]);
    // Requests to models are not tool calls.
    assert_eq!(lab.call(&lab.bot, "crm_get", json!({})).await["status"], "completed");
}

#[tokio::test]
async fn a_tenants_limit_holds_across_racing_agents_and_an_agents_across_its_sessions() {
    let limits = "spend_limits:
  - { name: all, usd: 0.7, window: 1d }
  - { name: each, per: agent, agents: [bot], tokens: 45000, window: 1d }";
    let lab = Lab::open(&[("#policy", limits)]).await;
    assert_eq!(race(&lab, &[&lab.bot, &lab.token("aide").await], 2).await, ["limit_reached"]);
    lab.endings(2).await;
    assert_eq!(lab.spend().await["limits"][0]["used"], "0.60006");

    let lab = Lab::open(&[("#policy", &limits.replace("45000", "9000"))]).await;
    lab.chat(&lab.bot, asking("big", json!({"max_tokens": 7000})), (0, 6000)).await;
    let (session, more) = (lab.session().await, asking("big", json!({"max_tokens": 4000})));
    let denied = lab.denied(session["token"].as_str().unwrap(), CHAT, &more).await;
    assert_eq!(denied, (402, "limit_reached".into()));
    lab.chat(&lab.token("aide").await, more, (0, 1)).await;
    let shown = lab.cli(Some(&lab.dana), &["spend"]).await;
    assert!(shown.success().contains("each: 6000 of 9000 tokens"), "{shown:?}");
}

#[tokio::test]
async fn uncapped_output_is_capped_at_what_is_left_and_every_choice_counts() {
    let lab = Lab::open(&[("usd: 1,", "tokens: 5000,")]).await;
    let first = lab.chat(&lab.bot, asking("big", json!({})), (1000, 3000)).await;
    assert_eq!(first.json()["max_completion_tokens"], 4096);
    assert_eq!(
        lab.denied(&lab.bot, CHAT, asking("big", json!({"max_tokens": 500, "n": 2}))).await,
        over_budget()
    );
    let second = lab.chat(&lab.bot, asking("big", json!({})), (0, 990)).await;
    let reserved = &lab.entries_of("call.asked").await[2]["reservation"];
    assert_eq!(
        (&reserved["tokens"], &reserved["cap"]),
        (&json!(1000), &second.json()["max_completion_tokens"])
    );
    assert_eq!(lab.denied(&lab.bot, CHAT, asking("big", json!({}))).await, over_budget());

    let unbound = lab.chat(&lab.token("aide").await, asking("big", json!({})), (1, 1)).await;
    assert_eq!(unbound.json(), asking("big", json!({})));
}

#[tokio::test]
async fn a_child_spends_from_its_parents_budget_and_packets_state_both_budgets() {
    let lab = Lab::open(&[]).await;
    let parent = lab.session().await;
    let (packet, token) = (&parent["packet"], parent["token"].as_str().unwrap());
    assert_eq!(
        (&packet["budget"]["tokens"], &packet["budget"]["usd"]),
        (&json!(8000), &json!("1"))
    );
    lab.chat(token, asking("big", json!({})), (0, 2000)).await;
    let child = json!({"agent": "aide", "objective": "o"});
    let child = lab.post(token, "/v1/sessions/delegate", child).await.ok();
    assert_eq!(
        (&child["packet"]["budget"]["tokens"], &child["packet"]["allowedModels"]),
        (&json!(6000), &json!(["big"]))
    );
    let childs = child["token"].as_str().unwrap();
    assert_eq!(lab.denied(childs, CHAT, asking("secret", json!({}))).await.0, 403);
    lab.chat(childs, asking("big", json!({})), (0, 4000)).await;
    assert_eq!(
        lab.denied(token, CHAT, asking("big", json!({"max_tokens": 2000}))).await,
        over_budget()
    );
    let shown = lab.read(&format!("sessions/{}", parent["sessionId"].as_str().unwrap())).await;
    assert_eq!(shown["spend"]["tokens"], 6000);
}

#[tokio::test]
async fn a_stream_abandoned_after_three_chunks_is_cut_and_charged_its_reservation() {
    let lab = Lab::open(&[]).await;
    let (mut client, mut provider) = lab.stream(CHAT, asking("big", json!({"stream": true}))).await;
    for _ in 0..3 {
        // Each arrives before the next is written, so nothing is buffered.
        provider.write(CHUNK).await;
        assert_eq!(read_until(&mut client, "\n\n").await, CHUNK);
    }
    drop(client);
    provider.hung_up().await;
    let (ended, asked) = (&lab.endings(1).await[0], &lab.entries_of("call.asked").await[0]);
    assert_eq!(
        (&ended["status"], &ended["metered"]["estimated"]),
        (&json!("cancelled"), &json!(true))
    );
    assert_eq!(ended["metered"]["usd"], asked["reservation"]["usd"]);
    assert_eq!(lab.spend().await["session"]["usd"], asked["reservation"]["usd"]);
}

#[tokio::test]
async fn a_client_that_leaves_before_a_whole_reply_is_charged_its_real_usage() {
    let lab = Lab::open(&[]).await;
    let (address, body) = (lab.url().trim_start_matches("http://"), thirty_cents().to_string());
    let mut client = tokio::net::TcpStream::connect(address).await.unwrap();
    let head =
        format!("host: localhost\r\nx-api-key: {}\r\ncontent-length: {}", lab.bot, body.len());
    let request = format!("POST /models/v1/{CHAT} HTTP/1.1\r\n{head}\r\n\r\n{body}");
    tokio::io::AsyncWriteExt::write_all(&mut client, request.as_bytes()).await.unwrap();
    let mut exchange = lab.provider.next().await;
    drop(client);
    lab.spend().await;
    exchange.answer(200, used(0, 100)).await;
    assert_eq!(lab.endings(1).await[0]["metered"]["usd"], "0.0015");
}

#[tokio::test]
async fn a_refusal_costs_nothing_and_a_crash_costs_the_reservation_once() {
    let limit = "spend_limits: [{ name: all, usd: 5, window: 1d }]";
    let mut lab = Lab::open(&[("#policy", limit)]).await;
    for status in [400, 429, 500, 529] {
        let request = lab.ask(&lab.bot, CHAT, thirty_cents());
        assert_eq!(lab.relay(request, status, json!({"error": {}})).await.0.status, status);
    }
    lab.endings(4).await;
    assert_eq!(lab.spend().await["session"], json!({"tokens": 0, "usd": "0"}));

    tokio::spawn(lab.ask(&lab.bot, CHAT, thirty_cents()).try_send());
    let _unanswered = lab.provider.next().await;
    for _ in 0..2 {
        lab.ambit.restart().await;
        let (endings, spend) = (lab.endings(5).await, lab.spend().await);
        let (ended, reserved) =
            (&endings[4], &lab.entries_of("call.asked").await[4]["reservation"]);
        assert_eq!(
            (endings.len(), &ended["reason"], &ended["metered"]["estimated"]),
            (5, &json!("interrupted"), &json!(true))
        );
        for shown in
            [&spend["session"]["usd"], &spend["last30Days"]["usd"], &spend["limits"][0]["used"]]
        {
            assert_eq!(shown, &reserved["usd"]);
        }
    }
}

#[tokio::test]
async fn a_request_that_outlasts_its_session_is_not_charged_to_the_next() {
    let mut lab = Lab::open(&[("usd: 1,", "usd: 1, expires_in: 1s,")]).await;
    let slow = tokio::spawn(lab.ask(&lab.bot, CHAT, thirty_cents()).send());
    let mut unanswered = lab.provider.next().await;
    let file = std::fs::read_to_string(lab.path("ambit.yaml")).unwrap();
    lab.write("ambit.yaml", &file.replace("expires_in: 1s", "expires_in: 1h"));
    lab.cli(Some(&lab.dana), &["apply", "--yes"]).await.success();
    while lab.entries_of("session.expired").await.is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    lab.chat(&lab.bot, thirty_cents(), (0, 1000)).await;
    unanswered.answer(200, used(0, 10_000)).await;
    slow.await.unwrap().ok();
    lab.endings(2).await;
    lab.ambit.restart().await;
    let spend = lab.spend().await;
    assert_eq!(
        (&spend["session"]["usd"], &spend["last30Days"]["usd"]),
        (&json!("0.015"), &json!("0.165"))
    );
}

#[tokio::test]
async fn what_cannot_be_metered_is_refused_under_a_budget_and_free_must_be_declared() {
    let lab = Lab::open(&[("#bot", "provider_tools: [web_search]")]).await;
    let image =
        json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "u"}}]}]);
    for (path, body) in [
        (CHAT, asking("unpriced", json!({}))),
        (CHAT, asking("big", json!({"messages": image}))),
        (CHAT, asking("big", json!({"service_tier": "priority"}))),
        ("responses", asking("big", json!({"previous_response_id": "resp_1"}))),
        ("responses", asking("free", json!({"tools": [{"type": "web_search"}]}))),
    ] {
        assert_eq!(
            lab.denied(&lab.bot, path, &body).await,
            (402, "unbounded_cost".into()),
            "{body}"
        );
    }
    for path in ["embeddings", "messages/batches", "chat/completions/"] {
        assert_eq!(lab.denied(&lab.bot, path, thirty_cents()).await, (404, "not_found".into()));
    }
    let background = asking("big", json!({"background": true}));
    assert_eq!(lab.denied(&lab.bot, "responses", background).await.0, 400);
    assert_eq!(lab.entries_of("refused").await.len(), 4);
    lab.chat(&lab.bot, asking("free", json!({"messages": image})), (5, 5)).await;

    let lab = Lab::open(&[("family: north,", "max_input_tokens: 100000,")]).await;
    lab.chat(&lab.bot, asking("big", json!({"messages": image, "max_tokens": 1000})), (5, 5)).await;
    assert_eq!(lab.entries_of("call.asked").await[0]["reservation"]["usd"], "0.315");
}

#[tokio::test]
async fn each_retry_counts_and_usage_beyond_a_reservation_is_recorded() {
    let lab = Lab::open(&[]).await;
    let again = || lab.ask(&lab.bot, CHAT, thirty_cents()).header("idempotency-key", "same");
    lab.relay(again(), 504, json!({})).await;
    lab.relay(again(), 200, json!({"choices": []})).await;
    lab.relay(again(), 200, used(0, 30_000)).await;
    let charged: Vec<_> =
        lab.endings(3).await.into_iter().map(|it| it["metered"].clone()).collect();
    assert!(charged[0]["estimated"] == true && charged[0] == charged[1], "{charged:?}");
    assert_eq!(charged[2]["usd"], "0.45");
    assert_eq!(charged[2]["beyond"]["tokens"], 30_000 - charged[0]["tokens"].as_u64().unwrap());
    let reply = again().send().await;
    assert_eq!(refusal(&reply), over_budget());
    assert!(
        reply.text.contains("the session's `usd`") && reply.text.contains("renews"),
        "{reply:?}"
    );
}
