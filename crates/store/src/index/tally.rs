//! Counts by outcome for each minute, hour and day, so that a chart reads one row for each bar.

use std::{collections::BTreeMap, time::Duration};

use ambit_core::{Span, Time};
use serde::{Deserialize, Serialize};

use super::Fields;
use crate::{
    Reader, Result, fault,
    sql::{Row, Value, each, values},
};

/// In minutes, longest first.
const PERIODS: [i64; 3] = [24 * 60, 60, 1];
const MINUTE: i64 = 60_000;
const ENTRIES_A_QUERY: u64 = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub entries: u64,
    /// Each status but `running` that a call was given, and `refused` for what is not a call.
    pub outcomes: BTreeMap<String, u64>,
    /// Why calls were denied, and why the rest was refused.
    pub refusals: BTreeMap<String, u64>,
}

fn raise(counts: &mut BTreeMap<String, u64>, word: &str, by: u64) {
    match counts.get_mut(word) {
        Some(count) => *count += by,
        None => drop(counts.insert(word.into(), by)),
    }
}

impl Tally {
    pub fn count(&mut self, fields: &Fields<'_>) {
        self.entries += 1;
        let outcome = fields.outcome();
        outcome.into_iter().for_each(|outcome| raise(&mut self.outcomes, outcome, 1));
        if matches!(outcome, Some("denied" | "refused")) {
            let why = fields.get("reason").or_else(|| fields.get("code"));
            raise(&mut self.refusals, why.unwrap_or("other"), 1);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.entries += other.entries;
        other.outcomes.iter().for_each(|(word, count)| raise(&mut self.outcomes, word, *count));
        other.refusals.iter().for_each(|(word, count)| raise(&mut self.refusals, word, *count));
    }
}

/// By minute since 1970.
#[derive(Default)]
pub(super) struct Tallies(BTreeMap<i64, Tally>);

/// The row of the period that holds this minute.
fn slot(period: i64, minute: i64) -> i64 {
    period << 40 | (minute.max(0) / period * period)
}

impl Tallies {
    pub fn count(&mut self, fields: &Fields<'_>) {
        if let Some(Time(at)) = fields.get("at").and_then(|at| at.parse().ok()) {
            self.0.entry(at / MINUTE).or_default().count(fields);
        }
    }

    pub fn added_to_stored(self, rows: &mut Reader<'_>) -> Result<Vec<Value<'static>>> {
        let (mut slots, mut written) = (BTreeMap::<i64, Tally>::new(), Vec::new());
        for (minute, tally) in &self.0 {
            PERIODS.iter().for_each(|it| slots.entry(slot(*it, *minute)).or_default().add(tally));
        }
        for (slot, mut tally) in slots {
            rows.stored_tallies(slot, slot + 1)?.iter().for_each(|(_, stored)| tally.add(stored));
            written.extend(values![
                rows.tenant,
                slot,
                serde_json::to_string(&tally).map_err(fault)?
            ]);
        }
        Ok(written)
    }
}

impl Reader<'_> {
    /// The last `count` steps up to the one that holds `now`, oldest first, each with its start. A
    /// step is a whole number of minutes.
    pub fn tallies(&mut self, now: Time, step: Span, count: u32) -> Result<Vec<(Time, Tally)>> {
        let step = (Duration::from(step).as_secs() / 60).max(1).cast_signed();
        let period = PERIODS.into_iter().find(|period| step % period == 0).unwrap_or(1);
        let end = (now.0 / MINUTE / step + 1) * step;
        let start = (end - step * i64::from(count)).max(0);
        let mut steps = vec![Tally::default(); ((end - start) / step) as usize];
        let mut add = |minute: i64, tally: &Tally| {
            if (start..end).contains(&minute) {
                steps[((minute - start) / step) as usize].add(tally);
            }
        };
        for (stored, tally) in self.stored_tallies(slot(period, start), slot(period, end))? {
            add(stored - slot(period, 0), &tally);
        }
        let mut unindexed = Tallies::default();
        for from in (self.indexed()?..self.size()?).step_by(ENTRIES_A_QUERY as usize) {
            let lines = self.lines(from, from + ENTRIES_A_QUERY)?;
            lines.iter().for_each(|(_, line)| unindexed.count(&Fields::of(line)));
        }
        unindexed.0.iter().for_each(|(minute, tally)| add(*minute, tally));
        Ok((0..).map(|place| Time((start + place * step) * MINUTE)).zip(steps).collect())
    }

    fn stored_tallies(&mut self, from: i64, to: i64) -> Result<Vec<(i64, Tally)>> {
        let sql = "SELECT slot, body FROM tallies WHERE tenant = $1 AND slot >= $2 AND slot < $3";
        let read = |row: &mut Row| Ok((row.take()?, row.json()?));
        each(self.sql.query(sql, &values![self.tenant, from, to]), read)
    }
}
