//! The scripted agent's side of the wire. What it reports is read from Ambit's answers.

use ambit_core::Status;
use ambit_mcp::{headers, meta, method, version};
use ambit_runtime::api::Decision;
use anyhow::{Context, Result};
use http::{Request, header::ACCEPT};
use http_body_util::BodyExt;
use serde::{Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::client::{Client, Refused};

pub struct Agent(pub Client);

/// What came of a request.
#[derive(Serialize)]
pub struct Outcome {
    /// A call's status, or `refused`.
    pub status: String,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
}

impl Agent {
    /// Calls a tool over MCP.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Outcome> {
        let meta = json!({meta::PROTOCOL_VERSION: version::MODERN, meta::CLIENT_CAPABILITIES: {}});
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        let message =
            json!({"jsonrpc": "2.0", "id": 1, "method": method::CALL_TOOL, "params": params});
        let request = Request::post("/mcp")
            .header(ACCEPT, "application/json, text/event-stream")
            .header(headers::PROTOCOL_VERSION, version::MODERN)
            .header(headers::METHOD, method::CALL_TOOL)
            .header(headers::NAME, tool)
            .body(message.to_string().into())?;
        let body = self.0.exchange(request).await?.into_body().collect().await?.to_bytes();
        // A slow answer comes as an event stream, whose last message is the result.
        let body = str::from_utf8(&body)?;
        let last_event = body.lines().rev().find_map(|line| line.strip_prefix("data:"));
        let reply: Value = serde_json::from_str(last_event.unwrap_or(body))?;

        let result = &reply["result"];
        let decision: Decision = serde_json::from_value(result["_meta"]["ambit/decision"].clone())
            .with_context(|| format!("{tool} got no decision: {reply}"))?;
        let detail = match decision.status {
            Status::Completed => {
                format!("\"{}\"", result["content"][0]["text"].as_str().unwrap_or_default())
            }
            _ => decision.message.clone().unwrap_or_default(),
        };
        Ok(Outcome { status: decision.status.to_string(), detail, decision: Some(decision) })
    }

    /// Tries the REST API with its own token.
    pub async fn post(&self, path: &str, body: &impl Serialize) -> Result<Outcome> {
        let (status, detail) = match self.0.post::<IgnoredAny>(path, body).await {
            Ok(_) => ("accepted", String::new()),
            Err(error) => {
                let Refused(details) = error.downcast()?;
                ("refused", format!("HTTP {}: {}.", details.status, details.detail))
            }
        };
        Ok(Outcome { status: status.into(), detail, decision: None })
    }
}
