//! Dates, whole or partial, in digits or with the month's name.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use crate::{
    Figure, Kind, Reading,
    ordinary::Ordinary,
    pattern::{after, any_of, before, compile, pattern},
    plain::Plain,
    unit,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Date {
    pub year: Option<u16>,
    pub month: Option<u16>,
    pub day: Option<u16>,
}

impl Date {
    /// The date itself and each way to mention part of it.
    pub fn mentions(self) -> [Self; 5] {
        let Self { year, month, day } = self;
        [
            (year, month, day),
            (None, month, day),
            (year, month, None),
            (None, None, day),
            (year, None, None),
        ]
        .map(|(year, month, day)| Self { year, month, day })
    }
}

/// English, German, French, Spanish, Italian, Portuguese, Dutch, Polish and the Scandinavian
/// languages, without accents.
const MONTHS: [&str; 12] = [
    "january jan januar janner janvier janv enero ene gennaio janeiro januari stycznia",
    "february feb februar fevrier fevr febrero febbraio fevereiro februari lutego",
    "march mar marz maerz mars marzo marco maart marca marts",
    "april apr avril avr abril abr aprile kwietnia",
    "may mai mayo maggio maio mei maja maj",
    "june jun juni juin junio giugno junho czerwca",
    "july jul juli juillet juil julio luglio julho lipca",
    "august aug aout agosto augustus augusti sierpnia",
    "september sep sept septembre septiembre settembre setembro wrzesnia",
    "october oct oktober okt octobre octubre ottobre outubro pazdziernika",
    "november nov novembre noviembre novembro listopada",
    "december dec dezember dez decembre diciembre dic dicembre dezembro grudnia desember",
];

const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth";

/// Spellings that are dates wherever they stand, longest first. A second day, `last`, ends a range.
/// `a` and `b` are the day and the month in either order.
const CLEAR: &[&str] = &[
    r"\b(?<year>YEAR)(?:[-/.]| ?[年년] ?)(?<month>\d\d?|MONTH)(?:[-/.]| ?[月월] ?)(?<day>\d\d?)[日일]?",
    r"\b(?<a>\d\d?)(?:[-/]|\. ?)(?<b>\d\d?)(?:[-/]|\. ?)(?<year>YEAR)",
    r"\b(?<day>\d\d?)[-/]?(?<month>MONTH)[-/]?(?<year>YEAR|\d\d)\b",
    r"\b(?<month>MONTH)\.?[ -](?:the )?(?<day>DAY)(?:THROUGH(?<last>DAY))?(?:, ?|[ -])(?<year>YEAR|'\d\d)\b",
    r"\b(?<day>DAY)(?:\.?THROUGH(?<last>DAY))?(?:\.|(?: day)? of| de)?[ \n-]?(?<month>MONTH)\b(?:\.?,? (?:del? |of )?(?<year>YEAR|'\d\d)\b)?",
    r"\b(?<month>MONTH)\.?[ \n]?(?:the )?(?<day>DAY)(?:(?:-| through )(?<last>DAY))?\b",
    r"\b(?<month>MONTH)\.?,?[ -](?:of |de )?(?<year>YEAR|'\d\d)\b",
    r"\b(?<month>\d\d?)[月월] ?(?<day>\d\d?)[日일]",
];

/// Spellings that are also those of versions, codes and ordinary ordinals.
const DOUBTFUL: &[&str] = &[
    r"\b(?<a>[0-3]?\d)[-/.](?<b>[0-3]?\d)[-/.](?<year>\d\d)\b",
    r"\b(?<month>0?[1-9]|1[0-2])/(?<year>YEAR)\b",
    r"\b(?<year>YEAR)-(?<month>0[1-9]|1[0-2])\b",
    r"\b(?<a>[0-3]?\d)/(?<b>[0-3]?\d)\b",
    r"\b(?:am|zum|bis|vom|ab) (?<day>\d\d?)\.(?<month>\d\d?)\.",
    r"\b(?<day>\d\d?(?:st|nd|rd|th))DAY_ENDS",
    r"\b(?:on|by|until|before|after|from|due) the (?<day>ORDINAL)DAY_ENDS",
    r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day,? (?:the )?(?<day>\d\d?(?:st|nd|rd|th))\b",
    r"\bthe (?<day>ORDINAL) of (?:the|each|every|this|next) month",
];

