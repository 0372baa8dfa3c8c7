//! Rules, attached to the tools that they cover.

use std::{collections::HashSet, sync::Arc};

use super::{
    Tool,
    names::{self, Listed},
    tools::check_expression,
};
use crate::{
    config::{Config, Findings, RuleConfig},
    expr::{Expression, Variable, Wanted},
};

pub struct Rule {
    pub config: RuleConfig,
    pub(crate) require: Expression,
}

pub(super) fn attach(
    config: &Config,
    listed: &Listed<'_>,
    tools: &mut [Tool],
    findings: &mut Findings,
) {
    let mut seen = HashSet::new();
    for rule in &config.rules {
        let name: &str = &rule.name;
        names::check(name, &["rules", name], findings);
        if !seen.insert(name) {
            findings.error(&["rules", name], format!("two rules are named `{name}`"));
        }
        if rule.tools.is_empty() {
            findings
                .error(&["rules", name, "tools"], "this rule covers no tool; `\"*\"` covers all");
        }
        let covered = listed.select(&rule.tools, &["rules", name, "tools"], findings);
        let path = ["rules", name, "require"];
        let compiled = super::facts::compile(
            &rule.require,
            &[Variable::Session, Variable::History],
            config,
            &path,
            findings,
        );
        let Some(require) = compiled else { continue };
        let checked: Vec<_> = covered.iter().filter_map(|at| tools.get(*at)).collect();
        check_expression(&require, &checked, Wanted::Condition, &path, findings);
        let rule = Arc::new(Rule { config: rule.clone(), require });
        for at in covered {
            if let Some(tool) = tools.get_mut(at) {
                tool.reads.add(&rule.require);
                tool.rules.push(Arc::clone(&rule));
            }
        }
    }
}
