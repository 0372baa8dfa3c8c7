//! Finds out which program a command starts, and follows it into any command that it wraps.

use super::arguments::{self, Call};
use super::builtins::setting;
use super::output::Output;
use super::table::{self, Role};
use super::word::Word;
use super::{Unreadable, Walk};
use crate::Effect;
use crate::lists::listed;

fn line(words: &[Word]) -> String {
    words.iter().take(12).map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

impl Walk {
    /// Runs a command with `NAME=value` settings before it.
    pub(super) fn run_with(&mut self, settings: &[Word], words: &[Word], input: &Output) -> Output {
        self.part(&line(words), |walk| {
            // A function or a shell that it starts sees the new values, and later commands do not.
            for (name, _) in settings.iter().filter_map(setting) {
                walk.scope.set(name, Word::unknown())?;
            }
            let runs_before = walk.project_runs;
            let output = walk.run(words, input);
            for word in settings {
                let (name, value) = setting(word).ok_or(super::word::DYNAMIC)?;
                walk.pass_on(name, &value, walk.project_runs > runs_before);
            }
            output
        })
    }

    fn run(&mut self, words: &[Word], input: &Output) -> Result<Output, Unreadable> {
        self.spend(words.iter().map(|word| word.text.len() + 1).sum())?;
        let Some((first, rest)) = words.split_first() else { return Ok(Output::Unknown) };
        let written = first.exact()?;
        let (folder, name) = written.rsplit_once('/').unwrap_or(("", written));
        self.findings.programs.insert(name.into());
        if name == written {
            if let Some(body) = self.functions.get(name).cloned() {
                self.perhaps(|walk| {
                    walk.scope.forget_variables();
                    walk.script(&body);
                });
                return Ok(Output::Unknown);
            }
            if let Some(done) = self.builtin(name, rest) {
                return done;
            }
        } else if !listed("system-folders", folder) {
            self.project_script(words, input)?;
            return Ok(Output::Unknown);
        }
        self.program(name, rest, input)
    }

    fn program(
        &mut self,
        name: &str,
        words: &[Word],
        input: &Output,
    ) -> Result<Output, Unreadable> {
        if name == "find" {
            return self.find(words);
        }
        // `python3.12` and `mkfs.ext4` follow the rules of `python3` and `mkfs`.
        let family = name.split_once('.').map(|(family, _)| family);
        let family = family.filter(|family| listed("program-families", family));
        let rules = table::rules_for(family.unwrap_or(name)).ok_or("is not a known program")?;
        let shown = format!("{name} {}", line(words));
        let mut call = arguments::read(name, rules, words);
        // Deeper down, `--help` may be handed to a script that ignores it.
        let asks_about_itself =
            matches!(words, [only] if matches!(only.text.as_str(), "--version" | "--help"));
        if asks_about_itself {
            call = Call { name: call.name, ..Call::default() };
        }
        self.findings.note(call.effect, &shown);
        self.project_runs += usize::from(call.effect == Effect::RunProjectCode);
        if let Some(doubt) = call.doubt {
            self.findings.refuse(&shown, doubt);
        }

        let folders = self.scope.folders.clone();
        call.values(&[Role::Folder]).for_each(|folder| self.enter(folder));
        let moved = self.scope.folders != folders;
        let names_its_files =
            call.values(&[Role::Write, Role::Into, Role::Remove]).next().is_some();
        let acts_here = call.effect == Effect::RunProjectCode
            || (call.effect == Effect::Edit && (!names_its_files || name == "git"));
        if acts_here && !self.is_in_project() {
            self.findings.refuse(&shown, "may run outside the project");
        }
        if name == "git" && !acts_here {
            self.read(&Word::exactly("."));
        }
        let judged = self.judge_arguments(&call, &shown, input);
        let output = self.inner(&call, input).unwrap_or_else(|| self.output_of(&call, input));
        if moved {
            self.scope.folders = folders;
        }
        judged.map(|()| if moved || call.doubt.is_some() { Output::Unknown } else { output })
    }

    fn inner(&mut self, call: &Call, input: &Output) -> Option<Output> {
        let (role, words) = call.inner.as_ref()?;
        self.part(&line(words), |walk| {
            match role {
                Role::Script => walk.project_script(words, input)?,
                Role::Module => walk.module(words, input)?,
                _ if call.name == "xargs" => {
                    let placeholder = call.values(&[Role::Placeholder]).last();
                    let placeholder = placeholder.map(Word::exact).transpose()?;
                    walk.run_on_each(words, placeholder, &input.item())?;
                }
                _ => {
                    let count = words.iter().take_while(|word| setting(word).is_some()).count();
                    let (settings, words) = words.split_at(count);
                    if words.is_empty() {
                        return Err("names no command");
                    }
                    walk.perhaps(|walk| walk.run_with(settings, words, input));
                }
            }
            Ok(Output::Unknown)
        });
        Some(Output::Unknown)
    }

    /// Runs a command with an item put in for the placeholder, or at the end if there is none.
    pub(super) fn run_on_each(
        &mut self,
        words: &[Word],
        placeholder: Option<&str>,
        item: &Word,
    ) -> Result<(), Unreadable> {
        let mut words = words.to_vec();
        match placeholder {
            Some(placeholder) => {
                for word in words.iter_mut().filter(|word| word.text.contains(placeholder)) {
                    self.spend(word.text.matches(placeholder).count() * item.text.len())?;
                    word.text = word.text.replace(placeholder, &item.text);
                    word.is_pattern = true;
                }
            }
            // There may be several, and the last of them may be a destination.
            None => words.extend([0, 1].map(|_| Word { splits: item.has_hole(), ..item.clone() })),
        }
        self.subshell(|walk| walk.run_with(&[], &words, &Output::Unknown));
        Ok(())
    }

    /// A tool that the project keeps a copy of, such as `.venv/bin/pip`, keeps that tool's rules.
    fn project_script(&mut self, words: &[Word], input: &Output) -> Result<(), Unreadable> {
        let Some((script, rest)) = words.split_first() else { return Ok(()) };
        self.project_file(script);
        self.project_runs += 1;
        if !self.is_in_project() {
            return Err("may run outside the project");
        }
        let name = script.text.rsplit('/').next().unwrap_or_default();
        if table::rules_for(name).is_some() && !listed("common-script-names", name) {
            return self.program(name, rest, input).map(drop);
        }
        self.task_name(&script.text);
        self.script_name(&script.text);
        rest.iter().for_each(|word| self.task(word));
        Ok(())
    }

    fn module(&mut self, words: &[Word], input: &Output) -> Result<(), Unreadable> {
        let Some((module, rest)) = words.split_first() else { return Ok(()) };
        let name = module.exact()?;
        if table::rules_for(name).is_some() {
            return self.program(name, rest, input).map(drop);
        }
        let package = name.split('.').next().unwrap_or_default();
        let project = self.zones.project.rsplit('/').next().unwrap_or_default().replace('-', "_");
        if package != project && !listed("project-packages", package) {
            return Err("is a module that may not be the project's");
        }
        words.iter().for_each(|word| self.task(word));
        self.task_name(name);
        Ok(())
    }
}
