//! One simple command: its assignments, words and redirections. Also `[ ]` and `[[ ]]`.

use tree_sitter::Node;

use super::output::Output;
use super::syntax::{Source, UNPARSED, word_ranges};
use super::word::{DYNAMIC, Quoting, Word};
use super::{Unreadable, Walk};

impl Walk {
    pub(super) fn simple<'t>(
        &mut self,
        source: &Source<'t>,
        children: &[Node<'t>],
        trailing: &[Node<'t>],
        input: Output,
    ) -> Result<Output, Unreadable> {
        source.on_one_line(children)?;
        let (mut redirects, mut nodes): (Vec<Node>, Vec<Node>) =
            children.iter().partition(|child| child.kind().ends_with("_redirect"));
        redirects.extend(trailing);
        let redirected = self.redirect(source, &redirects, input)?;
        nodes.extend(&redirected.arguments);
        nodes.sort_by_key(Node::start_byte);

        let (mut settings, mut words) = (Vec::new(), Vec::new());
        for range in word_ranges(&nodes) {
            let at = nodes.partition_point(|node| node.start_byte() < range.start);
            if nodes.get(at).is_some_and(|node| node.kind() == "variable_assignment") {
                let setting = self.unquote(source, range, Quoting::Value)?;
                if words.is_empty() { settings.push(setting) } else { words.push(setting) }
            } else if source.slice(range.clone()) == "[" {
                return Err(UNPARSED);
            } else {
                words.extend(self.words(source, vec![range])?);
            }
        }
        let output = if words.is_empty() {
            for setting in &settings {
                self.assign_setting(setting)?;
            }
            Output::Text(Word::default())
        } else {
            self.run_with(&settings, &words, &redirected.input)
        };
        for file in &redirected.replaced {
            // The shell empties the file before anything in the pipeline can read it.
            let paths = self.locate(file);
            if output.is_blank()
                || paths.iter().flatten().any(|path| self.being_read.contains(path))
            {
                self.empty(file);
            } else if !matches!(output, Output::Text(_)) {
                self.overwrite(file);
            }
        }
        Ok(if redirected.diverts_output { Output::Unknown } else { output })
    }

    pub(super) fn test<'t>(
        &mut self,
        source: &Source<'t>,
        node: Node<'t>,
    ) -> Result<(), Unreadable> {
        let mut leaves = Vec::new();
        let mut pending = vec![node];
        while let Some(next) = pending.pop() {
            if next == node || next.kind().ends_with("_expression") {
                pending.extend(source.children(next)?.into_iter().rev());
            } else {
                leaves.push(next);
            }
        }
        source.on_one_line(&leaves)?;
        let is_double = source.of(node).starts_with("[[");
        let mut words = Vec::new();
        for range in word_ranges(&leaves) {
            let text = source.slice(range.clone());
            if !(is_double && matches!(text, "&&" | "||" | "(" | ")" | "<" | ">")) {
                words.push(self.unquote(source, range, Quoting::Value)?);
            }
        }
        // `-v` and the comparisons of `[[ ]]` evaluate their operands as arithmetic.
        let evaluates = words.windows(3).any(|around| match around[1].text.as_str() {
            "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" => {
                is_double && !(around[0].is_number() && around[2].is_number())
            }
            operator => operator == "-v",
        });
        if evaluates { Err(DYNAMIC) } else { Ok(()) }
    }
}
