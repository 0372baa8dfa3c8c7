//! The arguments and names of project code, which are all that can be seen of it.

use super::Walk;
use super::roles::{host_and_port, is_remote};
use super::word::{DYNAMIC, Word};
use crate::Effect;
use crate::lists::{listed, mentions};

impl Walk {
    pub(super) fn argument(&mut self, word: &Word) {
        let value = word.text.split_once('=').map_or(word.text.as_str(), |(_, value)| value);
        if value.contains("://") {
            self.findings.addresses.insert(host_and_port(value));
        }
        if is_remote(value) {
            self.findings.note(Effect::External, &word.text);
        } else if word.has_hole() {
            self.findings.refuse(&word.text, DYNAMIC);
        } else if !value.contains("://") {
            self.hand_over(&word.with_text(value));
        }
    }

    /// What project code does cannot be seen, but a task called `deploy` says enough.
    pub(super) fn task(&mut self, word: &Word) {
        self.argument(word);
        let has_extension =
            word.text.rsplit_once('.').is_some_and(|(_, end)| listed("data-kinds", end));
        let is_file = (has_extension || word.text.contains('/')) && !word.text.contains([':', '=']);
        let names_live_system =
            mentions("live-words", word.text.rsplit('/').next().unwrap_or_default());
        if (!is_file || names_live_system) && !listed("harmless-flags", &word.text) {
            self.task_name(&word.text);
        }
    }

    /// A project can call a task anything, so only the names of everyday work are let through.
    pub(super) fn job(&mut self, word: &Word) {
        self.task(word);
        let is_file = word.text.contains('/') && word.text.contains('.');
        if is_file || listed("code-files", &word.text) {
            self.script_name(&word.text);
        } else if !word.text.contains('=') {
            self.everyday_name(&word.text);
        }
    }

    /// Scripts are tasks by another name, but for those among the code, or with a name such as `app.py`.
    pub(super) fn script_name(&mut self, path: &str) {
        let path = path.strip_prefix(&self.zones.project).unwrap_or(path);
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let lies_in = |list| folders.split('/').any(|folder| listed(list, folder));
        let is_program = listed("code-files", name) && !name.contains(['-', '_']);
        if !lies_in("code-folders") && (lies_in("task-folders") || !is_program) {
            self.everyday_name(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
        }
    }

    fn everyday_name(&mut self, name: &str) {
        let is_everyday = |part: &str| {
            mentions("everyday-words", part)
                || listed("everyday-names", part)
                || !part.contains(char::is_alphanumeric)
                || self.zones.project.replace('_', "-").ends_with(&format!("/{part}"))
        };
        if !name.replace('_', "-").split("-and-").all(is_everyday) {
            self.findings
                .refuse(name, "is not named like everyday work, such as a test or a build");
        }
    }

    pub(super) fn task_name(&mut self, name: &str) {
        let name = name.strip_prefix(&self.zones.project).unwrap_or(name);
        let last = name.rsplit('/').next().unwrap_or_default();
        let is_local = listed("local-tasks", last);
        let cleans_data = mentions("cleaning-words", last) && mentions("data-words", last);
        if !is_local
            && (cleans_data || mentions("alarming-words", last) || mentions("live-words", last))
        {
            self.findings.refuse(name, "is named like a task that deploys or destroys");
        }
    }
}
