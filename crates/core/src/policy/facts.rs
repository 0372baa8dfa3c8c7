//! Facts, marks and limits: compiled, checked, and attached to the tools that they concern.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Tool,
    names::{self, Listed},
    tools::check_expression,
};
use crate::{
    Name, Span, Tier,
    config::{Config, FactConfig, Findings, LimitConfig, MarkConfig},
    expr::{Expression, Reads, Variable, Wanted},
    near,
};

pub struct Fact {
    pub config: FactConfig,
    pub(crate) args: Vec<(String, Expression)>,
    pub(crate) each: Option<Expression>,
    pub(crate) value: Option<Expression>,
    pub(crate) as_of: Option<Expression>,
    pub(crate) version: Option<Expression>,
    /// With all that the facts which it builds on read.
    pub(crate) reads: Reads,
    pub(crate) builds_on: BTreeSet<Name>,
}

impl Fact {
    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let others = [&self.each, &self.value, &self.as_of, &self.version].into_iter().flatten();
        self.args.iter().map(|(_, expression)| expression).chain(others)
    }
}

pub struct Mark {
    pub name: Name,
    pub(crate) when: Option<Expression>,
    pub(crate) per: Option<Expression>,
}

pub struct Limit {
    pub config: LimitConfig,
    pub(crate) per: Option<Expression>,
    pub(crate) sum: Option<Expression>,
}

pub(super) type Facts = BTreeMap<Name, Fact>;
pub(super) type Marks = BTreeMap<Name, Arc<Mark>>;

/// Compiles an expression that may read only `args`, `agent`, `now`, `task`, `facts` and these.
pub(super) fn compile(
    source: &str,
    may_read: &[Variable],
    config: &Config,
    path: &[&str],
    findings: &mut Findings,
) -> Option<Expression> {
    let expression = Expression::compile(source).map_err(|why| findings.error(path, why)).ok()?;
    let reads = expression.reads();
    for variable in Variable::RESTRICTED
        .iter()
        .filter(|variable| reads.has(**variable) && !may_read.contains(variable))
    {
        findings.error(path, format!("`{variable}` cannot be read here"));
    }
    for fact in reads.facts.iter().filter(|fact| !config.facts.contains_key(*fact)) {
        findings.error(
            path,
            format!("there is no fact `{fact}`{}", near::hint(fact, config.facts.keys())),
        );
    }
    Some(expression)
}

pub(super) fn facts(
    config: &Config,
    listed: &Listed<'_>,
    tools: &[Tool],
    findings: &mut Findings,
) -> Facts {
    let mut facts = Facts::new();
    for (name, fact) in &config.facts {
        names::check(name, &["facts", name], findings);
        let source = listed.select(&[fact.tool.to_string()], &["facts", name, "tool"], findings);
        source
            .iter()
            .filter_map(|at| tools.get(*at))
            .for_each(|tool| check_source(name, fact, tool, findings));
        let item: &[_] = if fact.each.is_some() { &[Variable::Item] } else { &[] };
        let with_result = [item, &[Variable::Result]].concat();
        let mut part = |source: Option<&String>, may_read: &[Variable], key: &[&str]| {
            let path = [&["facts", &**name], key].concat();
            let expression = compile(source?, may_read, config, &path, findings)?;
            check_expression(&expression, &[], Wanted::Any, &path, findings);
            Some(expression)
        };
        let args = fact
            .args
            .iter()
            .filter_map(|(key, source)| {
                Some((key.clone(), part(Some(source), item, &["args", key])?))
            })
            .collect();
        let mut compiled = Fact {
            config: fact.clone(),
            args,
            each: part(fact.each.as_ref(), &[], &["each"]),
            value: part(fact.value.as_ref(), &with_result, &["value"]),
            as_of: part(fact.as_of.as_ref(), &with_result, &["as_of"]),
            version: part(fact.version.as_ref(), &with_result, &["version"]),
            reads: Reads::default(),
            builds_on: BTreeSet::new(),
        };
        let mut reads = Reads::default();
        compiled.expressions().for_each(|expression| reads.add(expression));
        (compiled.builds_on, compiled.reads) = (reads.facts.clone(), reads);
        facts.insert(name.clone(), compiled);
    }
    let closed: Vec<_> =
        facts.values().map(|fact| with_facts(fact.reads.clone(), &facts)).collect();
    for ((name, fact), reads) in facts.iter_mut().zip(closed) {
        if reads.facts.contains(name) {
            findings.error(&["facts", name], format!("`{name}` is worked out from itself"));
        }
        fact.reads = reads;
    }
    facts
}

fn check_source(name: &str, fact: &FactConfig, tool: &Tool, findings: &mut Findings) {
    if tool.name != fact.tool || tool.actions().any(|action| action.tier != Tier::Read) {
        findings.error(
            &["facts", name, "tool"],
            "a fact is looked up through one tool, of the tier `read`",
        );
    }
    let shape = crate::shape::Shape::of(tool.input_schema());
    for key in fact.args.keys().filter(|key| !shape.allows_property(key)) {
        let hint = near::hint(key, shape.property_names());
        findings.error(
            &["facts", name, "args", key],
            format!("{} has no argument `{key}`{hint}", tool.name),
        );
    }
}

/// Adds what the facts that it names read, and so on.
pub(super) fn with_facts(mut reads: Reads, facts: &Facts) -> Reads {
    loop {
        let named = reads.facts.clone();
        named.iter().filter_map(|name| facts.get(name)).for_each(|fact| reads.merge(&fact.reads));
        if reads.facts == named {
            return reads;
        }
    }
}

