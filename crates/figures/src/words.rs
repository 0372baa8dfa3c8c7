//! Numbers written in English words, and the words that scale a number.

use std::ops::Range;

use crate::{
    decimal::Decimal,
    pattern::{after, any_of, pattern},
};

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const SCALES: &str = "hundred thousand grand lakh crore million billion trillion";

/// Values are counted in millionths.
const ONE: u128 = 1_000_000;

/// The span of each run of number words in `text`.
pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    pattern!({
        let count = format!(r"(?:{}|{})\b", any_of(SMALL), any_of(TENS));
        let scale = format!(r"{}\b", any_of(SCALES));
        let part = r"(?:(?:a|one)[ -](?:half|quarter)|three[ -]quarters|half|quarter)\b";
        let first = format!(r"(?:{part}(?: of)?(?: an?\b| one\b)?|{count}|a {scale}|(?:a )?(?:fiver|tenner)\b|hundred\b)");
        let next = format!(
            r"[ -](?:{scale}(?:(?:,| and) (?:{part}|{count}))?|{count}|point {count}|and {part})"
        );
        format!(r"(?i)\b(?:{first}(?:{next})*|a (?:dollar|euro|pound|buck|quid|cent|penny)\b)")
    })
    .find_iter(text)
    .map(|found| {
        let article_only = pattern!("(?i)^a (?:do|eu|po|bu|qui|ce|pe)").is_match(found.as_str());
        if article_only { found.start()..found.start() + 1 } else { found.range() }
    })
}

/// The value of a run of number words. "Five seventeen" has none.
pub fn value(run: &str) -> Option<Decimal> {
    let run = run.to_ascii_lowercase().replace(['-', ','], " ");
    let run = run
        .replace("three quarters", "¾")
        .replace("one half", "half")
        .replace("one quarter", "quarter");
    let run = run.replace("of one", "").replace("fiver", "five").replace("tenner", "ten");
    let (mut total, mut group, mut last_scale) = (0u128, 0u128, 1u128);
    // The next count must be under this: ten after "twenty", nothing after "five".
    let mut room = 100;
    let mut decimal_place = None;
    for word in run.split_whitespace() {
        if let Some(count) = count(word) {
            if let Some(place) = &mut decimal_place {
                *place /= if count < 10 { 10 } else { 100 };
                group = group.checked_add(count * *place)?;
                *place *= if count >= 20 { 10 } else { 1 };
            } else if count < room {
                group = group.checked_add(count * ONE)?;
                room = if count >= 20 { 10 } else { 0 };
            } else {
                return None;
            }
        } else if let Some(places) = scale(word) {
            last_scale = 10u128.pow(places);
            group = if group == 0 { ONE } else { group }.checked_mul(last_scale)?;
            if places > 2 {
                total = total.checked_add(std::mem::take(&mut group))?;
            }
            (room, decimal_place) = (100, None);
        } else if let Some(quarters) =
            ["quarter", "half", "¾"].iter().position(|part| *part == word)
        {
            // "A million and a half" adds half a million.
            let of = if group == 0 { last_scale } else { 1 };
            group = group.checked_add((quarters as u128 + 1) * of * ONE / 4)?;
        } else if word == "point" {
            decimal_place = Some(ONE);
        }
    }
    Some(Decimal::from_millionths(if run == "a" { ONE } else { total.checked_add(group)? }))
}

pub fn has_scale(run: &str) -> bool {
    run.to_ascii_lowercase().split([' ', '-', ',']).any(|word| scale(word).is_some())
}

/// Whether words are said only of money: "a fiver", "nineteen ninety-nine".
pub fn is_price(run: &str) -> bool {
    pattern!("(?:fiver|tenner|[^d] (?:fifty|ninety[ -](?:five|nine)))$").is_match(run)
}

/// The power of ten that follows digits ending at `at`, and where it ends.
pub fn scale_after(text: &str, at: usize) -> Option<(u32, usize)> {
    let found = pattern!(format!(
        r"(?i)^(?:[ -]?({}s?|k|mn|mm|mio|mil|mln|millionen|millones|bn|mrd|cr|lacs?)\b|([mb])\b|([万億]))",
        any_of(SCALES)
    ))
    .find(after(text, at))?;
    let word = found.as_str().trim_start_matches([' ', '-']).to_ascii_lowercase();
    let places = match word.trim_end_matches('s') {
        "k" => 3,
        "万" => 4,
        "lac" => 5,
        "cr" => 7,
        "億" => 8,
        "b" | "bn" | "mrd" => 9,
        word => scale(word).unwrap_or(6),
    };
    Some((places, at + found.end()))
}

fn count(word: &str) -> Option<u128> {
    let place = |words: &str| words.split_whitespace().position(|known| known == word);
    place(SMALL).or_else(|| place(TENS).map(|tens| 20 + 10 * tens)).map(|count| count as u128)
}

fn scale(word: &str) -> Option<u32> {
    SCALES
        .split(' ')
        .zip([2, 3, 3, 5, 7, 6, 9, 12])
        .find_map(|(known, places)| (known == word).then_some(places))
}
