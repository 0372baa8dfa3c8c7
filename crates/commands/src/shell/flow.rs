//! Sequences, `&&` and `||`, and pipelines.

use tree_sitter::Node;

use super::output::Output;
use super::syntax::{Source, UNPARSED};
use super::{Unreadable, Walk};

/// One command of a chain, with the operator before it.
struct Link<'t> {
    operator: &'t str,
    negated: bool,
    node: Node<'t>,
    redirects: Vec<Node<'t>>,
}

/// Lays a chain out as written. The grammar's own grouping is wrong around redirections.
fn flatten<'t>(
    source: &Source<'t>,
    nodes: &[Node<'t>],
    operator: &mut &'t str,
    links: &mut Vec<Link<'t>>,
) -> Result<(), Unreadable> {
    for &node in nodes {
        match node.kind() {
            "&&" | "||" | "|" | "|&" => *operator = source.of(node),
            "!" => {}
            "list" | "pipeline" | "negated_command" | "redirected_statement" => {
                let first = links.len();
                let children = source.children(node)?;
                if children.first().is_some_and(|child| child.kind().ends_with("_redirect")) {
                    links.push(Link { operator, negated: false, node, redirects: Vec::new() });
                }
                flatten(source, &children, operator, links)?;
                links.get_mut(first).ok_or(UNPARSED)?.negated |= node.kind() == "negated_command";
            }
            "file_redirect" | "herestring_redirect" | "heredoc_redirect" => {
                links.last_mut().ok_or(UNPARSED)?.redirects.push(node);
                // What follows a here-document's delimiter on its line is parsed as its children.
                let rest: Vec<_> = (source.children(node)?.into_iter())
                    .skip_while(|child| !matches!(child.kind(), "pipeline" | "&&" | "||"))
                    .take_while(|child| !child.kind().starts_with("heredoc_"))
                    .collect();
                flatten(source, &rest, operator, links)?;
            }
            _ => links.push(Link { operator, negated: false, node, redirects: Vec::new() }),
        }
    }
    Ok(())
}

impl Walk {
    /// Statements one after another. Keywords and punctuation among them are passed over.
    pub(super) fn sequence<'t>(&mut self, source: &Source<'t>, nodes: &[Node<'t>]) -> Output {
        let mut outputs = Vec::new();
        for (at, &node) in nodes.iter().enumerate().filter(|(_, node)| node.is_named()) {
            let read = |walk: &mut Self| walk.part(source.of(node), |w| w.chain(source, node));
            let in_background = nodes.get(at + 1).is_some_and(|next| next.kind() == "&");
            outputs.push(if in_background { self.subshell(read) } else { read(self) });
        }
        outputs.pop().filter(|_| outputs.is_empty()).unwrap_or_default()
    }

    fn chain<'t>(&mut self, source: &Source<'t>, node: Node<'t>) -> Result<Output, Unreadable> {
        let mut links = Vec::new();
        flatten(source, &[node], &mut "", &mut links)?;
        let mut output = Output::Unknown;
        // `self.scope` holds after a success so far, `failed` after a failure.
        let mut failed = self.scope.clone();
        for pipeline in links.chunk_by(|_, next| matches!(next.operator, "|" | "|&")) {
            let Link { operator, negated, .. } = pipeline[0];
            let succeeded = self.scope.clone();
            if operator == "||" {
                self.scope = failed.clone();
            }
            let before = self.scope.clone();
            let printed = self.pipeline(source, pipeline);
            output = if operator.is_empty() { printed } else { Output::Unknown };
            // A `cd` that fails leaves the shell where it was.
            let mut now_failed = self.scope.clone();
            now_failed.add_folders_of(&before);
            if negated {
                self.scope = now_failed.clone();
            }
            match operator {
                "&&" => now_failed.join(&failed),
                "||" => self.scope.join(&succeeded),
                _ => {}
            }
            failed = now_failed;
        }
        self.scope.join(&failed);
        Ok(output)
    }

    fn pipeline<'t>(&mut self, source: &Source<'t>, links: &[Link<'t>]) -> Output {
        self.being_read.clear();
        let mut flowing = Output::Unknown;
        for (at, link) in links.iter().enumerate() {
            let input = if link.operator == "|" { flowing } else { Output::Unknown };
            let read = |walk: &mut Self| {
                walk.part(source.of(link.node), |walk| walk.command(source, link, input))
            };
            flowing = match (links.len(), links.len() - at) {
                (1, _) => read(self),
                // Some shells run the last command of a pipeline themselves.
                (_, 1) => self.perhaps(read),
                _ => self.subshell(read),
            };
        }
        flowing
    }

    fn command<'t>(
        &mut self,
        source: &Source<'t>,
        link: &Link<'t>,
        input: Output,
    ) -> Result<Output, Unreadable> {
        let children = source.children(link.node)?;
        match link.node.kind() {
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                return self.simple(source, &children, &link.redirects, input);
            }
            "variable_assignment" => {
                return self.simple(source, &[link.node], &link.redirects, input);
            }
            "redirected_statement" => return self.simple(source, &[], &link.redirects, input),
            _ => {}
        }
        let redirected = self.redirect(source, &link.redirects, input)?;
        if !redirected.arguments.is_empty() {
            return Err(UNPARSED);
        }
        redirected.replaced.iter().for_each(|file| self.overwrite(file));
        match link.node.kind() {
            "subshell" => drop(self.subshell(|walk| walk.sequence(source, &children))),
            "compound_statement" if source.of(link.node).starts_with('{') => {
                self.sequence(source, &children);
            }
            "do_group" => drop(self.sequence(source, &children)),
            "if_statement" | "elif_clause" | "else_clause" => self.branches(source, &children),
            "while_statement" => self.while_loop(source, &children, &redirected.input)?,
            "for_statement" => self.for_loop(source, &children)?,
            "case_statement" => self.case(source, &children)?,
            "function_definition" => self.define(source, &children)?,
            "test_command" => self.test(source, link.node)?,
            _ => return Err("is shell syntax that is not followed"),
        }
        Ok(Output::Unknown)
    }
}
