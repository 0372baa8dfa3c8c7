//! Where the ledger, follow-ups and notifications go.

use super::{
    Differences,
    Direction::{Loosens, Neutral},
    paired,
};
use crate::{config::DestinationConfig, policy::Policy};

pub(super) fn compare(found: &mut Differences, before: &Policy, after: &Policy) {
    for (name, old, new) in paired(&before.config.destinations, &after.config.destinations) {
        let at = format!("destinations.{name}");
        match (old, new) {
            (Some(old), Some(new)) => compare_one(found, &at, old, new),
            (Some(old), None) if old.send.is_stream() => {
                found.add(Loosens, &at, "is removed, so it can no longer show a rewritten ledger");
            }
            (Some(_), None) => found.add(Neutral, &at, "is removed"),
            // It is told things, and its address can carry the server's variables away.
            (None, _) => found.add(Loosens, &at, "is new"),
        }
    }
}

fn compare_one(
    found: &mut Differences,
    at: &str,
    old: &DestinationConfig,
    new: &DestinationConfig,
) {
    let DestinationConfig {
        send,
        about,
        person,
        after,
        every: _,
        // `reaches_same` has these.
        file: _,
        webhook: _,
        secret: _,
        slack: _,
        ntfy: _,
        headers: _,
        email: _,
        smtp: _,
    } = new;
    if !new.reaches_same(old) {
        // The values may be credentials.
        found.add(Loosens, at, "is reached differently");
    }
    found.changed(&format!("{at}.send"), &old.send.to_string(), &send.to_string(), Loosens);
    found.stricter_if_less(&format!("{at}.every"), &old.every(), &new.every());
    found.changed(&format!("{at}.person"), &old.person, person, Neutral);
    found.changed(&format!("{at}.after"), &old.after, after, Neutral);
    if *about != old.about {
        found.add(Neutral, &format!("{at}.about"), "is different");
    }
}
