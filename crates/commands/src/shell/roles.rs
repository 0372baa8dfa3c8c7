//! Judges each argument by what the program does with it.

use super::arguments::Call;
use super::files::without_extras;
use super::output::Output;
use super::table::Role;
use super::word::{DYNAMIC, Word};
use super::{Unreadable, Walk, scripts};
use crate::Effect;
use crate::lists::{listed, mentions};

/// The host and port of an address, with any user left out.
fn authority(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}

/// In one spelling, so that a rule can compare it.
pub fn host_and_port(address: &str) -> String {
    let authority = authority(address).to_ascii_lowercase();
    match authority.rsplit_once(':').map(|(host, port)| (host, port.parse::<u16>())) {
        Some((host, Ok(port))) => format!("{host}:{port}"),
        _ => format!("{authority}:{}", if address.starts_with("https:") { 443 } else { 80 }),
    }
}

fn is_loopback(address: &str) -> bool {
    let authority = authority(address);
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    listed("loopback-hosts", host) && !address.contains('\\')
}

pub fn is_remote(text: &str) -> bool {
    text.contains("://") && !authority(text).is_empty() && !is_loopback(text)
}

impl Walk {
    pub(super) fn judge_arguments(
        &mut self,
        call: &Call,
        shown: &str,
        input: &Output,
    ) -> Result<(), Unreadable> {
        for (role, word) in &call.arguments {
            match self.judge(call, *role, word) {
                Ok(Effect::Read) => {}
                Ok(effect) => self.findings.note(effect, shown),
                Err(reason) => self.findings.refuse(shown, reason),
            }
        }
        let replaces = call.name == "tee" && call.flags.is_empty();
        let reads_nothing = call.values(&[Role::Read]).any(|file| file.text == "/dev/null");
        // A program that is not an editor writes a file only to put its output there.
        let is_output = call.effect != Effect::Edit && call.name != "tee";
        for file in call.values(&[Role::Write]) {
            if reads_nothing || replaces && input.is_blank() {
                self.empty(file);
            } else if is_output || replaces && !matches!(input, Output::Text(_)) {
                self.overwrite(file);
            }
        }
        let given = |roles: &[Role]| call.values(roles).next().is_some();
        let lacks = |role: Role| call.expects.contains(&role) && !given(&[role]);
        // Without a file or a flag to recurse, `grep` only filters its input.
        let may_recurse = |flag: &String| flag.trim_start_matches('-').starts_with(['r', 'R', 'd']);
        if lacks(Role::Search)
            && (!call.name.ends_with("grep") || call.flags.iter().any(may_recurse))
        {
            self.read(&Word::exactly("."));
        }
        if lacks(Role::Sql) && !call.flags.iter().any(|flag| flag == "-l") {
            let Output::Text(text) = input else { return Err("runs SQL that cannot be seen") };
            self.query(call, text.exact()?)?;
        }
        let starts_something = lacks(Role::Script) || lacks(Role::Command);
        if starts_something && call.inner.is_none() && !given(&[Role::Shell]) {
            return Err("names no script or command to run");
        }
        Ok(())
    }

