//! The tenant that these tests share. It is served in this process, so that a test can do with a
//! browser's request exactly what a page does.

use std::{fs, sync::Arc};

use ambit_core::config::{Source, SourceFile};
use ambit_runtime::{
    Caller, DataFolder, Runtime,
    api::{Approve, CallView},
};
use ambit_server::{Listener, browser_caller};
use ambit_testkit::{Ambit, Mock, Options, Reply, Request, tool};
use http::{HeaderMap, Method, header};
use serde_json::{Value, json};

use crate::authenticator::Authenticator;

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator] }
  omar: { roles: [approver] }
  olga: { roles: [approver] }
services:
  okta: { roles: [provisioner] }
  ci: { roles: [evaluator] }
upstreams:
  bank: { url: "URL", prefix: "", shared: true }
tools:
  echo: { tier: read }
  send: { tier: external, proof: token }
  wire: { tier: irreversible, approvals: 2 }
  wipe: { tier: irreversible }
agents:
  clerk: { tools: [echo, send, wire, wipe] }
holds: { wait: 0s }
"#;

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[derive(Clone)]
pub struct Node {
    pub runtime: Arc<Runtime>,
    pub url: String,
}

pub struct Office {
    /// For its folder and commands. It starts no server.
    pub files: Ambit,
    pub node: Node,
    /// Another node where the store allows one, and otherwise the same.
    pub other: Node,
    pub upstream: Mock,
    pub dana: String,
    pub clerk: String,
}

#[derive(Clone)]
pub struct Browser {
    pub node: Node,
    pub cookie: String,
}

fn source(files: &Ambit, identity: &str) -> Source {
    let read = |name| fs::read_to_string(files.path(name)).unwrap();
    let text = format!("{}identity: {{ {identity} }}\n", read("ambit.yaml"));
    let config = SourceFile { name: "ambit.yaml".into(), text };
    Source { config, included: Vec::new(), lock: Some(read("ambit.lock")) }
}

impl Node {
    async fn start(files: &Ambit, identity: &str, first: Option<&Node>) -> Self {
        let settings =
            ambit_server::Settings { max_request_bytes: 1 << 20, public_url: None, tls: None };
        let listener = Listener::bind("127.0.0.1:0".parse().unwrap(), settings).await.unwrap();
        let settings = ambit_runtime::Settings {
            data_dir: files.path("data"),
            database: files.database_url.clone(),
            max_result_bytes: 1 << 20,
            public_url: first.map_or(listener.public_url(), |it| it.runtime.public_url().into()),
        };
        let (runtime, url) = (Runtime::open(settings).await.unwrap(), listener.url());
        runtime.serve_tenant(source(files, identity), files.path("")).await.unwrap();
        DataFolder::at(files.path("data")).announce(&url).unwrap();
        tokio::spawn(listener.serve(Arc::clone(&runtime), std::future::pending()));
        Self { runtime, url }
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(method, &self.url, path)
    }

    pub async fn get(&self, token: &str, path: &str) -> Reply {
        self.request("GET", path).token(token).send().await
    }

    pub async fn post(&self, token: &str, path: &str, body: Value) -> Reply {
        self.request("POST", path).token(token).body(body).send().await
    }

    pub fn browser(&self) -> Browser {
        Browser { node: self.clone(), cookie: "theme=dark".into() }
    }
}

