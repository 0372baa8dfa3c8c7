//! The runtime's words, as people read them.

use std::{fmt::Display, time::UNIX_EPOCH};

use ambit_core::{Level, Status, Tier, Time, Verdict};
use serde::Serialize;

use crate::ui::{Html, Tone, badge, tag};

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub(crate) fn sentence(text: &str) -> String {
    let text = capitalised(text);
    if text.is_empty() || text.ends_with(['.', '?', '!']) { text } else { text + "." }
}

/// A name from a policy or a schema: `update_address` reads "Update address".
pub(crate) fn label(name: &str) -> String {
    capitalised(&name.replace('_', " "))
}

/// A word of the API: `needs_person` reads "Needs person".
pub(crate) fn spoken(word: impl Serialize) -> String {
    label(serde_json::json!(word).as_str().unwrap_or_default())
}

/// Each word with its label, for a menu.
pub(crate) fn choices<T: Serialize + Display>(words: &[T]) -> Vec<(String, String)> {
    words.iter().map(|word| (word.to_string(), spoken(word))).collect()
}

pub(crate) fn pairs<'a>(
    all: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Vec<(String, String)> {
    all.into_iter().map(|(value, label)| (value.into(), label.into())).collect()
}

pub(crate) fn number(count: u64) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub(crate) fn listed(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(crate) fn now() -> Time {
    Time(UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn relative(at: Time) -> String {
    relative_to(at, now())
}

fn relative_to(at: Time, now: Time) -> String {
    let seconds = at.0.abs_diff(now.0) / 1000;
    let span = match seconds {
        ..60 if at <= now => return "just now".into(),
        ..60 => "under a minute".into(),
        60..3570 => format!("{} min", (seconds + 30) / 60),
        3570..171_000 => counted((seconds + 1800) / 3600, "hour"),
        _ => counted((seconds + 43_200) / 86_400, "day"),
    };
    if at > now { format!("in {span}") } else { format!("{span} ago") }
}

pub(crate) fn exactly(at: Time) -> String {
    format!("{:.19} UTC", at.to_string().replace('T', " "))
}

pub(crate) fn status_tone(status: Status) -> Tone {
    match status {
        Status::Completed => Tone::Good,
        Status::Running | Status::Approved => Tone::Info,
        Status::Held | Status::Unknown => Tone::Warn,
        Status::Denied | Status::Rejected | Status::Failed => Tone::Bad,
        Status::Expired | Status::Cancelled => Tone::Plain,
    }
}

pub(crate) fn status(status: Status) -> Html {
    let text = if status == Status::Unknown { "Outcome unknown".into() } else { spoken(status) };
    badge(status_tone(status), text)
}

pub(crate) fn tier(tier: Tier) -> Html {
    if tier >= Tier::Irreversible { badge(Tone::Bad, spoken(tier)) } else { tag(spoken(tier)) }
}

pub(crate) fn tier_meaning(tier: Tier) -> &'static str {
    match tier {
        Tier::Read => "It only reads.",
        Tier::Draft => "It prepares something and sends nothing.",
        Tier::Reversible => "It changes something that can be changed back.",
        Tier::External => "It sends, publishes or spends.",
        Tier::Irreversible => "It cannot be undone.",
        Tier::Rules => "It would change the rules themselves.",
    }
}

pub(crate) fn level_meaning(level: Level) -> &'static str {
    match level {
        Level::Observe => "may only read",
        Level::Draft => "may read and draft",
        Level::Propose => "needs a person for any change",
        Level::Act => "makes reversible changes alone, while licensed",
    }
}

pub(crate) fn verdict_parts(verdict: Verdict) -> (Tone, &'static str) {
    match verdict {
        Verdict::Run => (Tone::Good, "Runs"),
        Verdict::Hold => (Tone::Warn, "Held for approval"),
        Verdict::HandOver => (Tone::Info, "Handed to a person"),
        Verdict::Deny => (Tone::Bad, "Denied"),
    }
}

pub(crate) fn verdict(verdict: Verdict) -> Html {
    let (tone, text) = verdict_parts(verdict);
    badge(tone, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_counts_read_as_people_say_them() {
        for (seconds, want) in [
            (-59, "just now"),
            (30, "in under a minute"),
            (-90, "2 min ago"),
            (-3590, "1 hour ago"),
            (86_399, "in 24 hours"),
            (14 * 86_400 - 5, "in 14 days"),
        ] {
            assert_eq!(relative_to(Time(seconds * 1000), Time(0)), want);
        }
        assert_eq!(counted(1_234_567, "call"), "1,234,567 calls");
    }
}
