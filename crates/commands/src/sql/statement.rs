//! The effect of a parsed statement and of everything nested in it.

use std::ops::ControlFlow;

use sqlparser::ast::{
    AlterColumnOperation, AlterTableOperation, Expr, InTarget, ObjectName, Query, Select, Set,
    SqliteOnConflict, Statement, TableFactor, Visit, Visitor,
};

use super::filter::{Reach, reach};
use crate::Effect;
use crate::effect::Findings;
use crate::lists::listed;

pub fn judge(statement: &Statement, is_show: bool, shown: &str, findings: &mut Findings) {
    let _ = statement.visit(&mut Judge { is_show, shown, findings });
}

struct Judge<'j> {
    is_show: bool,
    shown: &'j str,
    findings: &'j mut Findings,
}

impl Judge<'_> {
    fn call(&mut self, function: &ObjectName) {
        let name = function.to_string().to_ascii_lowercase();
        if !listed("sql-functions", name.strip_prefix("pg_catalog.").unwrap_or(&name)) {
            self.findings.refuse(&name, "is a function that may have side effects");
        }
    }

    fn change_rows(&mut self, filter: Option<&Expr>, of_one_row: Effect) {
        match filter.map_or(Reach::All, reach) {
            Reach::All => {
                self.findings.explain(Effect::Irreversible, self.shown, "may change every row");
            }
            Reach::Some => {
                self.findings.explain(Effect::External, self.shown, "changes stored rows")
            }
            Reach::ByKey => self.findings.note(of_one_row, self.shown),
        }
    }
}

impl Visitor for Judge<'_> {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        if joins_tables(statement) {
            self.findings.refuse(
                self.shown,
                "joins tables, so its condition may not narrow the one it changes",
            );
        }
        match statement {
            Statement::Update(update) => self.change_rows(update.selection.as_ref(), Effect::Edit),
            Statement::Delete(delete) => {
                self.change_rows(delete.selection.as_ref(), Effect::External)
            }
            _ if self.is_show => self.findings.note(Effect::Read, self.shown),
            _ => self.findings.note(effect(statement), self.shown),
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if !query.locks.is_empty() {
            self.findings.explain(Effect::Edit, self.shown, "locks rows");
        }
        if !query.pipe_operators.is_empty() {
            self.findings.note(Effect::NotUnderstood, self.shown);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        if select.into.is_some() {
            self.findings.explain(Effect::External, self.shown, "copies rows to a table or a file");
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        match table {
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } => {
                self.call(name);
            }
            TableFactor::Table { name, .. } => {
                let name = name.to_string().replace(['"', '`'], "");
                if listed("sql-secret-tables", &name) || name.contains(['/', '\'']) {
                    self.findings.refuse(&name, "may hold secrets");
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match expr {
            Expr::Function(function) => self.call(&function.name),
            Expr::In { target: InTarget::Table { name, args: Some(_) }, .. } => self.call(name),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

fn joins_tables(statement: &Statement) -> bool {
    match statement {
        Statement::Update(update) => update.from.is_some() || !update.table.joins.is_empty(),
        Statement::Delete(delete) => delete.using.is_some() || !delete.tables.is_empty(),
        _ => false,
    }
}

/// Statements inside this one, as under `EXPLAIN` or `WITH`, are visited by themselves.
fn effect(statement: &Statement) -> Effect {
    match statement {
        Statement::Query(_)
        | Statement::Explain { .. }
        | Statement::ExplainTable { .. }
        | Statement::Use(_)
        | Statement::StartTransaction { .. }
        | Statement::Commit { .. }
        | Statement::Rollback { .. }
        | Statement::Savepoint { .. }
        | Statement::ReleaseSavepoint { .. }
        | Statement::Set(Set::SetTimeZone { .. }) => Effect::Read,
        Statement::Set(Set::SingleAssignment { scope: None, variable, .. })
            if listed("sql-settings", &variable.to_string()) =>
        {
            Effect::Read
        }
        Statement::Insert(insert) if insert.overwrite => Effect::Irreversible,
        Statement::Insert(insert) => {
            let replaces = insert.replace_into || insert.or == Some(SqliteOnConflict::Replace);
            let updates =
                insert.on.as_ref().is_some_and(|on| !on.to_string().ends_with("DO NOTHING"));
            if replaces || updates { Effect::External } else { Effect::Edit }
        }
        Statement::CreateTable(table) if table.or_replace => Effect::Irreversible,
        Statement::CreateTable(table) if !table.external => Effect::Edit,
        Statement::CreateView(view) if view.or_replace || view.or_alter => Effect::External,
        Statement::CreateView(_)
        | Statement::CreateIndex(_)
        | Statement::CreateSequence { .. }
        | Statement::CreateType { .. }
        | Statement::CreateSchema { or_replace: false, .. }
        | Statement::Comment { .. }
        | Statement::Analyze(_) => Effect::Edit,
        Statement::AlterTable(table) => {
            table.operations.iter().map(alteration).max().unwrap_or(Effect::NotUnderstood)
        }
        Statement::Drop { .. } | Statement::Truncate(_) => Effect::Irreversible,
        _ => Effect::NotUnderstood,
    }
}

fn alteration(operation: &AlterTableOperation) -> Effect {
    use AlterTableOperation::*;
    match operation {
        AddColumn { .. } | AddConstraint { .. } => Effect::Edit,
        AlterColumn { op: AlterColumnOperation::SetDataType { .. }, .. } => Effect::NotUnderstood,
        AlterColumn { .. } | RenameColumn { .. } | RenameTable { .. } => Effect::External,
        DropColumn { .. } | DropPartitions { .. } => Effect::Irreversible,
        _ => Effect::NotUnderstood,
    }
}
