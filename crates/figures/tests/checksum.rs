use ambit_figures::checksum::{iban, luhn, vin};

#[test]
fn right_check_digits_pass_however_they_are_spaced() {
    assert!(["79927398713", "4111 1111 1111 1111", "3782-822463-10005"].into_iter().all(luhn));
    assert!(
        ["GB82 WEST 1234 5698 7654 32", "de89370400440532013000", "NO9386011117947"]
            .into_iter()
            .all(iban)
    );
    assert!(["1M8GDM9AXKP042788", "1hgcm82633a004352", "11111111111111111"].into_iter().all(vin));
}

#[test]
fn any_one_wrong_digit_fails() {
    let checks = [
        (luhn as fn(&str) -> bool, "79927398713"),
        (iban, "DE89370400440532013000"),
        (vin, "1HGCM82633A004352"),
    ];
    for (check, good) in checks {
        for (at, right) in good.char_indices().filter(|(_, c)| c.is_ascii_digit()) {
            for wrong in ('0'..='9').filter(|&digit| digit != right) {
                let bad = format!("{}{wrong}{}", &good[..at], &good[at + 1..]);
                assert!(!check(&bad), "{bad}");
            }
        }
    }
}

#[test]
fn text_of_another_form_fails() {
    for text in [
        "",
        " - ",
        "0",
        "7992739871x3",
        "٧٩٩٢٧٣٩٨٧١٣",
        "GB82",
        "1M8GDM9AXKP04278",
        "1M8GDM9AXKPO42788",
    ] {
        assert!(!luhn(text) && !iban(text) && !vin(text), "{text}");
    }
}
