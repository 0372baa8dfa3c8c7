//! The allow-list of programs in `data/programs.txt`, whose head explains the notation.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Effect;
use crate::lists::entries;

/// What a program does with an operand or a flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    /// A pattern that narrows a search to one kind of file.
    Kind,
    List,
    Read,
    /// Read, and the current folder is read if there is none.
    Search,
    Write,
    /// The last operand of a copy or a move.
    Into,
    Remove,
    Folder,
    /// Given to project code or a build tool.
    Argument,
    /// Like an argument, and its name is read for signs of danger.
    Task,
    /// The name of one of the project's tasks, which must be that of everyday work.
    Job,
    /// Project code to run. The words after it are its own.
    Script,
    Module,
    /// A file of instructions, such as a makefile, which must be the project's.
    Code,
    /// The start of another command.
    Command,
    Shell,
    Sql,
    Sed,
    Awk,
    Jq,
    /// The name of a package or of a configured remote, never an address.
    Name,
    Url,
    /// A path of the service that the program is signed in to.
    Endpoint,
    /// Text that names a file to use if it holds `@`.
    Inline,
    /// Written, and on another machine if it holds `:`.
    Archive,
    Host,
    Method,
    /// What `git checkout` is given, which discards changes if it is a path.
    Branch,
    Refspec,
    /// What `git -c` is given.
    Setting,
    /// The kind of thing that a cluster is asked for.
    Resource,
    Mode,
    /// The text that `xargs` replaces.
    Placeholder,
}

#[derive(Clone, Copy, Default)]
pub struct Meaning {
    pub role: Option<Role>,
    pub effect: Effect,
    /// The flag gives what the first operand would have, as `grep -e` does.
    pub replaces_first: bool,
    /// The flag makes the program write the files that it reads, as `sed -i` does.
    pub in_place: bool,
}

#[derive(Clone, Default)]
pub struct Rule {
    /// For each word after the program's name, the patterns that it may fit.
    pub words: Vec<Vec<&'static str>>,
    pub effect: Effect,
    /// The last one repeats.
    pub operands: Vec<Meaning>,
    pub flags: Vec<(&'static str, Meaning)>,
    /// Unlisted flags pass unless they look dangerous.
    pub is_open: bool,
    /// `-abc` is one flag, not three.
    pub has_long_flags: bool,
    /// No argument can make it do harm.
    pub is_inert: bool,
}

static RULES: LazyLock<HashMap<&str, Vec<Rule>>> = LazyLock::new(|| {
    let mut shared: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut rules: HashMap<&str, Vec<Rule>> = HashMap::new();
    for entry in entries(include_str!("../../data/programs.txt")) {
        let Some((&names, rest)) = entry.split_first() else { continue };
        let expand = |word: &&'static str| shared.get(word).cloned().unwrap_or_else(|| vec![word]);
        let words: Vec<&str> = rest.iter().flat_map(expand).collect();
        if names.starts_with('@') {
            shared.insert(names, words);
            continue;
        }
        let rule = rule(&words);
        debug_assert!(rule.is_some(), "malformed rule: {entry:?}");
        for name in names.split('|') {
            rules.entry(name).or_default().extend(rule.clone());
        }
    }
    rules
});

pub fn rules_for(program: &str) -> Option<&'static [Rule]> {
    RULES.get(program).map(Vec::as_slice)
}

fn rule(words: &[&'static str]) -> Option<Rule> {
    let (head, body) = words.split_at(words.iter().position(|word| *word == ":")?);
    let [_, own_effect, operands, flags @ ..] = body else { return None };
    let mut rule = Rule {
        words: head.iter().map(|word| word.split('|').collect()).collect(),
        effect: effect(own_effect)?,
        ..Rule::default()
    };
    for operand in operands.split(',').filter(|operand| *operand != "-") {
        let (name, raised) = operand.split_once(':').unwrap_or((operand, "read"));
        let (role, effect) = (Some(role(name)?), effect(raised)?);
        rule.operands.push(Meaning { role, effect, ..Meaning::default() });
    }
    for &flag in flags {
        match flag {
            "*" => rule.is_open = true,
            "long" => rule.has_long_flags = true,
            "inert" => rule.is_inert = true,
            _ if flag.starts_with('-') => {
                let bare = flag.trim_end_matches(['!', '~']);
                let (bare, raised) = bare.split_once(':').unwrap_or((bare, "read"));
                let (names, role) = match bare.split_once('=') {
                    Some((names, name)) => (names, Some(role(name)?)),
                    None => (bare, None),
                };
                let (replaces_first, in_place) = (flag.ends_with('!'), flag.ends_with('~'));
                let meaning = Meaning { role, effect: effect(raised)?, replaces_first, in_place };
                rule.flags.extend(names.split('|').map(|name| (name, meaning)));
            }
            _ => return None,
        }
    }
    Some(rule)
}

fn effect(name: &str) -> Option<Effect> {
    Some(match name {
        "read" => Effect::Read,
        "edit" => Effect::Edit,
        "run" => Effect::RunProjectCode,
        "external" => Effect::External,
        "unknown" => Effect::NotUnderstood,
        "irreversible" => Effect::Irreversible,
        _ => return None,
    })
}

fn role(name: &str) -> Option<Role> {
    Some(match name {
        "" | "text" => Role::Text,
        "kind" => Role::Kind,
        "list" => Role::List,
        "read" => Role::Read,
        "search" => Role::Search,
        "write" => Role::Write,
        "into" => Role::Into,
        "remove" => Role::Remove,
        "folder" => Role::Folder,
        "arg" => Role::Argument,
        "task" => Role::Task,
        "job" => Role::Job,
        "script" => Role::Script,
        "code" => Role::Code,
        "module" => Role::Module,
        "command" => Role::Command,
        "shell" => Role::Shell,
        "sql" => Role::Sql,
        "sed" => Role::Sed,
        "awk" => Role::Awk,
        "jq" => Role::Jq,
        "name" => Role::Name,
        "url" => Role::Url,
        "endpoint" => Role::Endpoint,
        "inline" => Role::Inline,
        "archive" => Role::Archive,
        "host" => Role::Host,
        "method" => Role::Method,
        "branch" => Role::Branch,
        "refspec" => Role::Refspec,
        "setting" => Role::Setting,
        "resource" => Role::Resource,
        "mode" => Role::Mode,
        "placeholder" => Role::Placeholder,
        _ => return None,
    })
}
