//! What an expression reads, and so what must be put in scope for it.

use std::collections::BTreeSet;

use cel::{IdedExpr, common::ast::Expr};

use super::{Expression, children};
use crate::{Name, words::word_list};

word_list! {
    pub enum Variable { Args, Facts, Agent, Task, Session, History, Now, Result, Item, Effect }
}

impl Variable {
    /// Those that only some kinds of expression have.
    pub const RESTRICTED: [Self; 4] = [Self::Session, Self::History, Self::Result, Self::Item];
}

/// Arguments that nothing reads are never converted, and facts never looked up.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    variables: u16,
    pub(super) arguments: BTreeSet<String>,
    pub(super) all_arguments: bool,
    pub facts: BTreeSet<Name>,
    pub marks: BTreeSet<Name>,
}

impl Reads {
    pub fn has(&self, variable: Variable) -> bool {
        self.variables & 1 << variable as u16 != 0
    }

    pub fn add(&mut self, expression: &Expression) {
        self.merge(&expression.reads);
    }

    pub fn merge(&mut self, more: &Self) {
        self.variables |= more.variables;
        self.arguments.extend(more.arguments.iter().cloned());
        self.all_arguments |= more.all_arguments;
        self.facts.extend(more.facts.iter().cloned());
        self.marks.extend(more.marks.iter().cloned());
    }

    /// `locals` are the names that enclosing macros have bound.
    pub(super) fn collect(
        &mut self,
        tree: &mut IdedExpr,
        locals: &mut Vec<String>,
    ) -> Result<(), String> {
        let (operand, member) = match &tree.expr {
            Expr::Select(select) => (&select.operand.expr, Some(select.field.as_str())),
            other => (other, None),
        };
        if let Expr::Ident(name) = operand {
            let variable = Variable::ALL.iter().find(|variable| variable.to_string() == *name);
            return variable
                .filter(|_| !locals.contains(name))
                .map_or(Ok(()), |variable| self.note(*variable, member));
        }
        let Expr::Comprehension(walk) = &mut tree.expr else {
            return children(&mut tree.expr)
                .into_iter()
                .try_for_each(|child| self.collect(child, locals));
        };
        [&mut walk.iter_range, &mut walk.accu_init]
            .into_iter()
            .try_for_each(|outer| self.collect(outer, locals))?;
        let outer = locals.len();
        locals.extend([&walk.iter_var, &walk.accu_var].into_iter().chain(&walk.iter_var2).cloned());
        [&mut walk.loop_cond, &mut walk.loop_step, &mut walk.result]
            .into_iter()
            .try_for_each(|inner| self.collect(inner, locals))?;
        locals.truncate(outer);
        Ok(())
    }

    fn note(&mut self, variable: Variable, member: Option<&str>) -> Result<(), String> {
        self.variables |= 1 << variable as u16;
        match (variable, member) {
            (Variable::Args, Some(argument)) => self.arguments.extend([argument.to_owned()]),
            (Variable::Args, None) => self.all_arguments = true,
            (Variable::Facts, Some(fact)) => self.facts.extend([fact.into()]),
            (Variable::History, Some(mark)) => self.marks.extend([mark.into()]),
            (Variable::Facts | Variable::History, None) => {
                return Err(format!("name what is read, as `{variable}.NAME`"));
            }
            _ => {}
        }
        Ok(())
    }
}
