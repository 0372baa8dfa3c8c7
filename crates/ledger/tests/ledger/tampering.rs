//! Each kind of damage is tried at every entry, so also first, last and beside a checkpoint.

use ambit_ledger::BreakKind::*;
use ambit_ledger::{Tree, export};
use serde_json::{Value, json};

use crate::fixture::*;

fn after(change: impl FnOnce(&mut Vec<String>)) -> Export {
    let mut export = Export::of(SIZE);
    change(&mut export.0);
    export
}

#[test]
fn an_edit_is_pinned_on_its_entry() {
    for seq in 0..SIZE {
        let index = index_of(seq);
        let number = |seq| format!("\"seq\":{seq},");
        let mut edits = vec![
            ("call".to_owned(), "hold".to_owned()),
            (tree_of(seq).link(), "B".repeat(16)),
            ("prev".to_owned(), "prep".to_owned()),
            ("}".to_owned(), String::new()),
        ];
        edits.extend(
            (0..SIZE + 2).filter(|&other| other != seq).map(|other| (number(seq), number(other))),
        );
        for (from, to) in edits {
            let found = after(|lines| lines[index] = lines[index].replace(&from, &to)).broken();
            assert_eq!(
                (found.kind, found.seq, found.line),
                (Edited, Some(seq), Some(index as u64 + 1)),
                "{to}"
            );
        }
    }
}

#[test]
fn the_first_of_many_edits_is_named() {
    for seq in 0..SIZE {
        let export = after(|lines| {
            lines[index_of(seq)..].iter_mut().for_each(|line| *line = line.replace("call", "hold"))
        });
        assert_eq!(export.verdict(), (Edited, Some(seq)));
    }
}

#[test]
fn a_removal_names_what_is_missing() {
    for first in 0..SIZE {
        for last in first..SIZE {
            let found = after(|lines| drop(lines.drain(index_of(first)..=index_of(last)))).broken();
            let kind = if last == SIZE - 1 { Truncated } else { Removed };
            assert_eq!((found.kind, found.seq, found.last_seq), (kind, Some(first), Some(last)));
        }
    }
}

#[test]
fn a_copied_entry_is_named() {
    for seq in 0..SIZE {
        for before in 0..SIZE {
            let export =
                after(|lines| lines.insert(index_of(before), lines[index_of(seq)].clone()));
            let expected =
                if seq <= before { (Duplicated, Some(seq)) } else { (Inserted, Some(before)) };
            assert_eq!(export.verdict(), expected, "{seq} before {before}");
        }
    }
}

#[test]
fn an_invented_line_is_named() {
    for seq in 0..SIZE {
        let well_linked = tree_of(seq).append(&json!({ "kind": "approval" })).unwrap();
        let unlinked = well_linked.replace(&tree_of(seq).link(), &"B".repeat(16));
        for line in [well_linked, unlinked, "hello".to_owned()] {
            let found = after(|lines| lines.insert(index_of(seq), line)).broken();
            assert_eq!(
                (found.kind, found.seq, found.line),
                (Inserted, Some(seq), Some(index_of(seq) as u64 + 1))
            );
        }
    }
}

#[test]
fn a_reordering_names_the_first_entry_out_of_place() {
    for first in 0..SIZE {
        for second in first + 1..SIZE {
            let (a, b) = (index_of(first), index_of(second));
            for export in [
                after(|lines| lines.swap(a, b)),
                after(|lines| lines[a..=b].rotate_left(1)),
                after(|lines| lines[a..=b].rotate_right(1)),
            ] {
                assert_eq!(export.verdict(), (Reordered, Some(first)), "{first} and {second}");
            }
        }
    }
}

/// Renumbers and relinks everything, as someone without the signing key still can.
fn relinked(mut export: Export, checkpoint_links_too: bool) -> Export {
    let mut tree = Tree::default();
    let signed = |line: &str| {
        line.parse::<Value>().unwrap()["checkpoint"].as_str().map(|note| note.parse().unwrap())
    };
    for line in &mut export.0[1..] {
        match signed(line) {
            Some(at) if checkpoint_links_too => *line = export::checkpoint_line(&at, &tree.link()),
            Some(_) => {}
            None => {
                let mut entry: Value = line.parse().unwrap();
                entry.as_object_mut().unwrap().retain(|name, _| name != "seq" && name != "prev");
                *line = tree.append(&entry).unwrap();
            }
        }
    }
    if checkpoint_links_too {
        export.0[0] = export::header_line(&signed(&export.0[0]).unwrap(), &tree.link());
    }
    export
}

#[test]
fn recomputed_links_leave_the_range_between_two_checkpoints() {
    for (seq, first, last) in [(0, 0, 4), (3, 0, 4), (5, 5, 9), (8, 5, 9), (10, 10, 11)] {
        let index = index_of(seq);
        for export in [
            after(|lines| lines[index] = lines[index].replace("call", "hold")),
            after(|lines| drop(lines.remove(index))),
            after(|lines| lines.insert(index, lines[index].clone())),
        ] {
            let found = relinked(export.clone(), true).broken();
            assert_eq!(
                (found.kind, found.seq, found.last_seq),
                (Rewritten, Some(first), Some(last))
            );
            let careless = relinked(export, false).broken();
            if last < SIZE - 1 {
                assert_eq!((careless.kind, careless.seq), (Rewritten, Some(first)));
            }
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_caught() {
    let text = Export::of(SIZE).text();
    for length in 1..text.len() - 1 {
        let found = check(&text.as_bytes()[..length]).unwrap_err();
        let whole_entries = text.as_bytes()[..length]
            .split(|&byte| byte == b'\n')
            .filter(|line| line.starts_with(b"{\"seq\"") && line.ends_with(b"}"));
        let has_header = length >= text.find('\n').unwrap();
        assert_eq!(
            (found.kind, found.seq),
            (Truncated, has_header.then_some(whole_entries.count() as u64)),
            "{length}"
        );
    }
}

#[test]
fn a_thousand_byte_edits_are_each_caught_on_their_line() {
    let clean = Export::of(SIZE).text().into_bytes();
    let mut random = Seeded(0xa11ce);
    for _ in 0..1000 {
        let (mut bytes, at) = (clean.clone(), random.below(clean.len() - 1));
        bytes[at] ^= 1 + random.below(255) as u8;
        let found = check(&bytes).unwrap_err();
        let index = clean[..at].iter().filter(|&&byte| byte == b'\n').count();
        assert_eq!(found.line, Some(index as u64 + 1), "byte {at}: {found}");
        if let Some(seq) = (0..SIZE).find(|&seq| index_of(seq) == index) {
            assert_eq!((found.kind, found.seq), (Edited, Some(seq)), "byte {at}: {found}");
        }
    }
}

#[test]
fn a_break_reads_well_to_people_and_programs() {
    let found = after(|lines| lines[3] = lines[3].replace("call", "hold")).broken();
    let message = "entry 2 was changed";
    assert_eq!(found.to_string(), format!("line 4: {message}"));
    assert_eq!(
        json!(found),
        json!({ "kind": "edited", "line": 4, "seq": 2, "lastSeq": null, "message": message })
    );
}
