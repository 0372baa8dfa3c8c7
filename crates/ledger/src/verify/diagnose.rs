//! Works out what happened to an export that has already failed.
//!
//! A broken link has two ends, and a gap may be a removal or a move, so this reads ahead.

use std::io::BufRead;

use super::BreakKind::*;
use super::lines::Line;
use super::{Break, Walk};
use crate::Checkpoint;
use crate::entry::{Frame, Link};
use crate::export::{Seal, checkpoint_line};
use crate::tree::leaf_hash;

/// What a later line says about the entries before it: how many there are, and the link to the last.
#[derive(Clone, Copy)]
struct Claim {
    size: u64,
    link: Link,
    /// The link to the line itself, if it is an entry.
    entry: Option<Link>,
}

impl Claim {
    fn of_seal(seal: &Seal) -> Claim {
        Claim { size: seal.checkpoint.size(), link: seal.link, entry: None }
    }

    fn of_line(line: &[u8]) -> Option<Claim> {
        match Frame::parse(line) {
            Some(frame) => {
                Some(Claim { size: frame.seq, link: frame.prev, entry: Some(link_to(line)) })
            }
            None => Seal::parse(line, checkpoint_line).as_ref().map(Claim::of_seal),
        }
    }

    fn is_entry(&self, seq: u64) -> bool {
        self.entry.is_some() && self.size == seq
    }
}

impl<R: BufRead> Walk<'_, R> {
    pub(super) fn unexpected_line(&mut self, line: &Line) -> Break {
        if let Some(earlier) = self.damaged_last_entry() {
            return earlier;
        }
        if line.is_cut() {
            return self.cut_inside(line);
        }
        let due = self.tree.size();
        if due > 0 && line.bytes == self.last_entry.bytes {
            return duplicated(due - 1, line.number);
        }
        if self.is_at_head() {
            return self.after_head(line.number);
        }
        let next = self.next_claim();
        let frame = Frame::parse(&line.bytes);

        if let Some(frame) = frame {
            let repaired = Frame { seq: due, prev: self.tree.last_link(), ..frame };
            if next.link == link_to(&repaired.to_line()) {
                return edited(due, line.number);
            }
        }
        if next.size == due && next.link != self.tree.last_link() && self.proven < due {
            let displaced_this_line = next.link == link_to(&line.bytes);
            return if displaced_this_line {
                inserted(due - 1, self.last_entry.number)
            } else {
                self.last_entry_edited()
            };
        }
        match frame {
            Some(frame) if frame.seq > due => self.later_entry(frame.seq, line, next),
            Some(frame) if frame.seq < due && next.size != due + 1 => {
                duplicated(frame.seq, line.number)
            }
            _ if next.size == due => inserted(due, line.number),
            Some(frame) if frame.seq == due && self.proven < due => {
                let mut found = self.last_entry_edited();
                if next.link != link_to(&line.bytes) {
                    found.message += &format!(", unless it is only entry {due}, link and all");
                }
                found
            }
            _ => edited(due, line.number),
        }
    }

    fn later_entry(&mut self, seq: u64, line: &Line, next: Claim) -> Break {
        let due = self.tree.size();
        let is_signed_for = seq < self.head.checkpoint.size();
        if next.is_entry(due) && (!is_signed_for || self.comes_later(seq, next)) {
            inserted(due, line.number)
        } else if self.comes_later(due, next) {
            reordered(due, line.number)
        } else if next.size == due + 1 || !is_signed_for {
            edited(due, line.number)
        } else {
            removed(due, seq, line.number)
        }
    }

    pub(super) fn wrong_size(&mut self, seal: &Seal, line: u64) -> Break {
        if let Some(earlier) = self.damaged_last_entry() {
            return earlier;
        }
        let (due, signed) = (self.tree.size(), seal.checkpoint.size());
        if signed > self.head.checkpoint.size() {
            return self.after_head(line);
        }
        if signed < self.proven {
            let message = format!("this checkpoint of {signed} entries stands after a later one");
            return Break::new(BadCheckpoint, message).on_line(line);
        }
        let next = self.next_claim();
        let chain_goes_on = next.is_entry(due)
            && next.link == self.tree.last_link()
            && next.entry != Some(seal.link);
        if signed < due || chain_goes_on || seal.link == self.tree.last_link() {
            let mut found = self.rewritten(signed, line);
            found.message +=
                &format!(" (or this checkpoint of {signed} entries was moved: it follows {due})");
            found
        } else if self.comes_later(due, next) {
            reordered(due, line)
        } else {
            removed(due, signed, line)
        }
    }

    pub(super) fn wrong_root(&mut self, seal: &Seal, line: u64) -> Break {
        if let Some(earlier) = self.damaged_last_entry() {
            return earlier;
        }
        let size = self.tree.size();
        if self.proven == size {
            let message =
                format!("this checkpoint signs another history of the first {size} entries");
            return Break::new(Forked, message).on_line(line);
        }
        let next_entry = self.claims().find(|claim| claim.entry.is_some());
        if next_entry.is_some_and(|claim| claim.size == size - 1 && claim.entry == Some(seal.link))
        {
            return inserted(size - 1, self.last_entry.number);
        }
        // Whoever recomputes the entries' links may leave a checkpoint's, so an entry counts first.
        let next_entry = next_entry.filter(|claim| claim.size == size);
        if next_entry.map_or(seal.link, |claim| claim.link) == self.tree.last_link() {
            return self.rewritten(size, line);
        }
        let mut found = self.last_entry_edited();
        if next_entry.is_none() && self.proven < size - 1 {
            found.message += &format!(
                "; if links were recomputed, the first change may be as early as entry {}",
                self.proven
            );
        }
        found
    }

    pub(super) fn ended_early(&self) -> Break {
        let (found, signed) = (self.tree.size(), self.head.checkpoint.size());
        self.damaged_last_entry().unwrap_or_else(|| {
            if self.head.link == self.tree.last_link() {
                return self.rewritten(signed, self.head_line);
            }
            Break::in_range(Truncated, found, signed, |entries| {
                format!("the file ends without {entries} of the {signed} that its header signs")
            })
            .on_line(self.last_entry.number.max(self.head_line))
        })
    }

    pub(super) fn damaged_checkpoint(&self, line: &Line) -> Break {
        if line.is_cut() {
            return self.cut_inside(line);
        }
        Break::new(BadCheckpoint, "this checkpoint is damaged").on_line(line.number)
    }

    /// Entries are accepted by their framing alone, so a cut, split or joined one shows a line late.
    fn damaged_last_entry(&self) -> Option<Break> {
        let last = &self.last_entry;
        if self.proven == self.tree.size() || last.is_json() {
            None
        } else if last.is_cut() {
            Some(self.cut_before(self.tree.size() - 1, last.number))
        } else {
            Some(self.last_entry_edited())
        }
    }

    fn last_entry_edited(&self) -> Break {
        edited(self.tree.size().saturating_sub(1), self.last_entry.number)
    }

    fn cut_inside(&self, line: &Line) -> Break {
        if self.is_at_head() {
            let message = "the file ends in an incomplete line after its last entry";
            return Break::new(Truncated, message).on_line(line.number);
        }
        self.cut_before(self.tree.size(), line.number)
    }

    fn cut_before(&self, first_lost: u64, line: u64) -> Break {
        Break::in_range(Truncated, first_lost, self.head.checkpoint.size(), |entries| {
            format!("the file is cut off in the middle of this line and lacks {entries}")
        })
        .on_line(line)
    }

    fn after_head(&self, line: u64) -> Break {
        let signed = self.head.checkpoint.size();
        let message = format!("this line goes beyond the {signed} entries that the header signs");
        Break::new(AfterHead, message).at_entry(signed).on_line(line)
    }

    fn rewritten(&self, end: u64, line: u64) -> Break {
        Break::in_range(Rewritten, self.proven, end, |entries| {
            format!("this checkpoint does not match: something in {entries} was changed and the links recomputed")
        })
        .on_line(line)
    }

    /// A read error only ends the search, since a break has been found already.
    fn claims(&mut self) -> impl Iterator<Item = Claim> {
        let mut line = Line::default();
        std::iter::from_fn(move || {
            self.lines.read(&mut line).ok()?.then(|| Claim::of_line(&line.bytes))
        })
        .flatten()
    }

    fn next_claim(&mut self) -> Claim {
        let at_the_end = Claim::of_seal(self.head);
        self.claims().next().unwrap_or(at_the_end)
    }

    fn comes_later(&mut self, seq: u64, next: Claim) -> bool {
        next.is_entry(seq) || self.claims().any(|claim| claim.is_entry(seq))
    }
}

