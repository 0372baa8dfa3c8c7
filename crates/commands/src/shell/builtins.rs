//! Commands that change the shell itself, and variables that change what programs do.

use std::rc::Rc;

use super::output::Output;
use super::roles::is_remote;
use super::word::{DYNAMIC, HOLE, Word, name_length};
use super::{Unreadable, Walk};
use crate::Effect;
use crate::lists::{listed, mentions};

/// Splits `NAME=value`.
pub fn setting(word: &Word) -> Option<(&str, Word)> {
    let (name, value) = word.text.split_once('=')?;
    (!name.is_empty() && name_length(name) == name.len()).then(|| (name, word.with_text(value)))
}

impl Walk {
    /// `None` when the name is not a builtin that is followed here.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        words: &[Word],
    ) -> Option<Result<Output, Unreadable>> {
        let done = match name {
            "echo" => return Some(Ok(echo(words))),
            ":" | "true" => return Some(Ok(Output::Text(Word::default()))),
            "cd" | "pushd" | "popd" => {
                self.enter(&match (name, words) {
                    ("cd", []) => Word::exactly("~"),
                    ("cd" | "pushd", [to]) if !to.text.starts_with(['-', '+']) => to.clone(),
                    _ => Word::unknown(),
                });
                Ok(())
            }
            "printf" => match words.first() {
                Some(format) if format.text.replace("\\n", "").is_empty() => {
                    return Some(Ok(Output::Text(Word::exactly(format.text.replace("\\n", "\n")))));
                }
                Some(format)
                    if !format.text.starts_with(HOLE) && !format.text.starts_with("-v") =>
                {
                    return Some(Ok(Output::Text(Word::unknown())));
                }
                _ => Err(DYNAMIC),
            },
            "test" if words.iter().any(|word| word.text == "-v") => Err(DYNAMIC),
            "test" => Ok(()),
            "export" | "local" if !words.is_empty() => words.iter().try_for_each(|word| {
                let (variable, value) = setting(word).ok_or(DYNAMIC)?;
                if name == "export" {
                    self.pass_on(variable, &value, false);
                    self.assign(variable, value)
                } else {
                    // Its value ends with the function, which is not tracked.
                    self.assign(variable, Word::unknown())
                }
            }),
            "read" | "unset" => (words.iter().filter(|word| word.text != "-r"))
                .try_for_each(|word| self.assign(word.exact()?, Word::unknown())),
            "set" if !words.is_empty() => {
                let known = words.iter().all(|word| {
                    let letters = word.text.strip_prefix(['-', '+']);
                    letters.is_some_and(|letters| letters.chars().all(|c| "euxvoE".contains(c)))
                        || listed("shell-options", &word.text)
                });
                if known { Ok(()) } else { Err("changes how the shell reads commands") }
            }
            _ => return None,
        };
        Some(done.map(|()| Output::Unknown))
    }

    pub(super) fn enter(&mut self, folder: &Word) {
        self.scope.folders = self.locate(folder).into_iter().map(|at| at.map(Rc::from)).collect();
    }

    pub(super) fn assign_setting(&mut self, word: &Word) -> Result<(), Unreadable> {
        let (name, value) = setting(word).ok_or(DYNAMIC)?;
        self.assign(name, value)
    }

    pub(super) fn assign(&mut self, name: &str, value: Word) -> Result<(), Unreadable> {
        if name_length(name) != name.len() {
            return Err(DYNAMIC);
        }
        if steers(name) && !listed("harmless-variables", name) {
            self.findings.refuse(name, "changes which code programs run");
        }
        self.scope.set(name, Word { splits: false, ..value })
    }

    /// Judges a variable that a program will see. The project's own code may be given any name.
    pub(super) fn pass_on(&mut self, name: &str, value: &Word, to_project_code: bool) {
        let is_pager_off = name.ends_with("PAGER") && matches!(value.text.as_str(), "" | "cat");
        if is_pager_off || (name == "GIT_EDITOR" && value.text == "true") {
            return;
        }
        if listed("search-path-variables", name) {
            for folder in value.text.split(':').filter(|part| *part != format!("{HOLE}{name}")) {
                self.project_file(&value.with_text(folder));
            }
        } else if !listed("harmless-variables", name) && (steers(name) || !to_project_code) {
            self.findings.refuse(name, "may change what programs do");
        } else if is_remote(&value.text)
            || (name != "NODE_ENV" && mentions("live-words", &value.text))
        {
            self.findings.explain(Effect::External, name, "points at a system beyond the project");
        }
    }
}

fn steers(name: &str) -> bool {
    listed("steering-variables", name)
}

fn echo(words: &[Word]) -> Output {
    // Flags and escapes differ between shells.
    if words.iter().any(|word| word.text.starts_with('-') || word.text.contains('\\')) {
        let prints_nothing = words.iter().all(|word| matches!(word.text.as_str(), "-n" | ""));
        return Output::Text(if prints_nothing { Word::default() } else { Word::unknown() });
    }
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let is_pattern = words.iter().any(|word| word.is_pattern);
    Output::Text(Word { is_pattern, ..Word::exactly(texts.join(" ")) })
}
