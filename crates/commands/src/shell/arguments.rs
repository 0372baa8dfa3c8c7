//! Reads a program's arguments against its rules.

use super::Unreadable;
use super::table::{Meaning, Role, Rule};
use super::word::{DYNAMIC, HOLE, Word};
use crate::Effect;
use crate::lists::{fits, listed, mentions};

const UNKNOWN_FLAG: Unreadable = "is given a flag that is not known to be safe";
const UNKNOWN_OPERAND: Unreadable = "is given a word that is not known to be safe";

#[derive(Default)]
pub struct Call {
    /// The program and its subcommands.
    pub name: String,
    pub effect: Effect,
    pub flags: Vec<String>,
    pub arguments: Vec<(Role, Word)>,
    /// The command, script or module that it starts, and that one's arguments.
    pub inner: Option<(Role, Vec<Word>)>,
    /// The roles that its rule has a place for.
    pub expects: Vec<Role>,
    pub doubt: Option<Unreadable>,
}

impl Call {
    pub fn values<'c>(&'c self, roles: &'c [Role]) -> impl Iterator<Item = &'c Word> {
        self.arguments.iter().filter(|(role, _)| roles.contains(role)).map(|(_, word)| word)
    }
}

struct Reader<'w> {
    call: Call,
    rule: &'static Rule,
    /// Rules that fit the subcommands so far, of which there are `depth`.
    candidates: Vec<&'static Rule>,
    depth: usize,
    rest: &'w [Word],
    operands: Vec<Word>,
    skips_first: bool,
    in_place: bool,
    /// An unlisted flag may have taken the next word as its value.
    met_unlisted: bool,
}

static NO_RULE: Rule = Rule {
    words: Vec::new(),
    effect: Effect::NotUnderstood,
    operands: Vec::new(),
    flags: Vec::new(),
    is_open: false,
    has_long_flags: false,
    is_inert: false,
};

pub fn read(program: &str, rules: &'static [Rule], words: &[Word]) -> Call {
    let mut reader = Reader {
        call: Call { name: program.into(), ..Call::default() },
        rule: rules.iter().find(|rule| rule.words.is_empty()).unwrap_or(&NO_RULE),
        candidates: rules.iter().collect(),
        depth: 0,
        rest: words,
        operands: Vec::new(),
        skips_first: false,
        in_place: false,
        met_unlisted: false,
    };
    let mut flags_ended = false;
    while let Some((word, rest)) = reader.rest.split_first() {
        let from_here = std::mem::replace(&mut reader.rest, rest);
        if !flags_ended && reader.operands.is_empty() && reader.subcommand(word) {
            continue;
        }
        let is_flag = !flags_ended && word.text.starts_with('-') && word.text.len() > 1;
        if is_flag {
            flags_ended = word.text == "--";
            reader.flag(word);
        } else {
            reader.operand(from_here, flags_ended);
        }
    }
    reader.finish()
}