/// What follows "the 15th" when it is a day, and not "the 15th floor".
const DAY_ENDS: &str = r"(?m: ?[.,;:!?)\t\x01]| ?$| -| (?:of (?:the|each|every|this|next|last|that) |(?:day of|and|or|at|to|so|if|but|as|in|is|was|for|with|we|you|i|it|please|each|every|will|would|works|instead|through|unless|when|then|by|from|because|that|which|the|this|next)\b))";

pub fn take_clear(plain: &mut Plain) -> Vec<Figure> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| CLEAR.iter().map(expand).collect());
    take(plain, &PATTERNS, |_, _| true)
}

pub fn take_doubtful(plain: &mut Plain, ordinary: &Ordinary) -> Vec<Figure> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| DOUBTFUL.iter().map(expand).collect());
    take(plain, &PATTERNS, |text, span| {
        let found = &text[span.clone()];
        let fraction = matches!(found, "1/2" | "1/4" | "3/4")
            && !pattern!(r"(?i)\b(?:on|by|due|until|from|before|after|for):? $")
                .is_match(before(text, span.start));
        found.ends_with(char::is_alphabetic) || !fraction && !ordinary.covers(text, span, false)
    })
}

fn expand(template: &&str) -> Regex {
    let ordinal = format!("(?:(?:twenty|thirty)[ -])?{}|thirtieth", any_of(ORDINALS));
    let source = template
        .replace("DAY_ENDS", DAY_ENDS)
        .replace("DAY", r"\d\d?(?:st|nd|rd|th|er|º|°)?|ORDINAL")
        .replace("ORDINAL", &ordinal)
        .replace("THROUGH", "(?: ?- ?| (?:to|and|or|through) (?:the )?)")
        .replace("MONTH", &any_of(&MONTHS.join(" ")))
        .replace("YEAR", r"(?:19|20|21)\d\d");
    compile(&format!("(?i){source}"))
}

/// Finds each pattern's dates and blanks them, so that their digits are not read again.
fn take(
    plain: &mut Plain,
    patterns: &[Regex],
    accept: impl Fn(&str, &Range<usize>) -> bool,
) -> Vec<Figure> {
    let mut figures = Vec::new();
    for pattern in patterns {
        let (text, mut at, mut spans) = (plain.text.as_str(), 0, Vec::new());
        while let Some(parts) = pattern.captures_at(text, at) {
            let span = span(&parts);
            if stands_alone(text, &span, &parts)
                && !is_other_word(text, &span, &parts)
                && accept(text, &span)
            {
                figures.extend(read(&parts, &span));
                at = span.end;
                spans.push(span);
            } else {
                at = text.ceil_char_boundary(span.start + 1);
            }
        }
        plain.blank(spans);
    }
    figures
}

/// From the first part of the date to the last, without the words that introduce it.
fn span(parts: &Captures) -> Range<usize> {
    let named = || parts.iter().skip(1).flatten();
    let start = named().map(|part| part.start()).min().unwrap_or(0);
    start..named().map(|part| part.end()).max().unwrap_or(start)
}

