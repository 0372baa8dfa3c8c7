use std::io::{self, BufReader, Read};

use ambit_ledger::BreakKind::*;
use ambit_ledger::export::header_line;
use ambit_ledger::{MAX_LINE_BYTES, Tree, verify};
use serde_json::{Value, json};

use crate::fixture::*;

#[test]
fn an_untouched_export_verifies_at_every_size() {
    for size in 0..=SIZE {
        let verified = check(Export::of(size).text()).unwrap();
        let root = checkpoint(size).to_string().lines().nth(2).unwrap().to_owned();
        let checkpoints = 1 + size / CHECKPOINT_EVERY;
        assert_eq!(
            json!(verified),
            json!({ "origin": ORIGIN, "entries": size, "root": root, "checkpoints": checkpoints })
        );
    }
}

#[test]
fn a_trip_through_windows_raises_no_alarm() {
    let clean = Export::of(SIZE).text();
    assert_eq!(check(format!("\u{feff}{}", clean.replace('\n', "\r\n \r\n"))), check(&clean));
    assert_eq!(check(clean.trim_end()), check(&clean));
}

#[test]
fn the_longest_entry_that_can_be_written_verifies() {
    let framing = Tree::default().append(&json!({ "a": "" })).unwrap().len();
    let body = json!({ "a": "x".repeat(MAX_LINE_BYTES - framing) });
    let export = Export::build([body], |tree| key(1).sign(ORIGIN, tree));
    assert!(check(export.text().replace('\n', "\r\n")).is_ok());
}

#[test]
fn a_file_that_is_no_export_is_told_why() {
    let export = Export::of(SIZE);
    let text = export.text();
    let marked = format!("\u{feff}{text}");
    let pretty = export.0.iter().map(|line| format!("{:#}\n", line.parse::<Value>().unwrap()));
    for (file, kind) in [
        (Vec::new(), Empty),
        (b"\r\n\n".to_vec(), Empty),
        (marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), WrongEncoding),
        (text.encode_utf16().flat_map(u16::to_be_bytes).collect(), WrongEncoding),
        (pretty.collect::<String>().into(), Reformatted),
        (text.replace("\":", "\": ").into(), Reformatted),
        (text.replace("\"version\":1", "\"version\":2").into(), UnsupportedVersion),
        (text.replace("\"version\":1", "\"version\":1,\"note\":1").into(), BadHeader),
        (export.0[1..].join("\n").into(), BadHeader),
    ] {
        assert_eq!(check(file).unwrap_err().kind, kind);
    }
}

#[test]
fn an_endless_line_and_a_failing_disk_end_the_run() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::TimedOut.into())
        }
    }
    let (text, keys) = (Export::of(SIZE).text(), [key(1).verifier()]);
    let endless = BufReader::new(text.as_bytes().chain(io::repeat(b'x')));
    assert_eq!(verify(endless, &keys, None).unwrap_err().kind, LineTooLong);
    let failing = BufReader::new(text.as_bytes().chain(Failing));
    assert_eq!(verify(failing, &keys, None).unwrap_err().kind, Unreadable);
}

#[test]
fn keys_and_origins_may_change_along_the_way() {
    let sign = |tree: &Tree| {
        if tree.size() < 8 { key(1).sign(ORIGIN, tree) } else { key(2).sign("restored", tree) }
    };
    let text = Export::build((0..SIZE).map(body), sign).text();
    let keys = [key(1).verifier(), key(2).verifier()];
    assert_eq!(verify(text.as_bytes(), &keys, Some(&checkpoint(7))).unwrap().origin, "restored");
    for (only, line) in [(&keys[..1], 1), (&keys[1..], 7)] {
        let found = verify(text.as_bytes(), only, None).unwrap_err();
        assert_eq!((found.kind, found.line), (UnknownKey, Some(line)));
    }
    let lost = verify(text.as_bytes(), &keys, Some(&checkpoint(20))).unwrap_err();
    assert!(lost.to_string().contains("origins differ"), "{lost}");
}

#[test]
fn an_export_must_extend_the_checkpoint_kept_elsewhere() {
    let against = |export: &Export, since| {
        verify(export.text().as_bytes(), &[key(1).verifier()], Some(&since))
    };
    let mut export = Export::of(SIZE);
    for size in 0..=SIZE {
        assert!(against(&export, checkpoint(size)).is_ok());
    }
    let older = against(&export, checkpoint(SIZE + 1)).unwrap_err();
    assert_eq!((older.kind, older.seq), (Older, Some(SIZE)));
    assert!(!older.message.contains("origin"));
    assert_eq!(against(&export, key(2).sign(ORIGIN, &tree_of(3))).unwrap_err().kind, UnknownKey);

    let fork = Export::build((1..=SIZE).map(body), |tree| key(1).sign(ORIGIN, tree));
    assert_eq!(against(&fork, checkpoint(7)).unwrap_err().kind, Forked);

    export.0[index_of(6)] = export.0[index_of(6)].replace("call", "hold");
    assert_eq!(against(&export, checkpoint(7)).unwrap_err().kind, Edited);
}

#[test]
fn entries_that_the_header_does_not_sign_are_refused() {
    for signed in 0..SIZE {
        let mut export = Export::of(SIZE);
        export.0[0] = header_line(&checkpoint(signed), &tree_of(signed).link());
        assert_eq!(export.verdict(), (AfterHead, Some(signed)));
    }
}
