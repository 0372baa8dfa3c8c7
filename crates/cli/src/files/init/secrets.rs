//! Replaces what may be a credential with `${NAME}`, so that the file can go in git.

use std::{collections::BTreeMap, env, path::Path};

use ambit_core::config::UpstreamConfig;

use super::words::{Words, is_among};
use crate::files::clients::{Piece, pieces, variable_name};

const SECRET_WORDS: &str = "*token tokens *secret* *key keys *password* passwd pass passphrase pwd \
    pin pat auth authorization bearer credential* cookie* signature dsn header headers";
const PLACE_WORDS: &str = "file path dir";
const KEY_PREFIXES: &str =
    "sk-* sk_* rk_* ghp_* gho_* ghs_* github_pat_* glpat-* xox*-* AKIA* eyJ*";
const SCHEMES: &str = "bearer basic token";

/// The variables that the new file refers to.
#[derive(Default)]
pub struct Exports {
    /// Where the value of each is to be found.
    pub places: BTreeMap<String, String>,
    values: BTreeMap<String, String>,
}

impl Exports {
    pub fn lift(&mut self, name: &str, upstream: &UpstreamConfig) -> UpstreamConfig {
        let mut lifter = Lifter { exports: self, upstream: name, place: "the url".into() };
        let mut lifted = upstream.clone();
        lifted.url = upstream.url.as_ref().map(|url| lifter.url(url));
        lifter.place = "the command".into();
        lifted.command = upstream.command.as_ref().map(|command| lifter.argument(command));
        let mut before = "";
        for (at, (lifted, arg)) in lifted.args.iter_mut().zip(&upstream.args).enumerate() {
            lifter.place = format!("argument {}", at + 1);
            let announced =
                before.starts_with('-') && !before.contains('=') && !arg.starts_with("--");
            *lifted = match before {
                _ if announced && is_secret_name(before) => lifter.secret(before, arg),
                "-H" => lifter.secret("header", arg),
                "-p" | "-k" | "-t" if announced && !is_plain_setting(arg) => {
                    lifter.secret("key", arg)
                }
                _ => lifter.argument(arg),
            };
            before = arg;
        }
        for (key, value) in &mut lifted.env {
            lifter.place = format!("env.{key}");
            *value = lifter.setting(key, value);
        }
        for (header, value) in &mut lifted.headers {
            lifter.place = format!("the header {header}");
            let is_authorization = header.eq_ignore_ascii_case("authorization");
            *value = lifter.secret(if is_authorization { "token" } else { header }, value);
        }
        lifted
    }

    /// Gives the value a variable: `wanted`, unless that already means something else.
    fn claim(&mut self, wanted: String, value: &str, place: String) -> String {
        let is_free = |name: &String| {
            let held = self.values.get(name).cloned().or_else(|| env::var(name).ok());
            held.map_or(!self.places.contains_key(name), |held| held == value)
        };
        let mut names =
            std::iter::once(wanted.clone()).chain((2..).map(|n| format!("{wanted}_{n}")));
        let name = names.find(is_free).unwrap_or(wanted);
        self.values.insert(name.clone(), value.to_owned());
        self.places.entry(name.clone()).or_insert(place);
        format!("${{{name}}}")
    }
}

struct Lifter<'a> {
    exports: &'a mut Exports,
    upstream: &'a str,
    place: String,
}

