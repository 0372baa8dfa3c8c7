//! What reaches the provider, what comes back, and what it is found to have cost.

use serde_json::{Value, json};

use crate::lab::{CHAT, KEY, Lab, asking, read_until, refusal};

fn events(all: &[Value]) -> String {
    let named = |event: &Value| event["type"].as_str().map(|kind| format!("event: {kind}\n"));
    all.iter().map(|it| format!("{}data: {it}\n\n", named(it).unwrap_or_default())).collect()
}

#[tokio::test]
async fn a_reply_with_cached_and_reasoning_tokens_costs_the_same_streamed_or_not_and_is_unchanged()
{
    let lab = Lab::open(&[]).await;
    let (cached, reasoning) = (json!({"cached_tokens": 40}), json!({"reasoning_tokens": 30}));
    let chat = json!({"prompt_tokens": 100, "completion_tokens": 50, "prompt_tokens_details": cached, "completion_tokens_details": reasoning});
    let responses = json!({"input_tokens": 100, "output_tokens": 50, "input_tokens_details": cached, "output_tokens_details": reasoning});
    let messages = |output: u64| json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": output});
    let word = json!({"choices": [{"delta": {"content": "hi"}}]});
    let chunks = [word.clone(), json!({"choices": [], "usage": chat})];
    let deltas =
        [10, 50].map(|sum| json!({"type": "message_delta", "usage": {"output_tokens": sum}}));
    let start = json!({"type": "message_start", "message": {"usage": messages(1)}});
    let of_messages = events(&[&[start][..], &deltas, &[json!({"type": "message_stop"})]].concat());
    let of_responses =
        events(&[json!({"type": "response.completed", "response": {"usage": responses}})]);
    let done = "data: [DONE]\n\n";
    for (path, model, usage, sent, seen) in [
        (CHAT, "big", chat, events(&chunks) + done, events(&[word]) + done),
        ("responses", "big", responses, of_responses.clone(), of_responses),
        ("messages", "wise", messages(50), of_messages.clone(), of_messages),
    ] {
        let whole = json!({"id": "x", "usage": usage});
        let (reply, _) =
            lab.relay(lab.ask(&lab.bot, path, asking(model, json!({}))), 200, whole.clone()).await;
        assert_eq!(reply.text, whole.to_string());
        let (mut client, mut provider) =
            lab.stream(path, asking(model, json!({"stream": true}))).await;
        provider.write(&sent).await;
        assert_eq!(read_until(&mut client, &seen[seen.len() - 16..]).await, seen);
    }
    let usage = json!({"input": 60, "cachedInput": 40, "cacheWrite": 0, "output": 50});
    for ended in lab.endings(6).await {
        assert_eq!(ended["status"], "completed");
        assert_eq!(ended["metered"], json!({"tokens": 150, "usd": "0.000942", "usage": usage}));
    }
}

#[tokio::test]
async fn the_provider_gets_its_own_key_and_the_request_digit_for_digit_and_nothing_else() {
    let lab = Lab::open(&[]).await;
    let body =
        r#"{"model":"wise","max_tokens":9,"temperature":0.100000000000000000001,"messages":[ ]}"#;
    let request = lab.request("POST", "/models/v1/messages?beta=true").body(body);
    let request = request.header("x-api-key", &lab.bot).header("anthropic-version", "v9");
    let (reply, sent) = lab.relay(request.header("openai-project", "other"), 200, json!({})).await;
    assert_eq!(
        (&*sent.target, sent.body),
        ("/v1/messages?beta=true", body.replace("wise", "wise-2027"))
    );
    assert_eq!([&sent.headers["x-api-key"], &sent.headers["anthropic-version"]], [KEY, "v9"]);
    assert!(sent.headers.values().all(|it| !it.contains(&lab.bot) && it != "other"));
    assert_eq!(reply.header("openai-organization"), None);
    let call = lab.read(&format!("calls/{}", reply.header("ambit-call-id").unwrap())).await;
    assert_eq!(
        (&call["operation"], &call["action"], &call["upstream"]),
        (&json!("model"), &json!("wise"), &json!("anth"))
    );

    let ask = || lab.ask(&lab.bot, CHAT, asking("big", json!({})));
    let (reply, sent) =
        lab.relay(ask(), 429, json!({"error": {"message": format!("slow, {KEY}")}})).await;
    assert_eq!(
        (&*sent.target, &sent.headers["authorization"]),
        ("/v1/chat/completions", &format!("Bearer {KEY}"))
    );
    assert_eq!((reply.status, reply.header("retry-after")), (429, Some("7")));
    assert_eq!(reply.json()["error"]["message"], "slow, [hidden]");
    let (reply, _) = lab.relay(ask(), 401, json!({"error": {"message": "sk-prov***cret"}})).await;
    assert_eq!(
        (refusal(&reply), reply.text.contains("sk-")),
        ((502, "provider_error".into()), false)
    );
    let record = json!(lab.entries(&lab.dana).await).to_string() + &lab.log();
    assert!(!record.contains(KEY) && !record.contains("confidential"));
}

