//! Where a path lies, and what it means to read or write there.

use crate::effect::Findings;
use crate::lists::{list, listed};
use crate::{Classified, Effect};

/// Absolute paths with `/` as the separator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub cwd: String,
    pub project: String,
    pub home: String,
}

const LONGEST_PATH: usize = 4096;
const GLOB: [char; 4] = ['*', '?', '[', ']'];

/// The absolute path with `~`, `.` and `..` resolved, or `None` when the text does not settle it.
pub fn normalise(path: &str, place: &Place) -> Option<String> {
    resolve(path, Some(&place.cwd), &place.home)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reading one file, or searching one folder.
    Read,
    Edit,
    Delete,
}

/// What a tool does that is given a path, as a coding agent's own file tools are.
pub fn file(access: Access, path: &str, place: &Place) -> Classified {
    // Some tools trim a path, or decode it as a URL, and would then act on another.
    let is_literal = path == path.trim() && !listed("encoded-paths", path);
    let mut findings = Findings::default();
    match (Zones::of(place), normalise(path, place).filter(|_| is_literal)) {
        (Some(zones), Some(path)) => {
            let (effect, reason) = match access {
                Access::Read => zones.read(&path),
                Access::Edit => zones.write(&path),
                Access::Delete => zones.remove(&path, false),
            };
            findings.explain(effect, &path, reason);
            findings.paths.insert(path);
        }
        _ => findings.refuse(path, "is not a path that can be placed"),
    }
    findings.finish()
}

pub(crate) fn resolve(path: &str, cwd: Option<&str>, home: &str) -> Option<String> {
    let is_windows = path.contains('\\') || path.get(1..3) == Some(":/");
    if path.is_empty() || path.len() > LONGEST_PATH || is_windows {
        return None;
    }
    let whole = match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{home}/{rest}"),
        Some(_) => return None,
        None if path.starts_with('/') => path.to_owned(),
        None => format!("{}/{path}", cwd?),
    };
    if !whole.starts_with('/') || whole.contains(char::is_control) {
        return None;
    }
    let mut parts = Vec::new();
    for part in whole.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.contains(&"**") => return None,
            ".." => drop(parts.pop()),
            _ if may_match(part, "..") => return None,
            _ => parts.push(part),
        }
    }
    Some(format!("/{}", parts.join("/")))
}

/// Errs towards yes: only the text around the wildcards is compared, and case is ignored.
fn may_match(part: &str, name: &str) -> bool {
    let part = part.to_ascii_lowercase();
    match (part.split_once(GLOB), part.rsplit_once(GLOB)) {
        (Some((start, _)), Some((_, end))) => {
            name.starts_with(start)
                && name.ends_with(end)
                && name.starts_with('.') == start.starts_with('.')
        }
        _ => part == name,
    }
}

/// The rest of the path, if it is the folder or lies in it.
fn beneath<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

fn beneath_any(path: &str, folders: &str) -> bool {
    list(folders).iter().any(|folder| beneath(path, folder).is_some())
}

/// A [`Place`] in normal form, which judges normalised paths.
pub(crate) struct Zones {
    pub project: String,
    pub home: String,
}

impl Zones {
    pub fn of(place: &Place) -> Option<Self> {
        let home = resolve(&place.home, None, "")?;
        Some(Self { project: resolve(&place.project, None, &home)?, home })
    }

    pub fn in_project(&self, path: &str) -> bool {
        // Opening the home folder as a project does not make its keys and settings project files.
        let is_personal = beneath(&self.home, &self.project).is_some()
            && (self.project == "/"
                || beneath(path, &self.home).is_some_and(|rest| rest.starts_with('.')));
        beneath(path, &self.project).is_some() && !is_personal
    }

    /// A temporary folder is scratch space unless the project or the home lives in it.
    pub fn is_scratch(&self, path: &str) -> bool {
        list("scratch-folders").iter().any(|folder| {
            beneath(path, folder).is_some_and(|rest| !rest.is_empty())
                && beneath(&self.project, folder).is_none()
                && beneath(&self.home, folder).is_none()
        })
    }

    pub fn is_protected(&self, path: &str) -> bool {
        let Some(rest) = beneath(path, &self.project) else { return false };
        let named = rest.split('/').enumerate().any(|(depth, part)| {
            // Below the top a bare wildcard is let through, or every glob would be protected.
            let is_pattern = part.starts_with('.') || (depth == 0 && part != "**");
            list("protected-names").iter().any(|name| {
                if is_pattern { may_match(part, name) } else { part.eq_ignore_ascii_case(name) }
            })
        });
        // A search from the top reaches protected files unless it asks for another kind of file.
        let kind = rest.rsplit_once('.').map(|(_, kind)| kind);
        let searched = rest.starts_with("**")
            && kind.is_none_or(|kind| kind.contains(GLOB) || listed("settings-kinds", kind));
        named || searched
    }

    pub fn write(&self, path: &str) -> (Effect, &'static str) {
        if self.is_scratch(path) {
            (Effect::Edit, "is a temporary file")
        } else if self.clients_own(path).is_some_and(|kind| kind != "tool-results") {
            (Effect::Edit, "is one of the agent's notes")
        } else if !self.in_project(path) {
            (Effect::Irreversible, "is written outside the project")
        } else if self.is_protected(path) {
            (Effect::Irreversible, "holds history, hooks or settings that govern the agent")
        } else if path == self.project {
            (Effect::NotUnderstood, "is the whole project")
        } else if listed("database-files", path) {
            (Effect::Irreversible, "is a database, which version control does not keep")
        } else {
            (Effect::Edit, "is edited inside the project")
        }
    }

    pub fn remove(&self, path: &str, is_pattern: bool) -> (Effect, &'static str) {
        let is_leftover = self.in_project(path)
            && self.write(path).0 == Effect::Edit
            && listed("leftover-files", path);
        if is_leftover || (self.is_scratch(path) && !is_pattern) {
            (Effect::Edit, "is a temporary file")
        } else {
            (Effect::Irreversible, "loses its content")
        }
    }

    /// Claude Code keeps its plans, its notes and long results in the home folder.
    fn clients_own<'p>(&self, path: &'p str) -> Option<&'p str> {
        let parts: Vec<_> = beneath(path, &self.home)?.split('/').collect();
        match parts[..] {
            _ if path.contains(GLOB) => None,
            [".claude", kind @ "plans", name]
            | [".claude", "projects", _, kind @ "memory", name] => {
                name.ends_with(".md").then_some(kind)
            }
            [".claude", "projects", _, _, kind @ "tool-results", _] => Some(kind),
            _ => None,
        }
    }

    pub fn read(&self, path: &str) -> (Effect, &'static str) {
        if self.in_project(path) || self.is_public(path) || self.clients_own(path).is_some() {
            (Effect::Read, "is only read")
        } else {
            (Effect::NotUnderstood, "is outside the project and may hold secrets")
        }
    }

    fn is_public(&self, path: &str) -> bool {
        let looks_private = |rest: &str| {
            rest.split('/').any(|part| part.starts_with('.') || listed("secret-files", part))
        };
        match beneath(path, &self.home) {
            Some(rest) => {
                beneath_any(rest, "toolchain-folders")
                    || (listed("source-files", rest) && !looks_private(rest))
            }
            None if beneath(&self.home, path).is_some() => false,
            None => {
                (beneath_any(path, "public-folders") || self.is_scratch(path))
                    && !looks_private(path)
            }
        }
    }
}
