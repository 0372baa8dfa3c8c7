//! The files that one of Codex's patches touches.

/// Those that it writes, and those that it deletes. A file that is moved is written at both ends.
pub(super) fn files(patch: &str) -> (Vec<&str>, Vec<&str>) {
    // Codex trims its headers too. A line of content that looks like one only adds a path.
    let headers = || patch.lines().filter_map(|line| line.trim().strip_prefix("*** "));
    let named = |kinds: &[&str]| {
        let path = |header| kinds.iter().find_map(|kind| str::strip_prefix(header, *kind));
        headers().filter_map(path).map(str::trim).collect()
    };
    (named(&["Add File:", "Update File:", "Move to:"]), named(&["Delete File:"]))
}
