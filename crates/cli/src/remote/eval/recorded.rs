//! An MCP server on standard input and output that answers from a case's recorded results.

use std::{
    io::{self, BufRead, Write},
    path::Path,
};

use ambit_core::tool::Definition;
use ambit_mcp::{code, method, version};
use ambit_runtime::api::RecordedResult;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::to_raw_value};

use super::marking::fits;

/// One upstream's part of a case.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    pub tools: Vec<RecordedTool>,
}

#[derive(Serialize, Deserialize)]
pub struct RecordedTool {
    pub definition: Definition,
    /// An effect needs no recorded result. A read is never made up.
    pub is_effect: bool,
    pub results: Vec<RecordedResult>,
}

pub fn serve(file: &Path) -> Result<()> {
    let recording: Recording = serde_json::from_slice(&std::fs::read(file)?)?;
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?).unwrap_or_default();
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
            continue;
        };
        let (key, answer) = match method {
            method::INITIALIZE => {
                let (version, info) =
                    (version::LATEST_LEGACY, json!({"name": "recorded", "version": "1"}));
                let result = json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info});
                ("result", result.to_string())
            }
            method::PING => ("result", "{}".into()),
            method::LIST_TOOLS => {
                // As they were pinned, digit for digit.
                let tools: Vec<_> = recording.tools.iter().map(|tool| &tool.definition).collect();
                ("result", format!(r#"{{"tools":{}}}"#, to_raw_value(&tools)?))
            }
            method::CALL_TOOL => ("result", recording.answer(&request["params"]).to_string()),
            _ => (
                "error",
                json!({"code": code::METHOD_NOT_FOUND, "message": "no such method"}).to_string(),
            ),
        };
        writeln!(io::stdout(), r#"{{"jsonrpc":"2.0","id":{id},"{key}":{answer}}}"#)?;
    }
    Ok(())
}

impl Recording {
    fn answer(&self, params: &Value) -> Value {
        let tool = self.tools.iter().find(|tool| params["name"] == tool.definition.name());
        let mut results = tool.iter().flat_map(|tool| &tool.results);
        let (result, is_error) = match results.find(|it| fits(&it.arguments, &params["arguments"]))
        {
            Some(recorded) => (recorded.result.clone(), recorded.is_error),
            None if tool.is_some_and(|tool| tool.is_effect) => ("Done.".into(), false),
            None => ("This case has no recorded result for that call.".into(), true),
        };
        let text = result.as_str().map_or_else(|| result.to_string(), Into::into);
        let mut answer = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
        if result.is_object() {
            answer["structuredContent"] = result;
        }
        answer
    }
}
