//! Arithmetic on the decimals that were written, so that 0.1 + 0.2 is 0.3.

use cel::{
    DeclarationError, Env, ExecutionError, IdedExpr, Value,
    common::{
        ast::{Expr, operators as op},
        types::{DYN_TYPE, LIST_TYPE},
        value::{CowVal, Val},
    },
};
use rust_decimal::Decimal;

type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload("@add", "@add", vec![DYN_TYPE, DYN_TYPE], |args| apply(&args, add))?;
    env.add_overload("@subtract", "@subtract", vec![DYN_TYPE, DYN_TYPE], |args| {
        apply(&args, |a, b| exactly(a, b, Decimal::checked_sub, |a, b| a - b))
    })?;
    env.add_overload("@multiply", "@multiply", vec![DYN_TYPE, DYN_TYPE], |args| {
        apply(&args, |a, b| exactly(a, b, Decimal::checked_mul, |a, b| a * b))
    })?;
    env.add_overload("@divide", "@divide", vec![DYN_TYPE, DYN_TYPE], |args| apply(&args, divide))?;
    env.add_member_overload("sum", "list.sum", LIST_TYPE, vec![], |args| {
        match values(&args)?.pop() {
            Some(Value::List(items)) => {
                owned(items.iter().cloned().try_fold(Value::Float(0.0), add)?)
            }
            _ => Err(ExecutionError::function_error("sum", "it takes a list")),
        }
    })
}

/// Points the tree's arithmetic here, other than what macros use to build up their result.
pub(super) fn use_in(tree: &mut IdedExpr) {
    if let Expr::Call(call) = &mut tree.expr
        && !matches!(call.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if name.starts_with('@'))
    {
        let exact = [
            (op::ADD, "@add"),
            (op::SUBSTRACT, "@subtract"),
            (op::MULTIPLY, "@multiply"),
            (op::DIVIDE, "@divide"),
        ];
        if let Some((_, name)) = exact.iter().find(|(operator, _)| *operator == call.func_name) {
            call.func_name = (*name).into();
        }
    }
    super::children(&mut tree.expr).into_iter().for_each(use_in);
}

fn values(args: &[CowVal<'_, '_>]) -> Result<Vec<Value>, ExecutionError> {
    args.iter().map(|arg| Value::try_from(arg.as_ref())).collect()
}

fn owned<'b, 'v>(value: Value) -> Outcome<'b, 'v> {
    Box::<dyn Val>::try_from(value).map(CowVal::Owned)
}

fn apply<'b, 'v>(
    args: &[CowVal<'b, 'v>],
    operate: fn(Value, Value) -> cel::ResolveResult,
) -> Outcome<'b, 'v> {
    let [left, right] = values(args)?
        .try_into()
        .map_err(|_| ExecutionError::invalid_argument_count(2, args.len()))?;
    owned(operate(left, right)?)
}

fn add(left: Value, right: Value) -> cel::ResolveResult {
    exactly(left, right, Decimal::checked_add, |a, b| a + b)
}

/// Both numbers, if either is a double. Anything else is left to CEL.
fn decimals(left: &Value, right: &Value) -> Option<(Option<Decimal>, Option<Decimal>)> {
    let decimal = |value: &Value| match value {
        Value::Float(number) => Some(Decimal::from_str_exact(&number.to_string()).ok()),
        Value::Int(number) => Some(Some((*number).into())),
        _ => None,
    };
    (matches!(left, Value::Float(_)) || matches!(right, Value::Float(_)))
        .then(|| decimal(left).zip(decimal(right)))?
}

fn inexact() -> ExecutionError {
    ExecutionError::function_error(
        "arithmetic",
        "the result has more digits than can be judged exactly",
    )
}

fn exactly(
    left: Value,
    right: Value,
    operate: fn(Decimal, Decimal) -> Option<Decimal>,
    otherwise: fn(Value, Value) -> cel::ResolveResult,
) -> cel::ResolveResult {
    let Some((a, b)) = decimals(&left, &right) else { return otherwise(left, right) };
    let result = a.zip(b).and_then(|(a, b)| operate(a, b)).ok_or_else(inexact)?;
    let float: f64 = result.to_string().parse().map_err(|_| inexact())?;
    (Decimal::from_str_exact(&float.to_string()) == Ok(result))
        .then_some(Value::Float(float))
        .ok_or_else(inexact)
}

/// A quotient need not end, so it is rounded to nine places, and to the digits that a double holds.
fn divide(left: Value, right: Value) -> cel::ResolveResult {
    exactly(left, right, |a, b| a.checked_div(b)?.round_dp(9).round_sf(15), |a, b| a / b)
}
