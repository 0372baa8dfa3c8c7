//! Output types with their validators compiled, and what the rest of a policy says about them.

use std::{collections::BTreeMap, sync::Arc};

use regex::Regex;
use serde_json::{Value, json};

use super::{
    Tool, callers,
    facts::{self, Facts},
    names,
};
use crate::{
    Name, Role,
    arguments::Schema,
    config::{AgentConfig, CheckConfig, Config, Findings, OutputConfig, Thresholds, Verifier},
    expr::{Expression, Reads, Wanted},
    near,
    output::{Test, day_of},
    review::Mode,
    shape::Shape,
    task::STANDING,
};

pub struct OutputType {
    pub config: OutputConfig,
    pub reviewers: Arc<[Name]>,
    schema: Option<Schema>,
    /// Of `args`, which is the content if that is an object.
    pub(crate) arguments_schema: Value,
    pub(crate) validators: Vec<Validator>,
    pub(crate) credentials: Vec<Credential>,
    pub(crate) reads: Reads,
}

pub(crate) struct Validator {
    pub config: CheckConfig,
    pub tests: Vec<Test>,
}

pub(crate) struct Credential {
    pub name: Name,
    pub valid_until: Expression,
    pub require: Option<Expression>,
}

impl OutputType {
    pub(crate) fn fits(&self, content: &Value) -> Result<(), String> {
        self.schema.as_ref().map_or(Ok(()), |schema| schema.validate(content, "content"))
    }
}

pub(super) fn types(
    config: &Config,
    facts: &Facts,
    tools: &[Tool],
    findings: &mut Findings,
) -> BTreeMap<Name, OutputType> {
    check_references(config, tools, findings);
    config.agents.iter().for_each(|(name, agent)| check_contract(name, agent, config, findings));
    let sampling = config.sampling.clone().unwrap_or_default();
    if !(sampling.floor > 0.0 && sampling.floor <= 1.0 && (0.0..=1.0).contains(&sampling.step)) {
        findings
            .error(&["sampling"], "`floor` is above 0, `step` is from 0, and each is at most 1");
    }
    let types = config.outputs.iter();
    types.map(|(name, own)| (name.clone(), compile(name, own, config, facts, findings))).collect()
}

/// Compiles one type's expressions, and gathers what they read.
struct Compiler<'a> {
    config: &'a Config,
    schema: &'a Value,
    name: &'a str,
    reads: Reads,
    findings: &'a mut Findings,
}

