//! Every input that is free text holds `MARK`, and so do the upstream's credentials.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::clinic::{Clinic, text};

/// A webhook's URL, and all that has been sent to it.
async fn webhook() -> (String, Arc<Mutex<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, heard) =
        (format!("http://{}/", listener.local_addr().unwrap()), Arc::<Mutex<String>>::default());
    let all = Arc::clone(&heard);
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let (mut request, mut piece) = (String::new(), vec![0; 1 << 16]);
            let is_whole = |request: &str| {
                let (head, body) = request.split_once("\r\n\r\n")?;
                Some(
                    head.to_lowercase().contains(&format!("content-length: {}", body.len()))
                        && !body.is_empty(),
                )
            };
            while is_whole(&request) != Some(true)
                && let Ok(read @ 1..) = stream.read(&mut piece).await
            {
                request += &String::from_utf8_lossy(&piece[..read]);
            }
            all.lock().unwrap().push_str(&request);
            let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n").await;
        }
    });
    (url, heard)
}

#[tokio::test]
async fn no_input_reaches_a_safe_place_or_the_database_in_plain_text() {
    let (url, heard) = webhook().await;
    let hook = format!(r#"webhook: "{url}", secret: "${{HOOK_SECRET}}""#);
    let clinic = Clinic::open(&format!(
        "destinations:
  copy: {{ send: ledger, file: copy.jsonl, every: 1s }}
  witness: {{ send: ledger, {hook}, every: 1s }}
  tracker: {{ send: follow_ups, {hook} }}
  pager: {{ send: notifications, {hook} }}
"
    ))
    .await;
    let (story, nurse, dana) = (clinic.story("MARK").await, &clinic.nurse, &clinic.dana);
    let (robot, reason) = (clinic.token("robot").await, json!({"reason": "MARK"}));
    clinic.call_id(nurse, "rpc_error", json!({"message": "MARK"}), "failed").await;
    clinic.call_id(nurse, "chart", json!("MARK"), "denied").await;
    clinic.call_id(nurse, "chart", json!({"MARK": ["MARK"]}), "denied").await;
    for (method, params) in [
        (
            "tools/call",
            json!({"name": "hours", "arguments": {"MARK": 1}, "_meta": {"progressToken": "MARK"}}),
        ),
        ("resources/read", json!({"uri": "file:///MARK"})),
        ("prompts/get", json!({"name": "MARK", "arguments": {"name": "MARK"}})),
        ("MARK", json!({})),
    ] {
        clinic.mcp(nurse, method, params).header("user-agent", "MARK").send().await;
    }
    let cases = json!([{"id": "MARK", "passed": true}]);
    let eval = json!({"agent": "nurse", "agentVersion": "2", "actions": ["send"], "cases": cases});
    clinic.post(&robot, "/v1/evals", eval).await.ok();
    let stop = json!({"scopeType": "agent", "scopeRef": "porter", "reason": "MARK"});
    let stop = text(&clinic.post_once(dana, "/v1/stops", stop).await.ok()["stopId"]);
    for (path, body) in [
        (format!("stops/{stop}/lift"), reason.clone()),
        ("agents/nurse/reset".into(), reason.clone()),
        (format!("sessions/{}/end", story.session), json!({"state": "failed", "reason": "MARK"})),
        ("legal-holds".into(), json!({"subject": "MARK-held", "reason": "MARK"})),
        ("legal-holds".into(), json!({"case": "MARK-held", "reason": "MARK"})),
        ("erasures".into(), json!({"subject": "MARK-other", "reason": "MARK"})),
    ] {
        clinic.post(dana, &format!("/v1/{path}"), body).await.ok();
    }
    // Each of these is refused, and that is recorded.
    for (token, path, body) in [
        (dana, "/v1/tasks", json!({"taskType": "MARK", "subject": "MARK", "objective": "MARK"})),
        (dana, "/v1/tasks", json!({"MARK": "MARK"})),
        (dana, "/v1/tokens", json!({"name": "MARK"})),
        (dana, "/v1/audit/export", json!({"agent": "MARK"})),
        (dana, "/v1/calls/MARK/reject", reason.clone()),
        (
            dana,
            "/v1/changes",
            json!({"baseVersion": 1, "source": {"config": {"name": "MARK", "text": "MARK: ["}}}),
        ),
        (nurse, "/v1/outputs", json!({"type": "MARK", "content": "MARK"})),
        (nurse, "/v1/memory", json!({"space": "MARK", "text": "MARK"})),
        (&"ambit_default.MARK".into(), "/v1/MARK", reason.clone()),
        (&"ambit_default.MARK".into(), "/v1/calls", reason.clone()),
    ] {
        assert!(clinic.post_once(token, path, body).await.status >= 400, "{path}");
    }
    clinic.read("ledger/search?subject=MARK&case=MARK&agent=MARK").await;
    clinic.read("memory?query=MARK").await;
    clinic.plans("MARK").await;
    clinic.package(&["--case", "case-MARK", "--title", "MARK"]).await;

    let package = clinic.package(&[]).await.into_values().collect();
    let copy = || fs::read_to_string(clinic.path("copy.jsonl")).unwrap_or_default();
    let has_all = |sent: &str| sent.matches("audit.exported").count() >= 2;
    clinic.until("posture", |_| has_all(&copy()) && has_all(&heard.lock().unwrap())).await;
    let sent = heard.lock().unwrap().clone();
    let mut places = vec![
        ("webhooks", sent),
        ("file stream", copy()),
        ("package", package),
        ("database", clinic.stored()),
        ("log", clinic.log()),
        ("metrics", clinic.get(dana, "/metrics").await.text),
    ];
    let graph = format!("graph/{}", story.task);
    for path in [
        "ledger/export",
        "ledger/search?limit=500",
        "follow-ups?closed=true",
        "follow-ups",
        "activity",
        "posture",
        &graph,
    ] {
        let reply = clinic.get(dana, &format!("/v1/{path}")).await;
        assert_eq!(reply.status, 200, "{path}");
        places.push((path, reply.text));
    }
    let secrets = [dana, nurse, &story.token].map(|token| token.rsplit('.').next().unwrap());
    let folder = clinic.path("data").display().to_string();
    for (place, text) in &places {
        // The log tells the one who started Ambit where its data is.
        let path = Some(&*folder).filter(|_| *place != "log");
        for marker in ["MARK"].into_iter().chain(secrets).chain(path) {
            let around = |at: usize| text.get(at.saturating_sub(80)..at + 20).unwrap_or(marker);
            assert_eq!(text.find(marker).map(around), None, "in the {place}");
        }
    }
    assert!(places[3].1.contains(&story.sent), "the database was not read");
    assert!(clinic.upstream.calls_to("send")[0].arguments.contains("MARK"));
}