pub(super) fn attach_limits(
    config: &Config,
    listed: &Listed<'_>,
    tools: &mut [Tool],
    findings: &mut Findings,
) {
    let mut seen = BTreeSet::new();
    for limit in &config.limits {
        let name: &str = &limit.name;
        names::check(name, &["limits", name], findings);
        if !seen.insert(name) || limit.tools.is_empty() || limit.window == Span::ZERO {
            findings.error(
                &["limits", name],
                "a limit needs a name of its own, some tools and a window longer than 0s",
            );
        }
        let covered = listed.select(&limit.tools, &["limits", name, "tools"], findings);
        let mut part = |source: &Option<String>, wanted, key| {
            checked(
                source,
                &[],
                wanted,
                &["limits", name, key],
                (config, tools, &covered),
                findings,
            )
        };
        let limit = Arc::new(Limit {
            config: limit.clone(),
            per: part(&limit.per, Wanted::Key, "per"),
            sum: part(&limit.sum, Wanted::Amount, "sum"),
        });
        each_covered(tools, &covered, |tool| {
            limit.per.iter().chain(&limit.sum).for_each(|expression| tool.reads.add(expression));
            tool.limits.push(Arc::clone(&limit));
        });
    }
}

/// Only marks that a rule reads or a task type requires are kept. A tool's name is a mark too.
pub(super) fn attach_marks(
    config: &Config,
    listed: &Listed<'_>,
    tools: &mut [Tool],
    findings: &mut Findings,
) -> Marks {
    let mut wanted: BTreeMap<Name, Vec<String>> = BTreeMap::new();
    for rule in tools.iter().flat_map(|tool| &tool.rules) {
        for mark in &rule.require.reads().marks {
            wanted.entry(mark.clone()).or_insert_with(|| {
                ["rules", &rule.config.name, "require"].map(String::from).into()
            });
        }
    }
    for (name, kind) in &config.task_types {
        for mark in &kind.requires {
            let path = ["task_types", name, "requires", mark];
            if config.history.get(mark).is_some_and(|mark| mark.per.is_some()) {
                findings.error(&path, "required work cannot have `per`");
            }
            wanted.insert(mark.clone(), path.map(String::from).into());
        }
    }
    for name in config.history.keys().filter(|name| !wanted.contains_key(*name)) {
        findings.warning(
            &["history", name],
            format!("nothing reads `history.{name}`, so it is not kept"),
        );
    }
    let mut marks = Marks::new();
    for (name, used_at) in wanted {
        let of_tool = MarkConfig { tools: vec![name.to_string()], when: None, per: None };
        let (mark, path) = match config.history.get(&name) {
            Some(mark) => (mark, vec!["history", &*name, "tools"]),
            None if !tools.iter().any(|tool| tool.name == name) => {
                let known = config.history.keys().chain(tools.iter().map(|tool| &tool.name));
                let hint = near::hint(&name, known);
                let path: Vec<_> = used_at.iter().map(String::as_str).collect();
                findings.error(
                    &path,
                    format!("`{name}` is neither under `history` nor a listed tool{hint}"),
                );
                continue;
            }
            None => (&of_tool, used_at.iter().map(String::as_str).collect()),
        };
        let covered = listed.select(&mark.tools, &path, findings);
        let mut part = |source, may_read, wanted, key| {
            checked(
                source,
                may_read,
                wanted,
                &["history", &name, key],
                (config, tools, &covered),
                findings,
            )
        };
        let (when, per) = (
            part(&mark.when, &[Variable::Result], Wanted::Condition, "when"),
            part(&mark.per, &[], Wanted::Key, "per"),
        );
        let mark = Arc::new(Mark { name: name.clone(), when, per });
        each_covered(tools, &covered, |tool| {
            mark.when.iter().chain(&mark.per).for_each(|expression| tool.reads.add(expression));
            tool.marks.push(Arc::clone(&mark));
        });
        marks.insert(name, mark);
    }
    marks
}

/// Completes what each tool's calls need in scope, and checks that against the tool's schema.
pub(super) fn close_reads(
    facts: &Facts,
    marks: &Marks,
    tools: &mut [Tool],
    findings: &mut Findings,
) {
    for tool in tools {
        for mark in tool.reads.marks.clone().iter().filter_map(|name| marks.get(name)) {
            if let Some(per) = &mark.per {
                check_expression(
                    per,
                    &[tool],
                    Wanted::Key,
                    &["history", &mark.name, "per"],
                    findings,
                );
                tool.reads.add(per);
            }
        }
        tool.reads.facts.extend(tool.config.record.clone());
        tool.reads = with_facts(std::mem::take(&mut tool.reads), facts);
        for (name, fact) in tool.reads.facts.iter().filter_map(|name| facts.get_key_value(name)) {
            fact.expressions().for_each(|expression| {
                check_expression(expression, &[tool], Wanted::Any, &["facts", name], findings)
            });
        }
    }
}

fn checked(
    source: &Option<String>,
    may_read: &[Variable],
    wanted: Wanted,
    path: &[&str],
    (config, tools, covered): (&Config, &[Tool], &[usize]),
    findings: &mut Findings,
) -> Option<Expression> {
    let expression = compile(source.as_ref()?, may_read, config, path, findings)?;
    let covered: Vec<_> = covered.iter().filter_map(|at| tools.get(*at)).collect();
    check_expression(&expression, &covered, wanted, path, findings);
    Some(expression)
}

fn each_covered(tools: &mut [Tool], covered: &[usize], mut attach: impl FnMut(&mut Tool)) {
    covered.iter().for_each(|at| tools.get_mut(*at).into_iter().for_each(&mut attach));
}
