//! An Ambit in front of one mock.

use ambit_testkit::{Ambit, Era, Mock, Options, builtin_tools, tool};
use serde_json::{Value, json};

use crate::client::Client;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ambit");
pub const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

pub struct Rig {
    pub ambit: Ambit,
    pub mock: Mock,
    /// The agent that is granted everything but `up_secret`.
    pub worker: String,
    /// A person with every role.
    pub dana: String,
}

pub fn options(era: Era) -> Options {
    let more = ["verbatim", "refund", "secret", "lookup"].map(tool);
    Options::new(era).tools([builtin_tools(), more.into()].concat())
}

/// A policy in which every tool is a read, and `worker` has them all.
pub fn reads_only(upstreams: Value) -> Value {
    json!({
        "people": {"dana": {"roles": ["owner", "operator", "approver", "auditor"]}},
        "upstreams": upstreams,
        "tools": {"*": {"tier": "read"}},
        "agents": {"worker": {"tools": ["*"]}},
        "holds": {"wait": "0s"},
    })
}

pub async fn serve(policy: &Value) -> Ambit {
    Ambit::start(BINARY, &policy.to_string()).await
}

impl Rig {
    pub async fn new(era: Era) -> Self {
        Self::with(options(era), |_| {}).await
    }

    pub async fn with(options: Options, edit: impl FnOnce(&mut Value)) -> Self {
        let names =
            options.tools.iter().map(|tool| format!("up_{}", tool["name"].as_str().unwrap()));
        let granted: Vec<_> = names.filter(|name| name != "up_secret").collect();
        let mock = Mock::http(options).await;
        let mut policy = reads_only(json!({"up": mock.config()}));
        policy["tools"]["up_refund"] = json!({"tier": "external"});
        policy["rules"] = json!([
            {"name": "small", "tools": ["up_refund"], "require": "args.amount <= 500", "message": "Too much."},
            {"name": "private", "tools": ["up_lookup"], "require": "!args.private", "else": "hold"},
        ]);
        policy["agents"] = json!({
            "worker": {"tools": granted, "resources": {"up": ["mock://*"]}, "prompts": ["up_greet"]},
            "reader": {"level": "observe", "tools": ["up_echo", "up_refund", "up_counter", "up_ask", "up_progress"]},
        });
        edit(&mut policy);
        let ambit = serve(&policy).await;
        let (worker, dana) = (ambit.token("worker").await, ambit.token("dana").await);
        Self { ambit, mock, worker, dana }
    }

    pub async fn client(&self, era: Era) -> Client {
        self.client_with(era, json!({})).await
    }

    pub async fn client_with(&self, era: Era, capabilities: Value) -> Client {
        Client::connect(&self.ambit, &self.worker, era, capabilities).await
    }

    /// The agent that may only observe.
    pub async fn reader(&self, era: Era, capabilities: Value) -> Client {
        Client::connect(&self.ambit, &self.ambit.token("reader").await, era, capabilities).await
    }

    pub async fn approve(&self, call_id: &str) {
        self.ambit.approve(&self.dana, call_id).await.ok();
    }

    pub async fn entries(&self, kind: &str) -> Vec<Value> {
        let entries = self.ambit.entries(&self.dana).await.into_iter();
        entries.filter(|entry| entry["kind"] == kind).collect()
    }

    pub async fn revoke_worker(&self) {
        let via = self.ambit.get(&self.worker, "/v1/me").await.ok()["via"].take();
        let path = format!("/v1/tokens/{}", via.as_str().unwrap());
        self.ambit.request("DELETE", &path).token(&self.dana).send().await.ok();
    }

    /// Edits the policy's file, and applies it.
    pub async fn apply(&self, edit: impl FnOnce(&mut Value)) {
        let text = std::fs::read_to_string(self.ambit.path("ambit.yaml")).unwrap();
        let mut policy = serde_json::from_str(&text).unwrap();
        edit(&mut policy);
        self.ambit.write("ambit.yaml", &policy.to_string());
        self.ambit.cli(Some(&self.dana), &["apply", "--yes"]).await.success();
    }
}

/// Every pairing of a client's era with an upstream's.
pub async fn pairings(test: impl AsyncFn(&Rig, Era)) {
    for upstream in ERAS {
        for client in ERAS {
            eprintln!("a {client:?} client and a {upstream:?} upstream");
            test(&Rig::new(upstream).await, client).await;
        }
    }
}

pub fn decision(result: &Value) -> &Value {
    &result["_meta"]["ambit/decision"]
}

#[track_caller]
pub fn call_id(result: &Value) -> &str {
    decision(result)["callId"].as_str().unwrap_or_else(|| panic!("{result}"))
}

#[track_caller]
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}"))
}
