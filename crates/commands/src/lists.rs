//! The named word lists of `data/lists.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

static LISTS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    entries(include_str!("../data/lists.txt"))
        .into_iter()
        .filter_map(|words| words.split_first().map(|(name, rest)| (*name, rest.to_vec())))
        .collect()
});

/// The words of each entry in a data file. An indented line continues the entry above.
pub fn entries(file: &str) -> Vec<Vec<&str>> {
    let mut entries: Vec<Vec<&str>> = Vec::new();
    for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match entries.last_mut() {
            Some(entry) if line.starts_with(' ') => entry.extend(line.split_whitespace()),
            _ => entries.push(line.split_whitespace().collect()),
        }
    }
    entries
}

pub fn list(name: &str) -> &'static [&'static str] {
    debug_assert!(LISTS.contains_key(name), "no list is named {name}");
    LISTS.get(name).map_or(&[], Vec::as_slice)
}

/// Whether the word is on the list, in any case.
pub fn listed(name: &str, word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    list(name).iter().any(|pattern| fits(pattern, &word))
}

/// Whether any word of a name such as `db:drop` or `dbDrop` is on the list.
pub fn mentions(name: &str, text: &str) -> bool {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    text.as_bytes()
        .chunk_by(same_word)
        .any(|word| str::from_utf8(word).is_ok_and(|word| listed(name, word)))
}

/// A pattern may start or end with `*`.
pub fn fits(pattern: &str, word: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(_), Some(_)) => word.contains(pattern.trim_matches('*')),
        (Some(end), None) => word.ends_with(end),
        (None, Some(start)) => word.starts_with(start),
        (None, None) => pattern == word,
    }
}
