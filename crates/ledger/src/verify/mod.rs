//! Checks an export offline, in one pass and constant memory.
//!
//! This file alone decides whether an export passes. `diagnose` only puts a failure into words.

mod diagnose;
mod header;
mod lines;
mod report;
mod stream;

use std::io::BufRead;
use std::mem;

use self::lines::{Line, Lines};
pub use self::report::{Break, BreakKind, Verified};
pub use self::stream::StreamCopy;
use crate::entry::Frame;
use crate::export::{CHECKPOINT_START, Seal, checkpoint_line};
use crate::{Checkpoint, SignatureError, Tree, VerifierKey};

/// Checks that `input` holds exactly the entries that its header signs and, given `since`, that
/// they begin with the entries which that checkpoint signs.
pub fn verify(
    input: impl BufRead,
    keys: &[VerifierKey],
    since: Option<&Checkpoint>,
) -> Result<Verified, Break> {
    let mut root_at_since = None;
    let (verified, head) = walk_export(input, keys, &mut |tree| {
        if since.is_some_and(|since| since.size() == tree.size()) {
            root_at_since = Some(tree.root());
        }
    })?;
    // Judged last, so that a damaged export is reported by its damage and not as a fork.
    if let Some(since) = since {
        check_signature(since, keys, "the checkpoint to compare with")?;
        if root_at_since != Some(since.root()) {
            return Err(diagnose::not_an_extension(&head, since));
        }
    }
    Ok(verified)
}

/// Shows `watch` the tree at every size. Also gives the header's checkpoint.
fn walk_export(
    input: impl BufRead,
    keys: &[VerifierKey],
    watch: &mut impl FnMut(&Tree),
) -> Result<(Verified, Checkpoint), Break> {
    let mut lines = Lines::new(input);
    let (head, head_line) = header::read(&mut lines)?;
    check_signature(&head.checkpoint, keys, "the header's checkpoint")
        .map_err(|it| it.on_line(head_line))?;

    let mut walk = Walk {
        lines,
        head: &head,
        head_line,
        tree: Tree::default(),
        last_entry: Line::default(),
        proven: 0,
        checkpoints: 0,
    };
    walk.run(keys, watch)?;
    let verified = Verified {
        origin: head.checkpoint.origin().to_owned(),
        entries: walk.tree.size(),
        root: walk.tree.root(),
        checkpoints: walk.checkpoints,
    };
    Ok((verified, head.checkpoint))
}

fn check_signature(
    checkpoint: &Checkpoint,
    keys: &[VerifierKey],
    which: &str,
) -> Result<(), Break> {
    checkpoint.verify(keys).map_err(|error| {
        let kind = match error {
            SignatureError::UnknownSigner(_) => BreakKind::UnknownKey,
            SignatureError::Invalid(_) => BreakKind::BadSignature,
        };
        Break::new(kind, format!("{which} cannot be trusted: {error}"))
    })
}

struct Walk<'a, R> {
    lines: Lines<R>,
    head: &'a Seal,
    head_line: u64,
    tree: Tree,
    last_entry: Line,
    /// The size of the last checkpoint that matched.
    proven: u64,
    checkpoints: u64,
}

impl<R: BufRead> Walk<'_, R> {
    fn run(&mut self, keys: &[VerifierKey], watch: &mut impl FnMut(&Tree)) -> Result<(), Break> {
        let mut line = Line::default();
        loop {
            watch(&self.tree);
            if self.is_at_head() {
                self.check_seal(self.head, self.head_line)?;
            }
            if !self.read_past_checkpoints(&mut line, keys)? {
                return if self.is_at_head() { Ok(()) } else { Err(self.ended_early()) };
            }
            let expected = (self.tree.size(), self.tree.last_link());
            let found = Frame::parse(&line.bytes).map(|frame| (frame.seq, frame.prev));
            if self.is_at_head() || found != Some(expected) {
                return Err(self.unexpected_line(&line));
            }
            self.tree.push(&line.bytes);
            mem::swap(&mut line, &mut self.last_entry);
        }
    }

    fn is_at_head(&self) -> bool {
        self.tree.size() == self.head.checkpoint.size()
    }

    /// Checks checkpoint lines until `line` holds something else, or returns false at the end.
    fn read_past_checkpoints(
        &mut self,
        line: &mut Line,
        keys: &[VerifierKey],
    ) -> Result<bool, Break> {
        while self.lines.read(line)? {
            if !line.bytes.starts_with(CHECKPOINT_START.as_bytes()) {
                return Ok(true);
            }
            let seal = Seal::parse(&line.bytes, checkpoint_line)
                .ok_or_else(|| self.damaged_checkpoint(line))?;
            check_signature(&seal.checkpoint, keys, "this checkpoint")
                .map_err(|it| it.on_line(line.number))?;
            self.check_seal(&seal, line.number)?;
        }
        Ok(false)
    }

    fn check_seal(&mut self, seal: &Seal, line: u64) -> Result<(), Break> {
        if seal.checkpoint.size() != self.tree.size() {
            return Err(self.wrong_size(seal, line));
        }
        if seal.checkpoint.root() != self.tree.root() {
            return Err(self.wrong_root(seal, line));
        }
        if seal.link != self.tree.last_link() {
            let message = "the entries match this checkpoint, but the link beside it was changed";
            return Err(Break::new(BreakKind::BadCheckpoint, message).on_line(line));
        }
        self.proven = self.tree.size();
        self.checkpoints += 1;
        Ok(())
    }
}
