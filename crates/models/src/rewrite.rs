//! Making the request that goes to the provider.

use std::collections::BTreeSet;

use ambit_core::model::Format;
use ambit_mcp::RawObject;
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    Invalid,
    inspect::{cap_members, parse},
    read, stated, tools,
};

/// Providers refuse these in a request without tools.
const ABOUT_TOOLS: &[&str] = &["tool_choice", "function_call", "parallel_tool_calls"];

pub struct Edits<'a> {
    /// The provider's own name for the model, where that differs.
    pub model: Option<&'a str>,
    pub cap: Option<u64>,
    pub removed_tools: &'a BTreeSet<String>,
}

pub struct Rewritten {
    pub body: Vec<u8>,
    /// The stream will report usage that its client did not ask for.
    pub added_usage: bool,
}

/// For a body that [`inspect`](crate::inspect) has accepted.
pub fn rewrite(format: Format, body: &[u8], edits: &Edits<'_>) -> Result<Rewritten, Invalid> {
    let mut request = parse(body)?;
    if let Some(model) = edits.model {
        request.set_string("model", model);
    }
    if let Some(cap) = edits.cap {
        set_cap(&mut request, format, cap);
    }
    if !edits.removed_tools.is_empty() {
        remove_tools(&mut request, edits.removed_tools)?;
    }
    let added_usage = format == Format::ChatCompletions && ask_for_usage(&mut request)?;
    let mut rewritten = Vec::with_capacity(body.len() + 96);
    request.write(&mut rewritten);
    Ok(Rewritten { body: rewritten, added_usage })
}

fn set_cap(request: &mut RawObject<'_>, format: Format, cap: u64) {
    let mut members = cap_members(format).to_vec();
    let is_uncapped = members.iter().all(|key| stated(request, key).is_none());
    members.truncate(if is_uncapped { 1 } else { usize::MAX });
    for key in members {
        let asked = stated(request, key).and_then(|value| value.get().parse::<u64>().ok());
        if is_uncapped || asked.is_some_and(|asked| asked > cap) {
            request.set_owned(key, to_raw_value(&cap).unwrap_or_default());
        }
    }
}

fn remove_tools(request: &mut RawObject<'_>, removed: &BTreeSet<String>) -> Result<(), Invalid> {
    let mut is_any_left = false;
    for key in tools::LISTS {
        match stated(request, key).map(|list| tools::without(list, removed)).transpose()?.flatten()
        {
            Some(left) => {
                is_any_left = true;
                request.set_owned(key, left);
            }
            None => request.remove(key),
        }
    }
    if let Some(input) = stated(request, "input").filter(|input| input.get().starts_with('[')) {
        let mut items = Vec::new();
        for item in read::<Vec<&RawValue>>("input", input)? {
            let members: RawObject<'_> = read("input", item)?;
            if members.string("type").as_deref() == Some("additional_tools") {
                let left = tools::holder_without(item, removed)?;
                is_any_left |= left.is_some();
                items.extend(left);
            } else {
                items.push(item.to_owned());
            }
        }
        request.set_owned("input", to_raw_value(&items).unwrap_or_default());
    }
    if !is_any_left {
        ABOUT_TOOLS.iter().for_each(|key| request.remove(key));
    }
    Ok(())
}

/// A stream of chat completions reports its usage only on request. Says whether this made one.
fn ask_for_usage(request: &mut RawObject<'_>) -> Result<bool, Invalid> {
    let is_true = |value: Option<&RawValue>| value.is_some_and(|value| value.get() == "true");
    if !is_true(request.get("stream")) {
        return Ok(false);
    }
    let options = stated(request, "stream_options").map(|it| read("stream_options", it));
    let mut options: RawObject<'_> = options.transpose()?.unwrap_or_default();
    let was_asked = is_true(options.get("include_usage"));
    options.set("include_usage", RawValue::TRUE);
    let options = options.to_raw();
    request.set_owned("stream_options", options);
    Ok(!was_asked)
}
