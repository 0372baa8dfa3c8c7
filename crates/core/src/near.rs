//! Suggests the name that was probably meant.

const MAX_COMPARED_LENGTH: usize = 200;

pub fn nearest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    if typed.len() > MAX_COMPARED_LENGTH {
        return None;
    }
    let typed = typed.to_lowercase();
    let scored = known.into_iter().map(|name| {
        let lower = name.as_ref().to_lowercase();
        // A forgotten upstream prefix is as likely as a slip of the finger.
        let unprefixed = lower.strip_suffix(&typed).is_some_and(|prefix| prefix.ends_with('_'));
        let score = strsim::normalized_damerau_levenshtein(&typed, &lower);
        (if unprefixed { score.max(0.9) } else { score }, name)
    });
    let close = scored.filter(|(score, _)| *score >= 0.55);
    close.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.as_ref().cmp(a.1.as_ref()))).map(|(_, n)| n)
}

/// The end of a sentence about an unknown name: empty, or `; did you mean …?`.
pub fn hint<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    nearest(typed, known).map(|n| format!("; did you mean `{}`?", n.as_ref())).unwrap_or_default()
}

pub fn not_one_of<S: AsRef<str>>(typed: &str, known: &[S]) -> String {
    let list: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    format!("`{typed}` is not one of {}{}", list.join(", "), hint(typed, known))
}
