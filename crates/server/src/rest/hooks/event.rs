//! What the clients send, which is much the same for all four.

use ambit_core::json::Document;
use ambit_runtime::api::Outcome;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::Client;

#[derive(Deserialize)]
pub(super) struct Event {
    hook_event_name: String,
    pub tool_name: String,
    tool_input: Box<RawValue>,
    pub cwd: Option<String>,
    #[serde(alias = "tool_output")]
    tool_response: Option<Box<RawValue>>,
    #[serde(alias = "error_message")]
    error: Option<Box<RawValue>>,
    failure_type: Option<String>,
}

pub(super) enum Moment {
    Before,
    After(Outcome, Option<Box<RawValue>>),
    /// Cursor also tells of tools that a hook refused, which says nothing of one that is running.
    AfterRefusal,
}

impl Event {
    pub fn moment(&self, client: Client) -> Result<Moment, String> {
        use Client::{ClaudeCode, Codex, Cursor, GeminiCli};
        let gave = |outcome| Moment::After(outcome, self.tool_response.clone());
        Ok(match (client, self.hook_event_name.as_str()) {
            (ClaudeCode | Codex, "PreToolUse") | (Cursor, "preToolUse") => Moment::Before,
            (GeminiCli, "BeforeTool") => Moment::Before,
            (GeminiCli, "AfterTool") if self.response_has_error() => gave(Outcome::Failed),
            (ClaudeCode | Codex, "PostToolUse") | (Cursor, "postToolUse") => {
                gave(Outcome::Completed)
            }
            (GeminiCli, "AfterTool") => gave(Outcome::Completed),
            (Cursor, "postToolUseFailure")
                if self.failure_type.as_deref() == Some("permission_denied") =>
            {
                Moment::AfterRefusal
            }
            (ClaudeCode, "PostToolUseFailure") | (Cursor, "postToolUseFailure") => {
                Moment::After(Outcome::Failed, self.error.clone())
            }
            _ => return Err("`hook_event_name` is not one of this client's tool events".into()),
        })
    }

    fn response_has_error(&self) -> bool {
        #[derive(Deserialize)]
        struct Response {
            error: Option<IgnoredAny>,
        }
        let response = self.tool_response.as_ref().map(|raw| serde_json::from_str(raw.get()));
        matches!(response, Some(Ok(Response { error: Some(_) })))
    }

    /// The tool's input, as it was written and as it reads. Cursor may send it as text.
    pub fn input(&self) -> Result<(Box<RawValue>, Value), String> {
        let unreadable = |error| format!("`tool_input` cannot be read: {error}");
        let raw = match serde_json::from_str::<String>(self.tool_input.get()) {
            Ok(text) if text.trim_start().starts_with('{') => RawValue::from_string(text),
            _ => Ok(self.tool_input.clone()),
        };
        let raw = raw.map_err(unreadable)?;
        let document = Document::parse(raw.get()).map_err(unreadable)?;
        Ok((raw, document.value))
    }
}
