//! Measures the check on a table of model-labelled drafts.

#![cfg(test)]

use std::{collections::BTreeMap, ops::Range};

use ambit_figures::Evidence;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Draft {
    /// Batch 0 was written with the code. Each later one was written whole before it first ran.
    batch: u8,
    facts: BTreeMap<String, Box<RawValue>>,
    text: String,
    /// The unsupported figures, in order, each as it stands in the text.
    unsupported: Vec<String>,
}

#[derive(Debug, Default)]
struct Score {
    drafts: usize,
    clean: usize,
    /// Clean drafts with anything reported.
    false_alarms: usize,
    figures: usize,
    missed: usize,
    missed_in_digits: usize,
    /// Other drafts with something reported beyond their unsupported figures.
    over_reported: usize,
}

impl Draft {
    fn expected(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let locate = |figure: &String| {
            let start = end
                + self.text[end..]
                    .find(figure)
                    .unwrap_or_else(|| panic!("{figure} is not in {}", self.text));
            end = start + figure.len();
            start..end
        };
        self.unsupported.iter().map(locate).collect()
    }

    fn score(&self, score: &mut Score) {
        let mut evidence = Evidence::default();
        self.facts.iter().for_each(|(name, value)| evidence.add(name, value.get()));
        let reported: Vec<_> =
            evidence.unsupported(&self.text).into_iter().map(|figure| figure.span).collect();
        let expected = self.expected();
        let apart = |these: &[Range<usize>], those: &[Range<usize>]| -> Vec<&str> {
            let alone =
                these.iter().filter(|a| !those.iter().any(|b| a.start < b.end && b.start < a.end));
            alone.map(|span| &self.text[span.clone()]).collect()
        };
        let (missed, extra) = (apart(&expected, &reported), apart(&reported, &expected));
        if !missed.is_empty() || !extra.is_empty() {
            println!("missed {missed:?}, wrongly reported {extra:?} in {:?}", self.text);
        }
        score.drafts += 1;
        score.clean += usize::from(expected.is_empty());
        score.false_alarms += usize::from(expected.is_empty() && !extra.is_empty());
        score.over_reported += usize::from(!expected.is_empty() && !extra.is_empty());
        score.figures += expected.len();
        score.missed += missed.len();
        score.missed_in_digits +=
            missed.iter().filter(|figure| figure.contains(char::is_numeric)).count();
    }
}

#[test]
fn no_figure_in_digits_is_missed_and_false_alarms_stay_under_five_percent() {
    let mut batches = BTreeMap::<u8, Score>::new();
    let table = std::fs::read_to_string("tests/drafts.jsonl").unwrap();
    for line in table.lines() {
        let draft: Draft = serde_json::from_str(line).unwrap();
        draft.score(batches.entry(draft.batch).or_default());
    }
    batches.iter().for_each(|(batch, score)| println!("batch {batch}: {score:?}"));
    let total = |count: fn(&Score) -> usize| batches.values().map(count).sum::<usize>();
    assert!(total(|score| score.drafts) >= 260);
    assert_eq!(total(|score| score.missed_in_digits), 0);
    assert!(total(|score| score.false_alarms) * 20 < total(|score| score.clean));
}
