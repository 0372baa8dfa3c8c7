//! The tools that a policy lists, each with its tier, actions and approvers.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Rule,
    facts::{self, Limit, Mark},
    names::{self, Catalog},
};
use crate::{
    Name, Role, Tier,
    approval::{Proof, Terms},
    arguments::Schema,
    config::{Config, Findings, ToolConfig},
    expr::{Expression, Reads, Wanted},
    judge::{Operation, Target},
    pattern,
    review::Mode,
    tool::Definition,
};

/// Ambit's own tools are named so.
const RESERVED_PREFIX: &str = "ambit_";

pub struct Action {
    /// The tool's name, or `TOOL.ACTION` for one told apart by its arguments.
    pub name: Name,
    pub tier: Tier,
    pub review: Option<Mode>,
}

impl Action {
    /// By its whole name or a pattern, or by its own name without the tool's.
    pub fn is_named(&self, name: &str) -> bool {
        pattern::matches(name, &self.name)
            || self.name.split_once('.').is_some_and(|(_, own)| own == name)
    }
}

pub struct Tool {
    /// The name that agents see.
    pub name: Name,
    pub upstream: Name,
    pub definition: Definition,
    pub config: Arc<ToolConfig>,
    pub rules: Vec<Arc<Rule>>,
    pub(crate) schema: Schema,
    pub(crate) classifier: Option<crate::classify::Classifier>,
    pub(crate) plain_action: Action,
    pub(crate) conditional_actions: Vec<(Arc<Expression>, Action)>,
    pub(crate) once: Option<Arc<Expression>>,
    pub(crate) subject: Option<Arc<Expression>>,
    pub limits: Vec<Arc<Limit>>,
    pub(crate) marks: Vec<Arc<Mark>>,
    pub(crate) reads: Reads,
    approvers: Arc<[Name]>,
    /// The tenant asks for a passkey from `external` up.
    is_guarded: bool,
}

impl Tool {
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let conditional = self.conditional_actions.iter().map(|(_, action)| action);
        std::iter::once(&self.plain_action).chain(conditional)
    }

    pub fn target(&self, action: &Action) -> Target {
        Target {
            operation: Operation::Tool,
            upstream: Some(self.upstream.clone()),
            tool: Some(self.name.clone()),
            action: (action.name != self.name).then(|| action.name.clone()),
            tier: Some(action.tier),
        }
    }

    /// What it takes to approve a held call of this tier.
    pub fn terms(&self, tier: Tier) -> Terms {
        Terms {
            approvers: Arc::clone(&self.approvers),
            approvals: approvals(&self.config, tier),
            proof: if self.is_guarded && tier >= Tier::External {
                Proof::Passkey
            } else {
                proof(&self.config, tier)
            },
        }
    }

    pub(crate) fn has_expressions(&self) -> bool {
        let lists =
            [self.rules.len(), self.conditional_actions.len(), self.limits.len(), self.marks.len()];
        lists != [0; 4]
            || self.classifier.is_some()
            || self.once.is_some()
            || self.subject.is_some()
            || self.config.record.is_some()
    }

    pub(crate) fn input_schema(&self) -> &serde_json::Value {
        self.definition.input_schema().unwrap_or(&serde_json::Value::Null)
    }
}

fn tiers(tool: &ToolConfig) -> impl Iterator<Item = Tier> {
    tool.actions.values().map(|action| action.tier).chain([tool.tier])
}

/// `second` on one action holds for the tool's others of that tier too.
fn approvals(tool: &ToolConfig, tier: Tier) -> u8 {
    let of_tier = tool.actions.values().filter(|action| action.tier == tier);
    let mut modes = of_tier.map(|action| action.review).chain([tool.review]);
    tool.approvals.max(if modes.any(|mode| mode == Some(Mode::Second)) { 2 } else { 1 })
}

fn proof(tool: &ToolConfig, tier: Tier) -> Proof {
    tool.proof.unwrap_or(if tier >= Tier::Irreversible { Proof::Passkey } else { Proof::Token })
}

/// One entry under `tools`, which may stand for many.
struct Listing<'c> {
    key: &'c str,
    config: Arc<ToolConfig>,
    approvers: Arc<[Name]>,
    conditions: Vec<(&'c Name, Tier, Arc<Expression>)>,
    once: Option<Arc<Expression>>,
    subject: Option<Arc<Expression>>,
}