#[tokio::test]
async fn an_error_in_a_stream_loses_the_providers_key() {
    let lab = Lab::open(&[]).await;
    let body = asking("wise", json!({"stream": true}));
    let (mut client, mut provider) = lab.stream("messages", body).await;
    let error = json!({"type": "error", "error": {"message": format!("bad {KEY} given")}});
    provider.write(&format!("data: {error}\n\n")).await;
    assert!(read_until(&mut client, "given").await.contains("bad [hidden] given"));
}

#[tokio::test]
async fn a_stop_cuts_a_running_stream_with_an_error_and_refuses_the_next_request() {
    let lab = Lab::open(&[]).await;
    for (ended, scope) in [(1, "model:wise"), (2, "upstream:anth"), (3, "agent:bot")] {
        let body = asking("wise", json!({"stream": true}));
        let (mut client, mut provider) = lab.stream("messages", body.clone()).await;
        provider.write("data: {\"type\":\"ping\"}\n\ndata: {\"type\":\"half").await;
        read_until(&mut client, "ping").await;
        let stop =
            lab.cli(Some(&lab.dana), &["stop", scope, "--reason", "r", "--json"]).await.json();
        let rest = read_until(&mut client, "\n\n").await;
        assert!(rest.starts_with("event: error\ndata: {") && !rest.contains("half"), "{rest}");
        provider.hung_up().await;
        assert_eq!(lab.endings(ended).await[ended - 1]["stop"], stop["stopId"]);
        assert_eq!(lab.denied(&lab.bot, "messages", body).await.0, 403);
        let lift = format!("/v1/stops/{}/lift", stop["stopId"].as_str().unwrap());
        lab.post(&lab.dana, &lift, json!({"reason": "r"})).await.ok();
    }
}

#[tokio::test]
async fn a_stream_that_breaks_off_ends_in_an_error_and_is_charged_as_estimated() {
    let lab = Lab::open(&[]).await;
    let (mut client, provider) = lab.stream(CHAT, asking("big", json!({"stream": true}))).await;
    drop(provider);
    assert!(read_until(&mut client, "\n\n").await.contains("no_reply"));
    assert_eq!(lab.endings(1).await[0]["metered"]["estimated"], true);
}

#[tokio::test]
async fn a_provider_that_keeps_failing_is_left_alone_until_it_answers_again() {
    let lab = Lab::open(&[]).await;
    let ask = || lab.ask(&lab.bot, CHAT, asking("big", json!({})));
    for _ in 0..10 {
        lab.relay(ask(), 503, json!({})).await;
    }
    let (mut statuses, lab) = (Vec::new(), &lab);
    let recovering = async {
        loop {
            lab.provider.next().await.answer(200, crate::lab::used(1, 1)).await;
        }
    };
    let retrying = async {
        while statuses.last() != Some(&200) {
            statuses.push(ask().send().await.status);
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    tokio::select! {
        () = recovering => {}
        () = crate::peer::patiently(retrying) => {}
    }
    lab.endings(10 + statuses.len()).await;
    for kind in ["breaker.opened", "breaker.closed"] {
        assert_eq!(lab.entries_of(kind).await[0]["upstream"], "open");
    }
    // What was never sent cost nothing.
    assert_eq!(lab.spend().await["session"]["tokens"], 2);
}
