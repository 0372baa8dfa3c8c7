use ambit_figures::{Evidence, Kind::*, find};

#[test]
fn a_figure_has_its_kind_and_its_exact_span() {
    for (before, figure, after, kind) in [
        ("Café bill: ", "$517.14", ".", Amount),
        ("Pay ", "USD 517.14", " now", Amount),
        ("Pay ", "$5 CAD", " now", Amount),
        ("Solde ", "1\u{202f}517,14\u{a0}€", ".", Amount),
        ("Pay <b>", "$5</b>1\u{200b}7", " now", Amount),
        ("Pay ", "５１７", " now", Amount),
        ("Credit: ", "-$20", "", Amount),
        ("It is ", "$2 million", ".", Amount),
        ("It is ", "five hundred and seventeen dollars and fourteen cents", ".", Amount),
        ("At ", "7,5 %", ".", Rate),
        ("At ", "seven and a half percent", ".", Rate),
        ("An APR of ", "7.9", ".", Rate),
        ("By ", "5 May 2027", ".", Date),
        ("By the ", "fifth of May", ".", Date),
        ("By the ", "15th", ".", Date),
        ("Take ", "50 mg", " daily", Number),
        ("That leaves ", "41", ".", Number),
    ] {
        let found: Vec<_> =
            find(&[before, figure, after].concat()).into_iter().map(|f| (f.span, f.kind)).collect();
        assert_eq!(found, [(before.len()..before.len() + figure.len(), kind)], "{figure}");
    }
}

#[test]
fn a_fact_supports_its_own_value_and_unit_only() {
    let table: &[(&str, &str, &[&str], &[&str])] = &[
        ("due", "517.10", &["$517.1", "517,10 €"], &["$517", "$517.01", "$51,710", "517.1%"]),
        ("x", "9007199254740993.01", &["$9007199254740993.01"], &["$9007199254740993"]),
        ("x", "1.5e3", &["$1,500", "1.500 €", "$1.5k", "fifteen hundred dollars"], &["$1.50"]),
        ("fee", "1.5", &["$1.50", "150¢"], &["$1,500", "1.500 €", "1,500 dollars"]),
        ("fee", "1517", &["1.517 €", "$1,517", "1 517"], &["$15,17", "$1,51,7"]),
        ("fee", "1.517", &["1.517 €", "1,517 €"], &["$1,517"]),
        ("fee", "17", &["seventeen dollars"], &["five seventeen dollars"]),
        (
            "x",
            "1500000",
            &["one point five million", "a million and a half", "15 lakh"],
            &["a million"],
        ),
        ("rate", "0.075", &["7.5%", "750 bps", "7 1/2%"], &["0.075%", "$7.50", "75%"]),
        ("rate", "7.5", &["7.5%"], &["750%", "$7.50"]),
        ("apr_percent", "0.9", &["0.9%"], &["90%"]),
        ("rate_lock_fee", "7.5", &["$7.50"], &["7.5%"]),
        ("feeCents", "750", &["$7.50", "750 cents"], &["$750", "7.5%"]),
        ("fees_cents", r#"{"late_fee":750}"#, &["$7.50"], &["$750"]),
        ("x", r#"{"amount":750,"unit":"cents"}"#, &["$7.50"], &["$750"]),
        ("x", r#"{"amount":5,"currency":"cad"}"#, &["$5", "C$5"], &["US$5", "$5 USD", "£5"]),
        ("x", r#"{"value":5,"unit":"mg"}"#, &["5 mg"], &["5 ml", "$5"]),
        ("x", r#""€5""#, &["5 euros"], &["$5"]),
        ("order_id", "4821", &[], &["$4821", "That leaves 4821"]),
        ("invoice_id", "1284", &["Invoice 1284 is overdue"], &["Invoice 1285 is overdue", "$1284"]),
        ("x", r#""INV-4821""#, &[], &["$4821"]),
        ("payment_day", "15", &["on the 15th"], &["$15"]),
        ("x", r#"{"2027-05-06":40}"#, &["$40 on May 6"], &["$6"]),
        (
            "x",
            r#""2027-05-06T09:30:00Z""#,
            &["May 6", "May 2027", "5/6/2027", "6/5/27", "on the 6th"],
            &["May 6, 2026", "June 5", "2027-06-05", "$2027", "pay 2027", "$30"],
        ),
        ("x", "{not json 5", &[], &["$5"]),
    ];
    for (name, json, supported, unsupported) in table {
        let mut evidence = Evidence::default();
        evidence.add(name, json);
        for text in *supported {
            assert!(!find(text).is_empty(), "{text} is a figure");
            assert_eq!(evidence.unsupported(text), [], "{name}: {json} supports {text}");
        }
        for text in *unsupported {
            assert_eq!(
                evidence.unsupported(text).len(),
                1,
                "{name}: {json} does not support {text}"
            );
        }
    }
}
