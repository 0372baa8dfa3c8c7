//! What a tool's expressions say of a call: its action, subject, rules, `once`, limits and marks.

use std::sync::Arc;

use serde_json::json;

use super::{Judgement, Objection, Offence, Situation, facts};
use crate::{
    Amount, Key, Name, Reason, Verdict,
    config::{Otherwise, RuleConfig},
    expr::{Expression, Scope, Variable},
    history::History,
    limit::Charge,
    policy::{Action, Mark, Policy, Rule, Tool},
};

/// What is left to be worked out once the session's history, or the call's result, is known.
pub struct Later {
    scope: Scope,
    rules: Vec<Arc<Rule>>,
    /// The marks that those rules read.
    read: Vec<(Name, Key)>,
    /// The marks that this call leaves.
    left: Vec<(Key, Arc<Mark>)>,
}

impl std::fmt::Debug for Later {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Later").field("read", &self.read).finish_non_exhaustive()
    }
}

impl Judgement {
    pub fn reads_history(&self) -> bool {
        self.later.iter().any(|later| !later.rules.is_empty())
    }

    /// The marks that `consider` will read.
    pub fn marks_read(&self) -> impl Iterator<Item = &(Name, Key)> {
        self.later.iter().flat_map(|later| &later.read)
    }

    pub fn reads_untrusted_mark(&self) -> bool {
        let mut rules = self.later.iter().flat_map(|later| &later.rules);
        rules.any(|rule| rule.require.reads().has(Variable::Session))
    }

    /// Applies the rules that read history. Admit does this, since only there do calls have an order.
    pub fn consider(&mut self, history: &History) {
        for later in self.later.clone().iter().filter(|later| !later.rules.is_empty()) {
            let marks = later
                .read
                .iter()
                .map(|(name, key)| (name.to_string(), json!(history.counts(*key))));
            let variables = [
                ("history", marks.collect()),
                ("session", json!({ "untrusted": history.untrusted })),
            ];
            later.rules.iter().for_each(|rule| {
                self.apply_rule(rule, || later.scope.is_true_with(&rule.require, &variables))
            });
        }
    }

    pub fn marks(&self) -> impl Iterator<Item = Key> {
        self.later.first().into_iter().flat_map(|later| &later.left).map(|(key, _)| *key)
    }

    /// The marks for which the call counts as completed, given its MCP result.
    pub fn completed_marks(&self, result: &str) -> Vec<Key> {
        let Some(later) = self.later.first() else { return Vec::new() };
        let result = std::cell::LazyCell::new(|| {
            facts::result_value(result).map(|value| [("result", value)])
        });
        let is_met = |when: &Expression| {
            !when.reads().has(Variable::Result)
                || result
                    .as_ref()
                    .is_some_and(|result| later.scope.is_true_with(when, result) == Ok(true))
        };
        later
            .left
            .iter()
            .filter(|(_, mark)| mark.when.as_ref().is_none_or(is_met))
            .map(|(key, _)| *key)
            .collect()
    }

    fn apply_rule(&mut self, rule: &Rule, is_met: impl FnOnce() -> Result<bool, String>) {
        let RuleConfig { name, otherwise, message, .. } = &rule.config;
        // An earlier denial must not hide a never-event.
        if self.verdict() == Verdict::Deny && *otherwise != Otherwise::Quarantine {
            return;
        }
        let named = |objection| Objection { rule: Some(name.clone()), ..objection };
        let unmet = |verdict| {
            named(Objection { detail: message.clone(), ..Objection::new(verdict, Reason::Rule) })
        };
        match (is_met(), otherwise) {
            (Ok(true), _) => {}
            (Err(why), _) => self.narrow(named(rule_error(why))),
            (Ok(false), Otherwise::Quarantine) => {
                self.offence.get_or_insert(Offence::NeverEvent { rule: name.clone() });
                self.narrow(unmet(Verdict::Deny));
            }
            (Ok(false), Otherwise::Deny) => self.narrow(unmet(Verdict::Deny)),
            // An approver should see the rule even where the tier would have held the call anyway.
            (Ok(false), Otherwise::Hold) if self.reason() == Some(Reason::NeedsApproval) => {
                self.objection = Some(unmet(Verdict::Hold));
            }
            (Ok(false), Otherwise::Hold) => self.narrow(unmet(Verdict::Hold)),
        }
    }
}

pub(super) fn rule_error(detail: String) -> Objection {
    Objection::denial(Reason::RuleError).because(detail)
}