pub(super) fn list(config: &Config, catalog: &Catalog<'_>, findings: &mut Findings) -> Vec<Tool> {
    let listings: Vec<_> =
        config.tools.iter().map(|(key, tool)| Listing::new(key, tool, config, findings)).collect();
    let mut candidates: BTreeMap<&Name, Vec<&Listing<'_>>> = BTreeMap::new();
    for listing in &listings {
        let mut matched = names::matching(&catalog.tools, listing.key).peekable();
        if matched.peek().is_none()
            && !findings.is_full()
            && let Some(why) = catalog.dangling(listing.key)
        {
            findings.error(&["tools", listing.key], why);
        }
        matched.for_each(|(name, _)| candidates.entry(name).or_default().push(listing));
    }
    let tools = candidates.into_iter().filter_map(|(name, candidates)| {
        let listing = choose(name, &candidates, findings)?;
        listing.tool(name, catalog.tools.get(name)?, findings)
    });
    let is_guarded = config
        .identity
        .iter()
        .any(|it| it.passkey_for.contains(&crate::config::PasskeyFor::External));
    let tools: Vec<_> = tools.map(|tool| Tool { is_guarded, ..tool }).collect();
    listings.iter().for_each(|listing| listing.check_expressions(&tools, findings));
    tools
}

/// An exact name beats a pattern; among patterns the strictest tier wins.
fn choose<'l, 'c>(
    name: &str,
    candidates: &[&'l Listing<'c>],
    findings: &mut Findings,
) -> Option<&'l Listing<'c>> {
    let rank = |listing: &&Listing<'_>| (!pattern::is_pattern(listing.key), listing.config.tier);
    let chosen = candidates.iter().copied().max_by_key(rank)?;
    let clashes = |other: &&&Listing<'_>| {
        other.config != chosen.config && (rank(other) == rank(&chosen) || !chosen.outweighs(other))
    };
    if pattern::is_pattern(chosen.key)
        && let Some(other) = candidates.iter().find(clashes)
    {
        let why =
            format!("`{name}` matches both `{}` and `{}`, which differ", chosen.key, other.key);
        findings.error(&["tools", chosen.key], why + "; list it by name");
    }
    Some(chosen)
}

impl<'c> Listing<'c> {
    fn new(key: &'c str, tool: &'c ToolConfig, config: &Config, findings: &mut Findings) -> Self {
        let mut compile = |source: &str, place: &[&str]| {
            let path = [&["tools", key], place].concat();
            let expression = facts::compile(source, &[], config, &path, findings)?;
            if place.first() == Some(&"actions") && !expression.reads().facts.is_empty() {
                findings.error(
                    &path,
                    "an action is told by its arguments; put what depends on facts in a rule",
                );
            }
            Some(Arc::new(expression))
        };
        let conditions = tool.actions.iter().filter_map(|(name, action)| {
            Some((name, action.tier, compile(&action.when, &["actions", name, "when"])?))
        });
        let conditions = conditions.collect();
        let once = tool.once.as_ref().and_then(|source| compile(source, &["once"]));
        let subject = tool.subject.as_ref().and_then(|source| compile(source, &["subject"]));
        for name in tool.actions.keys() {
            names::check(name, &["tools", key, "actions", name], findings);
        }
        let approvers = approvers(key, tool, config, findings);
        Self { key, config: Arc::new(tool.clone()), approvers, conditions, once, subject }
    }

    /// Whether taking this entry in place of the other drops none of the other's guards.
    fn outweighs(&self, other: &Self) -> bool {
        let (mine, theirs) = (&*self.config, &*other.config);
        (mine.actions == theirs.actions || tiers(mine).min() >= tiers(theirs).max())
            && self.approvers.iter().all(|name| other.approvers.contains(name))
            && mine.approvals >= theirs.approvals
            && mine.classify == theirs.classify
            && theirs.data.iter().all(|class| mine.data.contains(class))
            && (theirs.once.is_none() || mine.once == theirs.once)
            && (theirs.subject.is_none() || mine.subject == theirs.subject)
            && mine.content <= theirs.content
            && (theirs.review.is_none() || mine.review == theirs.review)
            && (theirs.actions.values().all(|it| it.review.is_none())
                || mine.actions == theirs.actions)
            && theirs.outputs.iter().all(|(argument, it)| mine.outputs.get(argument) == Some(it))
            && tiers(mine).all(|own| {
                tiers(theirs)
                    .filter(|tier| *tier <= own)
                    .all(|tier| proof(mine, own) >= proof(theirs, tier))
            })
    }