impl Office {
    /// `identity` is what goes between the braces of that key.
    pub async fn open(identity: &str) -> Self {
        let tools = ["echo", "send", "wire", "wipe"].map(tool).into();
        let upstream = Mock::http(Options::default().tools(tools)).await;
        let files =
            Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), &POLICY.replace("URL", upstream.url()));
        files.cli(None, &["lock"]).await.success();
        let node = Node::start(&files, identity, None).await;
        let other = match files.database_url {
            Some(_) => Node::start(&files, identity, Some(&node)).await,
            None => node.clone(),
        };
        let (dana, clerk) = (files.token("dana").await, files.token("clerk").await);
        Self { files, node, other, upstream, dana, clerk }
    }

    pub fn host(&self) -> String {
        DataFolder::at(self.files.path("data")).host_credential(None, None).unwrap()
    }

    pub async fn link(&self, name: &str) -> String {
        let link = self.node.post(&self.host(), "/v1/sign-in-links", json!({"name": name})).await;
        text(&link.ok()["url"]).split_once("/sign-in?link=").unwrap().1.into()
    }

    pub async fn sign_in(&self, name: &str) -> Browser {
        let mut browser = self.node.browser();
        browser.post("/auth/link", format!("link={}", self.link(name).await)).await;
        browser
    }

    pub async fn with_passkey(&self, name: &str) -> (Browser, Authenticator) {
        let (mut browser, mut key) = (self.sign_in(name).await, Authenticator::new());
        browser.enrol(&mut key).await.ok();
        (browser, key)
    }

    /// A call that is held, as its approver sees it.
    pub async fn hold(&self, tool: &str, arguments: Value) -> Value {
        let body = json!({"tool": tool, "arguments": arguments});
        let call = self.node.post(&self.clerk, "/v1/calls", body).await.ok();
        assert_eq!(call["status"], "held");
        self.read(&format!("calls/{}", text(&call["callId"]))).await
    }

    pub async fn read(&self, path: &str) -> Value {
        self.node.get(&self.dana, &format!("/v1/{path}")).await.ok()
    }

    /// Dana's change, with each piece of the first policy replaced.
    pub async fn change(&self, identity: &str, edits: &[(&str, &str)]) -> Reply {
        let mut source = source(&self.files, identity);
        for (from, to) in edits {
            source.config.text = source.config.text.replace(from, to);
        }
        let base = self.read("policy").await["version"].take();
        self.node
            .post(&self.dana, "/v1/changes", json!({"source": source, "baseVersion": base}))
            .await
    }

    pub async fn export(&self) -> String {
        self.node.get(&self.dana, "/v1/ledger/export").await.text
    }
}

impl Browser {
    pub fn on(&self, node: &Node) -> Self {
        Self { node: node.clone(), cookie: self.cookie.clone() }
    }

    /// Keeps the cookies of the answer.
    pub async fn send(&mut self, request: Request) -> Reply {
        let reply = request.header("cookie", &self.cookie).send().await;
        for line in reply.headers.get_all(header::SET_COOKIE) {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            let name = pair.split_inclusive('=').next().unwrap();
            let others = self.cookie.split("; ").filter(|old| !old.starts_with(name));
            self.cookie = others.chain([pair]).collect::<Vec<_>>().join("; ");
        }
        reply
    }

    /// From one of the server's own pages.
    pub async fn post(&mut self, path: &str, body: impl ToString) -> Reply {
        let request = self.node.request("POST", path).header("origin", &self.node.url);
        self.send(request.body(body)).await
    }

    pub async fn caller(&self) -> ambit_runtime::Result<Caller> {
        let origin = self.node.runtime.public_url().parse().unwrap();
        let headers = [(header::COOKIE, self.cookie.parse().unwrap()), (header::ORIGIN, origin)];
        browser_caller(&self.node.runtime, &Method::POST, &HeaderMap::from_iter(headers)).await
    }

    /// Its person and their roles, or `nobody`.
    pub async fn who(&self) -> String {
        let Ok(caller) = self.caller().await else { return "nobody".into() };
        let roles = caller.me().roles.into_iter().map(|role| format!(" {role}"));
        caller.actor().name().split('~').next().unwrap().to_owned() + &roles.collect::<String>()
    }

    pub async fn challenge(&mut self, purpose: Value) -> Reply {
        self.post("/auth/passkeys/challenge", purpose).await
    }

    pub async fn enrol(&mut self, key: &mut Authenticator) -> Reply {
        match self.challenge(json!({"purpose": "enrol"})).await {
            asked if asked.status == 200 => {
                self.post("/auth/passkeys/enrol", key.create(&asked.ok())).await
            }
            refused => refused,
        }
    }

    pub async fn sign_in(&mut self, key: &mut Authenticator) -> Reply {
        let asked = self.challenge(json!({"purpose": "sign_in"})).await.ok();
        self.post("/auth/passkeys/sign-in", json!({"assertion": key.get(&asked)})).await
    }

    /// For a call or a change.
    pub async fn ask_to_sign(&mut self, shown: &Value) -> Value {
        let about = shown.get("callId").unwrap_or(&shown["changeId"]);
        let purpose = json!({"purpose": "approve", "about": about, "digest": shown["digest"]});
        self.challenge(purpose).await.ok()
    }

    pub async fn approve(&self, call: &Value, answer: &Value) -> ambit_runtime::Result<CallView> {
        let caller = self.caller().await?.with_passkey(&answer.to_string())?;
        let digest = text(&call["digest"]).parse().unwrap();
        caller.approve(text(&call["callId"]).parse().unwrap(), Approve { digest }).await
    }

    pub async fn take(
        &mut self,
        call: &Value,
        key: &mut Authenticator,
    ) -> ambit_runtime::Result<CallView> {
        let answer = key.get(&self.ask_to_sign(call).await);
        self.approve(call, &answer).await
    }
}
