//! `ambit test`: a table of calls, run through the real judge.

mod arguments;
mod given;

use std::{collections::BTreeMap, path::Path, process::ExitCode, time::SystemTime};

use ambit_core::{
    Actor, Level, Name, Reason, Tier, Time, Verdict,
    config::{Problem, Problems, SourceFile, read_yaml},
    judge::{Attempt, Judgement, Operation, Situation, judge},
    near,
    policy::Policy,
};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_saphyr::Spanned;

use crate::{
    output::{Output, exit_code, note, safe},
    project::{Project, read_text},
};

const DEFAULT_TABLE: &str = "ambit.test.yaml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Table {
    tests: Option<Vec<Spanned<Row>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    name: Option<String>,
    agent: Option<Name>,
    person: Option<Name>,
    tool: String,
    arguments: Option<Spanned<arguments::Node>>,
    task: Option<given::Task>,
    facts: Option<Spanned<arguments::Node>>,
    #[serde(default)]
    history: BTreeMap<Name, given::Counts>,
    untrusted: Option<bool>,
    licensed: Option<bool>,
    now: Option<Time>,
    expect: Verdict,
    reason: Option<Reason>,
    rule: Option<Name>,
    tier: Option<Tier>,
}

#[derive(Serialize)]
struct Outcome {
    name: String,
    line: u64,
    failure: Option<String>,
}

pub fn run(config: &Path, table: Option<&Path>, out: &Output) -> Result<ExitCode> {
    let policy = Policy::load(&Project::read(config)?.source)?;
    policy.warnings.iter().for_each(|warning| note(safe(&warning.to_string())));
    let path = table.map_or_else(|| config.with_file_name(DEFAULT_TABLE), Path::to_owned);
    let file = SourceFile { name: path.display().to_string(), text: read_text(&path)? };
    let rows = read_yaml::<Table>(&file).map_err(Problems::from)?.tests.unwrap_or_default();
    ensure!(!rows.is_empty(), "{} has no rows under `tests`", file.name);

    let clock = Time(SystemTime::UNIX_EPOCH.elapsed()?.as_millis().try_into()?);
    let outcomes = rows.iter().map(|row| Outcome {
        name: row.value.label(),
        line: row.referenced.line(),
        failure: row.value.run(&policy, &file, clock).err(),
    });
    let outcomes: Vec<_> = outcomes.collect();
    let failed = outcomes.iter().filter(|outcome| outcome.failure.is_some()).count();
    let passed = outcomes.len() - failed;
    out.show(&json!({ "passed": passed, "failed": failed, "tests": outcomes }), || {
        for Outcome { name, line, failure } in &outcomes {
            out.line(safe(&match failure {
                None => format!("ok      {name}"),
                Some(why) => format!("FAILED  {name} ({}:{line}): {why}", file.name),
            }))?;
        }
        out.line(format_args!("{passed} passed, {failed} failed."))
    })?;
    Ok(exit_code(failed == 0))
}

impl Row {
    fn label(&self) -> String {
        let caller = self.agent.as_deref().or(self.person.as_deref()).unwrap_or("nobody");
        self.name.clone().unwrap_or_else(|| format!("{caller} calls {}", self.tool))
    }

    fn run(&self, policy: &Policy, file: &SourceFile, clock: Time) -> Result<(), String> {
        let by = match (&self.agent, &self.person, self.licensed) {
            (Some(agent), None, _) => Actor::Agent(agent.clone()),
            (None, Some(person), None) => Actor::Person(person.clone()),
            (None, Some(_), Some(_)) => return Err("only an agent can be `licensed`".into()),
            _ => return Err("a row names either an `agent` or a `person`".into()),
        };
        // A misspelt name is denied too, and would pass for the denial that the row is about.
        if self.reason != Some(Reason::NotGranted) {
            check_names(policy, &by, &self.tool)?;
        }
        let arguments = self.arguments.as_ref().map(|node| arguments::to_json(node, file));
        let arguments = arguments.transpose().map_err(|problem: Problem| problem.to_string())?;
        let arguments = arguments.as_deref().unwrap_or("{}");
        let attempt = Attempt { by: &by, operation: Operation::Tool, name: &self.tool, arguments };
        let now = self.now.unwrap_or(clock);
        let packet = self.task.as_ref().map(|task| task.packet(policy, &by, now)).transpose()?;
        let packet = packet.as_ref();
        if !policy.is_at_work(&by, packet) && self.reason != Some(Reason::OutOfScope) {
            return Err(format!("the row needs a `task` that `{}` may take", by.name()));
        }
        let facts = given::facts(policy, self.facts.as_ref(), file)?;
        let situation = Situation { packet, supposed: Some(&facts), ..now.into() };
        let mut judgement = judge(policy, attempt, |_| true, situation);
        given::check_facts_suffice(policy, &judgement, &facts)?;
        given::consider_history(policy, &mut judgement, &self.history, self.untrusted)?;
        given::apply_unused_limits(&mut judgement, now);
        if self.licensed == Some(false) {
            judgement.limit_to(Level::Propose, Some(Reason::NoEvalRun));
        }
        self.compare(&judgement)
    }

    fn compare(&self, got: &Judgement) -> Result<(), String> {
        let rule = got.objection.as_ref().and_then(|objection| objection.rule.as_ref());
        // A fact or a task that lacks a part gets the call denied too, and not as the row means.
        let is_unworkable = matches!(got.reason(), Some(Reason::RuleError | Reason::MissingFacts));
        if self.expect == got.verdict()
            && (self.reason.is_some() || !is_unworkable)
            && self.reason.is_none_or(|reason| got.reason() == Some(reason))
            && self.rule.as_ref().is_none_or(|expected| rule == Some(expected))
            && self.tier.is_none_or(|tier| got.target.tier == Some(tier))
        {
            return Ok(());
        }
        let detail = got.objection.as_ref().and_then(|objection| objection.detail.as_ref());
        Err(format!(
            "expected {}, got {}{}",
            describe(self.expect, self.reason, self.rule.as_ref(), self.tier),
            describe(got.verdict(), got.reason(), rule, got.target.tier),
            detail.map(|detail| format!(": {detail}")).unwrap_or_default(),
        ))
    }
}

fn check_names(policy: &Policy, by: &Actor, tool: &str) -> Result<(), String> {
    if !policy.knows(by) {
        let (name, config) = (by.name(), &policy.config);
        let (section, hint) = match by.agent() {
            Some(_) => ("agents", near::hint(name, config.agents.keys())),
            None => ("people", near::hint(name, config.people.keys())),
        };
        return Err(format!("there is no `{name}` under `{section}`{hint}"));
    }
    if policy.tool(tool).is_none() {
        let hint = near::hint(tool, policy.tools().iter().map(|tool| &tool.name));
        let advice = "if that is the point, add `reason: not_granted`";
        return Err(format!("the policy lists no `{tool}` ({advice}){hint}"));
    }
    Ok(())
}

fn describe(
    verdict: Verdict,
    reason: Option<Reason>,
    rule: Option<&Name>,
    tier: Option<Tier>,
) -> String {
    let details = [
        reason.map(|reason| format!("reason: {reason}")),
        rule.map(|rule| format!("rule: {rule}")),
        tier.map(|tier| format!("tier: {tier}")),
    ];
    let details: Vec<_> = details.into_iter().flatten().collect();
    if details.is_empty() {
        verdict.to_string()
    } else {
        format!("{verdict} ({})", details.join(", "))
    }
}
