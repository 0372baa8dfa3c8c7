//! CEL, as policies use it.

mod check;
mod decimal;
mod functions;
mod known;
mod reads;
mod values;

use std::sync::Arc;

use cel::{Context, ExecutionError, IdedExpr, Value, common::ast::Expr};

pub use check::Wanted;
pub use reads::{Reads, Variable};

use crate::{Amount, Name, Time, json::Document, shape::Shape};

const MAX_SOURCE_BYTES: usize = 8192;
/// Unoptimised, evaluating 30 nested loops overflows a 2 MiB stack.
const MAX_NESTING: u16 = 20;
/// Unoptimised, the CEL parser takes about 200 KiB for each level of nesting.
pub const COMPILING_STACK_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct Expression {
    /// As it was written, for checking.
    tree: IdedExpr,
    /// With exact arithmetic.
    runnable: IdedExpr,
    reads: Reads,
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
        reads.collect(&mut tree, &mut Vec::new())?;
        let mut runnable = tree.clone();
        decimal::use_in(&mut runnable);
        Ok(Self { tree, runnable, reads })
    }

    pub fn reads(&self) -> &Reads {
        &self.reads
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
    /// `arguments` come with their schema.
    pub fn new(
        reads: &Reads,
        arguments: Option<(&Document, &serde_json::Value)>,
        asker: &Asker<'_>,
        now: Time,
    ) -> Result<Self, String> {
        let mut context = Context::with_env(Arc::clone(&functions::ENV));
        if let Some((arguments, schema)) = arguments {
            context.add_variable_as_val(
                "args",
                values::arguments(reads, arguments, &Shape::of(schema))?,
            );
        }
        if reads.has(Variable::Agent) {
            context.add_variable_as_val("agent", values::asker(asker));
        }
        if reads.has(Variable::Now) {
            context.add_variable_as_val("now", values::time(now)?);
        }
        Ok(Self(context))
    }

    pub fn set(&mut self, variable: &str, value: &serde_json::Value) {
        self.0.add_variable_as_val(variable, values::unshaped(value));
    }

    pub fn set_members<'a>(
        &mut self,
        variable: &str,
        members: impl Iterator<Item = (&'a str, &'a serde_json::Value)>,
    ) {
        self.0.add_variable_as_val(variable, values::unshaped_map(members));
    }

    pub fn is_true(&self, condition: &Expression) -> Result<bool, String> {
        truth(evaluate(&self.0, condition)?)
    }

    pub fn is_true_with(
        &self,
        condition: &Expression,
        more: &[(&str, serde_json::Value)],
    ) -> Result<bool, String> {
        let mut inner = self.0.new_inner_scope();
        more.iter().for_each(|(variable, value)| {
            inner.add_variable_as_val(*variable, values::unshaped(value))
        });
        truth(evaluate(&inner, condition)?)
    }

    pub fn json(&self, expression: &Expression) -> Result<serde_json::Value, String> {
        values::json(&evaluate(&self.0, expression)?)
    }

    pub fn amount(&self, expression: &Expression) -> Result<Amount, String> {
        let digits = values::key(&evaluate(&self.0, expression)?)?;
        Ok(digits.as_str().unwrap_or_default().parse::<Amount>()?)
    }

    /// The expression's value as bytes that are equal when the values are.
    pub fn key(&self, expression: &Expression) -> Result<Vec<u8>, String> {
        values::key(&evaluate(&self.0, expression)?).map(|key| key.to_string().into_bytes())
    }
}

fn truth(value: Value) -> Result<bool, String> {
    match value {
        Value::Bool(answer) => Ok(answer),
        other => Err(format!("it gave a {}, not true or false", other.type_of())),
    }
}

fn evaluate(context: &Context<'_, '_>, expression: &Expression) -> Result<Value, String> {
    context.resolve(&expression.runnable).map_err(|error| match error {
        // The caller reads this, and may not be allowed to see the fact that it would quote.
        _ if !expression.reads.facts.is_empty() => {
            "it cannot be worked out from these arguments and facts".into()
        }
        ExecutionError::NoSuchKey(key) => format!("`{key}` is missing"),
        other => other.to_string().chars().take(300).collect(),
    })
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
