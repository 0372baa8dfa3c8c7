//! `find`, whose arguments are a small language.

use super::output::Output;
use super::word::{DYNAMIC, HOLE, Word};
use super::{Unreadable, Walk};
use crate::Effect;
use crate::lists::listed;

impl Walk {
    pub(super) fn find(&mut self, words: &[Word]) -> Result<Output, Unreadable> {
        let starts =
            words.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count();
        let (folders, mut rest) = words.split_at(starts);
        let folders: Vec<&Word> = folders.iter().collect();
        if words.iter().any(|word| word.splits) || folders.iter().any(|f| f.text.starts_with(HOLE))
        {
            self.findings.refuse("find", DYNAMIC);
        }
        folders.iter().for_each(|folder| self.list(folder));
        self.findings.note(Effect::Read, "find");

        // A name narrows what is found only if nothing can negate it or offer another way.
        let narrows =
            !rest.iter().any(|word| matches!(word.text.as_str(), "-o" | "-or" | "(" | ","));
        let (mut name, mut negated, mut prints_paths) = (None, false, true);
        while let Some(word) = rest.split_off_first() {
            match word.exact()? {
                "-delete" => self.findings.note(Effect::Irreversible, "find -delete"),
                "-exec" => {
                    let end = (0..rest.len()).find(|&at| {
                        rest[at].text == ";"
                            || (rest[at].text == "+" && at > 0 && rest[at - 1].text == "{}")
                    });
                    let (command, after) = rest.split_at(end.ok_or("has an unfinished -exec")?);
                    let item = Output::found_in(&folders, name).item();
                    self.run_on_each(command, Some("{}"), &item)?;
                    (rest, prints_paths) = (&after[1..], false);
                }
                "-name" | "-iname" => {
                    let pattern = &rest.split_off_first().ok_or(DYNAMIC)?.text;
                    if narrows && !negated && !pattern.contains(['/', '\\', HOLE]) {
                        name = Some(pattern.as_str());
                    }
                }
                "-printf" => (_, prints_paths) = (rest.split_off_first(), false),
                "-ls" => prints_paths = false,
                "-print" | "-print0" if name.is_none() => {
                    prints_paths &= rest.is_empty() || !narrows
                }
                test if listed("find-tests", test) => drop(rest.split_off_first()),
                switch if listed("find-switches", switch) => {}
                _ => return Err("is given an action that is not known to be safe"),
            }
            negated = matches!(word.text.as_str(), "!" | "-not");
        }
        Ok(if prints_paths { Output::found_in(&folders, name) } else { Output::Unknown })
    }
}
