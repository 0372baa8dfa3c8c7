//! Borrowing readers that serde does not provide.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A string that is copied only if it holds escapes. A bare `Cow` is always copied.
#[derive(Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The contents of a JSON string, or `None` for any other value.
pub fn string(raw: &RawValue) -> Option<Cow<'_, str>> {
    serde_json::from_str::<Text>(raw.get()).ok().map(|text| text.0)
}

/// `{}`
pub fn empty_object() -> &'static RawValue {
    static EMPTY: LazyLock<&RawValue> =
        LazyLock::new(|| serde_json::from_str("{}").unwrap_or(RawValue::NULL));
    *EMPTY
}

/// Derived structs would also accept an array, taking its items as their fields.
pub(crate) fn object<'a, T: Deserialize<'a>>(json: &'a str) -> serde_json::Result<T> {
    if json.trim_ascii_start().starts_with('{') {
        serde_json::from_str(json)
    } else {
        Err(Error::custom("expected a JSON object"))
    }
}

pub(crate) fn optional_text<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<Cow<'de, str>>, D::Error> {
    Ok(Option::<Text>::deserialize(input)?.map(|text| text.0))
}

/// Keeps `null` apart from an absent member.
pub(crate) fn present<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(input).map(Some)
}
