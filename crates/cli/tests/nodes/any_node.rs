//! What begins on one node goes on at another.

use ambit_testkit::{Database, Request, eventually};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};

use crate::site::{Site, id, policy, standing, until};

/// A stream of server-sent events.
struct Events(Incoming, String);

impl Events {
    async fn of(request: Request) -> Self {
        Self(request.open().await.unwrap().into_body(), String::new())
    }

    async fn next(&mut self) -> Value {
        loop {
            while let Some(end) = self.1.find('\n') {
                let line: String = self.1.drain(..=end).collect();
                if let Some(Ok(message)) = line.strip_prefix("data:").map(serde_json::from_str) {
                    return message;
                }
            }
            let frame = self.0.frame().await.unwrap().unwrap().into_data().unwrap();
            self.1.push_str(str::from_utf8(&frame).unwrap());
        }
    }
}

struct OldSession<'s>(&'s Site, String);

impl<'s> OldSession<'s> {
    async fn open(site: &'s Site) -> Self {
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}},
            "clientInfo": {"name": "test", "version": "1"}});
        let body = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        let opened = site.nodes[0].mcp_raw(&site.agent).body(body).send().await;
        Self(site, opened.header("mcp-session-id").unwrap().to_owned())
    }

    fn request(&self, node: usize, method: &str) -> Request {
        let request = self.0.nodes[node].request(method, "/mcp").token(&self.0.agent);
        let request = request.header("accept", "application/json, text/event-stream");
        request.header("mcp-session-id", &self.1).header("mcp-protocol-version", "2025-11-25")
    }

    fn message(&self, node: usize, mut message: Value) -> Request {
        message["jsonrpc"] = "2.0".into();
        self.request(node, "POST").body(message)
    }

    fn call(&self, node: usize, tool: &str) -> Request {
        self.message(node, json!({"id": 7, "method": "tools/call", "params": {"name": tool}}))
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn callers_that_wait_on_two_nodes_hear_of_an_approval_on_the_third() {
    let patient = |policy: String| policy.replace("wait: 0s", "wait: 55s");
    let site = Site::open(Some(Database::fresh()), 3, patient).await;
    let asker = tokio::spawn(site.asking(0, "refund", json!({"order": 1})).send());
    until("it is held", async || !site.calls_that_are("held").await.is_empty()).await;
    let held = site.calls_that_are("held").await.remove(0);
    let wait = json!({"name": "ambit_wait", "arguments": {"callId": id(&held)}});
    let waiter = tokio::spawn(site.nodes[1].mcp(&site.agent, "tools/call", wait).send());
    assert_eq!(site.nodes[2].approve(&site.omar, id(&held)).await.ok()["status"], "completed");
    for reply in [asker.await.unwrap(), waiter.await.unwrap()] {
        assert_eq!(
            reply.ok()["result"]["structuredContent"],
            json!({"order": 1}),
            "{}",
            reply.text
        );
    }
    assert_eq!(site.upstream.call_count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_task_outlives_its_node_and_is_polled_and_cancelled_on_others() {
    let mut site = Site::of_three().await;
    let send = async |site: &Site, node: usize, method, mut params: Value| {
        params["_meta"] = json!({"io.modelcontextprotocol/clientCapabilities":
            {"extensions": {"io.modelcontextprotocol/tasks": {}}}});
        site.nodes[node].mcp(&site.agent, method, params).send().await.ok()["result"].take()
    };
    let mut tasks = Vec::new();
    for order in 0..2 {
        let call = json!({"name": "refund", "arguments": {"order": order}});
        tasks.push(json!({"taskId": send(&site, 2, "tools/call", call).await["taskId"]}));
    }
    site.nodes[2].kill().await;
    assert_eq!(send(&site, 1, "tasks/get", tasks[0].clone()).await["status"], "working");
    site.nodes[0].approve(&site.omar, tasks[0]["taskId"].as_str().unwrap()).await.ok();
    let done = send(&site, 1, "tasks/get", tasks[0].clone()).await;
    assert_eq!(done["result"]["structuredContent"], json!({"order": 0}));
    send(&site, 1, "tasks/cancel", tasks[1].clone()).await;
    assert_eq!(send(&site, 0, "tasks/get", tasks[1].clone()).await["status"], "cancelled");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn an_old_era_session_calls_answers_cancels_and_ends_on_any_node() {
    let site = Site::of_three().await;
    let session = OldSession::open(&site).await;
    let mut events = Events::of(session.call(1, "ask")).await;
    let question = events.next().await;
    let answer = json!({"action": "accept", "content": {"name": "Ada"}});
    let taken = session.message(2, json!({"id": question["id"], "result": answer})).send().await;
    assert_eq!(taken.status, 202);
    assert!(events.next().await["result"].to_string().contains("Ada"));

    tokio::spawn(session.call(1, "hang").try_send());
    eventually("it is sent", || site.upstream.calls_to("hang").len() == 1).await;
    let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": 7}});
    session.message(2, cancel).send().await;
    eventually("the upstream is told", || site.upstream.cancellations() == 1).await;

    assert!(session.request(2, "DELETE").send().await.status < 300);
    until("it has ended everywhere", async || session.call(1, "echo").send().await.status == 404)
        .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_question_put_on_one_node_is_answered_on_another() {
    let site = Site::of_three().await;
    let mut call = json!({"name": "ask", "arguments": {},
        "_meta": {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}});
    let asked = site.nodes[1].mcp(&site.agent, "tools/call", call.clone()).send().await.ok();
    call["requestState"] = asked["result"]["requestState"].clone();
    call["inputResponses"] = json!({"who": {"action": "accept", "content": {"name": "Ada"}}});
    let done = site.nodes[2].mcp(&site.agent, "tools/call", call).send().await.ok();
    assert!(done["result"]["content"].to_string().contains("Ada"), "{done}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
async fn a_change_or_revocation_on_one_node_binds_the_next_call_on_another_and_is_announced() {
    let site = Site::of_three().await;
    let mut events = Events::of(OldSession::open(&site).await.request(2, "GET")).await;
    assert_eq!(standing(&site.ask(1, "note", json!({})).await), "completed");
    site.nodes[0].write("ambit.yaml", &policy(&site.upstream).replace(r#"["*"]"#, "[echo]"));
    site.nodes[0].cli(Some(&site.dana), &["apply", "--yes"]).await.success();
    assert_eq!(standing(&site.ask(1, "note", json!({})).await), "denied not_granted");
    assert_eq!(events.next().await["method"], "notifications/tools/list_changed");

    let me = site.nodes[1].get(&site.agent, "/v1/me").await.ok();
    site.nodes[0].cli(Some(&site.dana), &["revoke", me["via"].as_str().unwrap()]).await.success();
    site.asking(1, "echo", json!({})).send().await.refused(401, "unauthenticated");
}