    fn tool(
        &self,
        name: &Name,
        offers: &[(&Name, &Definition)],
        findings: &mut Findings,
    ) -> Option<Tool> {
        let path = ["tools", self.key];
        let &[(upstream, definition)] = offers else {
            let upstreams: Vec<&str> = offers.iter().map(|(upstream, _)| &***upstream).collect();
            let why = format!("`{name}` is offered by {}", upstreams.join(" and "));
            findings.error(&path, why + "; give them different prefixes");
            return None;
        };
        if name.starts_with(RESERVED_PREFIX) {
            findings
                .error(&path, format!("names that start with `{RESERVED_PREFIX}` are Ambit's own"));
        }
        let schema = definition.input_schema().filter(|schema| schema.is_object());
        let schema = schema.ok_or_else(|| "it has none".to_owned()).and_then(Schema::compile);
        let withheld =
            |why| format!("`{name}` is withheld, since its input schema is not valid: {why}");
        let schema = schema.map_err(|why| findings.warning(&path, withheld(why))).ok()?;
        let conditional = self.conditions.iter().map(|(action, tier, when)| {
            let review =
                self.config.actions.get(*action).and_then(|it| it.review).or(self.config.review);
            (
                Arc::clone(when),
                Action { name: format!("{name}.{action}").into(), tier: *tier, review },
            )
        });
        let mut reads = Reads::default();
        self.conditions
            .iter()
            .map(|(.., when)| when)
            .chain(&self.once)
            .chain(&self.subject)
            .for_each(|e| reads.add(e));
        Some(Tool {
            name: name.clone(),
            upstream: upstream.clone(),
            definition: definition.clone(),
            config: Arc::clone(&self.config),
            rules: Vec::new(),
            schema,
            classifier: None,
            plain_action: Action {
                name: name.clone(),
                tier: self.config.tier,
                review: self.config.review,
            },
            conditional_actions: conditional.collect(),
            once: self.once.clone(),
            subject: self.subject.clone(),
            limits: Vec::new(),
            marks: Vec::new(),
            reads,
            approvers: Arc::clone(&self.approvers),
            is_guarded: false,
        })
    }

    fn check_expressions(&self, tools: &[Tool], findings: &mut Findings) {
        if self.conditions.is_empty() && self.once.is_none() && self.subject.is_none() {
            return;
        }
        let own: Vec<_> =
            tools.iter().filter(|tool| Arc::ptr_eq(&tool.config, &self.config)).collect();
        for (name, _, when) in &self.conditions {
            let path = ["tools", self.key, "actions", name, "when"];
            check_expression(when, &own, Wanted::Condition, &path, findings);
        }
        for (key, expression) in [("once", &self.once), ("subject", &self.subject)] {
            if let Some(expression) = expression {
                check_expression(
                    expression,
                    &own,
                    Wanted::Key,
                    &["tools", self.key, key],
                    findings,
                );
            }
        }
    }
}

pub(super) fn check_expression(
    expression: &Expression,
    tools: &[&Tool],
    wanted: Wanted,
    path: &[&str],
    findings: &mut Findings,
) {
    let mut schemas: Vec<_> = tools.iter().map(|tool| (&*tool.name, tool.input_schema())).collect();
    if schemas.is_empty() {
        // Variables and functions can be checked with no schema at all.
        schemas.push(("this tool", &serde_json::Value::Null));
    }
    expression
        .contradictions(&schemas, wanted)
        .into_iter()
        .for_each(|why| findings.error(path, why));
}

fn approvers(
    key: &str,
    tool: &ToolConfig,
    config: &Config,
    findings: &mut Findings,
) -> Arc<[Name]> {
    let (named, path) = (tool.approvers.as_deref(), ["tools", key, "approvers"]);
    let approvers = super::callers::with_role(Role::Approver, named, config, &path, findings);
    let may_be_held = tiers(tool).any(|tier| (Tier::Reversible..Tier::Rules).contains(&tier));
    let needed = tiers(tool).map(|tier| approvals(tool, tier)).max().unwrap_or_default();
    if tool.approvals == 0 {
        findings.error(&["tools", key, "approvals"], "a held call needs at least one approval");
    } else if may_be_held
        && approvers.len() < usize::from(needed)
        && !super::callers::may_grow(Role::Approver, named, config)
    {
        let there = approvers.len();
        let why = format!("a held call of `{key}` needs {needed} approver(s) and has {there}");
        findings.warning(&["tools", key], why + ", so it can never run");
    }
    approvers
}
