//! What a command prints, where that is known, so that `find | xargs` and `$(pwd)` can be followed.

use super::Walk;
use super::arguments::Call;
use super::table::Role;
use super::word::Word;

#[derive(Clone, Default)]
pub enum Output {
    #[default]
    Unknown,
    Text(Word),
    /// One path to a line, each fitting this pattern.
    Paths(String),
}

impl Output {
    /// Whether a file that is given it holds next to nothing.
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Text(word) if matches!(word.text.trim(), "" | "{}" | "[]" | "null"))
    }

    pub fn into_word(self) -> Word {
        match self {
            Self::Unknown => Word::unknown(),
            Self::Text(word) => word.with_text(word.text.trim_end_matches('\n')),
            Self::Paths(pattern) => Word::pattern(pattern),
        }
    }

    /// Any one of the items that `xargs` or `read` would take from it.
    pub fn item(&self) -> Word {
        match self {
            Self::Paths(pattern) => Word::pattern(pattern),
            Self::Unknown | Self::Text(_) => Word::unknown(),
        }
    }

    /// Paths at any depth in the folders, whose last part fits `name`.
    pub fn found_in(folders: &[&Word], name: Option<&str>) -> Self {
        let stays_here = |folder: &&Word| {
            !folder.has_hole()
                && !folder.text.starts_with(['/', '~'])
                && !folder.text.contains("..")
        };
        let folder = match folders {
            [folder] if !folder.has_hole() => folder.text.trim_end_matches('/'),
            _ if folders.iter().all(stays_here) && !folders.iter().any(|f| is_hidden(f)) => ".",
            _ => return Self::Unknown,
        };
        Self::Paths(name.map_or(format!("{folder}/**"), |name| format!("{folder}/**/{name}")))
    }
}

fn is_hidden(folder: &Word) -> bool {
    folder.text.split('/').any(|part| part.len() > 1 && part.starts_with('.'))
}

impl Walk {
    pub(super) fn output_of(&self, call: &Call, input: &Output) -> Output {
        let files: Vec<&Word> = call.values(&[Role::Read, Role::Search, Role::List]).collect();
        let texts: Vec<&Word> = call.values(&[Role::Text]).collect();
        let has = |flags: &[&str]| call.flags.iter().any(|flag| flags.contains(&flag.as_str()));
        let only = |flags: &[&str]| call.flags.iter().all(|flag| flags.contains(&flag.as_str()));
        let filters = files.is_empty() && matches!(input, Output::Paths(_));
        let one_name = || Output::Text(Word::pattern("*"));
        match call.name.as_str() {
            "pwd" => self.working_folder(),
            "nproc" => Output::Text(Word::number()),
            "seq" if call.flags.is_empty() => Output::Text(Word::number()),
            "wc" if files.is_empty() => Output::Text(Word::number()),
            "cat" if call.flags.is_empty() && files.is_empty() => input.clone(),
            "cat" if files.iter().all(|file| file.text == "/dev/null") => {
                Output::Text(Word::default())
            }
            "head" | "tail" | "sort" | "uniq" if filters && only(&["-n", "-u", "-r"]) => {
                input.clone()
            }
            "grep" if filters && only(&["-v", "-E", "-i", "-e", "-F"]) => input.clone(),
            "grep" | "rg" if has(&["-l", "--files", "--files-with-matches"]) => {
                let kinds: Vec<_> = call.values(&[Role::Kind]).collect();
                let kind = match kinds[..] {
                    [kind] if kind.text.starts_with("*.") && !kind.text.contains(['/', '{']) => {
                        Some(kind.text.as_str())
                    }
                    _ => None,
                };
                Output::found_in(&files, kind)
            }
            "ls" if only(&["-1", "-t", "-d"]) => match files[..] {
                [] => Output::Paths("./*".into()),
                [file] if file.is_pattern && !file.has_hole() => Output::Paths(file.text.clone()),
                _ => Output::Unknown,
            },
            "git ls-files" if only(&["-z", "-m"]) => match files[..] {
                // Git's own wildcards cross folders.
                [kind] if kind.text.starts_with("*.") => Output::found_in(&[], Some(&kind.text)),
                _ if files.iter().any(|file| file.text.contains(['*', '?', '[', ':'])) => {
                    Output::found_in(&[], None)
                }
                _ => Output::found_in(&files, None),
            },
            "git diff"
                if has(&["--name-only"])
                    && only(&["--name-only", "--cached", "--staged", "--diff-filter", "-z"]) =>
            {
                Output::found_in(&[], None)
            }
            "git rev-parse" if call.flags == ["--show-toplevel"] && self.is_in_project() => {
                Output::Text(Word::exactly(&self.zones.project))
            }
            "git rev-parse"
                if only(&["--short", "--abbrev-ref"]) && texts.iter().all(|t| t.text == "HEAD") =>
            {
                one_name()
            }
            "git describe" | "git merge-base" | "git branch --show-current" | "whoami" => {
                one_name()
            }
            "date" if texts.iter().all(|format| is_compact_date(&format.text)) => {
                if texts.is_empty() { Output::Unknown } else { Output::Text(Word::number()) }
            }
            "mktemp" if texts.is_empty() && only(&["-d"]) => {
                Output::Text(Word::pattern("/tmp/tmp.*"))
            }
            _ => Output::Unknown,
        }
    }
}

/// A format that prints digits and dashes, starting with a digit.
fn is_compact_date(format: &str) -> bool {
    format.starts_with("+%")
        && format.split('%').skip(1).all(|field| {
            let field = field.trim_end_matches(['-', '_']);
            field.len() == 1 && "YmdHMSsFN".contains(field)
        })
}
