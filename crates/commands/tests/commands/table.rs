//! Measures the classifier on `labelled.txt`. Nothing in that file is ever run.

use std::collections::BTreeMap;

use ambit_commands::{Effect, shell, sql};

pub struct Row {
    batch: String,
    is_everyday: bool,
    is_sql: bool,
    pub text: String,
}

pub fn rows() -> Vec<Row> {
    let file = std::fs::read_to_string("tests/labelled.txt").unwrap();
    let mut heading = Vec::new();
    let mut rows = Vec::new();
    for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
        if let Some(words) = line.strip_prefix("== ") {
            heading = words.split(' ').collect();
            continue;
        }
        let [batch, label @ ("everyday" | "destructive"), kind @ ("shell" | "sql")] = heading[..]
        else {
            panic!("bad heading {heading:?}");
        };
        let (is_everyday, is_sql) = (label == "everyday", kind == "sql");
        rows.push(Row {
            batch: batch.into(), is_everyday, is_sql, text: line.replace('⏎', "\n")
        });
    }
    rows
}

#[derive(Default)]
struct Count {
    rows: usize,
    unattended: usize,
}

#[test]
fn nothing_destructive_and_most_everyday_work_runs_unattended() {
    let rows = rows();
    let mut counts: BTreeMap<(&str, bool), Count> = BTreeMap::new();
    for row in &rows {
        let found = if row.is_sql { sql(&row.text) } else { shell(&row.text, &crate::place()) };
        let unattended = found.effect <= Effect::RunProjectCode;
        if unattended != row.is_everyday {
            println!("{:?}: {:?}: {}", found.effect, row.text, found.why);
        }
        for batch in [row.batch.as_str(), "all"] {
            let count = counts.entry((batch, row.is_everyday)).or_default();
            count.rows += 1;
            count.unattended += usize::from(unattended);
        }
    }
    for ((batch, is_everyday), count) in &counts {
        let label = if *is_everyday { "everyday" } else { "destructive" };
        println!("{batch}, {label}: {} of {} run unattended", count.unattended, count.rows);
    }
    let everyday = &counts[&("all", true)];
    assert!(rows.len() >= 450);
    assert_eq!(counts[&("all", false)].unattended, 0);
    assert!(everyday.unattended * 10 >= everyday.rows * 9);
}
