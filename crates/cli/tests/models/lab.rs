//! The tenant that these tests share. Output costs $15 a million, so 20,000 tokens cost $0.30.

use std::{ops::Deref, time::Duration};

use ambit_testkit::{Ambit, Mock, Options, Reply, Request, tool};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};

use crate::peer::{Exchange, Peer, patiently};

pub const KEY: &str = "sk-provider-secret";
pub const CHAT: &str = "chat/completions";

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher] }
  nora: {}
services:
  scraper: {}
upstreams:
  crm: { url: "UPSTREAM" }
tools:
  crm_get: { tier: read }
  crm_refund: { tier: external }
providers:
  open: { api: openai, url: "PROVIDER/v1", key: "${PROVIDER_KEY}" }
  anth: { api: anthropic, url: "PROVIDER", key: "${PROVIDER_KEY}" }
models:
  big: { provider: open, family: north, usd_per_million: { input: 3, cached_input: 0.3, output: 15 } }
  wise: { provider: anth, id: wise-2027, family: south,
          usd_per_million: { input: 3, cached_input: 0.3, cache_write: 3.75, output: 15 } }
  unpriced: { provider: open }
  free: { provider: open, usd_per_million: { input: 0, output: 0 } }
  secret: { provider: open }
outputs:
  memo: { grounding: optional, verified: true }
task_types:
  chase: { tools: [crm_get], outputs: [memo], budget: { tokens: 8000 } }
#policy
agents:
  bot:
    tools: [crm_get]
    models: [big, wise, unpriced, free]
    task_types: [chase]
    standing: true
    delegates: [aide]
    budget: { usd: 1, tool_calls: 2 }
    #bot
  aide: { models: [big, secret], task_types: [chase], standing: true }
  #agents
holds: { wait: 0s }
"#;

pub struct Lab {
    pub ambit: Ambit,
    pub provider: Peer,
    pub upstream: Mock,
    pub dana: String,
    pub bot: String,
}

/// A request that each of the three formats takes, with these members besides.
pub fn asking(model: &str, mut more: Value) -> Value {
    more["model"] = json!(model);
    let hello = json!([{"role": "user", "content": "confidential"}]);
    more.as_object_mut().unwrap().entry("messages").or_insert(hello);
    more
}

pub fn used(input: u64, output: u64) -> Value {
    json!({"choices": [], "usage": {"prompt_tokens": input, "completion_tokens": output}})
}

/// The status, and the error's code.
pub fn refusal(reply: &Reply) -> (u16, String) {
    (reply.status, reply.json()["error"]["code"].as_str().unwrap_or_default().into())
}

/// Reads until the text so far has this in it.
pub async fn read_until(body: &mut Incoming, wanted: &str) -> String {
    let mut text = String::new();
    while !text.contains(wanted) {
        let frame = patiently(body.frame()).await.unwrap_or_else(|| panic!("it ended with {text}"));
        text += str::from_utf8(&frame.unwrap().into_data().unwrap()).unwrap();
    }
    text
}

impl Lab {
    pub async fn open(edits: &[(&str, &str)]) -> Self {
        Self::serving(edits, &[]).await
    }

    pub async fn serving(edits: &[(&str, &str)], arguments: &[&str]) -> Self {
        let upstream =
            Mock::http(Options::default().tools(vec![tool("get"), tool("refund")])).await;
        let provider = Peer::start().await;
        let policy = edits.iter().fold(POLICY.to_owned(), |text, (from, to)| {
            assert!(text.contains(from), "the policy has no `{from}`");
            text.replacen(from, to, 1)
        });
        let policy = policy
            .replace("UPSTREAM", upstream.url())
            .replace("\"PROVIDER", &format!("\"{}", provider.url));
        let mut ambit = Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), &policy);
        ambit.serve_env.push(("PROVIDER_KEY".into(), KEY.into()));
        ambit.serve_args.extend(arguments.iter().map(|it| it.to_string()));
        ambit.restart().await;
        let (dana, bot) = (ambit.token("dana").await, ambit.token("bot").await);
        Self { ambit, provider, upstream, dana, bot }
    }

    pub fn ask(&self, token: &str, path: &str, body: impl ToString) -> Request {
        self.request("POST", &format!("/models/v1/{path}")).token(token).body(body)
    }

    /// For a request that must reach the provider, which answers so.
    pub async fn relay(&self, request: Request, status: u16, answer: Value) -> (Reply, Exchange) {
        let mut replying = tokio::spawn(request.send());
        let mut exchange = tokio::select! {
            biased;
            exchange = self.provider.next() => exchange,
            reply = &mut replying => panic!("it was not relayed: {reply:?}"),
        };
        exchange.answer(status, answer).await;
        (replying.await.unwrap(), exchange)
    }

    /// A chat completion that is answered with this usage.
    pub async fn chat(&self, token: &str, body: Value, (input, output): (u64, u64)) -> Exchange {
        let (reply, exchange) =
            self.relay(self.ask(token, CHAT, body), 200, used(input, output)).await;
        reply.ok();
        exchange
    }

    /// For a request that must not reach the provider.
    pub async fn denied(&self, token: &str, path: &str, body: impl ToString) -> (u16, String) {
        let reply = tokio::select! {
            reply = self.ask(token, path, body).send() => reply,
            exchange = self.provider.next() => panic!("it was relayed: {}", exchange.body),
        };
        refusal(&reply)
    }

    /// A stream that has begun: the client's end, and the provider's.
    pub async fn stream(&self, path: &str, body: Value) -> (Incoming, Exchange) {
        let opening = tokio::spawn(self.ask(&self.bot, path, body).open());
        let mut exchange = self.provider.next().await;
        exchange.begin_stream().await;
        (opening.await.unwrap().unwrap().into_body(), exchange)
    }

    pub async fn read(&self, path: &str) -> Value {
        self.get(&self.dana, &format!("/v1/{path}")).await.ok()
    }

    pub async fn entries_of(&self, kind: &str) -> Vec<Value> {
        self.entries(&self.dana).await.into_iter().filter(|entry| entry["kind"] == kind).collect()
    }

    /// Waits until this many calls have ended, and gives their endings.
    pub async fn endings(&self, count: usize) -> Vec<Value> {
        patiently(async {
            loop {
                let endings = self.entries_of("call.ended").await;
                if endings.len() >= count {
                    return endings;
                }
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
        })
        .await
    }

    /// What the bot's page shows.
    pub async fn spend(&self) -> Value {
        self.read("agents/bot").await["spend"].take()
    }

    /// The bot's, on a new task.
    pub async fn session(&self) -> Value {
        let task = json!({"taskType": "chase", "subject": "s", "objective": "o"});
        self.post(&self.dana, "/v1/tasks", task).await.ok();
        self.post(&self.bot, "/v1/sessions/claim", json!({})).await.ok()
    }
}

impl Deref for Lab {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