impl Reader<'_> {
    fn doubt(&mut self, reason: Unreadable) {
        self.call.doubt.get_or_insert(reason);
    }

    fn subcommand(&mut self, word: &Word) -> bool {
        let depth = self.depth;
        let by_name = |rule: &Rule| rule.words.get(depth).is_some_and(|names| names != &["*"]);
        let fitting = |rule: &&Rule| {
            rule.words
                .get(depth)
                .is_some_and(|names| names.iter().any(|name| fits(name, &word.text)))
                && (by_name(rule) || !word.text.starts_with('-'))
        };
        let mut candidates: Vec<_> = self.candidates.iter().copied().filter(fitting).collect();
        if candidates.is_empty() || word.exact().is_err() {
            return false;
        }
        let rule = candidates.iter().copied().find(|rule| rule.words.len() == depth + 1);
        if rule.is_some_and(by_name) {
            candidates.retain(|rule| by_name(rule));
        }
        if self.met_unlisted {
            self.doubt(UNKNOWN_FLAG);
        }
        (self.rule, self.candidates, self.depth) =
            (rule.unwrap_or(&NO_RULE), candidates, depth + 1);
        self.call.name = format!("{} {}", self.call.name, word.text);
        true
    }

    fn meaning_at(&self, position: usize) -> Option<Meaning> {
        let operands = &self.rule.operands;
        operands.get(position + usize::from(self.skips_first)).or(operands.last()).copied()
    }

    fn operand(&mut self, from_here: &[Word], flags_ended: bool) {
        let word = &from_here[0];
        // BSD's `sed -i ''`, where the script is still to come.
        if self.in_place && word.text.is_empty() {
            return;
        }
        let role = self.meaning_at(self.operands.len()).and_then(|meaning| meaning.role);
        if let Some(role @ (Role::Command | Role::Script)) = role {
            self.call.inner = Some((role, from_here.to_vec()));
            self.rest = &[];
            return;
        }
        let may_be_flag = !flags_ended && (word.splits || word.text.starts_with(HOLE));
        let is_database = role == Some(Role::Host) && is_inherited_address(word);
        if may_be_flag && !self.rule.is_inert && !is_database {
            self.doubt(DYNAMIC);
        }
        self.operands.push(word.clone());
    }

    fn listed(&self, name: &str) -> Option<Meaning> {
        self.rule.flags.iter().find(|(flag, _)| *flag == name).map(|(_, meaning)| *meaning)
    }

    fn flag(&mut self, word: &Word) {
        let (name, value) = match word.text.split_once('=') {
            Some((name, value)) => (name, Some(word.with_text(value))),
            None => (word.text.as_str(), None),
        };
        let is_vague = name.contains(HOLE)
            || word.splits
            || (word.is_pattern && value.is_none() && !name.ends_with(&Word::number().text));
        if is_vague && !self.rule.is_inert {
            self.doubt(DYNAMIC);
        }
        if let Some(meaning) = self.listed(name).filter(|_| name.len() > 2 || value.is_none()) {
            self.take(name, meaning, value);
        } else if name.starts_with("--") || self.rule.has_long_flags {
            self.unlisted(name, value);
        } else if name[1..].parse::<u64>().is_ok() && self.rule.is_open {
            self.call.flags.push("-n".into());
        } else {
            self.cluster(word);
        }
    }

    fn cluster(&mut self, word: &Word) {
        for (at, letter) in word.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let rest = &word.text[at + letter.len_utf8()..];
            match self.listed(&name) {
                Some(meaning) if meaning.role.is_some() => {
                    let value = (!rest.is_empty()).then(|| word.with_text(rest));
                    return self.take(&name, meaning, value);
                }
                // What follows `sed -i` is the suffix of a backup, which may name another folder.
                Some(meaning)
                    if meaning.in_place && rest.starts_with('.') && !rest.contains('/') =>
                {
                    return self.take(&name, meaning, None);
                }
                Some(meaning) => self.take(&name, meaning, None),
                // The rest is the value of an unlisted letter.
                None if matches!(letter, '/' | '~' | '.') && self.rule.is_open => {
                    return self.unlisted(&name, Some(word.with_text(&word.text[at..])));
                }
                None => self.unlisted(&name, None),
            }
        }
    }

    fn take(&mut self, name: &str, meaning: Meaning, attached: Option<Word>) {
        self.call.flags.push(name.into());
        self.call.effect = self.call.effect.max(meaning.effect);
        self.skips_first |= meaning.replaces_first;
        self.in_place |= meaning.in_place;
        let Some(role) = meaning.role else { return };
        // These take a name and then a value, which would otherwise pass for the filter.
        let takes_two = self.call.name == "jq" && matches!(name, "--arg" | "--argjson");
        if takes_two && self.rest.split_off_first().is_none_or(|first| first.splits) {
            self.doubt(DYNAMIC);
        }
        let value = attached.or_else(|| self.rest.split_off_first().cloned());
        match value {
            Some(value) if role == Role::Module => {
                let rest = std::mem::take(&mut self.rest);
                self.call.inner = Some((role, [&[value], rest].concat()));
            }
            Some(value) => {
                // If this flag takes no value after all, a flag that matters must not hide in it.
                let hides_flag = value.text.starts_with("--")
                    && self
                        .listed(value.text.split('=').next().unwrap_or_default())
                        .is_some_and(matters);
                if value.splits || (hides_flag && !meaning.replaces_first) {
                    self.doubt(DYNAMIC);
                }
                self.call.arguments.push((role, value));
            }
            None if role == Role::Text => {}
            None => self.doubt(UNKNOWN_FLAG),
        }
    }

    fn unlisted(&mut self, name: &str, value: Option<Word>) {
        if name == "--" {
            return;
        }
        self.call.flags.push(name.into());
        self.met_unlisted |= value.is_none();
        // Many programs accept any unambiguous start of a long flag.
        let abbreviates = name.starts_with("--")
            && self
                .rule
                .flags
                .iter()
                .any(|(flag, meaning)| flag.starts_with(name) && matters(*meaning));
        let looks_dangerous = !name.starts_with("--no-")
            && mentions("dangerous-flags", name)
            && !listed("harmless-flags", name);
        if !self.rule.is_inert && (!self.rule.is_open || abbreviates || looks_dangerous) {
            self.doubt(UNKNOWN_FLAG);
        }
        let role = if self.rule.effect == Effect::Read { Role::Text } else { Role::Argument };
        self.call.arguments.extend(value.map(|value| (role, value)));
    }

    fn finish(mut self) -> Call {
        let operands = std::mem::take(&mut self.operands);
        let count = operands.len();
        for (position, word) in operands.into_iter().enumerate() {
            let mut meaning = self.meaning_at(position);
            if meaning.is_some_and(|m| m.role == Some(Role::Into)) && position + 1 < count {
                meaning = self.meaning_at(0);
            }
            match meaning {
                Some(Meaning { role: Some(role), effect, .. }) => {
                    let rewrites = self.in_place && matches!(role, Role::Read | Role::Search);
                    self.call.effect = self.call.effect.max(effect);
                    self.call.arguments.push((if rewrites { Role::Write } else { role }, word));
                }
                _ => self.doubt(UNKNOWN_OPERAND),
            }
        }
        let meanings = self.rule.operands.iter().chain(self.rule.flags.iter().map(|(_, m)| m));
        self.call.expects = meanings.filter_map(|meaning| meaning.role).collect();
        self.call.effect = self.call.effect.max(self.rule.effect);
        self.call
    }
}

fn matters(meaning: Meaning) -> bool {
    meaning.effect > Effect::Read
        || meaning.in_place
        || meaning.role.is_some_and(|role| !matches!(role, Role::Text | Role::Kind))
}

/// `$DATABASE_URL` and its like, as the person set them before the agent started.
fn is_inherited_address(word: &Word) -> bool {
    word.text.strip_prefix(HOLE).is_some_and(|name| listed("database-variables", name))
}