impl Compiler<'_> {
    fn error(&mut self, at: [&str; 2], why: impl Into<String>) {
        self.findings.error(&["outputs", self.name, at[0], at[1]], why.into());
    }

    fn expression(&mut self, source: &str, wanted: Wanted, at: [&str; 2]) -> Option<Expression> {
        let path = ["outputs", self.name, at[0], at[1]];
        let expression = facts::compile(source, &[], self.config, &path, self.findings)?;
        for why in expression.contradictions(&[(self.name, self.schema)], wanted) {
            self.error(at, why);
        }
        self.reads.add(&expression);
        Some(expression)
    }

    /// As CEL, `2027-11-30` would be a subtraction.
    fn date(&mut self, source: &str, at: [&str; 2]) -> Option<Expression> {
        let source = if day_of(source).is_some() { format!("{source:?}") } else { source.into() };
        self.expression(&source, Wanted::Any, at)
    }

    fn tests(&mut self, check: &CheckConfig) -> Option<Vec<Test>> {
        let (at, mut tests) = (["checks", &*check.name], Vec::new());
        let value = |this: &mut Self| match &check.value {
            Some(source) => this.expression(source, Wanted::Any, at),
            None => {
                this.error(at, "say what it tests, such as `value: args.text`");
                None
            }
        };
        if let Some(pattern) = &check.pattern {
            let whole = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
            let invalid = |_| self.error(at, format!("`{pattern}` is not a valid pattern"));
            let whole = whole.map_err(invalid).ok()?;
            tests.push(Test::Pattern(value(self)?, whole));
        }
        if let Some(checksum) = check.checksum {
            tests.push(Test::Checksum(value(self)?, checksum));
        }
        if let Some(allowed) = &check.one_of {
            tests.push(Test::OneOf(value(self)?, allowed.clone()));
        }
        if let Some(bound) = &check.earliest {
            tests.push(Test::Earliest(value(self)?, self.date(bound, at)?));
        }
        if let Some(bound) = &check.latest {
            tests.push(Test::Latest(value(self)?, self.date(bound, at)?));
        }
        let ignores_value = check.value.is_some() && tests.is_empty();
        tests.extend(check.required.clone().filter(|it| !it.is_empty()).map(Test::Required));
        if let Some(fact) = &check.lookup {
            if !self.config.facts.contains_key(fact) {
                let hint = near::hint(fact, self.config.facts.keys());
                self.error(at, format!("there is no fact `{fact}`{hint}"));
            }
            self.reads.facts.insert(fact.clone());
            tests.push(Test::Lookup(fact.clone()));
        }
        if let Some(sources) = &check.agree {
            if sources.len() < 2 {
                self.error(at, "`agree` takes at least two values");
            }
            let sources = sources.iter().map(|source| self.expression(source, Wanted::Any, at));
            tests.push(Test::Agree(sources.collect::<Option<_>>()?));
        }
        if let Some(source) = &check.require {
            tests.push(Test::Require(self.expression(source, Wanted::Condition, at)?));
        }
        if tests.is_empty() || ignores_value {
            self.error(at, "this check, or its `value`, tests nothing");
        }
        Some(tests)
    }
}

fn compile(
    name: &str,
    own: &OutputConfig,
    config: &Config,
    facts: &Facts,
    findings: &mut Findings,
) -> OutputType {
    names::check(name, &["outputs", name], findings);
    let invalid =
        |why| findings.error(&["outputs", name, "schema"], format!("it is not valid: {why}"));
    let schema =
        own.schema.as_ref().map(Schema::compile).transpose().map_err(invalid).ok().flatten();
    let arguments_schema = match &own.schema {
        Some(schema) if Shape::of(schema).types() == ["object"] => schema.clone(),
        Some(schema) if Shape::of(schema).types() == ["string"] => {
            json!({ "type": "object", "properties": { "text": { "type": "string" } } })
        }
        _ => Value::Null,
    };
    let reviewers = reviewers(name, own, config, findings);
    let mut compiler =
        Compiler { config, schema: &arguments_schema, name, reads: Reads::default(), findings };
    let mut seen = vec!["schema", "citations", "figures", "freshness"];
    let checks = own.checks.iter().map(|check| ["checks", &check.name]);
    for at in checks.chain(own.credentials.iter().map(|it| ["credentials", &it.name])) {
        names::check(at[1], &["outputs", name, at[0]], compiler.findings);
        if seen.contains(&at[1]) {
            compiler.error(at, format!("another check is named `{}`", at[1]));
        }
        seen.push(at[1]);
    }
    let validators = own.checks.iter().filter_map(|check| {
        Some(Validator { config: check.clone(), tests: compiler.tests(check)? })
    });
    let validators = validators.collect();
    let credentials = own.credentials.iter().filter_map(|credential| {
        let at = ["credentials", &*credential.name];
        let require = credential.require.as_ref();
        let require = require.and_then(|source| compiler.expression(source, Wanted::Condition, at));
        let valid_until = compiler.date(&credential.valid_until, at)?;
        Some(Credential { name: credential.name.clone(), valid_until, require })
    });
    let credentials = credentials.collect();
    let reads = facts::with_facts(compiler.reads, facts);
    OutputType {
        config: own.clone(),
        reviewers,
        schema,
        arguments_schema,
        validators,
        credentials,
        reads,
    }
}

