//! Finds, when a policy loads, the names, paths and types that would fail when a call arrives.

use std::collections::BTreeMap;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, operators as op},
};

use super::{
    functions::{ENV, PRECOMPILED_MATCHES},
    known::{Known, TYPE_NAMES, is_concrete, literal_type},
};
use crate::{near, shape::Shape};

const VARIABLES: [&str; 8] =
    ["args", "effect", "facts", "agent", "task", "session", "history", "now"];
const AGENT_FIELDS: [&str; 3] = ["name", "version", "owner"];
const TASK_FIELDS: [&str; 10] = [
    "id",
    "type",
    "subject",
    "queue",
    "channel",
    "sensitivity",
    "jurisdiction",
    "case_id",
    "case_type",
    "case_stage",
];
const COMMON_FUNCTIONS: [&str; 14] = [
    "contains",
    "double",
    "duration",
    "endsWith",
    "int",
    "lowerAscii",
    "matches",
    "size",
    "split",
    "startsWith",
    "string",
    "timestamp",
    "trim",
    "under",
];
const TIMESTAMP: &str = "google.protobuf.Timestamp";

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Condition,
    Key,
    Amount,
    Any,
}

pub(super) fn contradictions(
    tree: &IdedExpr,
    tools: &[(&str, &serde_json::Value)],
    wanted: Wanted,
) -> Vec<String> {
    let mut found = Vec::new();
    let mut lacking: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (tool, schema) in tools {
        let mut checker = Checker::new(tool, schema);
        let result = checker.type_of(tree);
        if wanted == Wanted::Condition {
            checker.require_bool(&result);
        } else if wanted == Wanted::Key
            && !result.may_be(&["string", "int", "uint", "double", "bool", "list"])
        {
            checker.errors.push(format!("{result} cannot serve as a key"));
        } else if wanted == Wanted::Amount && !result.may_be(&["string", "int", "uint", "double"]) {
            checker.errors.push(format!("{result} is not an amount"));
        }
        found.append(&mut checker.errors);
        for (comparison, message) in checker.impossible {
            lacking.entry(comparison).or_default().push(message);
        }
        for (path, message) in checker.missing {
            if checker.tested.contains(&path) {
                lacking.entry(path).or_default().push(message);
            } else {
                found.push(message);
            }
        }
    }
    // A rule over several tools may test for an argument or value that only some of them have.
    let everywhere = lacking.into_values().filter(|messages| messages.len() == tools.len());
    found.extend(everywhere.filter_map(|messages| messages.into_iter().next()));
    found.dedup();
    found
}

struct Checker<'s> {
    tool: &'s str,
    schema: &'s serde_json::Value,
    locals: Vec<(String, Known<'s>)>,
    errors: Vec<String>,
    /// Paths that the schema lacks, each with its message.
    missing: BTreeMap<String, String>,
    /// Comparisons with a value that the schema rules out, each with its message.
    impossible: BTreeMap<String, String>,
    /// Paths whose presence the expression tests.
    tested: Vec<String>,
}

impl<'s> Checker<'s> {
    fn new(tool: &'s str, schema: &'s serde_json::Value) -> Self {
        let (locals, errors, missing, impossible, tested) = Default::default();
        Self { tool, schema, locals, errors, missing, impossible, tested }
    }

