//! What it means for a command to read, write, remove or run a path.

use super::word::{DYNAMIC, Word};
use super::{STEP, Walk};
use crate::Effect;
use crate::lists::listed;
use crate::place::{Zones, resolve};

type Judgement = (Effect, &'static str);

impl Walk {
    /// The path from each folder that the shell may be in.
    pub(super) fn locate(&mut self, word: &Word) -> Vec<Option<String>> {
        let cost = self.scope.folders.len() * (STEP / 4 + word.text.len());
        if self.spend(cost).is_err() {
            return vec![None];
        }
        let from = |folder: Option<&str>| resolve(&word.text, folder, &self.zones.home);
        self.scope.folders.iter().map(|folder| from(folder.as_deref())).collect()
    }

    pub(super) fn is_in_project(&self) -> bool {
        let inside =
            |folder: &str| self.zones.in_project(folder) && !self.zones.is_protected(folder);
        self.scope.folders.iter().all(|folder| folder.as_deref().is_some_and(inside))
    }

    fn touch(&mut self, word: &Word, judge: impl Fn(&Zones, &str) -> Judgement) {
        for path in self.locate(word) {
            match path {
                Some(path) => {
                    let (effect, reason) = judge(&self.zones, &path);
                    self.findings.explain(effect, &path, reason);
                    self.findings.paths.insert(path);
                }
                None => self.findings.refuse(&word.text, DYNAMIC),
            }
        }
    }

    /// Only names and sizes are seen, which is harmless anywhere.
    pub(super) fn list(&mut self, word: &Word) {
        let paths = self.locate(word);
        self.findings.paths.extend(paths.into_iter().flatten());
    }

    pub(super) fn read(&mut self, word: &Word) {
        if !is_stream(word) && !word.text.is_empty() {
            self.touch(word, Zones::read);
            let paths = self.locate(word);
            self.being_read.extend(paths.into_iter().flatten());
        }
    }

    pub(super) fn write(&mut self, word: &Word) {
        if !is_stream(word) {
            self.touch(word, Zones::write);
        }
    }

    /// Copying or moving to a path that may be a folder, where the sources keep their names.
    pub(super) fn write_into(&mut self, target: &Word, sources: &[&Word]) {
        if is_stream(target) || sources.iter().any(|source| is_stream(source)) {
            return self.findings.explain(Effect::Irreversible, &target.text, "discards content");
        }
        let kind = |word: &Word| word.text.rsplit_once('.').map(|(_, kind)| kind.to_owned());
        let is_other_kind = |source: &&Word| {
            kind(source) != kind(target)
                && !listed("code-files", &source.text)
                && !listed("spare-copies", &source.text)
        };
        if sources.iter().any(is_other_kind) {
            self.overwrite(target);
        }
        self.touch(target, |zones, path| {
            let inside = sources.iter().filter_map(|source| {
                let name = source.text.trim_end_matches('/').rsplit('/').next()?;
                let inner = resolve(&format!("./{name}"), Some(path), &zones.home);
                Some(inner.map_or((Effect::NotUnderstood, DYNAMIC), |inner| zones.write(&inner)))
            });
            let itself = (path != zones.project && path != "/tmp").then(|| zones.write(path));
            inside.chain(itself).max().unwrap_or((Effect::NotUnderstood, DYNAMIC))
        });
    }

    pub(super) fn stay_in_project(&mut self, target: &Word) {
        self.touch(target, |zones, path| match zones.in_project(path) {
            true => (Effect::Read, "is inside the project"),
            false => (Effect::NotUnderstood, "takes files out of the project"),
        });
    }

    pub(super) fn remove(&mut self, word: &Word) {
        self.touch(word, |zones, path| zones.remove(path, word.is_pattern));
    }

    /// Whether the file exists cannot be seen, and what people write is seldom replaced with a program's output.
    pub(super) fn overwrite(&mut self, word: &Word) {
        if listed("code-files", &word.text) || listed("written-files", &word.text) {
            self.touch(word, |zones, path| match zones.is_scratch(path) {
                true => (Effect::Edit, "is a temporary file"),
                false => (Effect::NotUnderstood, "may exist, and would be replaced whole"),
            });
        }
    }

    /// Emptying a file loses as much as deleting it.
    pub(super) fn empty(&mut self, word: &Word) {
        if !is_stream(word) && !word.text.ends_with("__init__.py") {
            self.remove(word);
        }
    }

    /// Code that will be run, which must be the project's.
    pub(super) fn project_file(&mut self, word: &Word) {
        self.touch(word, |zones, path| match zones.in_project(path) {
            true => (Effect::RunProjectCode, "is the project's code"),
            false => (Effect::NotUnderstood, "is code from outside the project"),
        });
    }

    /// An argument to a tool that may read it, rewrite it, or not take it as a path at all.
    pub(super) fn hand_over(&mut self, word: &Word) {
        // Python's extras, as in `.[dev]`, would otherwise be a glob that might match `..`.
        let word = &word.with_text(without_extras(&word.text));
        let may_be_path = word.text.contains(['/', '.', '~']) && !word.text.contains(['\\', '\n']);
        if word.has_hole() {
            self.findings.refuse(&word.text, DYNAMIC);
        } else if may_be_path && !is_stream(word) && !word.text.starts_with(".*") {
            self.touch(word, |zones, path| {
                let is_free =
                    zones.in_project(path) && (path.contains('*') || !zones.is_protected(path));
                match is_free || zones.is_scratch(path) {
                    true => (Effect::Read, "is inside the project"),
                    false => (Effect::NotUnderstood, "is not one of the project's ordinary files"),
                }
            });
        }
    }
}

pub fn without_extras(package: &str) -> &str {
    let is_extras = |extras: &str| extras.chars().all(|c| c.is_ascii_alphabetic() || c == ',');
    match package.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((package, extras)) if is_extras(extras) => package,
        _ => package,
    }
}

fn is_stream(word: &Word) -> bool {
    matches!(word.text.as_str(), "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr")
}
