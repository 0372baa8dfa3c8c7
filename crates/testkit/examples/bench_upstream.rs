//! The benchmark's upstream: as little as a modern MCP server and a model can do, on one thread.
//!
//! It prints its port. It counts the calls that come to `/counted`, and tells how many to any GET.
//! Its argument is how many tools to offer besides `read`, `write` and `big`.

#![allow(clippy::unwrap_used)]

use std::borrow::Cow;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::{Buf, Bytes, buf::Chain};
use http_body_util::{BodyExt, Full};
use hyper::{Method, Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::net::TcpListener;

static CALLS: AtomicU64 = AtomicU64::new(0);
static SMALL: LazyLock<Bytes> = LazyLock::new(|| text_result(3));
static BIG: LazyLock<Bytes> = LazyLock::new(|| text_result(1 << 14));

const COMPLETION: &str = r#"{"id":"chat-1","object":"chat.completion","created":1,"model":"chat",
"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant",
"content":"The order was packed on Monday, and left the depot on Tuesday."}}],
"usage":{"prompt_tokens":250,"completion_tokens":15,"total_tokens":265}}"#;

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    #[serde(borrow)]
    method: Cow<'a, str>,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow, default)]
    name: Cow<'a, str>,
}

/// Each line takes 64 bytes. `isError` comes first, since the load generator looks for it.
fn text_result(lines: usize) -> Bytes {
    let text =
        json!("The order was packed on Monday, and left the depot on Tuesday.\n".repeat(lines));
    let content = format!(r#"[{{"type":"text","text":{text}}}]"#);
    format!(r#""result":{{"isError":false,"resultType":"complete","content":{content}}}}}"#).into()
}

fn cacheable(mut result: Value) -> Bytes {
    result["resultType"] = json!("complete");
    (result["ttlMs"], result["cacheScope"]) = (json!(3_600_000), json!("private"));
    format!(r#""result":{result}}}"#).into()
}

fn tools() -> Vec<Value> {
    let schema = json!({
        "type": "object",
        "properties": {"order": {"type": "string"}, "amount": {"type": "integer", "minimum": 0}},
        "required": ["order", "amount"],
        "additionalProperties": false,
    });
    let more = std::env::args().nth(1).map_or(0, |count| count.parse().unwrap());
    let named = ["read", "write", "big"].map(String::from).into_iter();
    let names = named.chain((0..more).map(|number: u32| format!("tool{number}")));
    names.map(|name| json!({"name": name, "inputSchema": schema})).collect()
}

async fn answer(request: Request<Incoming>) -> hyper::Result<Response<Full<Chain<Bytes, Bytes>>>> {
    let reply = |start: String, rest: Bytes| {
        let response = Response::builder().header("content-type", "application/json");
        Ok(response.body(Full::new(Bytes::from(start).chain(rest))).unwrap())
    };
    if request.method() == Method::GET {
        return reply(CALLS.load(Relaxed).to_string(), Bytes::new());
    }
    let is_counted = request.uri().path().starts_with("/counted");
    let is_for_model = request.uri().path().ends_with("/chat/completions");
    let body = request.into_body().collect().await?.to_bytes();
    if is_for_model {
        CALLS.fetch_add(is_counted.into(), Relaxed);
        return reply(String::new(), Bytes::from_static(COMPLETION.as_bytes()));
    }
    let Message { id, method, params } = serde_json::from_slice(&body).unwrap();
    let outcome = match &*method {
        "tools/call" => {
            CALLS.fetch_add(is_counted.into(), Relaxed);
            if params.name == "big" { BIG.clone() } else { SMALL.clone() }
        }
        "tools/list" => cacheable(json!({"tools": tools()})),
        "server/discover" => {
            cacheable(json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}))
        }
        _ => Bytes::from_static(br#""error":{"code":-32601,"message":"method not found"}}"#),
    };
    reply(format!(r#"{{"jsonrpc":"2.0","id":{id},"#), outcome)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    loop {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).ok();
        tokio::spawn(
            http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)),
        );
    }
}
