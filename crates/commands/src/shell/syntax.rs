//! Parsing, and checks for the places where the grammar reads text differently from Bash.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::Unreadable;

pub const UNPARSED: Unreadable = "could not be parsed as a shell command";
const DEEPEST_TREE: usize = 200;
/// The parser reports progress about once in a hundred steps.
const MOST_PROGRESS_REPORTS: usize = 600;
/// The grammar's scanner keeps open here-documents in a buffer of 1024 bytes.
const DELIMITER_ROOM: usize = 900;

pub fn parse(text: &str) -> Result<Tree, Unreadable> {
    if text.contains(|c: char| c.is_ascii_control() && c != '\n' && c != '\t') {
        return Err("holds control characters");
    }
    if delimiter_bytes(text) > DELIMITER_ROOM {
        return Err("has too many here-documents");
    }
    // To Bash every byte beyond ASCII is an ordinary letter; the grammar takes some for spaces.
    let bytes: Vec<u8> = text.bytes().map(|b| if b.is_ascii() { b } else { b'z' }).collect();
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| UNPARSED)?;
    let mut reports = 0;
    let mut progress = |state: &ParseState| {
        reports += 1;
        if state.has_error() || reports > MOST_PROGRESS_REPORTS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    // The scanner looks far ahead and comes back, so what it reads is rationed too.
    let mut chunks_left = 4096 + text.len();
    let mut read = |at: usize, _| {
        chunks_left = chunks_left.saturating_sub(1);
        let rest = bytes.get(at..).filter(|_| chunks_left > 0).unwrap_or_default();
        &rest[..rest.len().min(32)]
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.filter(|tree| chunks_left > 0 && !tree.root_node().has_error()).ok_or(UNPARSED)
}

/// An upper bound on what the scanner would store if every `<<` opened a here-document.
fn delimiter_bytes(text: &str) -> usize {
    let delimiter = |(at, _): (usize, &str)| {
        let rest = text[at + 2..].trim_start_matches('-').trim_start();
        let end = match rest.chars().next() {
            Some(quote @ ('\'' | '"')) => rest[1..].find([quote, '\n']).map(|end| end + 1),
            _ => rest.find([' ', '\t', '\n']),
        };
        let word = &rest[..end.unwrap_or(rest.len())];
        8 + if word.ends_with('\\') { rest.len() } else { word.len() }
    };
    text.match_indices("<<").take(DELIMITER_ROOM / 8 + 1).map(delimiter).sum()
}

pub struct Source<'t> {
    pub text: &'t str,
    /// Command and process substitutions, by the byte at which they open.
    substitutions: HashMap<usize, Node<'t>>,
}

impl<'t> Source<'t> {
    pub fn new(text: &'t str, tree: &'t Tree) -> Result<Self, Unreadable> {
        let mut source = Self { text, substitutions: HashMap::new() };
        let root = tree.root_node();
        source.gap(0..root.start_byte())?;
        source.gap(root.end_byte()..text.len())?;
        let mut pending = vec![(root, 0)];
        while let Some((node, depth)) = pending.pop() {
            if depth > DEEPEST_TREE {
                return Err("is nested too deeply");
            }
            match node.kind() {
                "command_substitution" | "process_substitution" => {
                    let start = node.end_byte() - source.of(node).trim_start().len();
                    source.substitutions.insert(start, node);
                }
                "comment" => {
                    let before = source.slice(0..node.start_byte());
                    if !before.is_empty() && !before.ends_with([' ', '\t', '\n', ';']) {
                        return Err(UNPARSED);
                    }
                }
                _ => {}
            }
            pending.extend(node.children(&mut node.walk()).map(|child| (child, depth + 1)));
        }
        Ok(source)
    }

    pub fn slice(&self, range: Range<usize>) -> &'t str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn of(&self, node: Node) -> &'t str {
        self.slice(node.byte_range())
    }

    pub fn substitution_at(&self, start: usize) -> Result<Node<'t>, Unreadable> {
        self.substitutions.get(&start).copied().ok_or(UNPARSED)
    }

    /// The children without comments, once it is sure that no text between them was skipped.
    pub fn children(&self, node: Node<'t>) -> Result<Vec<Node<'t>>, Unreadable> {
        let mut children: Vec<_> = node.children(&mut node.walk()).collect();
        let mut end = node.start_byte();
        for child in &children {
            self.gap(end..child.start_byte())?;
            end = child.end_byte();
        }
        self.gap(end..node.end_byte())?;
        children.retain(|child| child.kind() != "comment");
        Ok(children)
    }

    fn gap(&self, range: Range<usize>) -> Result<(), Unreadable> {
        let gap = self.slice(range);
        // A continued line with no space around it joins two words into one.
        let spaces = gap.replace("\\\n", "");
        let blank = spaces.trim_ascii().is_empty() && spaces.is_empty() == gap.is_empty();
        if blank { Ok(()) } else { Err(UNPARSED) }
    }

    /// Fails if the nodes of one simple command run over the end of a line.
    pub fn on_one_line(&self, nodes: &[Node]) -> Result<(), Unreadable> {
        let broken = nodes.windows(2).any(|pair| {
            self.slice(pair[0].end_byte()..pair[1].start_byte()).replace("\\\n", "").contains('\n')
        });
        if broken { Err(UNPARSED) } else { Ok(()) }
    }
}

/// The extent of each word. The grammar sometimes splits one word into nodes that touch.
pub fn word_ranges(nodes: &[Node]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for node in nodes {
        match ranges.last_mut() {
            Some(last) if last.end == node.start_byte() => last.end = node.end_byte(),
            _ => ranges.push(node.byte_range()),
        }
    }
    ranges
}
