//! The built-in behaviours.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::server::{Out, Outbox, Outcome, Server, members, notify};
use crate::{Era, Received};

const BUILTINS: &str =
    "echo slow hang progress ask fail rpc_error disconnect exit status garbage big counter env";

/// A definition that accepts any arguments.
pub fn tool(name: &str) -> Value {
    json!({"name": name, "description": format!("The {name} tool."), "inputSchema": {"type": "object"}})
}

pub fn builtin_tools() -> Vec<Value> {
    BUILTINS.split(' ').map(tool).collect()
}

/// `None` if the call gets no ordinary answer.
pub(crate) async fn call(server: &Server, request: &Received, out: &Outbox) -> Option<Outcome> {
    if let Some(script) = &*server.script.lock() {
        return Some(Ok(members(&script(request))));
    }
    let arguments = request.param("arguments");
    let number = |key: &str, default: u64| arguments[key].as_u64().unwrap_or(default);
    let string = |key: &str, default: &str| arguments[key].as_str().unwrap_or(default).to_owned();
    let instead = |action| out.send(action).ok().and(None);
    Some(Ok(match request.name.as_str() {
        "slow" => {
            tokio::time::sleep(Duration::from_millis(number("ms", 200))).await;
            echo(request)
        }
        "hang" => std::future::pending().await,
        "progress" => {
            let (steps, label) = (number("steps", 3), string("label", "working"));
            let token = &request.param("_meta")["progressToken"];
            for step in (1..=steps).filter(|_| !token.is_null()) {
                let params = json!({"progressToken": token, "progress": step, "total": steps, "message": label});
                notify(out, "notifications/progress", &params);
            }
            notify(out, "notifications/message", &json!({"level": "info", "data": label}));
            echo(request)
        }
        "ask" => ask(server, request, out, &string("method", "elicitation/create")).await,
        "fail" => text("It went wrong.") + r#","isError":true"#,
        "rpc_error" => return Some(Err((-32000, string("message", "It went wrong.")))),
        "disconnect" | "exit" => return instead(Out::Exit { stderr: string("stderr", "") }),
        "status" => return instead(Out::Status(number("code", 500) as u16)),
        "garbage" => {
            let id = request.id()?;
            return instead(Out::Answer(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":[]}}"#)));
        }
        "verbatim" => match request.param("inputResponses") {
            Value::Null => {
                let (id, answer) = (request.id()?, string("answer", ""));
                let members = answer.strip_prefix('{')?;
                return instead(Out::Answer(format!(r#"{{"jsonrpc":"2.0","id":{id},{members}"#)));
            }
            responses => text(&responses.to_string()),
        },
        "big" => {
            let filler = "x".repeat(number("bytes", 3 << 20) as usize);
            format!(r#""content":[{{"type":"text","text":"{filler}"}}]"#)
        }
        "counter" => {
            let mut counters = server.counters.lock();
            let count = counters.entry(request.connection.clone()).or_default();
            *count += 1;
            text(&count.to_string())
        }
        "env" => text(&json!(std::env::vars().collect::<BTreeMap<_, _>>()).to_string()),
        _ => echo(request),
    }))
}

fn text(text: &str) -> String {
    members(&json!({"content": [{"type": "text", "text": text}]}))
}

fn echo(request: &Received) -> String {
    let arguments = if request.arguments.is_empty() { "{}" } else { &request.arguments };
    format!(r#"{},"structuredContent":{arguments}"#, text(arguments))
}

async fn ask(server: &Server, request: &Received, out: &Outbox, method: &str) -> String {
    static QUESTIONS: AtomicU64 = AtomicU64::new(0);
    let params = match method {
        "elicitation/create" => json!({
            "mode": "form",
            "message": "What is your name?",
            "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
        }),
        "sampling/createMessage" => json!({"messages": [], "maxTokens": 10}),
        _ => json!({}),
    };
    if server.options.era == Era::Modern {
        let answer = &request.param("inputResponses")["who"];
        return if request.param("requestState") == "asked" && !answer.is_null() {
            text(&answer.to_string())
        } else {
            let question = json!({"who": {"method": method, "params": params}});
            format!(
                r#""inputRequests":{question},"requestState":"asked","resultType":"input_required""#
            )
        };
    }
    let id = json!(format!("question-{}", QUESTIONS.fetch_add(1, Ordering::SeqCst)));
    let response = server.wait_for(&request.connection, &id.to_string());
    let question = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    out.send(Out::Message(question.to_string())).ok();
    let response = response.await.unwrap_or_default();
    match response.get("result") {
        Some(answer) => text(&answer.to_string()),
        None => text(&response["error"].to_string()) + r#","isError":true"#,
    }
}
