//! Counts and durations.

use std::ops::Range;

use super::Cover::{self, Certain, Likely};
use crate::pattern::{after, any_of, before, pattern};

const PERIODS: &str = "second sec minute min hour hr day night week wk month year yr";
const FOREIGN_PERIODS: &str = "tage?n? werktage?n? wochen monate?n? minuten stunden jours semaines
    mois heures dias semanas meses horas minutos giorni mesi dagen werkdagen dni dagar";
const THINGS: &str = "items pieces packages parcels boxes products orders payments instal?lments
    repayments attempts times visits appointments sessions people guests patients customers reviews
    locations stores branches questions documents pages photos characters digits options steps
    ways stars tablets capsules refills claims vehicles drivers spaces seats tickets messages calls";
const QUALIFIERS: &str =
    "business working calendar banking full more further additional consecutive
    equal monthly weekly remaining missed billing straight short";
/// Words that follow an amount, and that a count's noun therefore cannot be.
const NOT_NOUNS: &str = "a an the and or but so if as is was has have had will would can may are were
    be been to of in on at by for from with per each every this that these those its his her our your
    their it we you i they he us plus minus less thus yes always perhaps towards? unless until
    after before when which now today tomorrow off back down up out over due left owed owing extra
    more monthly weekly daily yearly annually next last please thanks regardless across besides
    afterwards upwards onwards gross net covers goes does applies includes remains stays gets buys
    comes needs keeps brings leaves clears settles makes means takes holds secures reserves shows
    appears represents reflects works sounds seems looks helps arrives posts becomes equals
    fees? charges? dues costs? credits refunds? savings arrears excess interest tax taxes deposits?
    co-?pays? bonus discounts? surcharges? balance points units cash vouchers? coupons? gift";

