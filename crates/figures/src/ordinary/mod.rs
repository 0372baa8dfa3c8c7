//! Recognises the digits that are no figure: phone numbers, times, references, counts.

mod counts;
mod patterns;
pub mod prose;

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

pub use counts::counts_something;

use crate::{
    cue,
    pattern::{compile, pattern},
    plain::Plain,
};

/// How sure it is that a byte is ordinary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    None,
    /// Its shape suggests so, unless it has a mark or follows "you owe".
    Shape,
    /// Its label or shape says so, unless it follows "you owe".
    Likely,
    Certain,
}

pub struct Ordinary(Vec<Cover>);

impl Ordinary {
    pub fn new(text: &str) -> Self {
        static PATTERNS: LazyLock<Vec<(Cover, Regex)>> = LazyLock::new(|| {
            let all = patterns::all().into_iter().chain(counts::patterns());
            all.map(|(cover, source)| (cover, compile(&source))).collect()
        });
        let mut covers = vec![Cover::None; text.len()];
        for (cover, pattern) in PATTERNS.iter() {
            for found in pattern.captures_iter(text) {
                // A pattern with a group covers only that; the rest is context.
                let span = found.get(1).unwrap_or(found.get_match()).range();
                covers[span].iter_mut().for_each(|byte| *byte = (*byte).max(*cover));
            }
        }
        Self(covers)
    }

    /// Whether all of a number is ordinary. `marked` says that it has a mark such as `k` or `p`.
    pub fn covers(&self, text: &str, number: &Range<usize>, marked: bool) -> bool {
        let likely = match self.0[number.clone()].iter().min() {
            Some(Cover::Certain) => return true,
            Some(Cover::Likely) => true,
            _ if marked => false,
            Some(Cover::Shape) => true,
            Some(Cover::None) | None => counts::is_small_count(text, number),
        };
        // In "pay N50", the cue stands before the letter.
        let earlier = crate::pattern::before(text, number.start);
        let token =
            earlier.len() - earlier.trim_end_matches(|c: char| c.is_ascii_uppercase()).len();
        let short = (2..=4).contains(&number.len());
        let is_money = || {
            cue::money_before(text, number.start)
                || token == 1 && cue::money_before(text, number.start - 1)
                || short && cue::money_after(text, number.end)
        };
        likely && !is_money()
    }
}

/// Blanks file names, and web and email addresses. A currency sign ends one.
pub fn blank_links(plain: &mut Plain) {
    for link in [
        pattern!(r#"(?i)\b(?:https?://|www\.|mailto:|tel:\+?\d{7})[!#%&+,./-;=?-Za-z~-]*"#),
        pattern!(
            r"\b[A-Za-z0-9.+-]+@[A-Za-z0-9-]*[A-Za-z][A-Za-z0-9-]*(?:\.[A-Za-z][A-Za-z0-9-]*)+"
        ),
        pattern!(
            r"\b[A-Za-z][A-Za-z0-9-]*\.(?:com|org|net|gov|edu|io|ly|example|co\.uk|de|fr|eu)\b(?:/[#%&+./-9=?A-Za-z-]*)?"
        ),
        pattern!(r"\b[A-Za-z][A-Za-z0-9_-]*\.(?:pdf|docx?|xlsx?|csv|txt|png|jpe?g|zip)\b"),
    ] {
        let spans: Vec<_> = link.find_iter(&plain.text).map(|found| found.range()).collect();
        plain.blank(spans);
    }
}
