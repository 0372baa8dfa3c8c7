//! Runs every check on an output. The same checks run when it is made, accepted and used.

use ambit_figures::Evidence;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Cited,
    checks::{self, Tested},
};
use crate::{
    Actor, Name, Time,
    config::{Failure, Grounding},
    json::{Document, pointer_step},
    judge::{self, Lookup, Situation},
    policy::{Credential, OutputType, Policy},
    words::word_list,
};

const MOST_SPANS: usize = 50;

word_list! {
    pub enum CheckKind { Form, Citations, Figures, Freshness, Rule, Agreement, Credential }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub name: Name,
    pub kind: CheckKind,
    /// A hard gate. Failing any other check only lowers the band.
    pub gate: bool,
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The first 50 figures that nothing cited supports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<TextSpan>,
    /// For a credential. Never given to the author.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lapses_at: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TextSpan {
    /// The place in the filled content, as a JSON pointer. Empty for plain text.
    pub pointer: String,
    /// In characters.
    pub start: usize,
    pub end: usize,
    pub text: String,
}

impl Check {
    pub fn new(name: &str, kind: CheckKind, gate: bool, outcome: Result<(), String>) -> Self {
        let (passed, detail) = (outcome.is_ok(), outcome.err());
        Self { name: name.into(), kind, gate, passed, detail, spans: Vec::new(), lapses_at: None }
    }

    pub fn blocks(&self) -> bool {
        self.gate && !self.passed
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.name, self.detail.as_deref().unwrap_or("passed"))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// Cited facts must be within their `max_age`.
    Making,
    /// Accepting or using it, later on: they are read again, and must be the same.
    Relying,
}

#[derive(Clone, Copy)]
pub struct Examined<'a> {
    pub output_type: &'a OutputType,
    pub by: &'a Actor,
    /// With its variables filled in.
    pub content: &'a Value,
    pub cited: &'a [Cited],
    pub occasion: Occasion,
}

/// The checks, or else the lookups to make before trying again.
pub fn examine(
    policy: &Policy,
    examined: Examined<'_>,
    situation: &Situation<'_>,
) -> Result<Vec<Check>, Vec<Lookup>> {
    let Examined { output_type, content, cited, .. } = examined;
    let form = if checks::is_empty(content) {
        Err("the content is empty".into())
    } else {
        output_type.fits(content)
    };
    let form = Check::new("schema", CheckKind::Form, true, form);
    if !form.passed {
        return Ok(vec![form]);
    }
    let (fresh, own) =
        match (freshness(policy, examined, situation), validate(policy, examined, situation)) {
            (Ok(fresh), Ok(own)) => (fresh, own),
            (fresh, own) => {
                let mut lacking = Vec::new();
                for lookup in fresh.err().into_iter().chain(own.err()).flatten() {
                    if !lacking.contains(&lookup) {
                        lacking.push(lookup);
                    }
                }
                return Err(lacking);
            }
        };
    let is_required = output_type.config.grounding == Grounding::Required;
    let (figures, fresh) = (
        figures(content, cited, is_required),
        Check::new("freshness", CheckKind::Freshness, is_required, fresh),
    );
    Ok([form, figures, fresh].into_iter().chain(own).collect())
}

fn freshness(
    policy: &Policy,
    Examined { by, cited, occasion, .. }: Examined<'_>,
    situation: &Situation<'_>,
) -> Result<Result<(), String>, Vec<Lookup>> {
    let mut lacking: Option<Vec<Lookup>> = None;
    for cited in cited {
        let fault = match occasion {
            Occasion::Making => Ok(cited.is_stale(policy, situation.now).then_some("it is stale")),
            Occasion::Relying => cited.read_again(policy, by, situation),
        };
        match fault {
            Ok(Some(why)) => return Ok(Err(format!("`{}`: {why}", cited.label()))),
            Ok(None) => {}
            Err(lookups) => lacking.get_or_insert_default().extend(lookups),
        }
    }
    lacking.map_or(Ok(Ok(())), Err)
}