pub(super) fn action<'t>(tool: &'t Tool, scope: &Scope) -> Result<&'t Action, Objection> {
    let mut strictest: Option<&Action> = None;
    for (when, action) in &tool.conditional_actions {
        let failed = |why| rule_error(format!("the condition of `{}`: {why}", action.name));
        if scope.is_true(when).map_err(failed)?
            && strictest.is_none_or(|s| (action.tier, action.review) > (s.tier, s.review))
        {
            strictest = Some(action);
        }
    }
    Ok(strictest.unwrap_or(&tool.plain_action))
}

/// Refuses a call that is about someone other than its task's subject.
pub(super) fn subject(
    tool: &Tool,
    scope: &Scope,
    situation: &Situation<'_>,
) -> Result<Option<Key>, Objection> {
    let Some(expression) = &tool.subject else { return Ok(None) };
    let subject =
        scope.key(expression).map_err(|why| rule_error(format!("the tool's `subject`: {why}")))?;
    if situation
        .packet
        .is_some_and(|packet| json!(packet.matter.subject).to_string().as_bytes() != subject)
    {
        return Err(Objection::denial(Reason::OutOfScope)
            .because("this call is about someone other than the task's subject".into()));
    }
    Ok(Some((situation.key)("subject", &[&subject])))
}

pub(super) fn apply(
    judgement: &mut Judgement,
    policy: &Policy,
    tool: &Tool,
    scope: Scope,
    situation: &Situation<'_>,
) -> Result<(), Objection> {
    let is_later = |rule: &&Arc<Rule>| {
        [Variable::History, Variable::Session].iter().any(|v| rule.require.reads().has(*v))
    };
    for rule in tool.rules.iter().filter(|rule| !is_later(rule)) {
        judgement.apply_rule(rule, || scope.is_true(&rule.require));
    }
    let value = |expression: Option<&Expression>, what: &dyn Fn() -> String| {
        expression
            .map(|expression| scope.key(expression))
            .transpose()
            .map_err(|why| rule_error(format!("{}: {why}", what())))
    };
    judgement.once = value(tool.once.as_deref(), &|| "the tool's `once`".into())?;
    for limit in &tool.limits {
        let (config, what) = (&limit.config, || format!("the limit `{}`", limit.config.name));
        let amount = limit
            .sum
            .as_ref()
            .map_or(Ok(Amount::ONE), |sum| scope.amount(sum))
            .map_err(|why| rule_error(format!("{}: {why}", what())))?;
        let key = (situation.key)(
            "limit",
            &[config.name.as_bytes(), &value(limit.per.as_ref(), &what)?.unwrap_or_default()],
        );
        // Each agent of a chain is judged, and the call is charged once, at the most that any owes.
        if let Some(charge) = judgement.charges.iter_mut().find(|charge| charge.key == key) {
            charge.amount = charge.amount.max(amount);
        } else {
            judgement.charges.push(Charge {
                limit: config.name.clone(),
                key,
                amount,
                max: config.max,
                window: config.window,
            });
        }
    }
    let key = |mark: &Mark| {
        let per = value(mark.per.as_ref(), &|| format!("`history.{}`", mark.name))?;
        Ok(mark_key(situation.key, &mark.name, &per.unwrap_or_default()))
    };
    let mut left = Vec::new();
    for mark in &tool.marks {
        let when = mark.when.as_ref().filter(|when| !when.reads().has(Variable::Result));
        if when
            .map_or(Ok(true), |when| scope.is_true(when))
            .map_err(|why| rule_error(format!("`history.{}`: {why}", mark.name)))?
        {
            left.push((key(mark)?, Arc::clone(mark)));
        }
    }
    let read = tool
        .reads
        .marks
        .iter()
        .filter_map(|name| policy.mark(name))
        .map(|mark| Ok((mark.name.clone(), key(mark)?)));
    let read = read.collect::<Result<Vec<_>, Objection>>()?;
    let rules: Vec<_> = tool.rules.iter().filter(is_later).cloned().collect();
    if !rules.is_empty() || !left.is_empty() {
        judgement.later.push(Arc::new(Later { scope, rules, read, left }));
    }
    Ok(())
}

/// `per` is empty for a mark that has none.
pub fn mark_key(key: super::Keyed<'_>, mark: &str, per: &[u8]) -> Key {
    key("mark", &[mark.as_bytes(), per])
}
