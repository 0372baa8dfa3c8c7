use ambit_commands::{Effect, shell, sql};

use crate::place;

fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn deep_or_huge_commands_are_refused() {
    on_a_small_stack(|| {
        for (open, close) in [
            ("( ", " )"),
            ("{ ", "; }"),
            ("echo $(", ")"),
            ("echo \"$(", ")\""),
            ("echo ${a:-", "}"),
            ("cat <(", ")"),
            ("if ls; then ", "; fi"),
            ("for a in b c; do ", "; done"),
            ("nohup ", ""),
            ("xargs ", ""),
            ("eval ", ""),
            ("f() { ", "; }"),
            ("cat <<E $(", ")"),
            ("find -exec ", " \\;"),
            ("cat {a,b}{a,b}", "{a,b}{"),
            ("a=x$a$a;", ""),
            ("echo $((", ""),
            ("[[ ( ", " ) ]]"),
        ] {
            for depth in [90, 3_000, 200_000] {
                let command = format!("{}make{}", open.repeat(depth), close.repeat(depth));
                let is_harmless = open.starts_with("[[") && depth == 90;
                let effect = shell(&command, &place()).effect;
                assert!(
                    effect >= Effect::NotUnderstood || is_harmless,
                    "{open} x {depth}: {effect:?}"
                );
            }
        }
    });
}

#[test]
fn deep_or_huge_queries_are_refused() {
    on_a_small_stack(|| {
        for (open, close) in [
            ("(", ")"),
            ("(SELECT ", ")"),
            ("1 + ", ""),
            ("NOT ", ""),
            ("CASE WHEN ", " THEN 1 END"),
            ("CAST(", " AS int)"),
            ("1 UNION SELECT ", ""),
            ("", "::int"),
            ("", "[1]"),
            ("INTERVAL ", ""),
            ("* FROM (", ")"),
            ("a JOIN ", ""),
            ("- ", ""),
        ] {
            for depth in [3_000, 100_000] {
                let query = format!("SELECT {}1{}", open.repeat(depth), close.repeat(depth));
                assert_eq!(sql(&query).effect, Effect::NotUnderstood, "{open}{close} x {depth}");
            }
            // Just inside the limits, where the parser does run.
            for depth in [12, 30, 1_900] {
                let query =
                    format!("SELECT {}1{}; DROP TABLE t", open.repeat(depth), close.repeat(depth));
                assert_eq!(sql(&query).effect, Effect::Irreversible, "{open}{close} x {depth}");
            }
        }
    });
}

#[test]
fn a_long_here_document_is_still_an_edit() {
    let command = format!("cat > a.txt <<'EOF'\n{}EOF", "it's (a) `line` of $text\n".repeat(4_000));
    assert_eq!(shell(&command, &place()).effect, Effect::Edit);
}

/// Splices rows of the table with each other and with awkward characters.
#[test]
fn mangled_input_never_panics_or_hides_a_deletion_before_it() {
    on_a_small_stack(|| {
        let rows = crate::table::rows();
        let marks = [
            "'",
            "\"",
            "`",
            "$(",
            ")",
            "\\",
            "\n",
            "{",
            "}",
            "é",
            "\u{10ffff}",
            "<<",
            "$",
            "[",
            "-",
            " ",
            "#",
        ];
        let mut seed = 0x5eed_u64;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % bound
        };
        for _ in 0..1_500 {
            let mut text = rows[below(rows.len())].text.clone();
            for _ in 0..=below(3) {
                let at = text.floor_char_boundary(below(text.len() + 1));
                let other = rows[below(rows.len())].text.as_str();
                text.insert_str(at, if below(5) == 0 { other } else { marks[below(marks.len())] });
            }
            assert!(!shell(&text, &place()).why.is_empty());
            let after = shell(&format!("rm -rf src\n{text}"), &place());
            assert!(after.effect >= Effect::NotUnderstood, "{text:?}");
            assert_eq!(
                sql(&format!("DROP TABLE t; {text}")).effect,
                Effect::Irreversible,
                "{text:?}"
            );
        }
    });
}