pub fn patterns() -> Vec<(Cover, String)> {
    let (periods, qualifiers) = (any_of(PERIODS), any_of(QUALIFIERS));
    let range =
        r"\b(?:(?:\d{1,2}, ){1,3}\d{1,2},? (?:or|and) |\d{1,2}(?: ?- ?| to | or | a | bis ))?";
    vec![
        (
            Certain,
            format!(
                r"(?i){range}\d{{1,3}}(?:\.5)?\+?(?: ?(?:{qualifiers} ){{0,2}}(?:{periods}s|{})|-(?:{qualifiers}[ -])?{periods})\b",
                any_of(FOREIGN_PERIODS)
            ),
        ),
        (Certain, format!(r"(?i)\b1 (?:{qualifiers} )?(?:{periods}|item|payment|instal?lment)\b")),
        (Likely, format!(r"(?i){range}\d{{1,3}}(?: (?:{qualifiers} )?{periods}|h)\b")),
        (
            Certain,
            format!(r"(?i){range}(?:[1-4]?\d|60|72|84|120|180|360)\+? (?:{qualifiers} ){{0,2}}{}\b", any_of(THINGS)),
        ),
        (Likely, r"(?i)\b\d{1,2}-(?:digit|step|factor|character|star|pack|piece|page|point|door|bedroom|inch|way|part|minute)\b".into()),
        (Likely, r"(?i)\b(?:qty|quantity|size|aged?|ages|party of|table for|pack of|set of)[.:]? ?\d{1,2}\b".into()),
        (Likely, r"(?i)\b\d{1,2} (?:years? old|(?:or|and) (?:older|younger)|of (?:your|our|the|these|them)\b(?: [a-z]+){1,2}s\b)".into()),
        (Likely, r"(?i)\b(?:[1-9] ?[x×](?: |$)|[x×] ?[1-9]\b)".into()),
        (Likely, r"(?i)\b(?:scale (?:of|from)|rate (?:us|it|your [a-z]+)(?: from)?) [01](?:-| to )(?:5|10)\b|\b[1-9](?:\.\d)? out of (?:5|10)\b".into()),
        (Likely, format!(r"(?i)\b(?:\d\d?-?,? (?:or |and |to )?){{1,3}}\d\d?-{periods}\b")),
        (Likely, r"(?i)\b(?:child(?:ren)?|kids|drivers?|patients?|adults?|anyone|people|customers|guests|you are|you're|must be|aged?) (?:under|over|at least) \d\d?\b|\b(?:under|over)[ -]\d\ds\b|\bturns? (?:18|21|26|65)\b".into()),
        (Likely, r"(?i)\b\d\d? (?:left )?in stock\b|\btake [12] (?:each|every|at|with|twice|once) (?:morning|evening|night|bedtime|food|daily|a day)".into()),
        (Certain, r"(?i)\b(?:limit|max(?:imum)?)(?: of|:)? \d per (?:customer|person|household|order)\b|\bbuy \d,? (?:and )?get \d free\b".into()),
        (Certain, r"(?i)\b(?:all|both) [2-9] (?:[a-z]+ )?[a-z]{3,}s\b".into()),
        // The sizes of goods, distances and temperatures.
        (Likely, r"\b[48]K (?:TV|UHD|HDR|[Mm]onitor|[Ss]creen|[Vv]ideo|[Dd]isplay|[Cc]amera)|\b\d\d?(?:\.\d)? ?m (?:cable|cord|hose|long|wide|high|tall)\b|\b(?:\d{1,3}-)?\d{1,4}(?:\.\d)? ?(?:mm|cm|km|miles?|inch(?:es)?|Hz|GHz|MP|V|[Ww]atts?)\b|\b\d{1,3}(?:\.\d)? ?(?:°|degrees\b)|\b\d{1,3}(?: ?[x×] ?\d{1,3}){1,2} ?(?:[cm]m|in|ft)\b".into()),
        (Likely, r#"\b\d\d?x\d\d?\b|\b\d\d" [A-Za-z]|\b\d{1,4} ?(?:inch(?:es)?|cm|ft|feet|[MGT]B|W|mAh|Mbps)\b"#.into()),
    ]
}

/// Whether a noun of counting or a period follows the number that ends at `at`.
pub fn counts_something(text: &str, at: usize) -> bool {
    pattern!(format!(
        r"(?i)^[ -](?:{} ){{0,2}}(?:{}s?|{})\b",
        any_of(QUALIFIERS),
        any_of(PERIODS),
        any_of(THINGS)
    ))
    .is_match(after(text, at))
}

/// Whether `later` starts with what its number counts or sizes: " large eggs", "-seater".
pub fn plural_follows(later: &str) -> bool {
    let words = pattern!(r"^(?: [a-z][a-z-]+\b){1,2}").find(later).map_or("", |it| it.as_str());
    // In "150 guarantees your place", the `s` is a verb's.
    let has_object =
        pattern!(r"^ [a-z]+s (?:(?:in|up) )?(?:your|the|you|it|this|that)\b").is_match(later);
    !has_object && noun_phrase(words).any(is_plural)
        || pattern!("^-[a-z]{3,} [a-z]").is_match(later)
}

fn noun_phrase(words: &str) -> impl Iterator<Item = &str> {
    let not_noun = pattern!(format!("(?i)^{}$", any_of(NOT_NOUNS)));
    words.split_whitespace().take_while(move |word| !not_noun.is_match(word))
}

fn is_plural(word: &str) -> bool {
    word.ends_with('s')
        || matches!(word, "children" | "people" | "men" | "women" | "staff" | "teeth")
}

/// Whether a small number counts the words after it, as in "2 blue shirts". Above twelve, the noun
/// must be a listed one.
pub fn is_small_count(text: &str, number: &Range<usize>) -> bool {
    let Ok(count @ 1..) = text[number.clone()].parse::<u8>() else { return false };
    let Some(words) = pattern!("^(?: [A-Za-z][A-Za-z-]+){1,3}").find(after(text, number.end))
    else {
        return false;
    };
    let listed = pattern!(format!("^{}$", any_of(THINGS)));
    noun_phrase(words.as_str()).any(|word| {
        count == 1 || count <= 12 && is_plural(word) || count < 50 && listed.is_match(word)
    }) && !crate::cue::money_after(text, number.end)
        && !pattern!(r"(?i)\b(?:an?(?: [a-z]+)?|extra) $").is_match(before(text, number.start))
}
