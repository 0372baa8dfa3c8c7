//! Turns the text of a word into what the program would receive, as far as that can be known.

use std::ops::Range;

use super::syntax::{Source, UNPARSED};
use super::{Unreadable, Walk};

// Commands holding control characters are refused, which frees these to be marks.
/// Stands for text that is only known when the command runs.
pub const HOLE: char = '\u{1}';
const OPEN: char = '\u{2}';
const COMMA: char = '\u{3}';
const CLOSE: char = '\u{4}';
const MOST_EXPANSIONS: usize = 256;
const NUMBER: &str = "[0-9]*";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// The text is a pattern for the real word or words.
    pub is_pattern: bool,
    /// Holds an unquoted hole, so it may become any number of words.
    pub splits: bool,
}

impl Word {
    pub fn exactly(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn pattern(text: impl Into<String>) -> Self {
        Self { is_pattern: true, ..Self::exactly(text) }
    }

    pub fn unknown() -> Self {
        Self::exactly(HOLE)
    }

    pub fn number() -> Self {
        Self::pattern(NUMBER)
    }

    pub fn is_number(&self) -> bool {
        self.text == NUMBER || self.text.parse::<u64>().is_ok()
    }

    pub fn has_hole(&self) -> bool {
        self.text.contains(HOLE)
    }

    pub fn exact(&self) -> Result<&str, Unreadable> {
        if self.has_hole() || self.is_pattern { Err(DYNAMIC) } else { Ok(&self.text) }
    }

    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..*self }
    }

    fn append(&mut self, value: &Self, quoted: bool) {
        if !quoted && (value.has_hole() || value.text.contains([' ', '\t', '\n'])) {
            self.splits = true;
            if !value.has_hole() {
                return self.text.push(HOLE);
            }
        }
        self.is_pattern |= value.is_pattern || (!quoted && value.text.contains(['*', '?', '[']));
        self.text.push_str(&value.text);
    }
}

pub const DYNAMIC: Unreadable = "depends on a value that is only known when it runs";

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// An argument, which is split and globbed.
    Bare,
    /// The value of an assignment, which is not.
    Value,
    Double,
    HereDocument,
}

pub fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

impl Walk {
    /// The arguments that these words become.
    pub(super) fn words(
        &mut self,
        source: &Source,
        ranges: Vec<Range<usize>>,
    ) -> Result<Vec<Word>, Unreadable> {
        let mut words = Vec::new();
        for range in ranges {
            let is_quoted = source.slice(range.clone()).contains(['"', '\'']);
            let mut pending = vec![self.unquote(source, range, Quoting::Bare)?];
            let mut rounds = 0;
            while let Some(word) = pending.pop() {
                rounds += 1;
                self.spend(word.text.len())?;
                match expand_braces(&word) {
                    Some(_) if rounds > MOST_EXPANSIONS => return Err("expands to too many words"),
                    Some(expanded) => pending.extend(expanded.into_iter().rev()),
                    None if word.text.is_empty() && !is_quoted => {}
                    None => words.push(word.with_text(unmark(&word.text))),
                }
            }
        }
        Ok(words)
    }

    /// Removes quotes and fills in expansions, classifying any commands inside.
    pub(super) fn unquote(
        &mut self,
        source: &Source,
        range: Range<usize>,
        outer: Quoting,
    ) -> Result<Word, Unreadable> {
        use Quoting::*;
        self.spend(range.len())?;
        let (mut word, mut at, mut quoting) = (Word::default(), range.start, outer);
        while let Some(c) = source.slice(at..range.end).chars().next() {
            let start = at;
            at += c.len_utf8();
            let rest = source.slice(at..range.end);
            let next = rest.chars().next();
            match (quoting, c) {
                (Bare | Value, '"') => quoting = Double,
                (Double, '"') => quoting = outer,
                (Bare | Value, '\'') => {
                    let (quoted, _) = rest.split_once('\'').ok_or(UNPARSED)?;
                    word.text.push_str(quoted);
                    at += quoted.len() + 1;
                }
                (_, '\\') => {
                    let next = next.ok_or(UNPARSED)?;
                    at += next.len_utf8();
                    let escapes = matches!(
                        (quoting, next),
                        (Bare | Value, _) | (_, '$' | '`' | '\\' | '\n') | (Double, '"')
                    );
                    word.text.extend((!escapes).then_some('\\'));
                    word.text.extend((next != '\n').then_some(next));
                }
                (Bare | Value, '$') if next == Some('\'') => {
                    let (quoted, _) = rest[1..].split_once('\'').ok_or(UNPARSED)?;
                    let text = quoted.replace("\\n", "\n").replace("\\t", "\t");
                    if text.replace("\\r", "").contains('\\') {
                        return Err("spells characters with escape codes");
                    }
                    word.text.push_str(&text);
                    at += quoted.len() + 2;
                }
                (Bare | Value, '$') if next == Some('"') => return Err(UNPARSED),
                (_, '$') if next != Some('(') || rest.starts_with("((") => {
                    let (value, length) = self.parameter(rest)?;
                    self.spend(value.text.len())?;
                    word.append(&value, quoting != Bare);
                    at += length;
                }
                (_, '$' | '`') | (Bare | Value, '<' | '>') => {
                    let node = source.substitution_at(start)?;
                    let text = source.of(node).trim_start();
                    // Between backquotes, escapes are read twice and quotes do not hide the end.
                    if c == '`' && (text.contains('\\') || text.matches('`').count() != 2) {
                        return Err(UNPARSED);
                    }
                    let inner = source.children(node)?;
                    let output = self.subshell(|walk| walk.sequence(source, &inner));
                    let value = match c {
                        '<' | '>' => Word::exactly("/dev/stdin"),
                        _ => output.into_word(),
                    };
                    word.append(&value, quoting != Bare);
                    at = node.end_byte();
                }
                (Bare | Value, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')') => {
                    return Err(UNPARSED);
                }
                (Bare, '{') => word.text.push(OPEN),
                (Bare, ',') => word.text.push(COMMA),
                (Bare, '}') => word.text.push(CLOSE),
                _ => {
                    word.is_pattern |= quoting == Bare && matches!(c, '*' | '?' | '[');
                    word.text.push(c);
                }
            }
        }
        if quoting == outer && at == range.end { Ok(word) } else { Err(UNPARSED) }
    }
}

/// Expands the first innermost pair of braces, if there is one.
fn expand_braces(word: &Word) -> Option<Vec<Word>> {
    let first = word.text.find(OPEN)?;
    let close = first + word.text[first..].find(CLOSE)?;
    let open = word.text[..close].rfind(OPEN)?;
    let (before, inner, after) =
        (&word.text[..open], &word.text[open + 1..close], &word.text[close + 1..]);
    let with = |middle: &str| word.with_text(format!("{before}{middle}{after}"));
    let range = inner.split_once("..");
    Some(if inner.matches(COMMA).count() > MOST_EXPANSIONS {
        vec![Word { splits: true, ..Word::unknown() }]
    } else if inner.contains(COMMA) {
        inner.split(COMMA).map(with).collect()
    } else if range.is_some_and(|(a, b)| a.parse::<u64>().is_ok() && b.parse::<u64>().is_ok()) {
        vec![Word { is_pattern: true, ..with(NUMBER) }]
    } else if range.is_some() {
        vec![Word { splits: true, ..with(&HOLE.to_string()) }]
    } else {
        vec![with(&format!("{{{inner}}}"))]
    })
}

fn unmark(text: &str) -> String {
    text.replace(OPEN, "{").replace(COMMA, ",").replace(CLOSE, "}")
}
