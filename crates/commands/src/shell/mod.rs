//! Classifies a Bash command line by walking its syntax tree.

mod arguments;
mod builtins;
mod compound;
mod files;
mod find;
mod flow;
mod output;
mod parameter;
mod program;
mod redirect;
mod roles;
mod scope;
mod scripts;
mod simple;
mod syntax;
mod table;
mod tasks;
mod word;

use std::collections::{BTreeSet, HashMap};

use crate::effect::Findings;
use crate::place::{Zones, normalise};
use crate::{Classified, Place};
use output::Output;
use scope::Scope;
use syntax::Source;

const LONGEST_COMMAND: usize = 128 * 1024;
const DEEPEST: usize = 40;
/// Loops and functions revisit text, so the work is bounded as well as the input.
const MOST_WORK: usize = 8 * LONGEST_COMMAND;
/// What one command or path costs, beside its bytes.
const STEP: usize = 200;

/// Classifies a command line. It is never run.
pub fn shell(command: &str, place: &Place) -> Classified {
    let mut findings = Findings::default();
    let Some(zones) = Zones::of(place) else {
        findings.refuse(command, "cannot be placed: the project and home must be absolute paths");
        return findings.finish();
    };
    let scope = Scope::at(normalise(".", place));
    let mut walk = Walk {
        zones,
        scope,
        findings,
        functions: HashMap::new(),
        being_read: BTreeSet::new(),
        project_runs: 0,
        depth: 0,
        work: 0,
    };
    walk.script(command);
    walk.findings.finish()
}

/// Why a part could not be read, worded to follow that part.
type Unreadable = &'static str;

struct Walk {
    zones: Zones,
    scope: Scope,
    findings: Findings,
    /// The text of each function's body.
    functions: HashMap<String, String>,
    /// The files that the current pipeline reads.
    being_read: BTreeSet<String>,
    /// How many commands so far ran the project's code.
    project_runs: usize,
    depth: usize,
    work: usize,
}

impl Walk {
    fn script(&mut self, text: &str) {
        self.part(text, |walk| {
            if text.len() > LONGEST_COMMAND {
                return Err("is longer than 128 KiB");
            }
            walk.spend(text.len())?;
            let tree = syntax::parse(text)?;
            let source = Source::new(text, &tree)?;
            walk.sequence(&source, &source.children(tree.root_node())?);
            Ok(Output::Unknown)
        });
    }

    /// Reads one part. If it is unreadable the others are still read, as one may be stricter.
    fn part(
        &mut self,
        text: &str,
        read: impl FnOnce(&mut Self) -> Result<Output, Unreadable>,
    ) -> Output {
        self.depth += 1;
        let result = if self.depth > DEEPEST {
            Err("is nested too deeply")
        } else {
            self.spend(STEP).and_then(|()| read(self))
        };
        self.depth -= 1;
        result.unwrap_or_else(|reason| {
            self.findings.refuse(text, reason);
            Output::Unknown
        })
    }

    fn spend(&mut self, work: usize) -> Result<(), Unreadable> {
        self.work = self.work.saturating_add(work);
        if self.work > MOST_WORK { Err("has too many parts to follow") } else { Ok(()) }
    }

    /// Whatever `read` does to the folder and the variables is dropped afterwards.
    fn subshell<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.scope.clone();
        let result = read(self);
        self.scope = before;
        result
    }

    /// For a part that may or may not run.
    fn perhaps<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.scope.clone();
        let result = read(self);
        self.scope.join(&before);
        result
    }
}
