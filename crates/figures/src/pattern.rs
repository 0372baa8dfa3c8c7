//! The crate's regular expressions, and the short windows of text that they look around in.

use regex::Regex;

/// Looking only this many bytes around a number keeps the whole search linear.
const WINDOW: usize = 64;

/// Compiles a pattern with ASCII `\b` and `\d`, which keeps the regex engine on its fast path.
#[expect(clippy::expect_used, reason = "the patterns are constants, and tests compile them all")]
pub fn compile(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]"))
        .expect("a valid pattern")
}

/// A pattern that is compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::pattern::compile(&$source));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Turns words apart by white space into a group that matches any of them. `_` is a space.
pub fn any_of(words: &str) -> String {
    format!("(?:{})", words.split_whitespace().collect::<Vec<_>>().join("|").replace('_', " "))
}

pub fn before(text: &str, at: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(WINDOW))..at]
}

pub fn after(text: &str, at: usize) -> &str {
    &text[at..text.floor_char_boundary(at + WINDOW)]
}