/// Whether the digits at its ends are the date's own, and not those of "$5.14 May" or "May 5%".
fn stands_alone(text: &str, span: &Range<usize>, parts: &Captures) -> bool {
    let (found, digit) = (&text[span.clone()], |c: char| c.is_ascii_digit());
    let (earlier, later) = (before(text, span.start), after(text, span.end));
    let whole = parts.name("year").is_some_and(|year| year.len() == 4) && found.len() > 7;
    let (joins_earlier, joins_later) = if whole {
        (pattern!(r"(?:\d[.,:]|[A-Z]{2}-|[$€£¥₹#])$"), pattern!(r"^(?:\d|\.\d|%)"))
    } else {
        (
            pattern!(r"(?:\d[.,:/]|[A-Z]{2}-|[$€£¥₹#])$"),
            pattern!(r"(?i)^(?:[.,:/]?\d| ?%| ?[ap]\.?m\b)"),
        )
    };
    let is_amount = !whole
        && unit::mark_after(text, span.end).is_some_and(|(mark, _)| !mark.doubtful && !mark.leads);
    !(found.starts_with(digit) && joins_earlier.is_match(earlier)
        || found.ends_with(digit) && (joins_later.is_match(later) || is_amount))
}

/// Whether the month is really the verb of "2 may apply", or the rate of "APR 18".
fn is_other_word(text: &str, span: &Range<usize>, parts: &Captures) -> bool {
    let Some(month) = parts.name("month").filter(|_| parts.name("year").is_none()) else {
        return false;
    };
    let day_in_words =
        parts.name("day").is_some_and(|day| day.as_str().starts_with(char::is_alphabetic));
    let introduced = pattern!(r"(?i)\b(?:on|by|due|until|from|before|after)(?: the)? $")
        .is_match(before(text, span.start));
    match month.as_str() {
        _ if introduced || parts[0].contains(" of ") => false,
        "APR" => true,
        "may" | "march" | "mar" => {
            day_in_words
                || month.end() == span.end && pattern!("^ [a-z]").is_match(after(text, span.end))
        }
        _ => day_in_words && month.end() == span.end,
    }
}

fn read(parts: &Captures, span: &Range<usize>) -> Vec<Figure> {
    let part = |name| parts.name(name).and_then(|part| number(part.as_str()));
    let year = part("year").map(|year| if year < 100 { 2000 + year } else { year });
    let short_year = part("year").filter(|&year| year < 100);
    let figure = |span, days: &[(Option<u16>, Option<u16>)]| {
        let years = [year].into_iter().chain(short_year.map(|year| Some(1900 + year)));
        let dates =
            years.flat_map(|year| days.iter().map(move |&(month, day)| Date { year, month, day }));
        Figure { span, kind: Kind::Date, readings: dates.map(Reading::Date).collect() }
    };
    let month = part("month");
    if let (Some(a), Some(b)) = (part("a"), part("b")) {
        let mut figure = figure(span.clone(), &[(Some(a), Some(b)), (Some(b), Some(a))]);
        figure
            .readings
            .retain(|reading| matches!(reading, Reading::Date(date) if date.month <= Some(12)));
        // A card's expiry: 05/27.
        if year.is_none() && parts[0].len() == 5 && b > 12 {
            figure.readings.push(Reading::Date(Date {
                year: Some(2000 + b),
                month: Some(a),
                day: None,
            }));
        }
        vec![figure]
    } else if let (Some(first), Some(last)) = (parts.name("day"), parts.name("last")) {
        vec![
            figure(span.start..first.end(), &[(month, part("day"))]),
            figure(last.start()..span.end, &[(month, part("last"))]),
        ]
    } else {
        vec![figure(span.clone(), &[(month, part("day"))])]
    }
}

/// The number behind "05", "5th", "'27", "May" or "twenty-first".
fn number(part: &str) -> Option<u16> {
    let part = part.to_ascii_lowercase();
    let ordinal = |word| {
        ORDINALS.split_whitespace().zip(1..).find_map(|(known, day)| (known == word).then_some(day))
    };
    let month = || {
        MONTHS
            .iter()
            .zip(1..)
            .find_map(|(names, month)| names.split(' ').any(|name| name == part).then_some(month))
    };
    if let Ok(digits) = part.trim_matches(|c: char| !c.is_ascii_digit()).parse() {
        return Some(digits);
    }
    match part.split_once([' ', '-']) {
        Some((tens, ones)) => Some(if tens == "twenty" { 20 } else { 30 } + ordinal(ones)?),
        None if part == "thirtieth" => Some(30),
        None => ordinal(&part).or_else(month),
    }
}
