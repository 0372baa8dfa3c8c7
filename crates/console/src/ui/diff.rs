//! What changed in a text.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Html, html, inline::element, passage};

/// After this a diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_millis(200);
const CONTEXT_LINES: usize = 3;

fn marked(tag: ChangeTag, class: &str, text: impl Into<Html>) -> Html {
    let name = match tag {
        ChangeTag::Equal => "span",
        ChangeTag::Delete => "del",
        ChangeTag::Insert => "ins",
    };
    element(name, class, text)
}

/// The whole of a passage, with the words that went and came.
pub(crate) fn word_diff(old: &str, new: &str) -> Html {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_words(old, new);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    // A space that two changed words happen to share would chop a new phrase into pieces.
    let is_changed = |at: Option<usize>| {
        at.and_then(|at| changes.get(at)).is_some_and(|it| it.tag() != ChangeTag::Equal)
    };
    let parts = changes.iter().enumerate().map(|(at, it)| {
        let is_gap = it.value() == " " && is_changed(at.checked_sub(1)) && is_changed(Some(at + 1));
        (is_gap || is_changed(Some(at)), it.tag(), it.value())
    });
    let parts: Vec<_> = parts.collect();
    let runs = parts.chunk_by(|one, next| one.0 == next.0).map(|run| {
        let side = |tag: ChangeTag| {
            let own = run.iter().filter(|it| it.1 == tag || it.1 == ChangeTag::Equal);
            marked(tag, "words", own.map(|it| it.2).collect::<String>())
        };
        if run[0].0 {
            html![side(ChangeTag::Delete), side(ChangeTag::Insert)]
        } else {
            side(ChangeTag::Equal)
        }
    });
    passage(runs.collect::<Html>())
}

/// The lines of a file that changed, with a few around them. Nothing if none did.
pub(crate) fn line_diff(old: &str, new: &str) -> Html {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter().map(|hunk| {
        let lines = hunk.iter().flat_map(|op| diff.iter_changes(op)).map(|line| {
            let text = line.value().trim_end_matches(['\r', '\n']);
            marked(line.tag(), "line", format!("{} {text}", line.tag()))
        });
        element("div", "hunk", lines.collect::<Html>())
    });
    hunks.collect()
}
