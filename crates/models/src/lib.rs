//! The wire formats of OpenAI's Chat Completions and Responses and Anthropic's Messages.
//!
//! It reads what a request asks for, edits it, and finds the usage in a reply. Values that it does
//! not edit pass through digit for digit. Nothing here does I/O or decides anything.

mod conversation;
mod error;
mod inspect;
mod rewrite;
mod stream;
mod tools;
mod usage;

pub use error::Complaint;
pub use inspect::{Inspected, inspect};
pub use rewrite::{Edits, Rewritten, rewrite};
pub use stream::{Ending, StreamMeter};
pub use usage::usage;

/// Why a request cannot be relayed, in words for its sender.
pub type Invalid = String;

fn read<'a, T: serde::Deserialize<'a>>(
    what: &str,
    json: &'a serde_json::value::RawValue,
) -> Result<T, Invalid> {
    serde_json::from_str(json.get())
        .map_err(|error| format!("`{what}` cannot be read: {:.200}", error.to_string()))
}

/// The member, unless it is absent or null.
fn stated<'o>(
    object: &'o ambit_mcp::RawObject<'_>,
    key: &str,
) -> Option<&'o serde_json::value::RawValue> {
    object.get(key).filter(|value| value.get() != "null")
}
