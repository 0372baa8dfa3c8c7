//! Resolving `${VAR}` references, and keeping what they and other settings hold out of messages.

use std::cmp::Reverse;

use serde_json::value::RawValue;

use crate::{Fault, SetupError};

const MASK: &str = "[hidden]";
/// Hiding shorter text, such as `-y` or `true`, would garble every message.
const SHORTEST_VARIABLE: usize = 4;
const SHORTEST_LITERAL: usize = 8;
const DETAIL_CHARS: usize = 600;

#[derive(Default)]
pub(crate) struct Secrets {
    /// Longest first, so that no secret is left half hidden by one that it contains.
    known: Vec<String>,
}

impl Secrets {
    /// Fills in references from the environment, and remembers their values.
    pub fn resolve(&mut self, template: &str) -> Result<String, SetupError> {
        self.resolve_from(template, |name| std::env::var(name).ok())
    }

    /// Resolves a setting that may be a credential even where it is written out.
    pub fn resolve_secret(&mut self, template: &str) -> Result<String, SetupError> {
        let value = self.resolve(template)?;
        self.hide(&value);
        Ok(value)
    }

    pub fn hide(&mut self, value: &str) {
        self.remember(value, SHORTEST_LITERAL);
    }

    /// A fault that quotes someone else's words: the end of them, on one line, without secrets.
    pub fn fault(&self, summary: impl Into<String>, quoted: impl ToString) -> Fault {
        let scrubbed = self.scrub(&quoted.to_string());
        let words = scrubbed.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let excess = line.chars().count().saturating_sub(DETAIL_CHARS);
        Fault::new(summary).with_detail(line.chars().skip(excess).collect())
    }

    /// `None` if hiding a secret leaves something that is not JSON.
    pub fn scrub_json(&self, json: &RawValue) -> Option<Box<RawValue>> {
        RawValue::from_string(self.scrub(json.get())).ok()
    }

    pub fn scrub(&self, text: &str) -> String {
        self.known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    fn resolve_from(
        &mut self,
        mut template: &str,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<String, SetupError> {
        let mut resolved = String::new();
        while let Some((before, rest)) = template.split_once("${") {
            let (reference, after) = rest.split_once('}').ok_or(SetupError::BadReference)?;
            let (name, default) = match reference.split_once(":-") {
                Some((name, default)) => (name, Some(default)),
                None => (reference, None),
            };
            if name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
                return Err(SetupError::BadReference);
            }
            resolved.push_str(before);
            match (lookup(name), default) {
                (Some(value), _) if !value.is_empty() || default.is_none() => {
                    self.remember(&value, SHORTEST_VARIABLE);
                    resolved.push_str(&value);
                }
                (_, Some(default)) => resolved.push_str(default),
                (_, None) => return Err(SetupError::UnsetVariable(name.to_owned())),
            }
            template = after;
        }
        Ok(resolved + template)
    }

    /// Also remembers the parts, since `Bearer x` or `--token=x` is often quoted as just `x`.
    fn remember(&mut self, value: &str, shortest: usize) {
        let parts = value.split(|c: char| c.is_whitespace() || "=&:@".contains(c));
        let parts = parts.filter(|part| part.len() >= SHORTEST_LITERAL);
        for secret in parts.chain([value]).filter(|secret| secret.len() >= shortest) {
            let quoted = serde_json::Value::from(secret).to_string();
            let escaped = quoted.get(1..quoted.len() - 1).unwrap_or(secret);
            self.known.extend([secret.to_owned(), escaped.to_owned()]);
        }
        self.known.sort_by_cached_key(|secret| (Reverse(secret.len()), secret.clone()));
        self.known.dedup();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Option<String> {
        [("TOKEN", "s3\"cret"), ("EMPTY", ""), ("NESTED", "${TOKEN}")]
            .into_iter()
            .find_map(|(known, value)| (known == name).then(|| value.to_owned()))
    }

    #[test]
    fn references_resolve_once_as_in_a_shell() {
        for (template, want) in [
            ("Bearer ${TOKEN}!", Ok("Bearer s3\"cret!")),
            ("${NONE:-a}${EMPTY:-b}${EMPTY}$c", Ok("ab$c")),
            ("${NESTED}", Ok("${TOKEN}")),
            ("${NONE}", Err(SetupError::UnsetVariable("NONE".into()))),
            ("${TOKEN", Err(SetupError::BadReference)),
            ("${a b}", Err(SetupError::BadReference)),
        ] {
            let got = Secrets::default().resolve_from(template, lookup);
            assert_eq!(got, want.map(String::from), "{template}");
        }
    }

    #[test]
    fn quoted_words_lose_their_secrets_however_they_are_spelt() {
        let mut secrets = Secrets::default();
        secrets.resolve_from("${TOKEN}", lookup).unwrap();
        secrets.hide("--key=written-out");
        secrets.hide("-y");
        let fault = secrets.fault("it failed", "s3\"cret s3\\\"cret\n\x1bwritten-out -y");
        assert_eq!(fault.to_string(), "it failed: [hidden] [hidden] [hidden] -y");
    }
}