pub(super) fn not_an_extension(head: &Checkpoint, since: &Checkpoint) -> Break {
    let (held, known) = (head.size(), since.size());
    let mut found = if held < known {
        Break::in_range(Older, held, known, |entries| {
            format!(
                "the export lacks {entries}, which the checkpoint to compare with signs: it is older, or the ledger was rolled back"
            )
        })
    } else {
        Break::in_range(Forked, 0, known, |entries| {
            format!(
                "the export and the checkpoint to compare with sign different histories of {entries}"
            )
        })
    };
    found.message += &other_origin(head.origin(), since.origin(), "checkpoint");
    found
}

/// What to add to a message, if the origins differ.
pub(super) fn other_origin(export: &str, other: &str, other_is: &str) -> String {
    if export == other {
        return String::new();
    }
    format!(
        "; their origins differ (the export's is {export}, the {other_is}'s {other}), so this is another ledger or a restored one"
    )
}

fn link_to(line: &[u8]) -> Link {
    Link::to(&leaf_hash(line))
}

fn edited(seq: u64, line: u64) -> Break {
    Break::new(Edited, format!("entry {seq} was changed")).at_entry(seq).on_line(line)
}

fn duplicated(seq: u64, line: u64) -> Break {
    Break::new(Duplicated, format!("entry {seq} appears a second time")).at_entry(seq).on_line(line)
}

fn inserted(before: u64, line: u64) -> Break {
    let message = format!("this line does not belong before entry {before}");
    Break::new(Inserted, message).at_entry(before).on_line(line)
}

fn reordered(seq: u64, line: u64) -> Break {
    let message = format!("entry {seq} belongs here but comes later in the file");
    Break::new(Reordered, message).at_entry(seq).on_line(line)
}

fn removed(first: u64, end: u64, line: u64) -> Break {
    Break::in_range(Removed, first, end, |entries| {
        format!("the file lacks {entries}, which should come before this line")
    })
    .on_line(line)
}
