//! What one key has used of one limit, over a sliding window.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Amount, Key, Name, Span, Time};

/// Charges in one such part of the window are kept as one, which counts until the last of them
/// would. So a row stays small, and a limit is never exceeded.
const PARTS_OF_A_WINDOW: i64 = 1000;

/// What a call would use of a limit.
#[derive(Clone, Debug)]
pub struct Charge {
    pub limit: Name,
    pub key: Key,
    pub amount: Amount,
    pub max: Amount,
    pub window: Span,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    /// For each part: the time of its last charge, and their sum.
    settled: Vec<(Time, Amount)>,
    /// By call. These count for as long as their outcome is open, and may yet be given back.
    open: BTreeMap<u64, (Time, Amount)>,
    /// As it was at the latest charge.
    length: Option<Span>,
}

impl Window {
    pub fn fits(&self, charge: &Charge, now: Time) -> bool {
        self.used(charge.window, now).plus(charge.amount) <= charge.max
    }

    pub fn used(&self, window: Span, now: Time) -> Amount {
        let settled = self.settled.iter().filter(|(last, _)| now < *last + window);
        let amounts = settled.chain(self.open.values()).map(|(_, amount)| *amount);
        amounts.fold(Amount::default(), Amount::plus)
    }

    /// A call that is still open turns out to use this much instead.
    pub fn amend(&mut self, call: u64, amount: Amount) {
        self.open.entry(call).and_modify(|(_, reserved)| *reserved = amount);
    }

    pub fn reserve(&mut self, call: u64, charge: &Charge, now: Time) {
        self.settled.retain(|(last, _)| now < *last + charge.window);
        self.open.insert(call, (now, charge.amount));
        self.length = Some(charge.window);
    }

    /// The call has ended, and its amount counts from when it was sent unless it never happened.
    pub fn settle(&mut self, call: u64, happened: bool) {
        let Some((at, amount)) = self.open.remove(&call).filter(|_| happened) else { return };
        let part = self.length.map_or(0, |length| (Time(0) + length).0 / PARTS_OF_A_WINDOW);
        let part_of = |time: Time| time.0 / part.max(1);
        match self.settled.iter_mut().rev().find(|(last, _)| part_of(*last) == part_of(at)) {
            Some((last, sum)) => (*last, *sum) = (at.max(*last), sum.plus(amount)),
            None => self.settled.push((at, amount)),
        }
    }

    /// When nothing in it counts any more.
    pub fn empty_at(&self) -> Option<Time> {
        let last = self.settled.iter().map(|(last, _)| *last).max().unwrap_or_default();
        self.open.is_empty().then(|| last + self.length.unwrap_or(Span::ZERO))
    }
}
