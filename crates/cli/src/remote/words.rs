//! Small pieces of text that several commands print.

use std::{
    fmt::Display,
    time::{SystemTime, UNIX_EPOCH},
};

use ambit_core::{Span, Time};
use serde::Serialize;

use crate::output::safe;

pub fn now() -> Time {
    Time(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64)
}

/// Such as `in 3h` or `5m ago`.
pub fn relative(time: Time) -> String {
    let now = now();
    match (time.since(now), now.since(time)) {
        (ahead, _) if ahead >= Span::seconds(1) => format!("in {}", ahead.rounded()),
        (_, past) if past >= Span::seconds(1) => format!("{} ago", past.rounded()),
        _ => "just now".into(),
    }
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn listed(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A word of the API, as people write it: `hand over`.
pub fn spoken(word: impl Serialize) -> String {
    serde_json::json!(word).as_str().unwrap_or_default().replace('_', " ")
}

/// The start of a text, with a mark if there is more.
pub fn preview(text: &str, width: usize) -> String {
    let mut shown = String::new();
    for (at, c) in text.char_indices() {
        if shown.chars().count() >= width {
            return format!("{shown}… (+{} more)", text[at..].chars().count());
        }
        shown.push_str(&safe(c.encode_utf8(&mut [0; 4])));
    }
    shown
}

/// Labelled lines, aligned and [`safe`]. Those without a value are left out.
pub fn fields<const N: usize>(fields: [(&str, Option<String>); N]) -> String {
    let width = fields.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    let lines = fields
        .iter()
        .filter_map(|(label, value)| Some(format!("  {label:width$}  {}", safe(value.as_ref()?))));
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::preview;

    #[test]
    fn a_preview_is_marked_and_cut_between_characters() {
        assert_eq!(preview("déjà vu", 7), "déjà vu");
        assert_eq!(preview("déjà vu", 4), "déjà… (+3 more)");
        assert_eq!(preview("a\u{202e}bc", 2), "a\\u{202e}… (+2 more)");
    }
}
