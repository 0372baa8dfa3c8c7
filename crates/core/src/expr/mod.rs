//! CEL, as policies use it.

mod check;
mod functions;
mod known;
mod values;

use std::{collections::BTreeSet, sync::Arc};

use cel::{Context, ExecutionError, IdedExpr, Value, common::ast::Expr};

pub use check::Wanted;

use crate::{Name, Time, json::Document, shape::Shape};

const MAX_SOURCE_BYTES: usize = 8192;
/// Unoptimised, evaluating 30 nested loops overflows a 2 MiB stack.
const MAX_NESTING: u16 = 20;
/// Unoptimised, the CEL parser takes about 200 KiB for each level of nesting.
pub const COMPILING_STACK_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct Expression {
    tree: IdedExpr,
    reads: Reads,
}

/// What must be put in scope. Arguments that no rule reads are never converted.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    arguments: BTreeSet<String>,
    all_arguments: bool,
    agent: bool,
    now: bool,
}

impl Reads {
    pub fn add(&mut self, expression: &Expression) {
        let more = &expression.reads;
        self.arguments.extend(more.arguments.iter().cloned());
        self.all_arguments |= more.all_arguments;
        self.agent |= more.agent;
        self.now |= more.now;
    }

    fn collect(&mut self, tree: &mut IdedExpr) {
        match &mut tree.expr {
            Expr::Select(select) if matches!(&select.operand.expr, Expr::Ident(v) if v == "args") =>
            {
                self.arguments.insert(select.field.clone());
            }
            Expr::Ident(variable) => {
                self.all_arguments |= variable == "args";
                self.agent |= variable == "agent";
                self.now |= variable == "now";
            }
            other => children(other).into_iter().for_each(|child| self.collect(child)),
        }
    }
}

impl Expression {
    pub fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(format!("an expression may be at most {MAX_SOURCE_BYTES} bytes long"));
        }
        let mut tree = functions::ENV
            .parser()
            .max_recursion_depth(MAX_NESTING)
            .parse(source)
            .map_err(|failed| {
                let first =
                    failed.errors.first().map(|e| format!("{} at character {}", e.msg, e.pos.1));
                format!("this is not valid CEL: {}", first.unwrap_or_default())
            })?;
        functions::precompile_patterns(&mut tree)?;
        let mut reads = Reads::default();
        reads.collect(&mut tree);
        Ok(Self { tree, reads })
    }

    /// Why the expression cannot work on these tools, each given by name and input schema.
    pub fn contradictions(
        &self,
        tools: &[(&str, &serde_json::Value)],
        wanted: Wanted,
    ) -> Vec<String> {
        check::contradictions(&self.tree, tools, wanted)
    }
}

/// What `agent` means in an expression. For a person's own call, `name` is the person's.
pub struct Asker<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub owner: Option<&'a Name>,
}

/// The variables of one call.
pub struct Scope(Context<'static, 'static>);

impl Scope {
    pub fn new(
        reads: &Reads,
        arguments: &Document,
        schema: &serde_json::Value,
        asker: &Asker<'_>,
        now: Time,
    ) -> Result<Self, String> {
        let mut context = Context::with_env(Arc::clone(&functions::ENV));
        context
            .add_variable_as_val("args", values::arguments(reads, arguments, &Shape::of(schema))?);
        if reads.agent {
            context.add_variable_as_val("agent", values::asker(asker));
        }
        if reads.now {
            context.add_variable_as_val("now", values::time(now)?);
        }
        Ok(Self(context))
    }

    pub fn is_true(&self, condition: &Expression) -> Result<bool, String> {
        match self.evaluate(condition)? {
            Value::Bool(answer) => Ok(answer),
            other => Err(format!("it gave a {}, not true or false", other.type_of())),
        }
    }

    /// The expression's value as bytes that are equal when the values are.
    pub fn key(&self, expression: &Expression) -> Result<Vec<u8>, String> {
        values::key(&self.evaluate(expression)?).map(|key| key.to_string().into_bytes())
    }

    fn evaluate(&self, expression: &Expression) -> Result<Value, String> {
        self.0.resolve(&expression.tree).map_err(|error| match error {
            ExecutionError::NoSuchKey(key) => format!("`{key}` is missing"),
            other => other.to_string().chars().take(300).collect(),
        })
    }
}

fn children(expr: &mut Expr) -> Vec<&mut IdedExpr> {
    use cel::common::ast::EntryExpr;
    match expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Comprehension(walk) => vec![
            &mut walk.iter_range,
            &mut walk.accu_init,
            &mut walk.loop_cond,
            &mut walk.loop_step,
            &mut walk.result,
        ],
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}
