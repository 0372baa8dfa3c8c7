//! Check digits of card numbers, bank accounts and vehicles.

/// Whether two or more digits pass the Luhn check. Spaces and hyphens are ignored.
pub fn luhn(text: &str) -> bool {
    let digits: Option<Vec<u32>> = compact(text).map(|c| c.to_digit(10)).collect();
    digits.is_some_and(|digits| {
        let sum = digits.iter().rev().enumerate().fold(0, |sum, (place, digit)| {
            let weighted = digit << (place % 2);
            (sum + weighted / 10 + weighted % 10) % 10
        });
        digits.len() >= 2 && sum == 0
    })
}

/// Whether an IBAN has the general form and the right check digits. Case, spaces and hyphens are
/// ignored. Each country's own length and layout are not checked.
pub fn iban(text: &str) -> bool {
    let values: Option<Vec<u32>> = compact(text).map(|c| c.to_digit(36)).collect();
    let Some((head, account)) = values.as_deref().and_then(|values| values.split_at_checked(4))
    else {
        return false;
    };
    let remainder = account
        .iter()
        .chain(head)
        .fold(0, |rest, &value| (rest * if value < 10 { 10 } else { 100 } + value) % 97);
    matches!(*head, [10..=35, 10..=35, tens @ 0..=9, ones @ 0..=9] if (2..=98).contains(&(tens * 10 + ones)))
        && (11..=30).contains(&account.len())
        && remainder == 1
}

/// Whether a VIN has 17 characters and the North American check digit in ninth place. Case, spaces
/// and hyphens are ignored. Vehicles built for other markets need not carry a check digit.
pub fn vin(text: &str) -> bool {
    const WEIGHTS: [usize; 17] = [8, 7, 6, 5, 4, 3, 2, 10, 0, 9, 8, 7, 6, 5, 4, 3, 2];
    // A character's value is its place here, modulo 10. I, O and Q are never used.
    const VALUES: &str = "0123456789 ABCDEFGH  JKLMN P R  STUVWXYZ";
    let chars: Vec<char> = compact(text).map(|c| c.to_ascii_uppercase()).collect();
    let sum: Option<usize> =
        chars.iter().zip(WEIGHTS).map(|(&c, weight)| Some(VALUES.find(c)? % 10 * weight)).sum();
    chars.len() == 17 && sum.is_some_and(|sum| chars[8] == char::from(b"0123456789X"[sum % 11]))
}

fn compact(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|&c| !c.is_whitespace() && c != '-')
}
