//! A tool with `classify` gets one action for each effect, as if the policy had spelt them out.

use std::{collections::BTreeSet, sync::Arc};

use ambit_commands::Access;

use super::{Action, Tool, facts, tools::check_expression};
use crate::{
    Name, Tier,
    classify::{Classifier, Folder, Language, NOT_UNDERSTOOD, action_of},
    config::{ClassifyConfig, Config, Findings},
    expr::{Expression, Variable, Wanted},
};

pub(super) fn attach(config: &Config, tools: &mut [Tool], findings: &mut Findings) {
    for tool in tools {
        let Some(classify) = tool.config.classify.clone() else { continue };
        if tool.config.tier < Tier::External {
            let why = "with `classify`, this is the tier of what is not understood, which must \
                       wait for a person; make it `external` or stricter";
            findings.error(&["tools", &tool.name, "tier"], why);
        }
        let classifier = compile(&classify, config, tool, findings);
        add_actions(tool, &classifier);
        tool.classifier = Some(classifier);
    }
}

fn compile(
    classify: &ClassifyConfig,
    config: &Config,
    tool: &mut Tool,
    findings: &mut Findings,
) -> Classifier {
    let ClassifyConfig { shell, sql, read, edit, delete, project, cwd, home } = classify;
    let name = tool.name.clone();
    if [shell, sql, read, edit, delete].iter().all(|text| text.is_none()) {
        let why = "say what to classify: `shell`, `sql`, `read`, `edit` or `delete`";
        findings.error(&["tools", &name, "classify"], why);
    }
    let mut compile = |key: &str, source: &str| {
        let path = ["tools", &name, "classify", key];
        let expression = facts::compile(source, &[], config, &path, findings)?;
        if !expression.reads().facts.is_empty() || expression.reads().has(Variable::Effect) {
            findings.error(&path, "this is told by the arguments, not by `facts` or `effect`");
        }
        check_expression(&expression, &[&*tool], Wanted::Key, &path, findings);
        tool.reads.add(&expression);
        Some(expression)
    };
    let texts = [
        ("shell", Language::Shell, shell),
        ("sql", Language::Sql, sql),
        ("read", Language::Path(Access::Read), read),
        ("edit", Language::Path(Access::Edit), edit),
        ("delete", Language::Path(Access::Delete), delete),
    ];
    let texts = (texts.into_iter())
        .filter_map(|(key, language, source)| Some((language, compile(key, source.as_ref()?)?)))
        .collect();
    let mut folder = |key, source: &Option<String>| match source.as_ref()? {
        path if path.starts_with('/') => Some(Folder::Fixed(path.clone())),
        source => compile(key, source).map(|expression| Folder::Given(expression.into())),
    };
    let (project, cwd) = (folder("project", project), folder("cwd", cwd));
    Classifier { texts, project, cwd, home: folder("home", home) }
}

/// An action that the policy spells out itself takes the place of the one of that name.
fn add_actions(tool: &mut Tool, classifier: &Classifier) {
    let named = |action: &str| Name::from(format!("{}.{action}", tool.name));
    let effects = classifier.texts.iter().flat_map(|(language, _)| language.effects());
    for effect in effects.collect::<BTreeSet<_>>() {
        let (kind, tier) = action_of(*effect);
        let when = Expression::compile(&format!("effect.kind == '{kind}'"));
        if let (Some(tier), Ok(when), false) = (tier, when, tool.config.actions.contains_key(kind))
        {
            let action = Action { name: named(kind), tier, review: tool.config.review };
            tool.conditional_actions.push((Arc::new(when), action));
        }
    }
    tool.plain_action.name = named(NOT_UNDERSTOOD);
}

/// Once every rule, limit and fact is attached.
pub(super) fn check_readers(tools: &[Tool], findings: &mut Findings) {
    let lacks = |tool: &&Tool| tool.reads.has(Variable::Effect) && tool.classifier.is_none();
    for Tool { name, .. } in tools.iter().filter(lacks) {
        let why =
            format!("something that covers `{name}` reads `effect`, and it has no `classify`");
        findings.error(&["tools", name], why);
    }
}
