//! Whether a `WHERE` really narrows an `UPDATE` or a `DELETE`.

use sqlparser::ast::{BinaryOperator, Expr, InTarget, SetExpr};

use crate::lists::listed;

/// How many rows a condition may select, from fewest to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Rows named one by one by their `id`.
    ByKey,
    Some,
    All,
}

/// A condition counts only when it compares a column with a constant.
pub fn reach(condition: &Expr) -> Reach {
    use BinaryOperator::*;
    let some_if = |narrows: bool| if narrows { Reach::Some } else { Reach::All };
    match condition {
        Expr::Nested(inner) => reach(inner),
        Expr::BinaryOp { left, op: And, right } => reach(left).min(reach(right)),
        // Two partial conditions can cover everything between them.
        Expr::BinaryOp { left, op: Or, right } if is_equality(left) && is_equality(right) => {
            reach(left).max(reach(right))
        }
        Expr::BinaryOp { left, op: Eq, right } if is_constant(right) => equal(left),
        Expr::BinaryOp { left, op: Eq, right } if is_constant(left) => equal(right),
        Expr::In { expr, target: InTarget::List(list), negated: false, .. }
            if list.iter().all(is_constant) =>
        {
            equal(expr)
        }
        // `id > 0` is the usual way to write "every row".
        Expr::BinaryOp { left, op: Lt | LtEq | Gt | GtEq, right } => some_if(
            equal(left) == Reach::Some
                && is_constant(right)
                && !right.to_string().parse::<f64>().is_ok_and(|bound| bound <= 1.0),
        ),
        Expr::Between { expr, negated: false, low, high } => {
            some_if(column(expr).is_some() && is_constant(low) && is_constant(high))
        }
        Expr::Like { expr, negated: false, pattern, .. }
        | Expr::ILike { expr, negated: false, pattern, .. } => some_if(
            column(expr).is_some()
                && is_constant(pattern)
                && pattern.to_string().contains(char::is_alphanumeric),
        ),
        Expr::IsNull(expr) => some_if(column(expr).is_some()),
        Expr::In { expr, target: InTarget::Subquery(subquery), negated: false, .. } => {
            match subquery.body.as_ref() {
                SetExpr::Select(select) if column(expr).is_some() => {
                    select.selection.as_ref().map_or(Reach::All, reach).max(Reach::Some)
                }
                _ => Reach::All,
            }
        }
        _ => Reach::All,
    }
}

fn is_equality(condition: &Expr) -> bool {
    match condition {
        Expr::Nested(inner) => is_equality(inner),
        Expr::BinaryOp { op, .. } => matches!(op, BinaryOperator::Eq | BinaryOperator::Or),
        _ => matches!(condition, Expr::In { target: InTarget::List(_), .. }),
    }
}

fn equal(expr: &Expr) -> Reach {
    match column(expr) {
        Some(name) if listed("sql-keys", name) => Reach::ByKey,
        Some(_) => Reach::Some,
        None => Reach::All,
    }
}

fn column(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Identifier(name) => Some(&name.value),
        Expr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.as_str()),
        _ => None,
    }
}

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Value(_) | Expr::TypedString { .. } | Expr::Interval(_) => true,
        // Some dialects read a placeholder as a name.
        Expr::Identifier(name) => name.value.starts_with(['$', '@']),
        Expr::Nested(inner)
        | Expr::UnaryOp { expr: inner, .. }
        | Expr::Cast { expr: inner, .. } => is_constant(inner),
        Expr::BinaryOp { left, op: BinaryOperator::Plus | BinaryOperator::Minus, right } => {
            is_constant(left) && is_constant(right)
        }
        Expr::Function(function) => listed("sql-clocks", &function.to_string()),
        _ => false,
    }
}
