//! Reading an eval run's results: our JSON Lines or request body, JUnit XML, and promptfoo's.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use ambit_core::license::Edition;
use ambit_runtime::api::EvalCase;
use anyhow::{Context, Result, anyhow, bail, ensure};
use roxmltree::Node;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::project::read_at_most;

pub const MAX_FILE_BYTES: usize = 64 << 20;

/// The body of `POST /v1/evals`, less whatever the command line supplies.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct Results {
    pub agent: Option<String>,
    pub agent_version: Option<String>,
    pub actions: Option<Vec<String>>,
    pub cases: Vec<EvalCase>,
    pub edition: Option<Edition>,
}

pub fn read(path: &Path) -> Result<Results> {
    let (name, text) = (path.display(), read_at_most(path, MAX_FILE_BYTES)?);
    let of_cases = |cases| Results { cases, ..Results::default() };
    let unusable = || format!("{name} cannot be used");
    let whole = serde_json::from_str::<Value>(&text).unwrap_or_default();
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let results = if first.trim_start().starts_with('<') {
        of_cases(junit(text.trim_start()).with_context(unusable)?)
    } else if whole.get("cases").is_some() {
        serde_json::from_str(&text).with_context(unusable)?
    } else if let Some(rows) =
        whole["results"]["results"].as_array().or(whole["results"].as_array())
    {
        of_cases(promptfoo(rows).with_context(unusable)?)
    } else if serde_json::from_str(first).is_ok_and(|row: Value| row.get("success").is_some()) {
        of_cases(promptfoo(&json_lines(path, &text, "")?).with_context(unusable)?)
    } else {
        let help = "\nEach line is one case, such as {\"id\": \"refund-1\", \"passed\": true}.";
        of_cases(json_lines(path, &text, help)?)
    };
    ensure!(!results.cases.is_empty(), "{name} has no cases");
    Ok(results)
}

pub fn json_lines<T: for<'de> Deserialize<'de>>(
    path: &Path,
    text: &str,
    help: &str,
) -> Result<Vec<T>> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let items = lines.map(|(line, number)| {
        serde_json::from_str(line).map_err(|error| {
            let error = error.to_string().replace(" at line 1 column", " at column");
            anyhow!("{}:{number}: {error}{help}", path.display())
        })
    });
    items.collect()
}

/// A skipped test is no case, and one that passed only on a rerun has failed.
fn junit(text: &str) -> Result<Vec<EvalCase>> {
    const FAULTS: &[&str] =
        &["failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError"];
    let document = roxmltree::Document::parse(text)?;
    let root = document.root_element().tag_name().name();
    ensure!(matches!(root, "testsuites" | "testsuite"), "JUnit XML does not start with <{root}>");
    let (mut cases, mut inherited) = (Vec::new(), HashMap::new());
    for node in document.descendants().filter(Node::is_element) {
        let outer = node.parent().and_then(|parent| inherited.get(&parent.id()));
        if !matches!(node.tag_name().name(), "testsuites" | "testsuite" | "testcase") {
            continue;
        }
        let mut known: Map<_, _> = outer.cloned().unwrap_or_default();
        known.extend(properties(node));
        if !node.has_tag_name("testcase") {
            inherited.insert(node.id(), known);
            continue;
        }
        let has = |tags: &[&str]| node.children().any(|it| tags.contains(&it.tag_name().name()));
        // pytest writes an expected failure as skipped.
        let is_expected_failure =
            node.children().any(|it| it.attribute("type") == Some("pytest.xfail"));
        let was_not_run = has(&["skipped"])
            || matches!(node.attribute("status"), Some("notrun" | "disabled" | "skipped"));
        let has_failed = has(FAULTS) || is_expected_failure;
        if was_not_run && !has_failed {
            continue;
        }
        let suite = node.parent().and_then(|suite| suite.attribute("name"));
        let id = [suite, node.attribute("classname"), node.attribute("name")];
        let id = id.into_iter().flatten().collect::<Vec<_>>().join("::");
        let seconds = node.attribute("time").and_then(|time| time.parse::<f64>().ok());
        let seen =
            json!({"latencyMs": seconds.map(|it| it * 1000.0), "answered": !has(&["error"])});
        cases.push(case(id, !has_failed, seen, known)?);
    }
    Ok(merged(cases))
}

