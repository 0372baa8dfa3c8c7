//! Who is asking.

use std::{fmt, str::FromStr};

use crate::{
    Name, SessionId, TokenId,
    words::{word_list, written_as_text},
};

word_list! {
    /// None implies another.
    pub enum Role { Owner, Operator, Approver, Reviewer, Auditor, Dispatcher, Evaluator, FleetOperator, Provisioner }
}

impl Role {
    /// These reach further than an owner does, so an owner cannot issue their tokens.
    pub fn is_issued_on_host(self) -> bool {
        matches!(self, Self::FleetOperator | Self::Provisioner)
    }

    pub fn is_for_people_only(self) -> bool {
        matches!(self, Self::Owner | Self::Approver | Self::Reviewer)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    Person(Name),
    Agent(Name),
    Service(Name),
    /// Whoever can read the data folder, acting under no name.
    Host,
}

impl Actor {
    pub fn name(&self) -> &str {
        match self {
            Self::Person(name) | Self::Agent(name) | Self::Service(name) => name,
            Self::Host => "host",
        }
    }

    pub fn agent(&self) -> Option<&Name> {
        match self {
            Self::Agent(name) => Some(name),
            Self::Person(_) | Self::Service(_) | Self::Host => None,
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(name) => write!(f, "person:{name}"),
            Self::Agent(name) => write!(f, "agent:{name}"),
            Self::Service(name) => write!(f, "service:{name}"),
            Self::Host => f.write_str("host"),
        }
    }
}

impl FromStr for Actor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            Some(("person", name)) => Ok(Self::Person(name.into())),
            Some(("agent", name)) => Ok(Self::Agent(name.into())),
            Some(("service", name)) => Ok(Self::Service(name.into())),
            None if text == "host" => Ok(Self::Host),
            _ => Err("a caller is person:NAME, agent:NAME, service:NAME or host"),
        }
    }
}

written_as_text!(Actor);

/// What a caller showed to be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Token(TokenId),
    /// The token of a session on a task.
    Session(SessionId),
    /// The authority of the data folder.
    Host,
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Token(id) => id.fmt(f),
            Self::Session(id) => id.fmt(f),
            Self::Host => f.write_str("host"),
        }
    }
}

impl FromStr for Via {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "host" {
            Ok(Self::Host)
        } else {
            text.parse().map(Self::Session).or_else(|_| text.parse().map(Self::Token))
        }
    }
}

written_as_text!(Via);
