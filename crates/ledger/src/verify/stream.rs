//! Checks the copy that a stream left elsewhere, and an export against that copy.
//!
//! Someone with the database and the key can rewrite the ledger and go on signing it. So every
//! checkpoint of the copy counts, and not only its last.

use std::collections::BTreeMap;
use std::io::BufRead;

use super::lines::{Line, Lines};
use super::{Break, BreakKind, Verified, check_signature, diagnose, walk_export};
use crate::entry::Frame;
use crate::export::{CHECKPOINT_START, Seal, StreamHeader, checkpoint_line};
use crate::tree::leaf_hash;
use crate::{Hash, Tree, VerifierKey};

/// Enough of a leaf's hash to tell whether an entry that comes again is the same.
type Fingerprint = [u8; 16];

/// What a copy says the ledger was.
#[derive(Debug)]
pub struct StreamCopy {
    pub origin: String,
    /// How many entries it holds. A stream of checkpoints has none.
    pub entries: u64,
    /// The size of its last checkpoint.
    pub signed: u64,
    pub checkpoints: u64,
    /// By size.
    roots: BTreeMap<u64, Hash>,
}

struct Reading {
    header: StreamHeader,
    tree: Tree,
    seen: Vec<Fingerprint>,
    roots: BTreeMap<u64, Hash>,
}

impl StreamCopy {
    /// A piece may come twice, as after a lost acknowledgement, but never differently.
    pub fn read(input: impl BufRead, keys: &[VerifierKey]) -> Result<Self, Break> {
        let (mut lines, mut line) = (Lines::new(input), Line::default());
        let header = lines.read(&mut line)?.then(|| StreamHeader::parse(&line.bytes)).flatten();
        let header = header.ok_or_else(|| {
            let message = "this does not start as the copy of a stream does; \
                           if it was rotated, join its pieces in order";
            Break::new(BreakKind::BadHeader, message)
        })?;
        let (tree, seen, roots) = Default::default();
        let mut reading = Reading { header, tree, seen, roots };
        while lines.read(&mut line)? {
            reading.take(&line, keys).map_err(|broken| broken.on_line(line.number))?;
        }
        let Reading { header, tree, mut roots, .. } = reading;
        let unsigned = || Break::new(BreakKind::Truncated, "the copy holds no checkpoint yet");
        let (signed, checkpoints) =
            (*roots.keys().last().ok_or_else(unsigned)?, roots.len() as u64);
        roots.entry(tree.size()).or_insert(tree.root());
        Ok(Self { origin: header.origin, entries: tree.size(), signed, checkpoints, roots })
    }

    /// Verifies the export, and that it has the history which this copy saw.
    pub fn check(&self, export: impl BufRead, keys: &[VerifierKey]) -> Result<Verified, Break> {
        let (mut agreed, mut differs) = (0, None);
        let mut compare = |tree: &Tree| match self.roots.get(&tree.size()) {
            Some(root) if differs.is_none() && *root == tree.root() => agreed = tree.size(),
            Some(_) => differs = differs.or(Some(tree.size())),
            None => {}
        };
        let (verified, _) = walk_export(export, keys, &mut compare)?;
        let known = self.signed.max(self.entries);
        let mut broken = match differs {
            Some(end) => Break::in_range(BreakKind::Forked, agreed, end, |entries| {
                format!("the export and the stream's copy have different histories of {entries}")
            }),
            None if verified.entries < known => {
                Break::in_range(BreakKind::Older, verified.entries, known, |entries| {
                    format!(
                        "the export lacks {entries}, which the stream's copy has seen: \
                         it is older, or the ledger was rolled back"
                    )
                })
            }
            None => return Ok(verified),
        };
        broken.message += &diagnose::other_origin(&verified.origin, &self.origin, "copy");
        Err(broken)
    }
}

impl Reading {
    fn take(&mut self, line: &Line, keys: &[VerifierKey]) -> Result<(), Break> {
        if line.is_cut() {
            return Err(Break::new(BreakKind::Truncated, "the copy is cut off inside this line"));
        }
        if line.bytes.starts_with(CHECKPOINT_START.as_bytes()) {
            return self.take_checkpoint(line, keys);
        }
        match (Frame::parse(&line.bytes), StreamHeader::parse(&line.bytes)) {
            (Some(frame), _) if self.header.entries => self.take_entry(frame, &line.bytes),
            (_, Some(header)) if header == self.header => Ok(()),
            (_, Some(_)) => Err(Break::new(
                BreakKind::Forked,
                "another stream begins here, as after a restore; split the file and verify each part",
            )),
            _ => Err(Break::new(BreakKind::Inserted, "this line is not one that the stream sends")),
        }
    }

    fn take_entry(&mut self, frame: Frame<'_>, bytes: &[u8]) -> Result<(), Break> {
        let (hash, seq, due) = (leaf_hash(bytes), frame.seq, self.tree.size());
        let fingerprint: Fingerprint = std::array::from_fn(|at| hash[at]);
        match usize::try_from(seq).ok().and_then(|seq| self.seen.get(seq)) {
            Some(first) if *first == fingerprint => Ok(()),
            Some(_) => {
                let message = format!("entry {seq} came a second time, and is different");
                Err(Break::new(BreakKind::Forked, message).at_entry(seq))
            }
            None if seq != due => Err(Break::in_range(BreakKind::Removed, due, seq, |entries| {
                format!("the copy lacks {entries}")
            })),
            None if frame.prev != self.tree.last_link() => Err(self.rewritten("entry")),
            None => {
                self.seen.push(fingerprint);
                self.tree.push(bytes);
                Ok(())
            }
        }
    }

    fn take_checkpoint(&mut self, line: &Line, keys: &[VerifierKey]) -> Result<(), Break> {
        let damaged = || Break::new(BreakKind::BadCheckpoint, "this checkpoint is damaged");
        let Seal { checkpoint, .. } =
            Seal::parse(&line.bytes, checkpoint_line).ok_or_else(damaged)?;
        check_signature(&checkpoint, keys, "this checkpoint")?;
        let (size, root, held) = (checkpoint.size(), checkpoint.root(), self.tree.size());
        if self.header.entries && size > held {
            return Err(Break::in_range(BreakKind::Removed, held, size, |entries| {
                format!("the copy lacks {entries}")
            }));
        }
        if size == held && root != self.tree.root() {
            return Err(self.rewritten("checkpoint"));
        }
        if *self.roots.entry(size).or_insert(root) != root {
            return Err(Break::in_range(BreakKind::Forked, 0, size, |entries| {
                format!("two checkpoints sign different histories of {entries}")
            }));
        }
        Ok(())
    }

    fn rewritten(&self, what: &str) -> Break {
        Break::in_range(BreakKind::Rewritten, 0, self.tree.size(), |entries| {
            format!(
                "this {what} does not continue {entries} as the copy has them: \
                 the ledger was rewritten after they were sent, or the copy was changed"
            )
        })
    }
}