fn reviewers(
    name: &str,
    own: &OutputConfig,
    config: &Config,
    findings: &mut Findings,
) -> Arc<[Name]> {
    let path = ["outputs", name, "reviewers"];
    let people =
        callers::with_role(Role::Reviewer, own.reviewers.as_deref(), config, &path, findings);
    let needed = if own.review == Mode::Second { 2 } else { 1 };
    if people.len() < needed && !callers::may_grow(Role::Reviewer, own.reviewers.as_deref(), config)
    {
        let why = format!("`{name}` needs {needed} reviewer(s) and has {}", people.len());
        findings.warning(&["outputs", name], why + ", so one that is held can never be accepted");
    }
    people
}

fn check_references(config: &Config, tools: &[Tool], findings: &mut Findings) {
    let mut check = |path: [&str; 3], named: &mut dyn Iterator<Item = &Name>| {
        for name in named.filter(|name| !config.outputs.contains_key(*name)) {
            let hint = near::hint(name, config.outputs.keys());
            findings.error(&path, format!("there is no `{name}` under `outputs`{hint}"));
        }
    };
    for (name, kind) in &config.task_types {
        check(["task_types", name, "outputs"], &mut kind.outputs.iter());
    }
    for (name, person) in &config.people {
        check(["people", name, "outputs"], &mut person.outputs.iter());
    }
    for (name, tool) in &config.tools {
        check(["tools", name, "outputs"], &mut tool.outputs.values());
    }
    for (name, agent) in &config.agents {
        check(["agents", name, "outputs"], &mut agent.outputs.iter().flatten());
        check(["agents", name, "verifies"], &mut agent.verifies.iter().flat_map(|it| &it.outputs));
        let mut lightened = agent.thresholds.values().flat_map(|bar| &bar.lighter_review);
        check(["agents", name, "thresholds"], &mut lightened);
    }
    for (name, _) in config.task_types.iter().filter(|(_, it)| it.verified && it.outputs.is_empty())
    {
        findings.error(&["task_types", name, "verified"], "it has no `outputs` to verify");
    }
    for tool in tools {
        let shape = Shape::of(tool.input_schema());
        for argument in tool.config.outputs.keys().filter(|key| !shape.allows_property(key)) {
            let hint = near::hint(argument, shape.property_names());
            let why = format!("{} has no argument `{argument}`{hint}", tool.name);
            findings.error(&["tools", &tool.name, "outputs"], why);
        }
    }
}

fn check_contract(name: &str, agent: &AgentConfig, config: &Config, findings: &mut Findings) {
    for (task_type, bar) in &agent.thresholds {
        let path = ["agents", name, "thresholds", task_type];
        if **task_type != *STANDING && !agent.task_types.contains(task_type) {
            findings
                .error(&path, format!("`{task_type}` is neither its task type nor `{STANDING}`"));
        }
        let Thresholds { low, threshold, high, max_error, min_cases, .. } = *bar;
        if ![0.0, low, threshold, high, 1.0].is_sorted() {
            findings.error(&path, "`low`, `threshold` and `high` rise in that order, from 0 to 1");
        }
        if !(0.0..=0.2).contains(&max_error) || !(50..=1000).contains(&min_cases) {
            findings.error(&path, "`max_error` is from 0 to 0.2, and `min_cases` from 50 to 1000");
        }
    }
    let kinds = agent.task_types.iter().filter_map(|kind| config.task_types.get(kind));
    let mut made = kinds.flat_map(|kind| &kind.outputs).chain(agent.outputs.iter().flatten());
    if made.next().is_some() && agent.model.is_none() && agent.models.is_empty() {
        let why = format!("{name} declares no `model`, so each of its outputs is C0 and is denied");
        findings.warning(&["agents", name], why);
    }
    let is_adversary =
        agent.verifies.as_ref().is_some_and(|it| it.verifier == Verifier::Adversarial);
    if is_adversary && config.families(agent).is_empty() {
        findings
            .error(&["agents", name, "verifies"], "an adversarial verifier needs a `model_family`");
    }
}
