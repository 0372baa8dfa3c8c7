//! A supervised record: what people and the world made of one action on one case type.

use ambit_stats::Rate;
use serde::{Deserialize, Serialize};

use super::{Case, Done, Measure, Tally};
use crate::{
    Span, Time,
    review::{FeedbackKind, Outcome, ReviewReason},
};

const MOST_ITEMS: usize = 500;
const COUNTS_FOR: Span = Span::days(90);
/// A record is as fresh as the oldest of its latest this many judged items.
const KEPT_FRESH_BY: usize = 5;

/// Something said of one call or output.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    Judged { accepts: bool, is_rewritten: bool },
    Feedback(FeedbackKind),
}

impl Word {
    pub const APPROVED: Self = Self::Judged { accepts: true, is_rewritten: false };
    pub const REJECTED: Self = Self::Judged { accepts: false, is_rewritten: false };

    /// None if the reviewer left it to others.
    pub fn of_review(outcome: Outcome, reason: ReviewReason) -> Option<Self> {
        let is_slight = matches!(reason, ReviewReason::Wording | ReviewReason::Correct);
        match outcome {
            Outcome::Accepted => Some(Self::APPROVED),
            Outcome::Edited => Some(Self::Judged { accepts: is_slight, is_rewritten: !is_slight }),
            Outcome::Rejected => Some(Self::REJECTED),
            Outcome::Ignored | Outcome::Escalated => None,
        }
    }

    pub fn accepts(self) -> bool {
        matches!(self, Self::Judged { accepts: true, .. })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Item {
    seq: u64,
    made_at: Time,
    /// The totals when the first word was said of it.
    done: Done,
    case: Case,
    /// Ground truth outranks opinion.
    is_settled: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// As its evidence has it. Items from another edition are dropped.
    pub since: u64,
    /// In the order in which they were made.
    items: Vec<Item>,
}

impl Record {
    pub fn new(since: u64) -> Self {
        Self { since, items: Vec::new() }
    }

    /// `case` is what the item itself shows.
    pub fn note(&mut self, (seq, made_at): (u64, Time), case: Case, word: Word, done: Done) {
        let at = self.items.binary_search_by_key(&seq, |item| item.seq).unwrap_or_else(|at| {
            self.items.insert(at, Item { seq, made_at, done, case, is_settled: false });
            at
        });
        if let Some(item) = self.items.get_mut(at) {
            item.hear(word);
        }
        self.items.drain(..self.items.len().saturating_sub(MOST_ITEMS));
    }

    /// Its cases, and the time from which they count. That is when the work was done, so that
    /// reviewing old work renews nothing.
    pub fn tally(&mut self, done: Done, now: Time) -> (Tally, Time) {
        self.items.retain(|item| now < item.made_at + COUNTS_FOR);
        let mut tally = Tally::of(self.items.iter().map(|item| &item.case));
        let grown = |count: fn(Done) -> u64| {
            let first = self.items.iter().map(|item| count(item.done)).min();
            first.map_or(0, |first| count(done).saturating_sub(first))
        };
        // Nobody reports the absence of a complaint, so these are shares of all the work done.
        let of = grown(|done| done.admitted).max(self.items.len() as u64);
        for measure in [Measure::Undone, Measure::Complaints, Measure::MissedSignals] {
            tally.rates.entry(measure).or_default().of = of;
        }
        let hits = grown(|done| done.refused);
        tally.rates.insert(Measure::Refusals, Rate { hits, of: of + hits });
        let judged = self.items.iter().filter(|it| it.case.marks.contains_key(&Measure::Passed));
        let fresh_at = judged.rev().take(KEPT_FRESH_BY).map(|item| item.made_at).min();
        (tally, fresh_at.unwrap_or_default())
    }
}

impl Item {
    fn hear(&mut self, word: Word) {
        let marks = &mut self.case.marks;
        match word {
            // Reviewers get whatever is complained of, so that is no fair sample of the work.
            Word::Judged { .. }
                if !marks.contains_key(&Measure::Passed)
                    && [Measure::Undone, Measure::Complaints, Measure::MissedSignals]
                        .iter()
                        .any(|it| marks.contains_key(it)) => {}
            Word::Judged { accepts, is_rewritten } => {
                // One person's yes does not undo another's no.
                let accepted = accepts && marks.get(&Measure::Accepted) != Some(&false);
                marks.insert(Measure::Accepted, accepted);
                if !self.is_settled {
                    marks.insert(Measure::Passed, accepted);
                }
                if marks.contains_key(&Measure::Cited) || is_rewritten {
                    *marks.entry(Measure::Edited).or_default() |= is_rewritten;
                }
            }
            Word::Feedback(kind) => {
                let (measure, happened) = match kind {
                    FeedbackKind::Complaint | FeedbackKind::OptOut => (Measure::Complaints, true),
                    FeedbackKind::Correction | FeedbackKind::Reversal => (Measure::Undone, true),
                    FeedbackKind::MissedSignal => (Measure::MissedSignals, true),
                    FeedbackKind::Correct => (Measure::Passed, true),
                    FeedbackKind::Incorrect => (Measure::Passed, false),
                };
                self.is_settled |= kind.is_ground_truth();
                marks.insert(measure, happened);
            }
        }
    }
}
