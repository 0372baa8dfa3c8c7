//! The effects, and the tally in which the strictest wins.

use std::collections::BTreeSet;

/// What a command does, ordered from mildest to strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    #[default]
    Read,
    /// A change inside the project that can be undone.
    Edit,
    /// Runs the project's code or its dependencies, which can do anything.
    RunProjectCode,
    /// Sends something out, or changes something beyond the project.
    External,
    NotUnderstood,
    Irreversible,
}

impl Effect {
    fn in_words(self) -> &'static str {
        match self {
            Self::Read => "only reads",
            Self::Edit => "makes a change that can be undone",
            Self::RunProjectCode => "runs the project's code",
            Self::External => "acts beyond the project",
            Self::NotUnderstood => "is not known to be safe",
            Self::Irreversible => "cannot be undone",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Classified {
    /// The strictest effect of any part.
    pub effect: Effect,
    /// Names the deciding part in plain words.
    pub why: String,
    /// Normalised absolute paths that it names, sorted. Globs are left unexpanded.
    pub paths: Vec<String>,
    /// Every program that it starts, wrappers included, sorted.
    pub programs: Vec<String>,
    /// Each `host:port` that it names as a web address, sorted.
    pub addresses: Vec<String>,
}

impl Classified {
    pub fn not_understood(why: &str) -> Self {
        let strictest = Some((Effect::NotUnderstood, why.into()));
        Findings { strictest, ..Findings::default() }.finish()
    }
}

/// Several things done in one call. None at all is not understood, rather than harmless.
impl FromIterator<Self> for Classified {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut findings = Findings::default();
        parts.into_iter().for_each(|part| findings.absorb(part));
        if findings.strictest.is_none() {
            return Self::not_understood("it does not say what it acts on");
        }
        findings.finish()
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    strictest: Option<(Effect, String)>,
    pub paths: BTreeSet<String>,
    pub programs: BTreeSet<String>,
    pub addresses: BTreeSet<String>,
}

impl Findings {
    pub fn note(&mut self, effect: Effect, part: &str) {
        self.explain(effect, part, effect.in_words());
    }

    pub fn explain(&mut self, effect: Effect, part: &str, reason: &str) {
        if self.strictest.as_ref().is_none_or(|(strictest, _)| effect > *strictest) {
            self.strictest = Some((effect, format!("`{}` {reason}", excerpt(part))));
        }
    }

    pub fn refuse(&mut self, part: &str, reason: &str) {
        self.explain(Effect::NotUnderstood, part, reason);
    }

    pub fn absorb(&mut self, other: Classified) {
        self.paths.extend(other.paths);
        self.programs.extend(other.programs);
        self.addresses.extend(other.addresses);
        if self.strictest.as_ref().is_none_or(|(strictest, _)| other.effect > *strictest) {
            self.strictest = Some((other.effect, other.why));
        }
    }

    pub fn finish(self) -> Classified {
        let (effect, why) = self.strictest.unwrap_or((Effect::Read, "it changes nothing".into()));
        Classified {
            effect,
            why,
            paths: self.paths.into_iter().collect(),
            programs: self.programs.into_iter().collect(),
            addresses: self.addresses.into_iter().collect(),
        }
    }
}

/// One short line, since the text is the agent's and a person will be shown it.
fn excerpt(part: &str) -> String {
    const LONGEST: usize = 80;
    let printable = |c: char| match c {
        '\n' | '\t' => ' ',
        c if c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric() => c,
        _ => '…',
    };
    let mut chars = part.trim().chars();
    let mut line: String = chars.by_ref().take(LONGEST).map(printable).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}
