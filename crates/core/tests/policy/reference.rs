//! A naive judge, written from the manual. It uses nothing of `ambit_core`.

pub const TIERS: [&str; 6] = ["read", "draft", "reversible", "external", "irreversible", "rules"];
pub const LEVELS: [&str; 4] = ["observe", "draft", "propose", "act"];
pub const VERDICTS: [&str; 4] = ["deny", "hand_over", "hold", "run"];
pub const PEOPLE: [&str; 3] = ["ana", "bo", "cy"];
pub const TOOLS: [&str; 4] = ["s_get_a", "s_get_b", "s_put_a", "s_put_b"];
pub const NAMES: [&str; 8] =
    ["s_get_a", "s_get_b", "s_put_a", "s_put_b", "*", "s_get_*", "s_put_*", "*_a"];

const TABLE: [[&str; 4]; 6] = [
    ["run", "run", "run", "run"],
    ["deny", "run", "run", "run"],
    ["deny", "deny", "hold", "run"],
    ["deny", "deny", "hold", "hold"],
    ["deny", "deny", "hand_over", "hand_over"],
    ["deny", "deny", "deny", "deny"],
];

#[derive(Clone, Debug)]
pub enum Condition {
    AtMost(i64),
    Urgent,
    HasAmount,
    Not(Box<Condition>),
    Both(Box<Condition>, Box<Condition>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub tier: usize,
    pub actions: Vec<(Condition, usize)>,
    pub approvers: Option<Vec<&'static str>>,
    pub approvals: u8,
    pub passkey: Option<bool>,
    pub once: bool,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub tools: &'static str,
    pub require: Condition,
    pub holds: bool,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub entries: Vec<(&'static str, Entry)>,
    pub rules: Vec<Rule>,
    pub level: usize,
    pub grants: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub enum Amount {
    Absent,
    Number(i64),
    Text,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub tool: &'static str,
    pub amount: Amount,
    pub urgent: Option<bool>,
    pub licensed: bool,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub verdict: String,
    pub reason: Option<String>,
    /// For a call that waits: who may approve, how many, and whether with a passkey.
    pub terms: Option<(Vec<String>, u8, bool)>,
}

fn covers(name: &str, tool: &str) -> bool {
    match name.split_once('*') {
        Some((start, end)) => tool.starts_with(start) && tool.ends_with(end),
        None => name == tool,
    }
}

/// `None` is an error. As in CEL, `false && error` is false in either order.
fn truth(condition: &Condition, call: &Call) -> Option<bool> {
    match (condition, call.amount) {
        (Condition::AtMost(most), Amount::Number(amount)) => Some(amount <= *most),
        (Condition::AtMost(_), _) => None,
        (Condition::Urgent, _) => call.urgent,
        (Condition::HasAmount, amount) => Some(!matches!(amount, Amount::Absent)),
        (Condition::Not(inner), _) => truth(inner, call).map(|truth| !truth),
        (Condition::Both(one, other), _) => match (truth(one, call), truth(other, call)) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), Some(true)) => Some(true),
            _ => None,
        },
    }
}

pub fn answer(model: &Model, call: &Call) -> Answer {
    let denied =
        |reason: &str| Answer { verdict: "deny".into(), reason: Some(reason.into()), terms: None };
    let mut entries: Vec<_> =
        model.entries.iter().filter(|(name, _)| covers(name, call.tool)).collect();
    entries.sort_by_key(|(name, entry)| (*name == call.tool, entry.tier));
    let granted = model.grants.iter().any(|name| covers(name, call.tool));
    let Some((_, entry)) = entries.last().filter(|_| granted) else { return denied("not_granted") };
    if matches!(call.amount, Amount::Text) {
        return denied("invalid_arguments");
    }
    let mut matched = Vec::new();
    for (when, tier) in &entry.actions {
        match truth(when, call) {
            None => return denied("rule_error"),
            Some(true) => matched.push(*tier),
            Some(false) => {}
        }
    }
    let tier = matched.into_iter().max().unwrap_or(entry.tier);
    let (mut verdict, mut reason) = match TABLE[tier][model.level] {
        "deny" => return denied("above_level"),
        "hand_over" => ("hand_over", Some("person_only")),
        "hold" => ("hold", Some("needs_approval")),
        _ if !call.licensed && TABLE[tier][2] == "hold" => ("hold", Some("no_eval_run")),
        _ => ("run", None),
    };
    for rule in model.rules.iter().filter(|rule| covers(rule.tools, call.tool)) {
        match truth(&rule.require, call) {
            None => return denied("rule_error"),
            Some(false) if !rule.holds => return denied("rule"),
            Some(false) if verdict != "hand_over" => (verdict, reason) = ("hold", Some("rule")),
            Some(_) => {}
        }
    }
    if entry.once && matches!(call.amount, Amount::Absent) {
        return denied("rule_error");
    }
    let approvers = entry.approvers.clone().unwrap_or(PEOPLE.into()).into_iter().map(String::from);
    let passkey = entry.passkey.unwrap_or(TIERS[tier] == "irreversible");
    let terms = (verdict != "run").then(|| (approvers.collect(), entry.approvals, passkey));
    Answer { verdict: verdict.into(), reason: reason.map(String::from), terms }
}
