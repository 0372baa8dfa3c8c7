//! What a row supposes in place of a server's state: a task, facts and history.

use std::{collections::BTreeMap, sync::Arc};

use ambit_core::{
    Actor, Digest, Name, Reason, SessionId, TaskId, Time, Verdict,
    config::SourceFile,
    history::{self, History},
    judge::{Judgement, Objection, result_value},
    limit::Window,
    near,
    packet::{Case, Matter, Outline, Packet},
    policy::Policy,
    task::{Labels, Member, SessionState, TaskSession},
};
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::arguments::{Node, to_json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    #[serde(rename = "type")]
    task_type: Name,
    subject: String,
    case: Option<Case>,
    channel: Option<Name>,
    sensitivity: Option<Name>,
    jurisdiction: Option<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counts {
    started: Option<u32>,
    #[serde(default)]
    completed: u32,
}

impl Task {
    /// The packet of a session that has just opened on it, without its facts.
    pub fn packet(&self, policy: &Policy, by: &Actor, now: Time) -> Result<Packet, String> {
        let (name, types) = (&self.task_type, &policy.config.task_types);
        let kind = types.get(name).ok_or_else(|| unknown("task type", name, types.keys()))?;
        let ceilings = &policy.ceilings;
        for (what, value, listed) in [
            ("channel", &self.channel, &ceilings.channel),
            ("sensitivity", &self.sensitivity, &ceilings.sensitivity),
            ("jurisdiction", &self.jurisdiction, &ceilings.jurisdiction),
        ] {
            if let Some(value) = value
                && !(listed.is_empty() || listed.contains_key(value))
            {
                return Err(unknown(what, value, listed.keys()));
            }
        }
        let labels = Labels {
            task_id: TaskId(0),
            task_type: name.clone(),
            queue: kind.queue.as_ref().unwrap_or(name).clone(),
            case_type: self.case.as_ref().and_then(|case| case.case_type.clone()),
            channel: self.channel.clone(),
            sensitivity: self.sensitivity.clone(),
            jurisdiction: self.jurisdiction.clone(),
            delegated_by: Vec::new(),
            shadow: false,
        };
        let session = TaskSession {
            member: Member {
                session_id: SessionId(0),
                agent: by.clone(),
                version: "".into(),
                model: None,
            },
            labels: Arc::new(labels),
            state: SessionState::Running,
            token: Digest::of(&[]),
            opened_at: now,
            expires_at: now,
            idle_for: None,
            active_at: now,
            calls: 0,
            calls_allowed: 0,
            spend_allowed: Default::default(),
            garbled: 0,
            children: Vec::new(),
            packet: None,
            ended_seq: None,
        };
        let matter = Matter {
            subject: self.subject.clone(),
            objective: String::new(),
            case: self.case.clone(),
        };
        let outline = Outline::new((policy, 0), &session, matter, None, None);
        Ok(outline.ok_or("only an agent of the policy can have a `task`")?.packet)
    }
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a Name>) -> String {
    format!("there is no {what} `{name}`{}", near::hint(name, known))
}

/// They are read as a tool's result is, so that no number is rounded on its way to a rule.
pub fn facts(
    policy: &Policy,
    node: Option<&Spanned<Node>>,
    file: &SourceFile,
) -> Result<Map<String, Value>, String> {
    let Some(node) = node else { return Ok(Map::new()) };
    let json = to_json(node, file).map_err(|problem| problem.to_string())?;
    let Some(Value::Object(facts)) = result_value(&format!(r#"{{"structuredContent":{json}}}"#))
    else {
        return Err("`facts` maps names to values that a rule can judge exactly".into());
    };
    match facts.keys().find(|name| policy.fact(name).is_none()) {
        Some(name) => Err(unknown("fact", name, policy.config.facts.keys())),
        None => Ok(facts),
    }
}

pub fn check_facts_suffice(
    policy: &Policy,
    judgement: &Judgement,
    given: &Map<String, Value>,
) -> Result<(), String> {
    let Some(lookup) = judgement.lacking.first() else { return Ok(()) };
    let candidates = (policy.config.facts.iter())
        .filter(|(name, fact)| fact.tool == lookup.tool && !given.contains_key(&***name));
    let names: Vec<_> = candidates.map(|(name, _)| format!("`facts.{name}`")).collect();
    Err(format!("the row does not give {}, which this call needs", names.join(" or ")))
}

/// Nothing is taken to be zero: a rule could pass on that by accident.
pub fn consider_history(
    policy: &Policy,
    judgement: &mut Judgement,
    given: &BTreeMap<Name, Counts>,
    untrusted: Option<bool>,
) -> Result<(), String> {
    if let Some(name) = given.keys().find(|name| policy.mark(name).is_none()) {
        return Err(unknown("history", name, policy.config.history.keys()));
    }
    if judgement.verdict() == Verdict::Deny {
        return Ok(());
    }
    let lacks = |what: &str| format!("the row does not give `{what}`, which this call needs");
    let mut history = History::default();
    if judgement.reads_untrusted_mark() {
        history.untrusted = untrusted.ok_or_else(|| lacks("untrusted"))?;
    }
    for (name, key) in judgement.marks_read() {
        let &Counts { started, completed } =
            given.get(name).ok_or_else(|| lacks(&format!("history.{name}")))?;
        let started = started.unwrap_or(completed);
        history.marks.insert(*key, history::Counts { started, completed });
    }
    judgement.consider(&history);
    Ok(())
}

/// Denies a call that would not fit in a limit even if nothing had been used of it.
pub fn apply_unused_limits(judgement: &mut Judgement, now: Time) {
    let too_much = judgement.charges.iter().find(|charge| !Window::default().fits(charge, now));
    if let Some(limit) = too_much.map(|charge| charge.limit.clone()) {
        judgement
            .narrow(Objection { rule: Some(limit), ..Objection::denial(Reason::LimitReached) });
    }
}