    fn type_of(&mut self, tree: &IdedExpr) -> Known<'s> {
        match &tree.expr {
            Expr::Literal(literal) => literal_type(literal),
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) => {
                let parent = self.type_of(&select.operand);
                let member = self.member(&parent, &select.field, select.test);
                if select.test { Known::of("bool") } else { member }
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(walk) => self.comprehension(walk),
            Expr::List(list) => {
                let elements = list.elements.iter().map(|item| self.type_of(item)).collect();
                Known { elements, ..Known::of("list") }
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.type_of(&entry.key);
                        self.type_of(&entry.value);
                    }
                }
                Known::of("map")
            }
            Expr::Struct(_) | Expr::Unspecified => {
                self.fail("messages cannot be built here".into())
            }
        }
    }

    fn fail(&mut self, message: String) -> Known<'s> {
        self.errors.push(message);
        Known::default()
    }

    fn variable(&mut self, name: &str) -> Known<'s> {
        if let Some((_, known)) = self.locals.iter().rev().find(|(local, _)| local == name) {
            return known.clone();
        }
        match name {
            "args" => Known::at(name.into(), Shape::of(self.schema)),
            "effect" => Known::at(name.into(), Shape::of(&crate::classify::EFFECT_SCHEMA)),
            "agent" | "task" | "session" | "history" => {
                Known { path: Some(name.into()), ..Known::of("map") }
            }
            "facts" => Known::of("map"),
            "result" | "item" => Known::default(),
            "now" => Known { path: Some(name.into()), ..Known::of(TIMESTAMP) },
            _ if TYPE_NAMES.contains(&name) => Known::of("type"),
            _ if Shape::of(self.schema).property_names().any(|argument| argument == name) => {
                self.fail(format!("`{name}` is not a variable; did you mean `args.{name}`?"))
            }
            _ => self.fail(format!("unknown variable: {}", near::not_one_of(name, &VARIABLES))),
        }
    }

    fn member(&mut self, parent: &Known<'s>, field: &str, tested: bool) -> Known<'s> {
        if !parent.may_be(&["map", "optional_type"]) {
            return self.fail(format!("{parent} has no member `{field}`"));
        }
        let Some(parent_path) = &parent.path else { return Known::default() };
        let path = format!("{parent_path}.{field}");
        let Some(shape) = &parent.shape else {
            let (fields, of): (&[&str], _) = match parent_path.as_str() {
                "agent" => (&AGENT_FIELDS, "string"),
                "task" => (&TASK_FIELDS, "string"),
                "session" => (&["untrusted"], "bool"),
                "history" => return Known { path: Some(path), ..Known::of("map") },
                _ => (&["started", "completed"], "double"),
            };
            if !fields.contains(&field) {
                return self.fail(format!("in `{path}`, {}", near::not_one_of(field, fields)));
            }
            return Known { path: Some(path), ..Known::of(of) };
        };
        if tested {
            self.tested.push(path.clone());
        }
        if !shape.allows_property(field) {
            let hint = near::hint(field, shape.property_names());
            self.missing.insert(path.clone(), format!("{} has no `{path}`{hint}", self.tool));
        }
        Known::at(path, shape.property(field))
    }

    fn comprehension(&mut self, walk: &ComprehensionExpr) -> Known<'s> {
        let range = self.type_of(&walk.iter_range);
        if !range.may_be(&["list", "map"]) {
            self.fail(format!("{range} is not a list"));
        }
        let result = Known { types: self.type_of(&walk.accu_init).types, ..Known::default() };
        let outer = self.locals.len();
        self.locals.push((walk.accu_var.clone(), result));
        // With two variables the first is the index or key.
        self.locals.push((walk.iter_var.clone(), Known::default()));
        self.locals
            .push((walk.iter_var2.as_ref().unwrap_or(&walk.iter_var).clone(), range.element()));
        self.type_of(&walk.loop_step);
        let result = self.type_of(&walk.result);
        self.locals.truncate(outer);
        result
    }

    fn require_bool(&mut self, value: &Known<'s>) {
        if !value.may_be(&["bool"]) {
            self.fail(format!("{value} is not true or false"));
        }
    }

    fn compare(&mut self, left: &Known<'s>, right: &Known<'s>, exactly: bool) {
        let is_null = |value: &Known<'_>| exactly && value.types == ["null_type"];
        if !left.comparable_with(right) && !is_null(left) && !is_null(right) {
            let tool = self.tool;
            self.fail(format!("for {tool}, {left} cannot be compared with {right}"));
        }
        for (value, other) in [(left, right), (right, left)] {
            if let (true, Some(shape), Some(text)) = (exactly, &value.shape, &other.literal)
                && let Some(choices) = shape.choices().filter(|c| !c.contains(&text.as_str()))
            {
                let message =
                    format!("{value} is never that: {}", near::not_one_of(text, &choices));
                self.impossible.insert(format!("{:?} == {text}", value.path), message);
            }
        }
    }

    fn call(&mut self, call: &CallExpr) -> Known<'s> {
        // `math.abs(x)` parses as a method of a variable `math`.
        let qualified = call.target.as_deref().and_then(|target| match &target.expr {
            Expr::Ident(space) => Some(format!("{space}.{}", call.func_name)),
            _ => None,
        });
        let qualified = qualified.filter(|name| ENV.function(name).is_some());
        let target = call.target.as_deref().filter(|_| qualified.is_none());
        let args: Vec<_> = target.into_iter().chain(&call.args).map(|a| self.type_of(a)).collect();
        match (call.func_name.as_str(), args.as_slice()) {
            (op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT | op::NOT_STRICTLY_FALSE, _) => {
                args.iter().for_each(|operand| self.require_bool(operand));
            }
            (op::EQUALS | op::NOT_EQUALS, [left, right]) => self.compare(left, right, true),
            (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, [left, right]) => {
                self.compare(left, right, false);
            }
            (op::IN, [item, within]) => self.membership(item, within),
            (op::CONDITIONAL, [condition, then, otherwise]) => {
                self.require_bool(condition);
                let types = if then.types == otherwise.types { then.types.clone() } else { vec![] };
                return Known { types, ..Known::default() };
            }
            (op::INDEX | op::OPT_INDEX | op::OPT_SELECT, [parent, index]) => {
                let certain = call.func_name == op::INDEX;
                let found = match &index.literal {
                    Some(field) => self.member(parent, field, !certain),
                    None => parent.element(),
                };
                return if certain { found } else { Known::default() };
            }
            (op::NEGATE, [operand]) => {
                return Known { types: operand.types.clone(), ..Known::default() };
            }
            (op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO, [left, right]) => {
                return self.arithmetic(left, right);
            }
            (name, _) => {
                return self.function(
                    qualified.as_deref().unwrap_or(name),
                    target.is_some(),
                    &args,
                );
            }
        }
        Known::of("bool")
    }

    fn membership(&mut self, item: &Known<'s>, within: &Known<'s>) {
        if !within.may_be(&["list", "map"]) {
            self.fail(format!("`in` needs a list or a map, not {within}; for text use `contains`"));
        } else if let (Some(field), true) = (&item.literal, within.types == ["map"]) {
            self.member(within, field, true);
        }
        for element in within.elements.iter().chain([&within.element()]) {
            self.compare(item, element, true);
        }
    }

    fn arithmetic(&mut self, left: &Known<'s>, right: &Known<'s>) -> Known<'s> {
        let is_time = |value: &Known<'_>| value.types.iter().any(|t| t.starts_with("google."));
        if left.types.is_empty() || right.types.is_empty() || is_time(left) && is_time(right) {
            return Known::default();
        }
        let types: Vec<_> =
            left.types.iter().filter(|t| right.types.contains(t)).cloned().collect();
        if types.is_empty() && [left, right].iter().all(|value| value.may_be(&["int", "double"])) {
            return Known::of("double");
        }
        if types.is_empty() {
            let advice = "Convert one of them, with string(…), int(…) or double(…)";
            return self.fail(format!("{left} and {right} cannot be combined. {advice}"));
        }
        Known { types, ..Known::default() }
    }

    fn function(&mut self, name: &str, is_member: bool, args: &[Known<'s>]) -> Known<'s> {
        let shown = if name == PRECOMPILED_MATCHES { "matches" } else { name };
        let Some(declared) = ENV.function(name) else {
            return self
                .fail(format!("unknown function `{name}`{}", near::hint(name, COMMON_FUNCTIONS)));
        };
        let fitting = declared.overloads().filter(|overload| {
            overload.is_member_function() == is_member
                && overload.arg_types().len() == args.len()
                && overload.arg_types().zip(args).all(|(parameter, arg)| arg.fits(parameter))
        });
        let results: Vec<_> = fitting.map(|overload| overload.result_type()).collect();
        if results.is_empty() {
            let args: Vec<_> = args.iter().map(Known::to_string).collect();
            return self
                .fail(format!("`{shown}` cannot be called this way on {}", args.join(", ")));
        }
        let mut types: Vec<_> = results.iter().map(|result| result.name().to_owned()).collect();
        types.dedup();
        if !results.into_iter().all(is_concrete) {
            types.clear();
        }
        Known { types, ..Known::default() }
    }
}
