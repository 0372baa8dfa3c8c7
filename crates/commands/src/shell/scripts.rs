//! Whether a sed, awk or jq program only transforms its input.

use super::Unreadable;

pub const NOT_PLAIN: Unreadable =
    "has a script that may run commands, or use other files or secrets";

pub fn awk_is_plain(program: &str) -> bool {
    let reaches_out = ["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "@", "\\\n"];
    // Output can be redirected only after a `print`.
    let printing = program.split_once("print").map_or("", |(_, rest)| rest);
    !reaches_out.iter().any(|word| program.contains(word))
        && !printing.replace("||", "").replace(">=", "").contains(['>', '|'])
}

pub fn jq_is_plain(filter: &str) -> bool {
    !filter.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_').any(|word| {
        matches!(word, "env" | "ENV" | "import" | "include" | "strenv")
            || ["env.", "ENV.", "load"].iter().any(|start| word.starts_with(start))
    })
}

/// Rewriting a file with a filter that only selects, or that sets the root, drops the rest of it.
pub fn jq_keeps_the_rest(filter: &str) -> bool {
    filter.replace("|=", "=").split('|').all(|step| {
        let step = step.replace(' ', "");
        let place = step.strip_prefix("del(").or_else(|| Some(step.split_once('=')?.0));
        place.is_some_and(|place| place.starts_with('.') && place.contains(char::is_alphanumeric))
    })
}

/// Whether it drops every line, or all but some, rather than lines that it names.
pub fn sed_empties(script: &str) -> bool {
    let is_everything = |regex: &str| {
        let one = regex.trim_start_matches('^').trim_end_matches(['$', '*', '+', '\\']);
        let is_letters = one.starts_with('[') && one.ends_with(']') && one.contains("a-z");
        is_letters || matches!(one, "." | "\\w" | "\\S" | "[[:alpha:]]" | "[[:alnum:]]")
    };
    script.replace(' ', "").split([';', '\n']).any(|command| {
        let replaces_lines = command.strip_prefix('s').is_some_and(|rest| {
            let mut parts = rest.split(rest.chars().next().unwrap_or('/')).skip(1);
            parts.next().is_some_and(is_everything)
                && parts.next().is_some_and(|new| !new.contains('&'))
        });
        let deletes = command.strip_suffix('d').is_some_and(|lines| {
            matches!(lines, "" | "/^/" | "/$/")
                || lines.ends_with('!')
                || lines.ends_with(",$")
                || is_long_range(lines)
                || is_everything(lines.trim_matches('/'))
        });
        let quits = command
            .strip_suffix(['q', 'Q'])
            .is_some_and(|line| line.ends_with('/') || line.bytes().all(|b| b.is_ascii_digit()));
        replaces_lines || deletes || quits
    })
}

fn is_long_range(lines: &str) -> bool {
    const MOST_LINES: u64 = 200;
    let ends = lines.split_once(',').map(|(from, to)| (from.parse::<u64>(), to.parse::<u64>()));
    matches!(ends, Some((Ok(from), Ok(to))) if to.saturating_sub(from) > MOST_LINES)
}

pub fn sed_is_plain(script: &str) -> bool {
    sed_commands(script).is_some()
}

/// Fails at any command that is not known to stay within the stream.
fn sed_commands(mut rest: &str) -> Option<()> {
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " \t\n;,$!~+{}".contains(c));
        let Some(command) = rest.chars().next() else { return Some(()) };
        rest = &rest[command.len_utf8()..];
        match command {
            '/' => rest = past(rest, '/', true)?.trim_start_matches('I'),
            's' | 'y' => {
                let delimiter = rest.chars().next().filter(|c| "/|#@:,!%~_+=;".contains(*c))?;
                rest = past(past(&rest[1..], delimiter, command == 's')?, delimiter, false)?;
                rest =
                    rest.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c));
                rest.chars().next().is_none_or(|next| " \n;}".contains(next)).then_some(())?;
                // Flags may follow a space, where `i` would be taken for a command.
                (!rest.trim_start_matches(' ').starts_with(char::is_alphabetic)).then_some(())?;
            }
            'a' | 'i' | 'c' => rest = past_text(rest),
            'p' | 'P' | 'd' | 'D' | 'q' | 'Q' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | '='
            | 'l' => {}
            _ => return None,
        }
    }
}

/// What follows the closing delimiter. Versions of sed disagree on one inside brackets.
fn past(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '[' if is_regex => {
                let mut length = 0;
                loop {
                    let (at, c) = chars.next().filter(|(_, c)| *c != delimiter)?;
                    let closes_class = text[..at].ends_with(':') && text[at..].starts_with("]]");
                    if c == ']' && length > 0 && !closes_class {
                        break;
                    }
                    length += usize::from(c != '^' || length > 0);
                }
            }
            _ if c == delimiter => return Some(&text[at + 1..]),
            _ => {}
        }
    }
    None
}

/// What follows the text of `a`, `i` or `c`, which ends at the first line that is not continued.
fn past_text(text: &str) -> &str {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '\n' => return &text[at..],
            _ => {}
        }
    }
    ""
}
