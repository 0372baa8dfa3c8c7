//! Every route of `/openapi.json`, tried by those who must get nothing from it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{fleet::Fleet, site::id};

/// It works, for the caller's own tenant and affairs. The answer must give nothing else away.
const OWN: u16 = 200;

/// The route, its body, and the status for an agent of the tenant, a person there with no role,
/// and someone with every role in another tenant. A stranger always gets 401. Ids are the tenant's.
const ROUTES: &[(&str, &str, [u16; 3])] = &[
    ("GET /v1/me", "", [OWN, OWN, OWN]),
    ("POST /v1/calls", r#"{"tool":"ungranted"}"#, [OWN, OWN, OWN]),
    ("POST /v1/permits", r#"{"tool":"ungranted"}"#, [OWN, OWN, OWN]),
    ("POST /v1/permits/report", r#"{"permit":"CALL","outcome":"failed"}"#, [404, 404, 404]),
    ("POST /access/v1/evaluation", EVALUATION, [403, 403, 403]),
    ("POST /access/v1/evaluations", EVALUATION, [403, 403, 403]),
    ("POST /v1/hooks/{client}", HOOK_EVENT, [OWN, OWN, OWN]),
    ("GET /v1/calls", "", [OWN, OWN, OWN]),
    ("GET /v1/calls/{id}", "", [404, 404, 404]),
    ("GET /v1/calls/{id}/why", "", [403, 403, 404]),
    ("POST /v1/simulations", r#"{"callId":"CALL"}"#, [403, 403, 404]),
    ("POST /v1/calls/{id}/approve", r#"{"digest":"DIGEST"}"#, [403, 403, 404]),
    ("POST /v1/calls/{id}/reject", REASON, [403, 403, 404]),
    ("POST /v1/calls/{id}/resolve", r#"{"outcome":"failed","reason":"r"}"#, [403, 403, 404]),
    ("POST /v1/calls/{id}/cancel", "", [404, 404, 404]),
    ("POST /v1/stops", r#"{"scopeType":"tenant","scopeRef":"a","reason":"r"}"#, [403, 403, 400]),
    ("GET /v1/stops", "", [403, 403, OWN]),
    ("POST /v1/stops/{id}/lift", REASON, [403, 403, 404]),
    ("GET /v1/lifts", "", [403, 403, OWN]),
    ("GET /v1/reach", "", [403, 403, OWN]),
    ("POST /v1/agents", r#"{"name":"twin","tools":["private"]}"#, [403, 403, 422]),
    ("POST /v1/tasks", r#"{"taskType":"chase","subject":"s","objective":"o"}"#, [403, 403, 400]),
    ("GET /v1/tasks", "", [403, 403, OWN]),
    ("GET /v1/tasks/{id}", "", [403, 403, 404]),
    ("POST /v1/tasks/{id}/retry", REASON, [403, 403, 404]),
    ("POST /v1/tasks/{id}/complete", REASON, [403, 403, 404]),
    ("POST /v1/sessions", r#"{"taskId":"TASK","agent":"private"}"#, [403, 403, 404]),
    ("POST /v1/sessions/claim", "{}", [409, 403, 403]),
    ("POST /v1/sessions/delegate", r#"{"agent":"private","objective":"o"}"#, [403, 403, 403]),
    ("GET /v1/sessions/{id}", "", [403, 403, 404]),
    ("GET /v1/sessions/{id}/packet", "", [403, 403, 404]),
    ("POST /v1/sessions/{id}/end", r#"{"state":"completed"}"#, [403, 403, 404]),
    ("POST /v1/agents/{name}/reset", REASON, [403, 403, 404]),
    ("POST /v1/outputs", r#"{"type":"memo","content":"c"}"#, [403, 403, 403]),
    ("GET /v1/outputs", "", [OWN, OWN, OWN]),
    ("GET /v1/outputs/{id}", "", [404, 404, 404]),
    ("GET /v1/outputs/{id}/record", "", [403, 403, 404]),
    ("POST /v1/outputs/{id}/verify", VERIFY, [404, 403, 403]),
    ("POST /v1/outputs/{id}/review", REVIEW, [403, 403, 404]),
    ("POST /v1/calls/{id}/review", REVIEW, [403, 403, 404]),
    ("POST /v1/plans", PLAN, [403, 403, 403]),
    ("GET /v1/plans", "", [OWN, OWN, OWN]),
    ("GET /v1/plans/{id}", "", [404, 404, 404]),
    ("DELETE /v1/plans/{id}", "", [404, 404, 404]),
    ("POST /v1/plans/{id}/edit", PLAN, [404, 404, 404]),
    ("POST /v1/plans/{id}/submit", "", [404, 404, 404]),
    ("POST /v1/plans/{id}/request-review", "", [404, 404, 404]),
    ("POST /v1/plans/{id}/preflight", "", [404, 404, 404]),
    ("POST /v1/plans/{id}/apply", "{}", [404, 404, 404]),
    ("POST /v1/plans/{id}/approve", r#"{"digest":"DIGEST"}"#, [403, 403, 404]),
    ("POST /v1/plans/{id}/reject", REASON, [403, 403, 404]),
    ("POST /v1/plans/{id}/decide", RULING, [403, 404, 404]),
    ("POST /v1/plans/{id}/move", r#"{"step":1,"state":"done","reason":"r"}"#, [404, 404, 404]),
    ("POST /v1/plans/{id}/stop", r#"{"stopReason":"policy_denied","reason":"r"}"#, [404, 404, 404]),
    ("GET /v1/sessions/{id}/references", "", [403, 403, 404]),
    ("POST /v1/sessions/{id}/references", "{}", [403, 403, 404]),
    ("GET /v1/reviews", "", [403, 403, OWN]),
    ("GET /v1/routing", "", [403, 403, OWN]),
    ("GET /v1/agents/{name}/calibration", "", [403, 403, 404]),
    ("POST /v1/feedback", r#"{"about":"CALL","kind":"complaint"}"#, [403, 403, 404]),
    ("GET /v1/sampling/{day}", "", [403, 403, OWN]),
    ("POST /v1/watches", r#"{"target":"private"}"#, [403, 403, 404]),
    ("GET /v1/watches", "", [403, 403, OWN]),
    ("DELETE /v1/watches/{target}", "", [403, 403, 404]),
    ("POST /v1/watches/{target}/stop", REASON, [403, 403, 404]),
    ("GET /v1/follow-ups", "", [403, 403, OWN]),
    ("GET /v1/follow-ups/{id}", "", [403, 403, 404]),
    ("POST /v1/follow-ups/{id}/assign", r#"{"assignee":null}"#, [403, 403, 404]),
    ("POST /v1/follow-ups/{id}/dismiss", REASON, [403, 403, 404]),
    ("GET /v1/destinations", "", [403, 403, OWN]),
    ("POST /v1/destinations/{name}/retry", "{}", [403, 403, 404]),
    ("POST /v1/memory", r#"{"space":"tips","text":"t"}"#, [403, 403, 403]),
    ("GET /v1/memory", "", [403, 403, OWN]),
    ("POST /v1/reports", r#"{"instruction":"i","callId":"CALL"}"#, [404, 403, 403]),
    ("GET /v1/agents", "", [403, 403, OWN]),
    ("GET /v1/agents/{name}", "", [403, 403, 404]),
    ("POST /v1/agents/{name}/waiver", REASON, [403, 403, 404]),
    ("DELETE /v1/agents/{name}/waiver", "", [403, 403, 404]),
    ("POST /v1/evals", EVAL, [403, 403, 404]),
    ("POST /v1/agents/{name}/demote", REASON, [403, 403, 404]),
    ("POST /v1/agents/{name}/restore", REASON, [403, 403, 404]),
    (
        "POST /v1/agents/{name}/fairness",
        r#"{"caseType":"c","approved":true,"findings":"f"}"#,
        [403, 403, 404],
    ),
    ("GET /v1/agents/{name}/shadow", "", [403, 403, 404]),
    ("GET /v1/agents/{name}/suite", "", [403, 403, 404]),
    ("GET /v1/quality", "", [403, 403, OWN]),
    ("GET /v1/policy", "", [403, 403, OWN]),
    ("POST /v1/changes", CHANGE, [403, 403, 400]),
    ("POST /v1/changes/preview", PREVIEW, [403, 403, 400]),
    ("POST /v1/changes/rollback", r#"{"toVersion":9,"baseVersion":2}"#, [403, 403, 404]),
    ("GET /v1/changes", "", [403, 403, OWN]),
    ("GET /v1/changes/{id}", "", [403, 403, 404]),
    ("POST /v1/changes/{id}/approve", r#"{"digest":"DIGEST"}"#, [403, 403, 404]),
    ("POST /v1/changes/{id}/reject", REASON, [403, 403, 404]),
    ("GET /v1/people", "", [OWN, OWN, OWN]),
    ("DELETE /v1/people/{name}/account", "", [403, 403, 403]),
    ("DELETE /v1/passkeys/{passkey}", "", [404, 404, 404]),
    ("POST /v1/sign-in-links", r#"{"name":"dana"}"#, [403, 403, 403]),
    ("POST /v1/tokens", r#"{"name":"private"}"#, [403, 403, 404]),
    ("GET /v1/tokens", "", [OWN, OWN, OWN]),
    ("DELETE /v1/tokens/{id}", "", [404, 404, 404]),
    ("GET /v1/ledger/search", "", [403, 403, OWN]),
    ("GET /v1/activity", "", [403, 403, OWN]),
    ("GET /v1/posture", "", [403, 403, OWN]),
    ("GET /v1/graph/{id}", "", [403, 403, 404]),
    ("POST /v1/audit/export", "{}", [403, 403, OWN]),
    ("POST /v1/erasures", r#"{"subject":"s","reason":"r"}"#, [403, 403, OWN]),
    ("POST /v1/legal-holds", r#"{"tenant":true,"reason":"r"}"#, [403, 403, OWN]),
    ("GET /v1/legal-holds", "", [403, 403, OWN]),
    ("POST /v1/legal-holds/{seq}/release", REASON, [403, 403, 404]),
    ("GET /v1/ledger", "", [403, 403, OWN]),
    ("GET /v1/ledger/key", "", [403, 403, OWN]),
    ("GET /v1/ledger/checkpoint", "", [403, 403, OWN]),
    ("GET /v1/ledger/export", "", [403, 403, OWN]),
];
/// These need no token.
const PUBLIC: &[&str] = &[
    "GET /healthz",
    "GET /readyz",
    "GET /.well-known/jwks.json",
    "GET /.well-known/authzen-configuration",
];

const REASON: &str = r#"{"reason":"r"}"#;
const PLAN: &str = r#"{"intent":"confidential","steps":[{"kind":"reason","summary":"s"}]}"#;
const RULING: &str = r#"{"system":"s","matter":"source_owner","allowed":false,"reason":"r"}"#;
const EVALUATION: &str = r#"{"subject":{"type":"agent","id":"private"},"action":{"name":"note"},"resource":{"type":"t","id":"1"}}"#;
const HOOK_EVENT: &str = r#"{"hook_event_name":"PreToolUse","tool_name":"T","tool_input":{}}"#;
const REVIEW: &str = r#"{"reviewOutcome":"rejected","reason":"harmful"}"#;
const VERIFY: &str = r#"{"approved":false,"findings":"f","evidenceIds":["CALL"]}"#;
const EVAL: &str = r#"{"agent":"private","agentVersion":"1","actions":["note"],"cases":[{"id":"1","passed":true}]}"#;
const CHANGE: &str =
    r#"{"baseVersion":1,"source":{"config":{"name":"f","text":"tenant: a"},"lock":null}}"#;
const PREVIEW: &str = r#"{"source":{"config":{"name":"f","text":"tenant: a"},"lock":null}}"#;

fn routes_of(api: &Value) -> BTreeSet<String> {
    let paths = api["paths"].as_object().unwrap().iter();
    let methods = |(path, item): (&String, &Value)| -> Vec<_> {
        item.as_object().unwrap().keys().map(|it| format!("{} {path}", it.to_uppercase())).collect()
    };
    paths.flat_map(methods).collect()
}

/// `a` gets an agent of its own, and `c` a person with every role that a tenant has.
async fn tenants() -> Fleet {
    let mut fleet = Fleet::open().await;
    let all =
        "eve: { roles: [owner, operator, approver, reviewer, auditor, dispatcher, evaluator] }";
    crate::fleet::add(&mut fleet.ambit, "c", all);
    fleet.ambit.restart().await;
    let file = std::fs::read_to_string(fleet.path("a.yaml")).unwrap();
    let more = "services: { desk: { roles: [dispatcher] } }
outputs: { memo: { grounding: optional } }
task_types: { chase: { tools: [note], outputs: [memo] } }
agents:
  private:
    { level: act, model: m, tools: [note, refund], task_types: [chase], standing: true, plans: true, memory: { write: [tips] } }";
    fleet.write("a.yaml", &(file + more));
    let dana = fleet.token_in("a", "dana").await;
    fleet.cli(Some(&dana), &["apply", "-c", "a.yaml", "--yes"]).await.success();
    fleet
}

#[tokio::test]
async fn every_route_gives_nothing_to_a_stranger_an_agent_a_person_without_the_role_or_another_tenant()
 {
    let fleet = tenants().await;
    let listed = ROUTES.iter().map(|(route, ..)| route).chain(PUBLIC).map(|it| it.to_string());
    let documented = routes_of(&fleet.request("GET", "/openapi.json").send().await.ok());
    let missing: Vec<_> = documented.symmetric_difference(&listed.collect()).cloned().collect();
    assert!(missing.is_empty(), "the table and the document disagree on {missing:?}");

    let (dana, asker) = (fleet.token_in("a", "dana").await, fleet.token_in("a", "private").await);
    let call = fleet.call(&asker, "refund", json!({"order": "confidential"})).await;
    let call = fleet.get(&dana, &format!("/v1/calls/{}", id(&call))).await.ok();
    let token = fleet.get(&asker, "/v1/me").await.ok()["via"].take();
    let task = json!({"taskType": "chase", "subject": "confidential", "objective": "confidential"});
    let task = fleet.post(&fleet.token_in("a", "desk").await, "/v1/tasks", task).await.ok();
    let session = fleet.post(&asker, "/v1/sessions/claim", json!({})).await.ok();
    let memo = json!({"type": "memo", "content": "confidential", "confidence": 0.9});
    let output = fleet.post(session["token"].as_str().unwrap(), "/v1/outputs", memo).await.ok();
    let [task, session] = [&task["taskId"], &session["sessionId"]].map(|it| it.as_str().unwrap());
    fleet.post(&asker, "/v1/memory", json!({"text": "confidential"})).await.ok();
    let plan = fleet.post(&asker, "/v1/plans", PLAN.parse().unwrap()).await.ok()["planId"].take();
    let plan = format!("plans/{}", plan.as_str().unwrap());
    fleet.post(&asker, &format!("/v1/{plan}/request-review"), json!({})).await.ok();
    fleet.run(&dana, "waive private").await;
    let stop = fleet.run(&dana, "stop agent:private").await["stopId"].take();
    let [stop, token, digest] = [&stop, &token, &call["digest"]].map(|it| it.as_str().unwrap());
    let change = fleet.get(&dana, "/v1/changes").await.ok()["items"][0]["changeId"].take();
    let callers = [("a", "support"), ("a", "nora"), ("c", "eve")];
    let mut tokens = Vec::new();
    for (tenant, name) in callers {
        tokens.push(fleet.token_in(tenant, name).await);
    }
    let before = fleet.entries(&dana).await.len();

    let mut wrong = Vec::new();
    for (route, body, statuses) in ROUTES {
        let filled = (route.replace("calls/{id}", &format!("calls/{}", id(&call))))
            .replace("stops/{id}", &format!("stops/{stop}"))
            .replace("changes/{id}", &format!("changes/{}", change.as_str().unwrap()))
            .replace("tasks/{id}", &format!("tasks/{task}"))
            .replace("sessions/{id}", &format!("sessions/{session}"))
            .replace("tokens/{id}", &format!("tokens/{token}"))
            .replace("outputs/{id}", &format!("outputs/{}", output["outputId"].as_str().unwrap()))
            .replace("follow-ups/{id}", "follow-ups/follow_up_0")
            .replace("graph/{id}", &format!("graph/{task}"))
            .replace("{seq}", "0")
            .replace("plans/{id}", &plan)
            .replace("{day}", "2027-01-01")
            .replace("{passkey}", "passkey_1")
            .replace("{client}", "codex?project=/p&home=/h")
            .replace("{target}", "private")
            .replace("{name}", "private");
        assert!(!filled.contains('{'), "give {route} something real to aim at");
        let (method, path) = filled.split_once(' ').unwrap();
        let body = body.replace("DIGEST", digest).replace("TASK", task).replace("CALL", id(&call));
        let request = fleet.request(method, path).body(body);
        let relabelled = tokens[2].replace("ambit_c.", "ambit_a.");
        for stranger in [request.clone(), request.clone().token(&relabelled)] {
            stranger.send().await.refused(401, "unauthenticated");
        }
        for ((bearer, status), (_, name)) in tokens.iter().zip(statuses).zip(callers) {
            let reply = request.clone().token(bearer).send().await;
            let secrets = ["confidential", "agent:private", id(&call), stop, token];
            if reply.status != *status || secrets.iter().any(|it| reply.text.contains(it)) {
                wrong.push(format!("{route} as {name}: {} {}", reply.status, reply.text));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    for entry in &fleet.entries(&dana).await[before..] {
        let is_harmless = entry["status"] == "denied"
            || ["refused", "session.opened"].iter().any(|kind| entry["kind"] == *kind);
        assert!(is_harmless && entry["by"] != "person:eve", "{entry}");
    }
    assert_eq!(fleet.upstream.call_count(), 0);
}