    fn judge(&mut self, call: &Call, role: Role, word: &Word) -> Result<Effect, Unreadable> {
        let text = word.text.as_str();
        let only_if = |safe: bool, reason| if safe { Ok(Effect::Read) } else { Err(reason) };
        match role {
            Role::Text | Role::Kind | Role::Folder | Role::Placeholder => {}
            Role::Code | Role::Command | Role::Module | Role::Script => self.project_file(word),
            Role::List => self.list(word),
            Role::Read | Role::Search => self.read(word),
            Role::Write => self.write(word),
            Role::Remove => self.remove(word),
            Role::Into => {
                // Moving a file out of the project loses it as soon as the temporary folder is cleared.
                if call.values(&[Role::Write]).next().is_some() {
                    self.stay_in_project(word);
                }
                self.write_into(word, &call.values(&[Role::Read, Role::Write]).collect::<Vec<_>>());
            }
            Role::Argument => self.argument(word),
            Role::Task => self.task(word),
            Role::Job => self.job(word),
            Role::Shell => {
                let script = word.exact()?;
                self.subshell(|walk| {
                    walk.scope.forget_variables();
                    walk.script(script);
                });
            }
            Role::Sql => self.query(call, word.exact()?)?,
            Role::Sed
                if call.effect == Effect::Edit
                    && (scripts::sed_empties(text)
                        || call.flags.iter().any(|flag| flag == "-n")) =>
            {
                return Ok(Effect::Irreversible);
            }
            Role::Sed => return only_if(scripts::sed_is_plain(word.exact()?), scripts::NOT_PLAIN),
            Role::Awk => return only_if(scripts::awk_is_plain(word.exact()?), scripts::NOT_PLAIN),
            Role::Jq if call.effect == Effect::Edit && !scripts::jq_keeps_the_rest(text) => {
                return Ok(Effect::Irreversible);
            }
            Role::Jq => {
                return only_if(!word.has_hole() && scripts::jq_is_plain(text), scripts::NOT_PLAIN);
            }
            Role::Name if text.starts_with(['.', '/', '~']) => {
                self.project_file(&word.with_text(without_extras(text)))
            }
            Role::Name => {
                let is_address = text.contains(':')
                    || (text.contains('/') && !text.starts_with('@') && call.name != "go get");
                let is_branch = call.name.starts_with("git ") && !text.contains(':');
                return only_if(!word.has_hole() && (is_branch || !is_address), "names an address");
            }
            Role::Url if word.has_hole() => return Err(DYNAMIC),
            Role::Url => {
                self.findings.addresses.insert(host_and_port(text));
                let is_web = text.starts_with("http://") || text.starts_with("https://");
                only_if(is_web || !text.contains(":/"), "is not a web address")?;
                // Some local services act on a plain request.
                let is_plain = is_loopback(text) && !mentions("alarming-words", text);
                return Ok(if is_plain { Effect::Read } else { Effect::External });
            }
            Role::Endpoint => {
                return only_if(!word.has_hole() && !text.contains("://"), "names an address");
            }
            Role::Inline => {
                let names_file = text.starts_with('@')
                    || ["=@", "=<", "%output"].iter().any(|mark| text.contains(mark));
                return only_if(
                    !word.has_hole() && !names_file,
                    "sends or writes a file or an unknown value",
                );
            }
            Role::Archive if text.contains(':') => return Ok(Effect::External),
            Role::Archive => {
                self.write(word);
                self.overwrite(word);
            }
            Role::Host if call.name == "sqlite3" && text != ":memory:" => self.hand_over(word),
            Role::Host => {}
            Role::Method => {
                return Ok(match word.exact()?.to_ascii_uppercase().as_str() {
                    "GET" | "HEAD" | "OPTIONS" => Effect::Read,
                    "DELETE" => Effect::Irreversible,
                    _ => Effect::External,
                });
            }
            Role::Branch => {
                let is_new = call.flags.iter().any(|flag| flag == "-b");
                if !is_new && (call.values(&[Role::Branch]).count() > 1 || looks_like_path(word)) {
                    return Ok(Effect::Irreversible);
                }
                return only_if(
                    is_new || looks_like_branch(text),
                    "may name a folder whose changes would be lost; `git switch` cannot",
                );
            }
            Role::Refspec if text.starts_with(['+', ':']) => return Ok(Effect::Irreversible),
            Role::Refspec => {}
            Role::Setting => {
                return only_if(
                    listed("git-settings", word.exact()?),
                    "changes a setting that may run commands",
                );
            }
            Role::Resource => {
                return only_if(!mentions("secret-resources", word.exact()?), "shows secrets");
            }
            Role::Mode => {
                return only_if(listed("ordinary-modes", text), "sets unusual permissions");
            }
        }
        Ok(Effect::Read)
    }

    /// SQL given to a client, which has commands of its own.
    fn query(&mut self, call: &Call, text: &str) -> Result<(), Unreadable> {
        self.spend(text.len() * 4 + 50 * super::STEP)?;
        let is_lookup = |line: &&str| {
            let first = line.split_whitespace().next().unwrap_or_default();
            listed("client-lookups", first)
                && !line.trim_start()[first.len()..].contains(['\\', '`', '|', ';', '\'', '"'])
        };
        let lookups = text.lines().take_while(is_lookup).count();
        let rest = text.lines().skip(lookups).collect::<Vec<_>>().join("\n");
        let rest = rest.trim_end().trim_end_matches("\\G");
        let classified = crate::sql(rest);
        let is_elsewhere = call.values(&[Role::Host]).any(|host| {
            let names_host = call.flags.iter().any(|flag| matches!(flag.as_str(), "-h" | "--host"));
            host.has_hole()
                || is_remote(&host.text)
                || host.text.contains('=')
                || mentions("live-words", &host.text)
                || (names_host && !call.values(&[Role::Host]).any(|host| is_loopback(&host.text)))
        });
        if classified.effect == Effect::Edit && is_elsewhere {
            self.findings.explain(Effect::External, text, "changes a database beyond the project");
        }
        self.findings.absorb(classified);
        if rest.contains('\\') { Err("holds a command of the database client") } else { Ok(()) }
    }
}

fn looks_like_branch(text: &str) -> bool {
    let first = text.split(['/', '-', '~', '^', '@']).next().unwrap_or_default();
    listed("branch-words", first)
        || text == "-"
        || text.matches('-').count() > 1
        || text.contains(|c: char| c.is_ascii_digit())
}

/// Only the files could settle it, so anything shaped like a path counts as one.
fn looks_like_path(word: &Word) -> bool {
    let text = word.text.as_str();
    let extension = text.rsplit_once('.').map(|(_, end)| end);
    let first = text.split('/').next().unwrap_or_default();
    word.exact().is_err()
        || text.starts_with(['.', '/', ':', '~'])
        || text.ends_with('/')
        || text.contains(['*', '?'])
        || extension.is_some_and(|end| end.starts_with(char::is_alphabetic) && end != "x")
        || listed("common-paths", first)
}
