//! Bare numbers that no shape settles, read by their place in a sentence.

use std::ops::Range;

use super::counts;
use crate::{
    cue,
    pattern::{after, any_of, before, pattern},
};

/// Words that join a sentence together, so that they name nothing.
const GRAMMAR: &str = "a an the and or but so if as than then that this these those my your our his
    her its their it i we you he she they me us him them of in on at by for from to with per into
    over under above below between about around near up down out off back until till after before
    within only just now still also even another least most more less all any some not no please
    is are was were be been am has have had will would can could may might must shall should do
    does did";
/// Words that take an amount or a day more readily than a label's number.
const TAKES_A_FIGURE: &str = "need bring give gave get got take took make made put leave left keep
    kept add say said want ask expect find found sent lent lost won set cut drop knock manage try
    raise lower reach hit hold held return accept receive approx circa roughly maybe perhaps say
    today tomorrow yesterday again (?:mon|tues|wednes|thurs|fri|satur|sun)day mon tue wed thu fri
    sat sun full final last first next other usual standard flat further additional whole same mere
    new [a-z]{3,}ing [a-z]{2,}ed [a-z]+ly [a-z]+[^s']s [a-z]+'(?:ll|d|re|ve)";

/// The part of the number's sentence that lies within sight of it.
pub fn sentence(text: &str, number: &Range<usize>) -> Range<usize> {
    let (earlier, later) = (before(text, number.start), after(text, number.end));
    let stop = pattern!(r"[.!?] [A-Z]|\n");
    let start = stop.find_iter(earlier).last().map_or(0, |found| found.start() + 1);
    let end = stop.find(later).map_or(later.len(), |found| found.start());
    number.start - earlier.len() + start..number.end + end
}

/// Whether a number labels or counts something in a sentence that does not speak of money:
/// "tooth 14 needs a crown", "a set of 1,000 pieces", "we have 4 left".
pub fn labels_or_counts(text: &str, number: &Range<usize>) -> bool {
    let sentence = sentence(text, number);
    let (earlier, later) = (&text[sentence.start..number.start], &text[number.end..sentence.end]);
    let digits = &text[number.clone()];
    // Only in English are the words for money known well enough to trust their absence.
    let is_english =
        pattern!(r"(?i)\b(?:the|and|you|your|we|our|is|are|has|have|to|for|with|this|please)\b");
    let sentence = &text[sentence];
    if !is_english.is_match(sentence)
        || cue::speaks_of_money(sentence)
        || cue::unit(text, number).is_some()
    {
        return false;
    }
    let is_whole = pattern!(r"^(?:\d+|\d{1,3}(?:,\d{3})+)$").is_match(digits);
    if is_whole && counts::plural_follows(later) {
        return true;
    }
    // A price list has no grammar: "Consultation 80, X-ray 45".
    let clause = earlier.rsplit([',', ';', ':', '|', '(']).next().unwrap_or(earlier);
    let grammar = pattern!(format!(r"(?i)\b{} ", any_of(GRAMMAR)));
    let is_prose = grammar.is_match(clause) || pattern!("^ [a-z]{2}").is_match(later);
    is_prose && (is_labelled(earlier, digits, later) || is_few(earlier, digits, later))
}

fn is_labelled(earlier: &str, digits: &str, later: &str) -> bool {
    let Some(label) = pattern!(r"\b[A-Za-z][A-Za-z'-]+ $").find(earlier) else { return false };
    let (lead, label) = (&earlier[..label.start()], label.as_str().trim_end());
    let no_noun = pattern!(format!("(?i)^(?:{}|{})$", any_of(GRAMMAR), any_of(TAKES_A_FIGURE)));
    let verb_or_person_follows = pattern!(
        r"(?i)(?:\b(?:i|we|you|they|please|will|would|can|could|may|must|should|just|to|then|hi|hello|dear|mrs?|ms)|'ll|'d) $"
    );
    // A first word is an order ("Inject 20 before dinner") unless a verb follows the number.
    let is_order =
        lead.trim().is_empty() && !pattern!(r"^ (?:is|was|has|will|needs|of)\b").is_match(later);
    if no_noun.is_match(label) || verb_or_person_follows.is_match(lead) || is_order {
        return false;
    }
    let is_name = label.starts_with(char::is_uppercase) && !lead.trim().is_empty();
    let is_round = pattern!(r"^(?:\d+\d[05]|\d+99)$").is_match(digits);
    match digits.parse::<u32>() {
        Ok(1900..=2099) => false,
        Ok(_) => is_name || !is_round,
        Err(_) => is_name && pattern!(r"^\d\d?\.\d$").is_match(digits),
    }
}

/// An hour, an age or a head count.
fn is_few(earlier: &str, digits: &str, later: &str) -> bool {
    let lead = pattern!(
        r"(?i)\b(?:before|after|until|till|between(?: \d\d? and)?|seats|sleeps|serves|turns|turned) $"
    );
    let tail = pattern!(r"^ (?:left (?:in|at)|in a day|at a time|of (?:them|us|you|each))\b");
    matches!(digits.parse::<u8>(), Ok(1..=12)) && (lead.is_match(earlier) || tail.is_match(later))
}

/// Whether the number after a label such as "Invoice" may be the sum, and not the reference.
pub fn may_be_billed(text: &str, number: &Range<usize>) -> bool {
    let sentence = sentence(text, number);
    let (earlier, later) = (&text[sentence.start..number.start], &text[number.end..sentence.end]);
    let label = pattern!(
        r"(?i)\b(?:invoice|quote|claim|loan|check|cheque|receipt|rechnung|facture|factura):? $"
    );
    let Some(label) = label.find(earlier) else { return false };
    let lead = &earlier[..label.start()];
    let is_named =
        pattern!(r"(?i)\b(?:on|for|of|about|regarding|under|against|re:?) (?:[a-z]+ )?$");
    let stands_alone = lead.trim().is_empty() && later.trim_end_matches(['.', ' ']).is_empty();
    pattern!(r"^[1-9]\d{2,3}$").is_match(&text[number.clone()])
        && !pattern!(r"^[-/A-Za-z]").is_match(later)
        && !is_named.is_match(lead)
        && (stands_alone || cue::names_a_sum(lead) || cue::names_a_sum(later))
}
