//! Reading what a request asks for.

use std::collections::{BTreeSet, HashSet};

use ambit_core::{
    Digest,
    model::{Format, Inquiry},
};
use ambit_mcp::RawObject;

use crate::{Invalid, conversation::Conversation, read, stated, tools::Offered};

/// What a chat template adds. The request's own punctuation covers what it adds to each message.
const TEMPLATE_TOKENS: u64 = 64;

/// Members that would let a request escape its grant, its meter or a stop.
const REFUSED: &[(&str, &str)] = &[
    ("background", "its answer would come after Ambit had stopped watching"),
    ("models", "another model could answer"),
    ("fallbacks", "another model could answer"),
];
/// Members that bring in input which the provider has kept.
const STORED_INPUT: &[&str] = &["previous_response_id", "conversation", "prompt", "container"];
/// Members that are billed apart, or that some servers let override the cap.
const SURCHARGED: &[&str] = &["audio", "prediction", "best_of", "n_predict", "n_cmpl"];
/// Members that are billed at the model's prices only with these values.
const PLAIN_VALUES: &[(&str, &[&str])] = &[
    ("service_tier", &["auto", "default", "flex", "standard_only"]),
    ("speed", &["standard"]),
    ("inference_geo", &["global"]),
];

#[derive(Debug)]
pub struct Inspected {
    pub model: String,
    pub is_streamed: bool,
    pub inquiry: Inquiry,
}

/// The members that can cap the output. One that is added takes the first name.
pub(crate) fn cap_members(format: Format) -> &'static [&'static str] {
    match format {
        Format::ChatCompletions => &["max_completion_tokens", "max_tokens"],
        Format::Responses => &["max_output_tokens"],
        Format::Messages => &["max_tokens"],
    }
}

pub(crate) fn parse(body: &[u8]) -> Result<RawObject<'_>, Invalid> {
    let body = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body);
    serde_json::from_slice(body)
        .map_err(|error| format!("the body is not a JSON object: {:.200}", error.to_string()))
}

pub fn inspect(format: Format, body: &[u8]) -> Result<Inspected, Invalid> {
    let request = parse(body)?;
    check_members(&request)?;
    let model = request.string("model").ok_or("`model` must name a model")?.into_owned();
    let is_streamed = stated(&request, "stream").map(|it| read("stream", it)).transpose()?;
    if let Some(options) = stated(&request, "stream_options") {
        read::<RawObject<'_>>("stream_options", options)?;
    }
    let mut max_output_tokens = None;
    for key in cap_members(format) {
        max_output_tokens = max_output_tokens.max(count(&request, key)?);
    }
    let mut offered = Offered::of(&request)?;
    let conversation = Conversation::of(&request, &mut offered)?;
    let stored = STORED_INPUT.iter().find(|key| stated(&request, key).is_some());
    let inquiry = Inquiry {
        format,
        sha256: Digest::of(&[body]),
        prompt: conversation.prompt(),
        // No tokenizer in use makes more than one token of a byte.
        input_tokens: body.len() as u64 + TEMPLATE_TOKENS + offered.hidden_tokens(),
        max_output_tokens,
        choices: count(&request, "n")?.unwrap_or(1),
        chosen_tools: chosen(&request)?,
        tools: offered.by_caller,
        provider_tools: offered.by_provider,
        uncounted: stored.map(|key| (*key).to_owned()).or(conversation.uncounted),
        surcharge: surcharge(&request).map(Into::into),
    };
    Ok(Inspected { model, is_streamed: is_streamed.unwrap_or(false), inquiry })
}

/// Ambit and the provider must read the same request. Parsers differ on which of two members with
/// one name counts, and some ignore case.
fn check_members(request: &RawObject<'_>) -> Result<(), Invalid> {
    let mut seen = HashSet::new();
    for (key, value) in request.iter() {
        if !key.is_ascii() || key.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return Err(format!("the member `{key:.64}` is not in lower case"));
        }
        if !seen.insert(key) {
            return Err(format!("the member `{key:.64}` appears twice"));
        }
        if let Some((_, why)) = REFUSED.iter().find(|(refused, _)| *refused == key)
            && !matches!(value.get(), "null" | "false")
        {
            return Err(format!("`{key}` is refused, since {why}"));
        }
    }
    Ok(())
}

/// Some servers take zero, or less, for no limit.
fn count(request: &RawObject<'_>, key: &str) -> Result<Option<u64>, Invalid> {
    let Some(value) = stated(request, key) else { return Ok(None) };
    let count = value.get().parse().ok().filter(|count| *count > 0);
    count.map(Some).ok_or_else(|| format!("`{key}` must be a whole number of at least 1"))
}

fn surcharge(request: &RawObject<'_>) -> Option<&'static str> {
    let is_dearer = |(key, plain): &&(&str, &[&str])| {
        stated(request, key).is_some()
            && !request.string(key).is_some_and(|it| plain.contains(&&*it))
    };
    // Compacting is a further model call, with a cap of its own.
    let compacts = stated(request, "context_management").is_some_and(|edits| {
        read::<serde_json::Value>("", edits).map_or(true, |it| it.to_string().contains("\"compact"))
    });
    (SURCHARGED.iter().copied().find(|key| stated(request, key).is_some()))
        .or(PLAIN_VALUES.iter().find(is_dearer).map(|(key, _)| *key))
        .or(compacts.then_some("context_management"))
}

/// Every `name` in the request's choice of tools, whichever of the many shapes that has.
fn chosen(request: &RawObject<'_>) -> Result<BTreeSet<String>, Invalid> {
    use serde_json::Value;
    let mut pending = Vec::new();
    for key in ["tool_choice", "function_call"] {
        pending.extend(stated(request, key).map(|it| read::<Value>(key, it)).transpose()?);
    }
    let mut names = BTreeSet::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(members) => {
                names.extend(members.get("name").and_then(Value::as_str).map(String::from));
                pending.extend(members.into_values());
            }
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    Ok(names)
}
