//! Numbers written in digits, with any country's separators.

use std::ops::Range;

use crate::{
    decimal::Decimal,
    pattern::{after, pattern},
    unit::Unit,
};

/// The span of each number in `text`. Every digit is in one.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let run = |from: usize| bytes.iter().skip(from).take_while(|b| b.is_ascii_digit()).count();
    let mut spans = Vec::new();
    let mut at = 0;
    while let Some(skipped) = bytes[at..].iter().position(u8::is_ascii_digit) {
        let first = at + skipped;
        at = first + run(first);
        let mut spaces_group = at - first <= 3 && bytes[first] != b'0';
        loop {
            match (bytes.get(at), run(at + 1)) {
                (Some(b'.' | b',' | b'\''), digits @ 1..) => {
                    spaces_group = false;
                    at += 1 + digits;
                }
                (Some(b' '), 3) if spaces_group => at += 4,
                _ => break,
            }
        }
        let bare_point = text[..first].strip_suffix('.').is_some_and(|earlier| {
            earlier.is_empty() || earlier.ends_with([' ', '\n', '(', '$', '£', '€'])
        });
        if let Some(fraction) = fraction(text, first) {
            at = first + fraction.len();
        } else if text[at..].starts_with(' ') {
            at += fraction(text, at + 1).map_or(0, |fraction| 1 + fraction.len());
        }
        spans.push(first - usize::from(bare_point)..at);
    }
    spans
}

fn fraction(text: &str, at: usize) -> Option<&str> {
    let found =
        pattern!(r"^(1[/⁄]2|[13][/⁄]4|[1357][/⁄]8|and a half)(?:[^\d.,]|[.,](?:[^\d]|$)|$)")
            .captures(after(text, at))?;
    Some(found.get(1)?.as_str())
}

/// What a number may mean: two values for `1.517`, none for `1,51,7`.
pub fn values(number: &str, unit: Unit) -> Vec<Decimal> {
    if number.contains(['/', '⁄', 'a']) {
        return mixed_fraction(number).into_iter().collect();
    }
    let whole = grouped(number).map(|whole| Decimal::new(&whole, ""));
    let fractional = number.rfind(['.', ',']).and_then(|point| {
        let (whole, separator, fraction) =
            (&number[..point], &number[point..=point], &number[point + 1..]);
        let clean = !whole.contains(separator) && fraction.bytes().all(|b| b.is_ascii_digit());
        grouped(whole).filter(|_| clean).map(|whole| Decimal::new(&whole, fraction))
    });
    match (whole, fractional, unit) {
        (Some(_), Some(fractional), Unit::Percent) => vec![fractional],
        (Some(whole), Some(_), _) if !may_be_thousandths(number, unit) => vec![whole],
        (whole, fractional, _) => whole.into_iter().chain(fractional).collect(),
    }
}

/// Nobody writes five euros as `5.000 €`, or a dollar and a half as `$1,517`.
fn may_be_thousandths(number: &str, unit: Unit) -> bool {
    match unit {
        Unit::Money(Some(currency)) if currency.places() == 3 => true,
        Unit::Money(Some(currency)) if currency.writes_point() && number.contains(',') => false,
        _ => !number.ends_with('0'),
    }
}

/// The digits of a whole number whose groups, if any, are Western or Indian.
fn grouped(number: &str) -> Option<String> {
    let Some(separator) = number.chars().find(|c| !c.is_ascii_digit()) else {
        return Some(number.to_owned());
    };
    let groups: Vec<&str> = number.split(separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return None };
    let digits = groups.concat();
    let regular = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && [2, 3].iter().any(|&size| middle.iter().all(|group| group.len() == size))
        && last.len() == 3;
    (regular && digits.bytes().all(|b| b.is_ascii_digit())).then_some(digits)
}

fn mixed_fraction(number: &str) -> Option<Decimal> {
    let number = number.replace("and a half", "1/2");
    let (whole, fraction) = number.rsplit_once(' ').unwrap_or(("0", &number));
    let (above, below) = fraction.split_once(['/', '⁄'])?;
    let thousandths = (above.parse::<u32>().ok()? * 1000).checked_div(below.parse().ok()?)?;
    Some(Decimal::new(&grouped(whole)?, &thousandths.to_string()))
}
