//! The arguments and names of project code, which are all that can be seen of it.

use super::Walk;
use super::roles::is_remote;
use super::word::{DYNAMIC, Word};
use crate::Effect;
use crate::lists::{listed, mentions};

impl Walk {
    pub(super) fn argument(&mut self, word: &Word) {
        let value = word.text.split_once('=').map_or(word.text.as_str(), |(_, value)| value);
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