impl Lifter<'_> {
    fn secret(&mut self, label: &str, value: &str) -> String {
        let name = format!("{}_{}", self.upstream, label.trim_start_matches('-'));
        self.secret_named(variable_name(&name), value)
    }

    fn secret_named(&mut self, name: String, value: &str) -> String {
        let is_literal = |piece: &Piece<'_>| match piece {
            Piece::Text(text) => Words::of(text).0.iter().any(|word| !is_among(word, SCHEMES)),
            Piece::Reference(_) => false,
        };
        if value.is_empty() || value.contains("${") && !pieces(value).iter().any(is_literal) {
            return self.references(value, false);
        }
        let place = format!("{} of {}", self.place, self.upstream);
        match value.split_once(' ') {
            Some((scheme, rest)) if is_among(&scheme.to_lowercase(), SCHEMES) => {
                let place = format!("{place}, after \"{scheme} \"");
                format!("{scheme} {}", self.exports.claim(name, rest, place))
            }
            _ => self.exports.claim(name, value, place),
        }
    }

    /// Notes the variables that the text already refers to. A default may itself be the secret.
    fn references(&mut self, text: &str, keep_defaults: bool) -> String {
        let pieces = pieces(text).into_iter().map(|piece| match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Reference(whole) => match whole.split_once(":-") {
                Some((_, default)) if keep_defaults || default.is_empty() => {
                    format!("${{{whole}}}")
                }
                split => {
                    let name = split.map_or(whole, |(name, _)| name);
                    let place = format!("{} of {} refers to it", self.place, self.upstream);
                    self.exports.places.entry(name.to_owned()).or_insert(place);
                    format!("${{{name}}}")
                }
            },
        });
        pieces.collect()
    }

    /// An environment variable's value is taken for a secret unless it plainly is none.
    fn setting(&mut self, key: &str, value: &str) -> String {
        if is_plain_setting(value) && !is_secret_name(key) {
            return value.to_owned();
        }
        self.secret_named(variable_name(key), value)
    }

    fn argument(&mut self, arg: &str) -> String {
        let is_simple =
            |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let is_one_word = !arg.contains(char::is_whitespace);
        match (arg.split_once('='), arg.split_once("://")) {
            (_, Some((scheme, _))) if is_one_word && is_simple(scheme) => self.url(arg),
            _ if looks_random(arg)
                && !is_path(arg)
                && !arg.starts_with("--")
                && !is_setting(arg) =>
            {
                self.secret("argument", arg)
            }
            (Some((key, value)), _) if is_simple(key) && !key.is_empty() => {
                let value = match key {
                    _ if is_setting(arg) => self.setting(key, value),
                    _ if is_secret_name(key) => self.secret(key, value),
                    _ => self.argument(value),
                };
                format!("{key}={value}")
            }
            // A shell line, a JSON object or a connection string, with a secret somewhere in it.
            _ if !is_path(arg) && holds_secret(arg) => self.secret("argument", arg),
            _ => self.references(arg, true),
        }
    }

    fn url(&mut self, url: &str) -> String {
        let Some((scheme, rest)) = url.split_once("://") else { return self.secret("url", url) };
        let (address, query) = rest.split_once('?').map_or((rest, None), |(a, q)| (a, Some(q)));
        let mut lifted = format!("{scheme}://");
        // A path may hold a package name, as in `/@scope/name`.
        let user = address.rsplit_once('@').filter(|(user, _)| !user.ends_with('/'));
        if let Some((user, _)) = user {
            lifted += &(self.secret("credentials", user) + "@");
        }
        let segments = user.map_or(address, |(_, place)| place).split('/').enumerate();
        let segments = segments.map(|(at, segment)| match segment {
            _ if at > 0 && (looks_random(segment) || segment.contains(['#', ';', '='])) => {
                self.secret("url_key", segment)
            }
            _ => self.references(segment, true),
        });
        lifted += &segments.collect::<Vec<_>>().join("/");
        if let Some(query) = query {
            let pairs = query.split('&').map(|pair| match pair.split_once('=') {
                Some((key, value)) if is_plain_setting(value) && !is_secret_name(key) => {
                    pair.to_owned()
                }
                Some((key, value)) if !looks_random(key) => {
                    format!("{key}={}", self.secret(key, value))
                }
                _ => self.secret("query", pair),
            });
            lifted += &format!("?{}", pairs.collect::<Vec<_>>().join("&"));
        }
        self.references(&lifted, true)
    }
}

fn is_secret_name(name: &str) -> bool {
    let words = Words::of(name);
    words.has_any(SECRET_WORDS) && !words.0.last().is_some_and(|last| is_among(last, PLACE_WORDS))
}

/// `NAME=value`, as given to `docker -e` or `env`.
fn is_setting(arg: &str) -> bool {
    arg.split_once('=').is_some_and(|(key, _)| variable_name(key) == key && !looks_random(key))
}

fn is_plain_setting(value: &str) -> bool {
    is_among(&value.to_lowercase(), "true false debug info warn warning error production stdio")
        || value.parse::<u16>().is_ok()
        || is_path(value)
}

/// Base64 can start with a slash, but not with a folder that exists.
fn is_path(text: &str) -> bool {
    let path = Path::new(text);
    let top: std::path::PathBuf = path.components().take(2).collect();
    let starts_well =
        text.starts_with("./") || text.starts_with("../") || path.has_root() && top.is_dir();
    starts_well && (!text.contains([' ', '=']) || path.exists())
}

fn holds_secret(text: &str) -> bool {
    let is_compound = text.contains([' ', '=', '"']) || text.contains(':') && !text.contains('/');
    let has_user = text.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    has_user || is_compound && Words::of(text).has_any(SECRET_WORDS) || looks_random(text)
}

fn looks_random(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    runs.any(|run| {
        let is_key = run.len() >= 12 && is_among(run, KEY_PREFIXES);
        // Words and versions change between letters and digits, or their case, far less often.
        let kinds = run.bytes().map(|byte| (byte.is_ascii_digit(), byte.is_ascii_uppercase()));
        let changes = kinds.clone().zip(kinds.skip(1)).filter(|(one, next)| one != next).count();
        is_key || run.len() >= 16 && changes >= 7
    })
}
