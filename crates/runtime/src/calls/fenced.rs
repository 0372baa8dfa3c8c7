//! Fences the text of an MCP result. Structured content stays as it is, so it still fits its schema.

use ambit_core::fence;
use ambit_mcp::RawObject;
use serde_json::value::{RawValue, to_raw_value};

/// None if the result has no list of content to fence.
pub(super) fn result(result: &RawValue, source: &str) -> Option<Box<RawValue>> {
    let mut whole = RawObject::parse(result).ok()?;
    let blocks: Vec<&RawValue> = serde_json::from_str(whole.get("content")?.get()).ok()?;
    let nonce = rand::random();
    let blocks: Vec<_> = blocks
        .into_iter()
        .map(|raw| block(raw, source, nonce, true).unwrap_or_else(|| raw.to_owned()))
        .collect();
    whole.set_owned("content", to_raw_value(&blocks).ok()?);
    Some(whole.to_raw())
}

/// A JSON-RPC error's message reaches the model too.
pub(super) fn error(error: &RawValue, source: &str) -> Option<Box<RawValue>> {
    let mut whole = RawObject::parse(error).ok()?;
    let message = fence::fenced(&whole.string("message")?, source, rand::random());
    whole.set_string("message", &message);
    Some(whole.to_raw())
}

fn block(raw: &RawValue, source: &str, nonce: u128, may_embed: bool) -> Option<Box<RawValue>> {
    let mut members = RawObject::parse(raw).ok()?;
    if let Some(text) = members.string("text").map(|text| fence::fenced(&text, source, nonce)) {
        members.set_string("text", &text);
    }
    if let Some(embedded) = members
        .get("resource")
        .filter(|_| may_embed)
        .and_then(|resource| block(resource, source, nonce, false))
    {
        members.set_owned("resource", embedded);
    }
    Some(members.to_raw())
}
