//! What a client can answer.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::write::Members;
use crate::{RawObject, method, read};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capabilities {
    pub elicit_form: bool,
    pub elicit_url: bool,
    pub sampling: bool,
    pub roots: bool,
    pub tasks: bool,
}

impl Capabilities {
    pub const NONE: Self = Self::from_bits(0);
    pub const ALL: Self = Self::from_bits(u8::MAX);
    pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

    pub const fn from_bits(bits: u8) -> Self {
        Self {
            elicit_form: bits & 1 != 0,
            elicit_url: bits & 2 != 0,
            sampling: bits & 4 != 0,
            roots: bits & 8 != 0,
            tasks: bits & 16 != 0,
        }
    }

    pub const fn bits(self) -> u8 {
        self.elicit_form as u8
            | (self.elicit_url as u8) << 1
            | (self.sampling as u8) << 2
            | (self.roots as u8) << 3
            | (self.tasks as u8) << 4
    }

    /// Whether a server may put this request to the client.
    pub fn allows(self, method: &str, params: Option<&RawValue>) -> bool {
        match method {
            method::SAMPLE => self.sampling,
            method::LIST_ROOTS => self.roots,
            method::ELICIT => {
                let params = params.and_then(|params| RawObject::parse(params).ok());
                let mode = params.as_ref().and_then(|params| params.get("mode"));
                match mode.and_then(read::string).as_deref() {
                    None | Some("form") => self.elicit_form,
                    Some("url") => self.elicit_url,
                    Some(_) => false,
                }
            }
            _ => false,
        }
    }

    /// Writes the members of a `capabilities` object.
    pub fn write(self, members: &mut Members) {
        fn declare(members: &mut Members, key: &str, declared: bool) {
            if declared {
                members.object(key, |_| {});
            }
        }
        if self.elicit_form || self.elicit_url {
            members.object("elicitation", |modes| {
                declare(modes, "form", self.elicit_form);
                declare(modes, "url", self.elicit_url);
            });
        }
        declare(members, "sampling", self.sampling);
        declare(members, "roots", self.roots);
        if self.tasks {
            members.object("extensions", |all| declare(all, Self::TASKS_EXTENSION, true));
        }
    }
}

#[derive(Deserialize)]
struct Declared {
    elicitation: Option<Modes>,
    sampling: Option<IgnoredAny>,
    roots: Option<IgnoredAny>,
    extensions: Option<Extensions>,
}

#[derive(Deserialize)]
struct Modes {
    form: Option<IgnoredAny>,
    url: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Extensions {
    #[serde(rename = "io.modelcontextprotocol/tasks")]
    tasks: Option<IgnoredAny>,
}

impl<'de> Deserialize<'de> for Capabilities {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let Declared { elicitation, sampling, roots, extensions } = Declared::deserialize(input)?;
        Ok(Self {
            // An empty `elicitation` predates modes and means forms.
            elicit_form: elicitation.as_ref().is_some_and(|m| m.form.is_some() || m.url.is_none()),
            elicit_url: elicitation.is_some_and(|modes| modes.url.is_some()),
            sampling: sampling.is_some(),
            roots: roots.is_some(),
            tasks: extensions.is_some_and(|all| all.tasks.is_some()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::write;

    #[test]
    fn every_combination_survives_json_and_bits() {
        for bits in 0..32 {
            let mut json = Vec::new();
            write::object(&mut json, |members| Capabilities::from_bits(bits).write(members));
            assert_eq!(serde_json::from_slice::<Capabilities>(&json).unwrap().bits(), bits);
        }
    }

    #[test]
    fn bare_elicitation_allows_forms_but_not_links() {
        let client: Capabilities = serde_json::from_str(r#"{"elicitation":{}}"#).unwrap();
        assert!(client.allows(method::ELICIT, Some(read::empty_object())));
        assert!(!client.allows(method::ELICIT, serde_json::from_str(r#"{"mode":"url"}"#).unwrap()));
        assert!(!client.allows(method::SAMPLE, None));
    }
}
