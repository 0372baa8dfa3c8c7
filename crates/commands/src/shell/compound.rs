//! Branches, loops and functions.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::output::Output;
use super::syntax::{Source, UNPARSED, word_ranges};
use super::word::{Quoting, Word, name_length};
use super::{Unreadable, Walk, table};
use crate::lists::listed;

impl Walk {
    /// Each part of an `if` starts from what holds whether or not the parts before it ran.
    pub(super) fn branches<'t>(&mut self, source: &Source<'t>, children: &[Node<'t>]) {
        let starts_branch =
            |node: &Node| matches!(node.kind(), "then" | "elif_clause" | "else_clause");
        for branch in children.chunk_by(|_, next| !starts_branch(next)) {
            self.perhaps(|walk| walk.sequence(source, branch));
        }
    }

    /// Reads a loop's body until another round could teach nothing new.
    fn repeat(
        &mut self,
        mut round: impl FnMut(&mut Self) -> Result<(), Unreadable>,
    ) -> Result<(), Unreadable> {
        loop {
            let before = self.scope.clone();
            self.perhaps(&mut round)?;
            if self.scope.folders != before.folders {
                self.scope.folders = BTreeSet::from([None]);
            }
            if self.scope == before {
                return Ok(());
            }
            self.spend(super::STEP)?;
        }
    }

    pub(super) fn while_loop<'t>(
        &mut self,
        source: &Source<'t>,
        children: &[Node<'t>],
        input: &Output,
    ) -> Result<(), Unreadable> {
        let (body, condition) = children.split_last().ok_or(UNPARSED)?;
        let reads_into = match condition.iter().filter(|n| n.is_named()).collect::<Vec<_>>()[..] {
            [only] => match source.of(*only).split(' ').collect::<Vec<_>>()[..] {
                ["read", name] | ["read", "-r", name] | ["IFS=", "read", "-r", name] => Some(name),
                _ => None,
            },
            _ => None,
        };
        self.repeat(|walk| {
            match reads_into {
                Some(name) => walk.assign(name, input.item())?,
                None => drop(walk.sequence(source, condition)),
            }
            walk.sequence(source, &[*body]);
            Ok(())
        })
    }

    pub(super) fn for_loop<'t>(
        &mut self,
        source: &Source<'t>,
        children: &[Node<'t>],
    ) -> Result<(), Unreadable> {
        let [keyword, name, header @ .., body] = children else { return Err(UNPARSED) };
        let items: Vec<_> =
            header.iter().filter(|n| !matches!(n.kind(), "in" | ";")).copied().collect();
        if keyword.kind() != "for" {
            return Err(UNPARSED);
        }
        let mut values = self.words(source, word_ranges(&items))?;
        if values.is_empty() {
            values.push(Word::unknown());
        }
        self.repeat(|walk| {
            for value in &values {
                let value = if value.splits { Word::unknown() } else { value.clone() };
                walk.assign(source.of(*name), value)?;
                walk.perhaps(|walk| walk.sequence(source, &[*body]));
            }
            Ok(())
        })
    }

    pub(super) fn case<'t>(
        &mut self,
        source: &Source<'t>,
        children: &[Node<'t>],
    ) -> Result<(), Unreadable> {
        for &child in children.iter().filter(|child| child.is_named()) {
            if child.kind() != "case_item" {
                self.unquote(source, child.byte_range(), Quoting::Value)?;
                continue;
            }
            let parts = source.children(child)?;
            let end = parts.iter().position(|part| part.kind() == ")").ok_or(UNPARSED)?;
            for pattern in parts[..end].iter().filter(|part| part.is_named()) {
                self.unquote(source, pattern.byte_range(), Quoting::Value)?;
            }
            self.perhaps(|walk| walk.sequence(source, &parts[end..]));
        }
        Ok(())
    }

    /// A function outlives the command line, so its body counts even if it is not called here.
    pub(super) fn define<'t>(
        &mut self,
        source: &Source<'t>,
        children: &[Node<'t>],
    ) -> Result<(), Unreadable> {
        let [name, body] = children.iter().filter(|n| n.is_named()).collect::<Vec<_>>()[..] else {
            return Err(UNPARSED);
        };
        let name = source.of(*name);
        self.subshell(|walk| {
            walk.scope.forget_variables();
            walk.sequence(source, &[*body]);
        });
        let is_plain = name_length(name) == name.len();
        let replaces = table::rules_for(name).is_some()
            || listed("builtins", name)
            || self.functions.insert(name.into(), source.of(*body).into()).is_some();
        if is_plain && !replaces { Ok(()) } else { Err("redefines a command") }
    }
}
