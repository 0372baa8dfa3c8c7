//! Identifiers. Each starts with a word that says what it names.

use std::{fmt, str::FromStr};

use crate::words::written_as_text;

/// The position of the call's first entry, so that no index is needed to find it, and a random
/// tag, so that an id cannot be guessed or mistyped into another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallId {
    pub seq: u64,
    tag: u64,
}

impl CallId {
    pub fn new(seq: u64, random: u64) -> Self {
        Self { seq, tag: random >> 16 }
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call_{}_{:012x}", self.seq, self.tag)
    }
}

impl FromStr for CallId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (seq, tag) = text.strip_prefix("call_")?.split_once('_')?;
            let seq = seq.parse::<i64>().ok()?.try_into().ok()?;
            Some(Self { seq, tag: u64::from_str_radix(tag, 16).ok()? })
        };
        parse().ok_or("a call id looks like call_12_0123456789ab")
    }
}

written_as_text!(CallId);

macro_rules! hex_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "_{:x}"), self.0)
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let digits = text.strip_prefix(concat!($prefix, "_"));
                let number = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
                number.map(Self).ok_or(concat!("such an id looks like ", $prefix, "_1f3a"))
            }
        }

        written_as_text!($name);
    };
}

hex_id!(
    /// Random, since a stop has its id even when the ledger cannot be written.
    StopId,
    "stop"
);
hex_id!(
    /// The start of the token's hash.
    TokenId,
    "token"
);
hex_id!(
    /// The position of the entry that opened the session.
    SessionId,
    "session"
);
hex_id!(
    /// One lease of one running process.
    NodeId,
    "node"
);
hex_id!(
    /// The position of the entry that made or proposed the change.
    ChangeId,
    "change"
);
hex_id!(
    /// The position of the entry that made the task.
    TaskId,
    "task"
);
hex_id!(
    /// The position of the entry that made the output.
    OutputId,
    "output"
);
hex_id!(
    /// The number of the notice that opened it.
    FollowUpId,
    "follow_up"
);
hex_id!(
    /// The start of its public key's hash.
    PasskeyId,
    "passkey"
);
hex_id!(
    /// When it was made, and a random tail, since a draft has no entry.
    PlanId,
    "plan"
);
