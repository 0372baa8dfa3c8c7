//! Redirections and here-documents.

use tree_sitter::Node;

use super::output::Output;
use super::syntax::{Source, UNPARSED, word_ranges};
use super::word::{Quoting, Word, name_length};
use super::{Unreadable, Walk};

#[derive(Default)]
pub struct Redirected<'t> {
    pub input: Output,
    /// Words of the command that were written after a redirection.
    pub arguments: Vec<Node<'t>>,
    /// Files whose old content is dropped.
    pub replaced: Vec<Word>,
    /// Whether anything but discarding errors was done to the output.
    pub diverts_output: bool,
}

impl Walk {
    pub(super) fn redirect<'t>(
        &mut self,
        source: &Source<'t>,
        redirects: &[Node<'t>],
        input: Output,
    ) -> Result<Redirected<'t>, Unreadable> {
        let mut redirected = Redirected { input, ..Redirected::default() };
        for &node in redirects {
            self.redirect_one(source, node, &mut redirected)?;
        }
        Ok(redirected)
    }

    fn redirect_one<'t>(
        &mut self,
        source: &Source<'t>,
        node: Node<'t>,
        redirected: &mut Redirected<'t>,
    ) -> Result<(), Unreadable> {
        let children = source.children(node)?;
        let (descriptor, operator, rest) = match &children[..] {
            [number, operator, rest @ ..] if number.kind() == "file_descriptor" => {
                (source.of(*number), operator.kind(), rest)
            }
            [operator, rest @ ..] => ("", operator.kind(), rest),
            [] => return Err(UNPARSED),
        };
        if !descriptor.bytes().all(|b| b.is_ascii_digit()) {
            return Err(UNPARSED);
        }
        if operator.starts_with('<') && !descriptor.is_empty() {
            return Err("reads from another file descriptor");
        }
        if node.kind() == "heredoc_redirect" {
            return self.here_document(source, operator == "<<-", rest, redirected);
        }
        source.on_one_line(&children)?;
        let range = word_ranges(rest).into_iter().next().ok_or(UNPARSED)?;
        redirected.arguments.extend(rest.iter().filter(|word| word.start_byte() >= range.end));
        if operator == "<<<" {
            redirected.input = Output::Text(self.unquote(source, range, Quoting::Value)?);
            return Ok(());
        }
        for target in self.words(source, vec![range])? {
            if operator == "<" {
                let is_empty = target.text == "/dev/null";
                redirected.input =
                    if is_empty { Output::Text(Word::default()) } else { Output::Unknown };
                self.read(&target);
                continue;
            }
            redirected.diverts_output |= descriptor != "2" || target.text != "/dev/null";
            match operator {
                ">&" if matches!(target.text.as_str(), "1" | "2") => {}
                ">>" | "&>>" => self.write(&target),
                ">" | ">|" | "&>" | ">&" => {
                    self.write(&target);
                    redirected.replaced.extend((descriptor != "2").then_some(target));
                }
                _ => return Err("uses a redirection that is not followed"),
            }
        }
        Ok(())
    }

    fn here_document<'t>(
        &mut self,
        source: &Source<'t>,
        strips_tabs: bool,
        parts: &[Node<'t>],
        redirected: &mut Redirected<'t>,
    ) -> Result<(), Unreadable> {
        let [start, line @ .., body, end] = parts else { return Err(UNPARSED) };
        let written = source.of(*start);
        let delimiter = (['\'', '"'].iter())
            .find_map(|&quote| written.strip_prefix(quote)?.strip_suffix(quote))
            .unwrap_or(written);
        let is_quoted = delimiter != written;

        // Bash ends the document at the first line that is exactly the delimiter.
        let line_end = line.last().unwrap_or(start).end_byte();
        let after_line = source.slice(line_end..source.text.len());
        let first = line_end + after_line.find('\n').ok_or(UNPARSED)? + 1;
        let document = source.slice(first..end.end_byte());
        let document = if is_quoted { document.into() } else { document.replace("\\\n", "") };
        let is_end = |line: &str| {
            delimiter == if strips_tabs { line.trim_start_matches('\t') } else { line }
        };
        let agrees = name_length(delimiter) == delimiter.len()
            && body.kind() == "heredoc_body"
            && document.split('\n').position(is_end) == Some(document.matches('\n').count())
            && source.text.as_bytes().get(end.end_byte()).is_none_or(|&next| next == b'\n');
        if !agrees {
            return Err(UNPARSED);
        }

        let range = first..end.start_byte();
        redirected.input = Output::Text(match is_quoted {
            true => Word::exactly(source.slice(range)),
            false => self.unquote(source, range, Quoting::HereDocument)?,
        });
        for &part in line.iter().take_while(|part| !matches!(part.kind(), "pipeline" | "&&" | "||"))
        {
            if part.kind().ends_with("_redirect") {
                self.redirect_one(source, part, redirected)?;
            } else {
                redirected.arguments.push(part);
            }
        }
        Ok(())
    }
}
