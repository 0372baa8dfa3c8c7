//! What a request's messages hold: the system prompt, and input that is more than its bytes.

use ambit_core::Digest;
use ambit_mcp::RawObject;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Invalid, read, stated, tools::Offered};

/// Content nests no deeper in any of the formats. Each level is read once more.
const MOST_DEPTH: usize = 4;
/// Kinds of content whose tokens are all in the request as text.
const TEXT: &[&str] = &[
    "message",
    "text",
    "input_text",
    "output_text",
    "reasoning_text",
    "refusal",
    "thinking",
    "redacted_thinking",
    "search_result",
    "tool_use",
    "tool_result",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "additional_tools",
];

/// A message, an item of input, or a part of either's content.
#[derive(Deserialize)]
struct Part<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    role: Option<String>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
    #[serde(borrow)]
    tools: Option<&'a RawValue>,
    #[serde(borrow)]
    audio: Option<&'a RawValue>,
    #[serde(borrow)]
    encrypted_content: Option<&'a RawValue>,
}

impl Part<'_> {
    fn uncounted(&self) -> Option<&str> {
        match self.kind.as_deref() {
            _ if self.audio.is_some() => Some("audio"),
            Some("reasoning") if self.encrypted_content.is_some() => None,
            Some(kind) => Some(kind).filter(|kind| !TEXT.contains(kind)),
            None => self.role.is_none().then_some("item_reference"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Conversation {
    /// Every text that speaks with the system's or developer's authority, in order.
    system: Vec<String>,
    pub uncounted: Option<String>,
}

impl Conversation {
    /// Also notes the tools that are offered among the input.
    pub fn of(request: &RawObject<'_>, offered: &mut Offered) -> Result<Self, Invalid> {
        let mut conversation = Self::default();
        // A stored prompt is known only by its reference.
        conversation.system.extend(stated(request, "prompt").map(|it| it.get().to_owned()));
        for (key, is_system) in
            [("system", true), ("instructions", true), ("messages", false), ("input", false)]
        {
            if let Some(content) = stated(request, key) {
                conversation.take(key, content, is_system, 0, offered)?;
            }
        }
        Ok(conversation)
    }

    pub fn prompt(&self) -> Digest {
        Digest::of(&[self.system.join("\n").as_bytes()])
    }

    fn take(
        &mut self,
        key: &str,
        content: &RawValue,
        is_system: bool,
        depth: usize,
        offered: &mut Offered,
    ) -> Result<(), Invalid> {
        let parts: Vec<Part<'_>> = match content.get().as_bytes().first() {
            Some(b'"') if is_system => return read(key, content).map(|it| self.system.push(it)),
            Some(b'"') => return Ok(()),
            _ if depth > MOST_DEPTH => return Err(format!("`{key}` is nested too deeply")),
            Some(b'[') => read(key, content)?,
            _ => vec![read(key, content)?],
        };
        for part in parts {
            let is_system =
                is_system || matches!(part.role.as_deref(), Some("system" | "developer"));
            if let Some(kind) = part.uncounted() {
                self.uncounted.get_or_insert_with(|| format!("{kind:.64}"));
                // It may be an image or a file, which has no text to hash.
                self.system.extend(is_system.then(|| format!("<{kind}>")));
            }
            if let Some(tools) =
                part.tools.filter(|_| part.kind.as_deref() == Some("additional_tools"))
            {
                offered.add(tools)?;
            }
            for inner in [part.text, part.content, part.output].into_iter().flatten() {
                self.take(key, inner, is_system, depth + 1, offered)?;
            }
        }
        Ok(())
    }
}