fn figures(content: &Value, cited: &[Cited], gate: bool) -> Check {
    let mut evidence = Evidence::default();
    cited.iter().for_each(|cited| evidence.add(cited.unit_hint(), &cited.value.to_string()));
    let mut spans = Vec::new();
    unsupported(content, &mut String::new(), &evidence, &mut spans);
    let shown = spans.iter().take(5).map(|TextSpan { pointer, start, end, text }| {
        let place = if pointer.is_empty() { String::new() } else { format!(" of {pointer}") };
        format!("`{text:.80}` (characters {start} to {end}{place})")
    });
    let shown = shown.collect::<Vec<_>>().join(", ");
    let outcome =
        if spans.is_empty() { Ok(()) } else { Err(format!("nothing cited supports {shown}")) };
    Check { spans, ..Check::new("figures", CheckKind::Figures, gate, outcome) }
}

fn unsupported(
    value: &Value,
    pointer: &mut String,
    evidence: &Evidence,
    spans: &mut Vec<TextSpan>,
) {
    let mut within = |step: &str, value: &Value| {
        let length = pointer.len();
        pointer.push_str(&pointer_step(step));
        unsupported(value, pointer, evidence, spans);
        pointer.truncate(length);
    };
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => {
            return items.iter().enumerate().for_each(|(at, it)| within(&at.to_string(), it));
        }
        // A key goes out as well.
        Value::Object(members) => {
            return members.iter().for_each(|(key, it)| {
                within(key, &key.as_str().into());
                within(key, it);
            });
        }
        Value::Null | Value::Bool(_) => return,
    };
    let room = MOST_SPANS.saturating_sub(spans.len());
    for figure in evidence.unsupported(&text).into_iter().take(room) {
        let start = text.get(..figure.span.start).unwrap_or_default().chars().count();
        let text = text.get(figure.span).unwrap_or_default().to_owned();
        spans.push(TextSpan {
            pointer: pointer.clone(),
            start,
            end: start + text.chars().count(),
            text,
        });
    }
}

fn validate(
    policy: &Policy,
    Examined { output_type, by, content, .. }: Examined<'_>,
    situation: &Situation<'_>,
) -> Result<Vec<Check>, Vec<Lookup>> {
    if output_type.validators.is_empty() && output_type.credentials.is_empty() {
        return Ok(Vec::new());
    }
    let value = if content.is_object() { content.clone() } else { json!({ "text": content }) };
    let arguments = Document { value, inexact: Vec::new() };
    let call = Some((&arguments, &output_type.arguments_schema));
    let mut scope = match judge::scope(policy, &output_type.reads, call, by, situation) {
        Ok(scope) => scope,
        Err(why) => return Ok(vec![Check::new("schema", CheckKind::Form, true, Err(why))]),
    };
    let facts = judge::resolve_facts(policy, &output_type.reads.facts, &mut scope, situation);
    if !facts.lacking.is_empty() {
        return Err(facts.lacking);
    }
    let tested = Tested { arguments: &arguments.value, scope: &scope, facts: &facts };
    let validated = output_type.validators.iter().map(|validator| {
        let config = &validator.config;
        let outcome = validator.tests.iter().try_for_each(|test| test.run(&tested));
        let (kind, usual) = match config.agree {
            Some(_) => (CheckKind::Agreement, Failure::Hold),
            None => (CheckKind::Rule, Failure::Deny),
        };
        let gate = config.otherwise.unwrap_or(usual) == Failure::Deny;
        Check::new(
            &config.name,
            kind,
            gate,
            outcome.map_err(|why| config.message.clone().unwrap_or(why)),
        )
    });
    let credentials = output_type.credentials.iter();
    Ok(validated.chain(credentials.map(|it| credential(it, &tested, situation.now))).collect())
}

fn credential(credential: &Credential, on: &Tested<'_>, now: Time) -> Check {
    let stated = on.scope.json(&credential.valid_until).ok();
    let lapses_at = stated.as_ref().and_then(Value::as_str).and_then(checks::lapses_at);
    let holds = || credential.require.as_ref().is_none_or(|it| on.scope.is_true(it) == Ok(true));
    let outcome = match lapses_at {
        None => Err("it could not be shown to be valid"),
        Some(lapse) if lapse <= now => Err("it has lapsed"),
        Some(_) if !holds() => Err("it is not in good standing"),
        Some(_) => Ok(()),
    };
    let outcome = outcome.map_err(String::from);
    Check { lapses_at, ..Check::new(&credential.name, CheckKind::Credential, true, outcome) }
}
