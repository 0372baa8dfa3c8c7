//! An MCP client of either era.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use ambit_testkit::{Ambit, Era, Request};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};

pub const MODERN: &str = "2026-07-28";

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
    /// Only a legacy client has one.
    pub session: Option<String>,
    pub capabilities: Value,
}

pub fn initialize(version: &str, capabilities: &Value) -> Value {
    let info = json!({"name": "test", "version": "1"});
    let params =
        json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": info});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

impl Client {
    pub async fn connect(ambit: &Ambit, token: &str, era: Era, capabilities: Value) -> Self {
        let (url, token) = (ambit.url().to_owned(), token.to_owned());
        let mut client = Self { url, token, session: None, capabilities };
        if era == Era::Legacy {
            let opening = initialize("2025-11-25", &client.capabilities);
            let reply = ambit.mcp_raw(&client.token).body(opening).send().await;
            client.session = Some(reply.header("mcp-session-id").unwrap().to_owned());
            assert_eq!(client.tell(json!({"method": "notifications/initialized"})).await, 202);
        }
        client
    }

    /// With the headers that every request of its era has.
    pub fn http(&self, verb: &str) -> Request {
        let request = Request::new(verb, &self.url, "/mcp").token(&self.token);
        let request = request.header("accept", "application/json, text/event-stream");
        match &self.session {
            Some(id) => {
                request.header("mcp-protocol-version", "2025-11-25").header("mcp-session-id", id)
            }
            None => request.header("mcp-protocol-version", MODERN),
        }
    }

    /// The request without its body, and the message that goes there.
    pub fn parts(&self, method: &str, mut params: Value) -> (Request, Value) {
        static IDS: AtomicU64 = AtomicU64::new(1);
        let mut request = self.http("POST");
        if self.session.is_none() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
            request = request.header("mcp-method", method);
            if let Some(name) =
                ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str())
            {
                request = request.header("mcp-name", name);
            }
        }
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        (request, json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    }

    pub fn request(&self, method: &str, params: Value) -> Request {
        let (request, message) = self.parts(method, params);
        request.body(message)
    }

    pub fn call_request(&self, tool: &str, arguments: Value) -> Request {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// `arguments` go byte for byte.
    pub fn raw_call(&self, tool: &str, arguments: &str) -> Request {
        let (request, message) =
            self.parts("tools/call", json!({"name": tool, "arguments": "HERE"}));
        request.body(message.to_string().replace(r#""HERE""#, arguments))
    }

    pub async fn result(&self, method: &str, params: Value) -> Value {
        self.outcome(method, params, "result").await
    }

    /// It must come with status 200.
    pub async fn error(&self, method: &str, params: Value) -> Value {
        self.outcome(method, params, "error").await
    }

    async fn outcome(&self, method: &str, params: Value, member: &str) -> Value {
        let (request, sent) = self.parts(method, params);
        let mut message = request.body(&sent).send().await.ok();
        assert!(message["id"] == sent["id"] && message[member].is_object(), "{message}");
        message[member].take()
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    /// Sends a notification or a response, and gives the status.
    pub async fn tell(&self, mut message: Value) -> u16 {
        message["jsonrpc"] = json!("2.0");
        self.http("POST").body(message).send().await.status
    }

    pub async fn tools(&self) -> Vec<Value> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.result("tools/list", params).await;
            tools.extend_from_slice(page["tools"].as_array().unwrap());
            let Some(cursor) = page.get("nextCursor") else { return tools };
            params = json!({"cursor": cursor});
        }
    }

    pub async fn tool_names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Opens its era's stream of list changes.
    pub async fn listen(&self) -> Events {
        if self.session.is_some() {
            return Events::open(self.http("GET")).await;
        }
        let filter = json!({"toolsListChanged": true, "resourcesListChanged": true});
        let mut events =
            Events::open(self.request("subscriptions/listen", json!({"notifications": filter})))
                .await;
        let first = events.next().await.unwrap();
        assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
        assert_eq!(first["params"]["notifications"], filter);
        events
    }
}

/// A response that is read as it comes. Dropping it hangs up.
pub struct Events {
    body: Incoming,
    unread: String,
}

impl Events {
    pub async fn open(request: Request) -> Self {
        let response = request.open().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { body: response.into_body(), unread: String::new() }
    }

    /// The next message, or `None` at a clean end. The deadline only keeps a failure from hanging.
    pub async fn next(&mut self) -> Option<Value> {
        let next = async {
            loop {
                while let Some(end) = self.unread.find('\n') {
                    let line: String = self.unread.drain(..=end).collect();
                    if let Some(data) = line.strip_prefix("data: ") {
                        return Some(serde_json::from_str(data).unwrap());
                    }
                }
                let data = self.body.frame().await?.unwrap().into_data().unwrap();
                self.unread += str::from_utf8(&data).unwrap();
            }
        };
        tokio::time::timeout(Duration::from_secs(60), next).await.expect("nothing came")
    }
}
