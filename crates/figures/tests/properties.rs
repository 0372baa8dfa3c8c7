use ambit_figures::{Evidence, checksum, find};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

const PIECES: &[&str] = &[
    "$", "€", "USD", "kr.", "%", "1", "05", "517", "2027", "000", ".", ",", "'", "/", "-", " ",
    " ", " ", "\n", "May", "the", "5th", "first", "of", "five", "hundred", "million", "and", "a",
    "half", "point", "dollars", "cents", "k", "owe", "to", "<b>", "&#36;", "*", "\\", "½", "²",
    "٥", "\u{200b}", "é", "年", "月", "日", "ſ", "K", "1/2",
];

fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![5 => select(PIECES).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(20_270_102),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_ordered_spans_that_slice_it(text in text()) {
        let figures = find(&text);
        prop_assert!(figures.is_sorted_by_key(|figure| figure.span.start));
        for figure in &figures {
            prop_assert!(text.get(figure.span.clone()).is_some_and(|span| !span.is_empty()));
        }
        let mut evidence = Evidence::default();
        prop_assert_eq!(&evidence.unsupported(&text), &figures);
        evidence.add(&text, &text);
        evidence.add("note", &serde_json::json!({ &text: &text }).to_string());
        prop_assert!(evidence.unsupported(&text).iter().all(|figure| figures.contains(figure)));
        prop_assert!(!(checksum::luhn(&text) && checksum::iban(&text) && checksum::vin(&text)));
    }

    #[test]
    fn an_amount_is_supported_by_its_value_and_not_by_a_cent_more(
        cents in 100_000u64..100_000_000,
        (group, point) in select(&[(",", "."), (".", ","), (" ", ","), ("\u{a0}", ","), ("’", "."), ("", ".")][..]),
        (before, after) in select(&[("$", ""), ("EUR ", ""), ("", " €"), ("Account ", " days"), ("", "")][..]),
    ) {
        let number = format!("{}{group}{:03}{point}{:02}", cents / 100_000, cents / 100 % 1000, cents % 100);
        for (fact, unsupported) in [(cents, 0), (cents + 1, 1)] {
            let mut evidence = Evidence::default();
            evidence.add("amount_cents", &fact.to_string());
            prop_assert_eq!(evidence.unsupported(&format!("{before}{number}{after}")).len(), unsupported);
        }
    }
}

#[test]
fn a_figure_is_found_at_the_end_of_a_megabyte() {
    let line =
        "Thank you for your order 48213. Call 800-555-0142 within 30 days if anything is wrong.\n";
    let text = line.repeat(1_000_000 / line.len()) + "You owe $5.";
    let spans: Vec<_> = find(&text).into_iter().map(|figure| &text[figure.span]).collect();
    assert_eq!(spans, ["$5"]);
}

#[test]
fn long_repetition_hides_no_figure() {
    for piece in [
        "1", "1,", "1 ", "111 ", "*", "<a ", "<a id=1 ", "&", "million ", "a.", "A1-", "May ",
        "\u{200b}", "# ",
    ] {
        let text = piece.repeat(10_000 / piece.len()) + "; you owe $5";
        assert_eq!(
            find(&text).last().map(|figure| &text[figure.span.clone()]),
            Some("$5"),
            "{piece}"
        );
    }
}
