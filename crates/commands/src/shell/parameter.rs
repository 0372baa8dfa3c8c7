//! Variables and arithmetic.

use super::output::Output;
use super::syntax::UNPARSED;
use super::word::{DYNAMIC, HOLE, Word, name_length};
use super::{Unreadable, Walk};
use crate::lists::listed;

impl Walk {
    /// The value of what follows a `$`, and how many bytes that takes.
    pub(super) fn parameter(&self, rest: &str) -> Result<(Word, usize), Unreadable> {
        if let Some(inner) = rest.strip_prefix("((") {
            let (sum, _) = inner.split_once("))").ok_or(UNPARSED)?;
            self.arithmetic(sum)?;
            return Ok((Word::number(), sum.len() + 4));
        }
        if let Some(inner) = rest.strip_prefix('{') {
            let (inner, _) = inner.split_once('}').ok_or(UNPARSED)?;
            return Ok((self.braced(inner)?, inner.len() + 2));
        }
        match (rest.chars().next(), name_length(rest)) {
            (Some('?' | '$' | '!' | '#'), _) => Ok((Word::number(), 1)),
            (Some('0'..='9' | '-'), _) => Ok((Word::unknown(), 1)),
            (Some('@' | '*'), _) => Ok((Word { splits: true, ..Word::unknown() }, 1)),
            (Some('[' | '\\'), _) => Err(UNPARSED),
            (_, 0) => Ok((Word::exactly("$"), 0)),
            (_, length) if rest[length..].starts_with(['{', '[']) => Err(UNPARSED),
            (_, length) if rest[length..].starts_with("\\\n") => Err(UNPARSED),
            (_, length) => Ok((self.variable(&rest[..length])?, length)),
        }
    }

    /// Forms that assign, index or evaluate are refused, since they can run commands.
    fn braced(&self, inner: &str) -> Result<Word, Unreadable> {
        let (name, operation) = inner.split_at(name_length(inner));
        let value = self.variable(name)?;
        let is_plain =
            !name.is_empty() && !operation.contains(['$', '`', '\'', '"', '\\', '(', '{']);
        let index = operation.strip_prefix('[').and_then(|index| index.strip_suffix(']'));
        match operation {
            "" if is_plain => Ok(value),
            _ if name == "PIPESTATUS" && index.is_some_and(|i| i.parse::<u8>().is_ok()) => {
                Ok(Word::number())
            }
            _ if is_plain
                && operation.starts_with("%.")
                && !operation.contains(['*', '?', '[']) =>
            {
                let stem = value.text.strip_suffix(&operation[1..]);
                Ok(stem.map_or_else(Word::unknown, |stem| value.with_text(stem)))
            }
            _ if is_plain
                && ["%", "#", "/", ":-", ":+", "-"].iter().any(|op| operation.starts_with(op)) =>
            {
                Ok(Word::unknown())
            }
            _ => Err("uses an expansion that is not followed"),
        }
    }

    fn variable(&self, name: &str) -> Result<Word, Unreadable> {
        Ok(match (self.scope.get(name), name) {
            (Some(value), _) => value.clone(),
            (None, "HOME") => Word::exactly(&self.zones.home),
            (None, "PWD") => self.working_folder().into_word(),
            (None, "RANDOM" | "SECONDS" | "UID") => Word::number(),
            _ if listed("secret-variables", name) => return Err("uses a secret variable"),
            _ => Word::exactly(format!("{HOLE}{name}")),
        })
    }

    pub(super) fn working_folder(&self) -> Output {
        self.scope.only_folder().map_or(Output::Unknown, |at| Output::Text(Word::exactly(at)))
    }

    /// Bash evaluates a variable's text as more arithmetic, so each must be known to be a number.
    pub(super) fn arithmetic(&self, sum: &str) -> Result<(), Unreadable> {
        let is_number = |term: &str| {
            let name = term.trim_start_matches('$');
            term.bytes().all(|b| b.is_ascii_digit())
                || self.variable(name).is_ok_and(|value| value.is_number())
        };
        let balanced = sum.matches('(').count() == sum.matches(')').count();
        let mut terms = sum.split([' ', '+', '-', '*', '/', '%', '(', ')']);
        if balanced && terms.all(is_number) { Ok(()) } else { Err(DYNAMIC) }
    }
}
