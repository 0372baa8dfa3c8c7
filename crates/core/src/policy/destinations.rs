//! What must hold of the entries under `destinations`.

use std::net::IpAddr;

use super::names;
use crate::{
    config::{Config, DestinationConfig, Feed, Findings, SmtpConfig, SmtpTls, Way},
    near,
};

const NOT_A_REFERENCE: &str =
    "this is a secret, so name the variable that holds it, as \"${NAME}\"";

pub(super) fn check(config: &Config, findings: &mut Findings) {
    for (name, destination) in &config.destinations {
        names::check(name, &["destinations", name], findings);
        let Some((way, address)) = destination.address() else {
            let why =
                "a destination has exactly one of `file`, `webhook`, `slack`, `ntfy` and `email`";
            findings.error(&["destinations", name], why);
            continue;
        };
        for (key, why) in faults(destination, way) {
            findings.error(&["destinations", name, key], why);
        }
        for (key, why) in destination.smtp.iter().flat_map(smtp_faults) {
            findings.error(&["destinations", name, "smtp", key], why);
        }
        let mut earlier = config.destinations.range::<crate::Name, _>(..name);
        if way == Way::File && earlier.any(|(_, it)| it.file.as_deref() == Some(address)) {
            findings.error(&["destinations", name, "file"], "another destination has this file");
        }
        // Someone whom an identity provider adds is not in the file.
        if let Some(person) = &destination.person
            && !config.people.contains_key(person)
            && !person.contains('~')
        {
            let hint = near::hint(person, config.people.keys());
            let why = format!("`{person}` is not one of the people{hint}");
            findings.error(&["destinations", name, "person"], why);
        }
    }
}

type Fault = (&'static str, &'static str);

fn found<const N: usize>(checks: [(bool, Fault); N]) -> impl Iterator<Item = Fault> {
    checks.into_iter().filter_map(|(is_wrong, fault)| is_wrong.then_some(fault))
}

fn faults(it: &DestinationConfig, way: Way) -> impl Iterator<Item = Fault> {
    let notifies = it.send == Feed::Notifications;
    let is_for_people = matches!(way, Way::Slack | Way::Ntfy | Way::Email);
    let takes_headers = matches!(way, Way::Webhook | Way::Ntfy);
    let holds_credential = |(name, value): (&String, &String)| {
        name.eq_ignore_ascii_case("authorization") && !value.contains("${")
    };
    found([
        (is_for_people && !notifies, ("send", "Slack, ntfy and email take only `notifications`")),
        (
            it.secret.is_some() != (way == Way::Webhook),
            ("secret", "`webhook` and `secret` go together"),
        ),
        (it.smtp.is_some() != (way == Way::Email), ("smtp", "`email` and `smtp` go together")),
        (
            !it.headers.is_empty() && !takes_headers,
            ("headers", "this goes with `webhook` or `ntfy`"),
        ),
        (it.headers.iter().any(holds_credential), ("headers", NOT_A_REFERENCE)),
        (is_written_out(&it.secret), ("secret", NOT_A_REFERENCE)),
        (is_written_out(&it.slack), ("slack", NOT_A_REFERENCE)),
        (it.about.is_some() && it.send.is_stream(), ("about", "a stream leaves nothing out")),
        (it.person.is_some() && !notifies, ("person", "this goes with `notifications`")),
        (it.after.is_some() && !notifies, ("after", "this goes with `notifications`")),
        (
            it.every.is_some() && !it.send.is_stream(),
            ("every", "this goes with `ledger` or `checkpoints`"),
        ),
    ])
}

fn smtp_faults(it: &SmtpConfig) -> impl Iterator<Item = Fault> {
    let is_loopback =
        it.host == "localhost" || it.host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    found([
        (
            it.tls == SmtpTls::Plain && !is_loopback,
            ("tls", "only a relay on loopback can do without TLS"),
        ),
        (it.user.is_some() != it.password.is_some(), ("user", "`user` and `password` go together")),
        (is_written_out(&it.password), ("password", NOT_A_REFERENCE)),
    ])
}

/// A default would be the secret too, so only a bare `${NAME}` passes.
fn is_written_out(secret: &Option<String>) -> bool {
    secret.as_deref().is_some_and(|text| {
        let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        !name.is_some_and(|name| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
    })
}
