//! Where Ambit sends its ledger, its follow-ups and its notifications.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::file::stated;
use crate::{Name, Span, follow_up::Kind, words::word_list};

word_list! {
    /// What a destination is sent.
    pub enum Feed {
        /// Every entry, and signed checkpoints.
        Ledger,
        /// Signed checkpoints alone.
        Checkpoints,
        /// Each opening, change and closing, for a work tracker.
        FollowUps,
        /// A title and a link, when something needs a person.
        Notifications,
    }
}

impl Feed {
    /// It comes from the ledger. The others come from the outbox.
    pub fn is_stream(self) -> bool {
        matches!(self, Self::Ledger | Self::Checkpoints)
    }
}

word_list! {
    pub enum Way { File, Webhook, Slack, Ntfy, Email }
}

/// It has one of `file`, `webhook`, `slack`, `ntfy` and `email`. Addresses may hold `${NAME}`,
/// filled in from the server's environment, and a secret must be just that.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DestinationConfig {
    pub send: Feed,
    /// A file to append to, relative to this one.
    pub file: Option<String>,
    /// A URL that takes Standard Webhooks.
    pub webhook: Option<String>,
    /// For `webhook`: the variable that holds `whsec_...`, or several with spaces between.
    pub secret: Option<String>,
    /// The variable that holds the URL of an incoming webhook.
    pub slack: Option<String>,
    /// The URL of a topic.
    pub ntfy: Option<String>,
    /// For `webhook` and `ntfy`, such as `Authorization`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// An address to write to.
    pub email: Option<String>,
    /// For `email`.
    pub smtp: Option<SmtpConfig>,
    /// The kinds of follow-up. Default: all, but no notification of a `session` or a `review`.
    #[serde(default, deserialize_with = "stated")]
    pub about: Option<Vec<Kind>>,
    /// Notify only of what this person can deal with, or is assigned.
    #[serde(default, deserialize_with = "stated")]
    pub person: Option<Name>,
    /// Notify only of what is still open after this long. This is how to escalate.
    #[serde(default, deserialize_with = "stated")]
    pub after: Option<Span>,
    /// How often a stream is brought up to date. Default: 10s.
    #[serde(default, deserialize_with = "stated")]
    pub every: Option<Span>,
}

word_list! {
    #[derive(Default)]
    pub enum SmtpTls {
        /// Port 587. A server that does not offer it is sent nothing.
        #[default]
        Starttls,
        /// Port 465.
        Implicit,
        /// Port 25, and only for a relay on loopback.
        Plain,
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SmtpConfig {
    pub host: String,
    /// Default: the usual one for `tls`.
    pub port: Option<u16>,
    /// Default: `starttls`.
    #[serde(default)]
    pub tls: SmtpTls,
    /// The sender's address.
    pub from: String,
    pub user: Option<String>,
    /// The variable that holds it.
    pub password: Option<String>,
}

impl DestinationConfig {
    /// Its way and address, as written. None unless it has exactly one.
    pub fn address(&self) -> Option<(Way, &str)> {
        let all = [
            (Way::File, &self.file),
            (Way::Webhook, &self.webhook),
            (Way::Slack, &self.slack),
            (Way::Ntfy, &self.ntfy),
            (Way::Email, &self.email),
        ];
        let mut stated = all.into_iter().filter_map(|(way, text)| Some((way, text.as_deref()?)));
        stated.next().filter(|_| stated.next().is_none())
    }

    /// Whether both name the same files, hosts and variables of the server.
    pub fn reaches_same(&self, other: &Self) -> bool {
        (self.address(), &self.secret, &self.headers, &self.smtp)
            == (other.address(), &other.secret, &other.headers, &other.smtp)
    }

    pub fn is_about(&self, kind: Kind) -> bool {
        match &self.about {
            Some(kinds) => kinds.contains(&kind),
            None => self.send == Feed::FollowUps || !matches!(kind, Kind::Session | Kind::Review),
        }
    }

    pub fn every(&self) -> Span {
        self.every.unwrap_or(Span::seconds(10))
    }
}
