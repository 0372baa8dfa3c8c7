//! Output types, thresholds and sampling, as `ambit.yaml` writes them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::stated;
use crate::{Digest, Name, Span, output::Kind, review::Mode, words::word_list};

word_list! {
    #[derive(Default)]
    pub enum Grounding { #[default] Required, Optional }
}

word_list! {
    pub enum Explanation { Uncertainty, Alternatives }
}

word_list! {
    pub enum Checksum { Luhn, Iban, Vin }
}

word_list! {
    /// What a failed check does to an output.
    pub enum Failure {
        /// It is a hard gate: nobody can accept the output.
        Deny,
        /// The band falls to C1, so a person must look.
        Hold,
    }
}

word_list! {
    pub enum Verifier {
        /// It checks that the parts fit together.
        Integrating,
        /// It tries to find a fault, and is of another model family than the author.
        Adversarial,
    }
}

/// Something that an agent says, such as a summary or a draft.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OutputConfig {
    /// Default: `draft`. A `recommendation` takes the level `propose`.
    pub kind: Kind,
    /// It must state its uncertainty and alternatives, and its review is never lightened.
    pub high_impact: bool,
    /// Default: `before`.
    pub review: Mode,
    /// Default: everyone with the role `reviewer`.
    #[serde(deserialize_with = "stated")]
    pub reviewers: Option<Vec<Name>>,
    /// Default: `required`, so it must cite evidence, and that must support its every figure.
    pub grounding: Grounding,
    /// A JSON Schema for its content. Default: any text or JSON.
    #[serde(deserialize_with = "stated")]
    pub schema: Option<Value>,
    /// What it must state besides its content.
    pub requires: Vec<Explanation>,
    pub checks: Vec<CheckConfig>,
    pub credentials: Vec<CredentialConfig>,
    /// An integrating and an adversarial verifier must both approve it.
    pub verified: bool,
    /// One that comes later than this after its session opened has timed out.
    #[serde(deserialize_with = "stated")]
    pub within: Option<Span>,
}

impl OutputConfig {
    pub fn must_state(&self, explanation: Explanation) -> bool {
        self.high_impact || self.requires.contains(&explanation)
    }
}

/// One validator. Its CEL reads the content as `args`, and plain text as `args.text`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckConfig {
    pub name: Name,
    /// Fields, such as `address.city`, that must be there and not empty.
    pub required: Option<Vec<String>>,
    /// CEL for what `pattern`, `checksum`, `one_of`, `earliest` and `latest` test.
    pub value: Option<String>,
    /// A regular expression that the whole value must match.
    pub pattern: Option<String>,
    pub checksum: Option<Checksum>,
    pub one_of: Option<Vec<Value>>,
    /// A date, or CEL for a date or time.
    pub earliest: Option<String>,
    pub latest: Option<String>,
    /// A fact that must be found, and be neither false nor empty.
    pub lookup: Option<Name>,
    /// CEL for values that must all be equal.
    pub agree: Option<Vec<String>>,
    /// CEL that must be true.
    pub require: Option<String>,
    /// Default: `hold` for `agree`, otherwise `deny`.
    #[serde(default, rename = "else", deserialize_with = "stated")]
    pub otherwise: Option<Failure>,
    /// What the author and reviewers are told.
    pub message: Option<String>,
}

/// A permit, licence or certificate that an output depends on. A lapsed one blocks it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CredentialConfig {
    pub name: Name,
    /// CEL over `facts` for its last valid day, or the time when it lapses.
    pub valid_until: String,
    /// CEL that must be true as well, such as that it is not revoked.
    #[serde(default, deserialize_with = "stated")]
    pub require: Option<String>,
}

/// What one agent's scores mean on one task type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Thresholds {
    /// Below this, the band is C1. Default: 0.5.
    pub low: f64,
    /// From this on, it is C3. Default: 0.8.
    pub threshold: f64,
    /// From this on it is C4, once calibration shows that to be deserved. Default: 0.95.
    pub high: f64,
    /// Reviewed outputs that calibration takes, from 50 to 1000. Default: 100.
    pub min_cases: u32,
    /// The most calibration error. Default: 0.05.
    pub max_error: f64,
    /// The case types that were evaluated. Any other is at most C2. Default: all.
    #[serde(deserialize_with = "stated")]
    pub case_types: Option<Vec<Name>>,
    /// Output types whose review at C4 is `sampled` in place of `before`.
    pub lighter_review: Vec<Name>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            low: 0.5,
            threshold: 0.8,
            high: 0.95,
            min_cases: 100,
            max_error: 0.05,
            case_types: None,
            lighter_review: Vec::new(),
        }
    }
}

impl Thresholds {
    /// It changes whenever a value does.
    pub fn version(&self) -> Name {
        let values = serde_json::to_vec(self).unwrap_or_default();
        format!("{:.12}", Digest::of(&[&values]).to_string()).into()
    }
}

/// An agent's leave to read and verify others' outputs.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VerifiesConfig {
    #[serde(rename = "as")]
    pub verifier: Verifier,
    /// It is shown these, with the facts that they cite.
    pub outputs: Vec<Name>,
}

/// How much of the work whose review is `sampled` is drawn for review.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SamplingConfig {
    /// The share that is drawn whatever the risk. Default: 0.05.
    pub floor: f64,
    /// What each sign of risk adds. Default: 0.15.
    pub step: f64,
    /// Sensitivities that are no sign of risk. Default: none.
    pub routine: Vec<Name>,
}

impl Default for SamplingConfig {
    fn default() -> Self {
        Self { floor: 0.05, step: 0.15, routine: Vec::new() }
    }
}
