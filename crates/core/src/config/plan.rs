//! What plans need from a policy, as `ambit.yaml` writes it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Grounding, file::stated};
use crate::{Name, Span, words::word_list};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PlansConfig {
    /// By upstream, or `*` for any other. A plan's call needs all three decisions for the system
    /// that it goes to, and for each that its evidence came from.
    pub systems: BTreeMap<Name, SystemConfig>,
    /// From least to most guarded. Default: public, internal, confidential, restricted.
    pub classifications: Vec<Name>,
    /// Whether a plan's calls must rest on evidence. Default: `required`.
    pub grounding: Grounding,
    /// Evidence older than this is stale. Default: 3d.
    pub max_age: Span,
    /// How long a plan has to run, once it is submitted or approved. Default: 24h.
    pub expire_after: Span,
}

impl Default for PlansConfig {
    fn default() -> Self {
        Self {
            systems: BTreeMap::new(),
            classifications: ["public", "internal", "confidential", "restricted"]
                .map(Name::from)
                .into(),
            grounding: Grounding::Required,
            max_age: Span::days(3),
            expire_after: Span::hours(24),
        }
    }
}

impl PlansConfig {
    pub fn system(&self, upstream: &str) -> Option<&SystemConfig> {
        self.systems.get(upstream).or_else(|| self.systems.get("*"))
    }

    /// The people who may answer this for one plan.
    pub fn deciders(&self, upstream: &str, matter: SystemMatter) -> &[Name] {
        let named = self.system(upstream).and_then(|system| system.decided_by.get(&matter));
        named.map_or(&[], Vec::as_slice)
    }

    pub fn rank(&self, classification: &Name) -> Option<usize> {
        self.classifications.iter().position(|known| known == classification)
    }
}

word_list! {
    /// What must be decided about a system before a plan may use it.
    pub enum SystemMatter { SourceOwner, Classification, Retention }
}

word_list! {
    pub enum OwnersAnswer { Deny, Allow }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SystemConfig {
    /// Its owner's standing answer to plans.
    #[serde(deserialize_with = "stated")]
    pub source_owner: Option<OwnersAnswer>,
    /// Of what it holds.
    #[serde(deserialize_with = "stated")]
    pub classification: Option<Name>,
    /// How long it keeps what is written to it.
    #[serde(deserialize_with = "stated")]
    pub retention: Option<Span>,
    /// Who decides, plan by plan, what is not stated here. They can also refuse what is.
    pub decided_by: BTreeMap<SystemMatter, Vec<Name>>,
    /// A plan that rests on evidence of a higher classification may not call it.
    #[serde(deserialize_with = "stated")]
    pub accepts_up_to: Option<Name>,
}

/// The call that takes back a call of this tool.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UndoConfig {
    pub tool: Name,
    /// Each is CEL over the first call's `args` and `result`, and its `facts` as they were before it.
    #[serde(default)]
    pub args: BTreeMap<String, String>,
}