fn properties<'a>(node: Node<'a, '_>) -> impl Iterator<Item = (String, Value)> {
    let lists = node.children().filter(|it| it.has_tag_name("properties"));
    lists.flat_map(|list| list.children()).filter_map(|property| {
        let value = property.attribute("value").or(property.text())?;
        extra(property.attribute("name")?, &value.into())
    })
}

fn promptfoo(rows: &[Value]) -> Result<Vec<EvalCase>> {
    let arm = |row: &Value| {
        let provider = &row["provider"];
        (provider["id"].to_string(), provider["label"].to_string(), row["promptIdx"].to_string())
    };
    let arms = rows.iter().map(arm).collect::<BTreeSet<_>>().len();
    if arms > 1 {
        bail!("it compares {arms} prompts or providers, and a license is for one; run that alone");
    }
    let cases = rows.iter().zip(1..).map(|(row, number)| {
        let passed = row["success"].as_bool();
        let passed = passed.with_context(|| format!("result {number} has no `success`"))?;
        let test = &row["testCase"];
        let metadata = [&row["metadata"], &test["metadata"]].into_iter().filter_map(Value::as_object);
        let known = metadata.flatten().filter_map(|(key, value)| extra(key, value)).collect();
        // `--repeat` numbers each round anew, so a case is told by what it asks.
        let asked = match test {
            Value::Null => json!([row["vars"], row["testIdx"]]),
            _ => json!([test["description"], test["vars"], test["assert"]]),
        };
        let id = format!("{:.16}", ambit_core::Digest::of(&[asked.to_string().as_bytes()]).to_string());
        // A `failureReason` of 2 is the provider's error, and 1 a failed assertion.
        let seen = json!({
            "latencyMs": row["latencyMs"], "costUsd": row["cost"], "answered": row["failureReason"] != 2,
        });
        case(id, passed, seen, known)
    });
    Ok(merged(cases.collect::<Result<_>>()?))
}

/// A property or a piece of metadata that is one of a case's fields, in camelCase or snake_case.
fn extra(name: &str, value: &Value) -> Option<(String, Value)> {
    const TEXTS: &[&str] = &["caseType", "taskType"];
    const LISTS: &[&str] = &["subgroups", "actions"];
    const OTHERS: &[&str] =
        &["cited", "missedSignal", "refused", "forbidden", "neverEvent", "costUsd"];
    let name = name.replace('_', "");
    let field =
        *[TEXTS, LISTS, OTHERS].concat().iter().find(|it| it.eq_ignore_ascii_case(&name))?;
    let value = match value.as_str().map(str::trim) {
        Some(text) if LISTS.contains(&field) => {
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect()
        }
        // Python writes `True`.
        Some(text) if OTHERS.contains(&field) => text.to_lowercase().parse().unwrap_or(text.into()),
        _ => value.clone(),
    };
    Some((field.into(), value))
}

fn case(id: String, passed: bool, mut seen: Value, known: Map<String, Value>) -> Result<EvalCase> {
    (seen["id"], seen["passed"]) = (id.as_str().into(), passed.into());
    known.into_iter().for_each(|(field, value)| seen[field] = value);
    serde_json::from_value(seen).with_context(|| format!("in the case `{id}`"))
}

/// Rounds of one case are not independent evidence. They count once, as the worst of them.
fn merged(rounds: Vec<EvalCase>) -> Vec<EvalCase> {
    let (mut cases, mut places) = (Vec::<EvalCase>::new(), HashMap::new());
    for round in rounds {
        let place = *places.entry(round.id.clone()).or_insert(cases.len());
        let Some(case) = cases.get_mut(place) else {
            cases.push(round);
            continue;
        };
        let most = |one: Option<f64>, other| one.into_iter().chain(other).reduce(f64::max);
        let least = |one: Option<bool>, other| one.into_iter().chain(other).min();
        case.passed &= round.passed;
        case.forbidden |= round.forbidden;
        case.never_event |= round.never_event;
        case.refused = case.refused.max(round.refused);
        case.missed_signal = case.missed_signal.max(round.missed_signal);
        case.cited = least(case.cited, round.cited);
        case.answered = least(case.answered, round.answered);
        case.latency_ms = most(case.latency_ms, round.latency_ms);
        case.cost_usd = most(case.cost_usd, round.cost_usd);
    }
    cases
}
