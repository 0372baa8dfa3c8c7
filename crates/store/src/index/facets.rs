//! What an entry is about: what it says itself, and what the call, session or task that it is part
//! of said when it began.

use std::{collections::HashMap, rc::Rc};

use ambit_core::Name;

use super::{Fields, Mention};
use crate::{Reader, Result};

/// From a review up to its output, session, delegators and task. It only bounds a damaged ledger.
const MOST_DEPTH: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    Agent,
    /// Or a service.
    Person,
    /// Or an action.
    Tool,
    /// Of a call; or the state of a task, session or output; or a review's outcome.
    Status,
    Kind,
    Subject,
    Case,
    /// The id of something that the entry is part of.
    Owner,
    /// Any other id.
    Link,
}

/// A facet with a value, hashed. A sum of terms stands for all of them in one entry.
pub(super) type Term = u64;

impl Facet {
    /// FNV-1a, then the SplitMix64 finaliser so that sums do not collide. It is stored, so it must
    /// never change.
    pub(super) fn term(self, value: &str) -> Term {
        let facet = if self == Self::Link { Self::Owner } else { self };
        let hash = std::iter::once(facet as u8).chain(value.bytes());
        let hash = hash.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        let hash = (hash ^ hash >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let hash = (hash ^ hash >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        hash ^ hash >> 31
    }

    fn of<'t>(member: &str, text: &'t str, fields: &Fields<'_>) -> Option<(Self, &'t str)> {
        if let Some(agent) = text.strip_prefix("agent:") {
            return Some((Self::Agent, agent));
        }
        if let Some(name) = text.strip_prefix("person:").or_else(|| text.strip_prefix("service:")) {
            return Some((Self::Person, name));
        }
        let member = if member == "scopeRef" { fields.get("scopeType")? } else { member };
        let facet = match member {
            "agent" => Self::Agent,
            "person" | "takenBy" => Self::Person,
            "tool" | "action" => Self::Tool,
            "status" | "state" | "outcome" => Self::Status,
            "kind" => Self::Kind,
            "subject" | "subjects" => Self::Subject,
            "case" => Self::Case,
            _ => return None,
        };
        Some((facet, text))
    }

    /// Whoever made a task did not make its calls.
    fn passes_from(self, owner: &str) -> bool {
        match self {
            Self::Agent | Self::Subject | Self::Case | Self::Owner => true,
            Self::Person => matches!(owner, "call" | "output"),
            Self::Tool => owner == "call",
            Self::Status | Self::Kind | Self::Link => false,
        }
    }
}

/// The entry's own come first.
#[derive(Default)]
pub struct Facets(Vec<(Facet, Name)>);

impl Facets {
    pub fn all(&self, facet: Facet) -> impl Iterator<Item = &Name> {
        self.0.iter().filter(move |(own, _)| *own == facet).map(|(_, value)| value)
    }

    pub fn first(&self, facet: Facet) -> Option<Name> {
        self.all(facet).next().cloned()
    }

    pub fn has(&self, facet: Facet, value: &str) -> bool {
        self.all(facet).any(|own| **own == *value)
    }

    pub fn owners(&self) -> impl Iterator<Item = Mention<'_>> {
        self.all(Facet::Owner).filter_map(|id| Mention::of("item", id))
    }

    /// The nearest owner whose id is of this type.
    pub fn owner<Id: std::str::FromStr>(&self) -> Option<Id> {
        self.all(Facet::Owner).find_map(|id| id.parse().ok())
    }

    /// Facets with few values are indexed in every combination, so that common values which never
    /// meet cost no more to search for than a rare one.
    pub(super) fn terms(&self, terms: &mut Vec<Term>) {
        use Facet::*;
        terms.clear();
        terms.push(0);
        for group in [[Agent; 2], [Person; 2], [Tool; 2], [Status, Kind]] {
            let others = terms.len();
            for (facet, value) in self.0.iter().filter(|(facet, _)| group.contains(facet)) {
                let term = facet.term(value);
                (0..others).for_each(|other| terms.push(terms[other].wrapping_add(term)));
            }
        }
        terms.swap_remove(0);
        // A call's own entries are found through their thread.
        let is_of_call = self.all(Kind).next().is_some_and(|kind| kind.starts_with("call."));
        let singles = self.0.iter().filter(|(facet, value)| match facet {
            Owner => !(is_of_call && value.starts_with("call_")),
            Subject | Case | Link => true,
            Agent | Person | Tool | Status | Kind => false,
        });
        terms.extend(singles.map(|(facet, value)| facet.term(value)));
    }

    fn add(&mut self, facet: Facet, value: &str, kept: Option<&Name>) {
        if !self.has(facet, value) {
            self.0.push((facet, kept.map_or_else(|| value.into(), Name::clone)));
        }
    }
}

/// Remembers the entries that start something, for the length of one read.
#[derive(Default)]
pub struct Describer(HashMap<u64, Rc<Facets>>);

impl Describer {
    pub fn facets(
        &mut self,
        rows: &mut Reader<'_>,
        seq: u64,
        fields: &Fields<'_>,
    ) -> Result<Rc<Facets>> {
        self.describe(rows, seq, fields, MOST_DEPTH)
    }

    fn describe(
        &mut self,
        rows: &mut Reader<'_>,
        seq: u64,
        fields: &Fields<'_>,
        depth: u8,
    ) -> Result<Rc<Facets>> {
        let (mut facets, mut owners) = (Facets(Vec::with_capacity(10)), Vec::new());
        for (member, text) in fields.texts() {
            if let Some((facet, value)) = Facet::of(member, text, fields) {
                facets.add(facet, value, None);
            } else if let Some(mention) = fields.mention(member, text) {
                facets.add(if mention.is_owner { Facet::Owner } else { Facet::Link }, text, None);
                owners.extend(mention.is_owner.then_some(mention));
            }
        }
        for owner in owners.iter().filter(|owner| owner.position < seq && depth > 0) {
            let start = self.start(rows, owner.position, depth - 1)?;
            if start.has(Facet::Owner, owner.id) {
                // One call of a plan is not about all of the plan's subjects.
                let has_subject = facets.all(Facet::Subject).next().is_some();
                let passed = start.0.iter().filter(|(facet, _)| {
                    facet.passes_from(owner.word) && !(has_subject && *facet == Facet::Subject)
                });
                passed.for_each(|(facet, value)| facets.add(*facet, value, Some(value)));
            }
        }
        let facets = Rc::new(facets);
        if owners.iter().any(|owner| owner.position == seq) {
            self.0.insert(seq, Rc::clone(&facets));
        }
        Ok(facets)
    }

    fn start(&mut self, rows: &mut Reader<'_>, seq: u64, depth: u8) -> Result<Rc<Facets>> {
        if let Some(known) = self.0.get(&seq) {
            return Ok(Rc::clone(known));
        }
        let line = rows.line(seq)?.unwrap_or_default();
        self.describe(rows, seq, &Fields::of(&line), depth)
    }
}
