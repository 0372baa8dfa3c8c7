//! What an output rests on, and whether that still holds.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Actor, CallId, Name, Time,
    config::Content,
    fence,
    judge::{Lookup, Situation, packet_facts},
    packet::{PacketFact, masked},
    policy::Policy,
};

/// A fact of the packet, or the result of one of the author's own calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cited {
    pub fact: Option<Name>,
    pub evidence_id: CallId,
    /// The part of a call's result, as a JSON pointer.
    pub pointer: Option<String>,
    /// The tool that it came from.
    pub source: Name,
    /// For a read: what to read it again with.
    pub arguments: Option<String>,
    /// As its author was shown it, without any fence.
    pub value: Value,
    pub as_of: Time,
    /// It holds free text that the policy does not trust.
    pub untrusted: bool,
}

impl Cited {
    pub fn of_fact(fact: &PacketFact) -> Option<Self> {
        let untrusted = fact.content == Content::Fenced;
        let mut value = fact.value.clone();
        if untrusted {
            fence::remove(&mut value);
        }
        Some(Self {
            fact: Some(fact.name.clone()),
            evidence_id: fact.evidence_id?,
            pointer: None,
            source: fact.source.clone(),
            arguments: None,
            value,
            as_of: fact.as_of,
            untrusted,
        })
    }

    pub fn label(&self) -> String {
        self.fact.as_ref().map_or_else(|| self.evidence_id.to_string(), ToString::to_string)
    }

    /// What its value is called, which may tell its unit.
    pub(super) fn unit_hint(&self) -> &str {
        self.fact.as_deref().or(self.pointer.as_deref()).unwrap_or_default()
    }

    pub(super) fn is_stale(&self, policy: &Policy, now: Time) -> bool {
        let most = self.fact.as_ref().and_then(|name| policy.fact(name)?.config.max_age);
        most.is_some_and(|most| now.since(self.as_of) > most)
    }

    /// Why it no longer holds, going by fresh lookups; or the lookups that are lacking.
    pub(super) fn read_again(
        &self,
        policy: &Policy,
        by: &Actor,
        situation: &Situation<'_>,
    ) -> Result<Option<&'static str>, Vec<Lookup>> {
        let now = match (&self.fact, &self.arguments) {
            (Some(name), _) => {
                let mut resolved = packet_facts(policy, by, std::iter::once(name), situation);
                if let Some(why) = resolved.missing.get(name) {
                    return Ok(Some(why));
                }
                let value = resolved.found.remove(name).ok_or(resolved.lacking)?.value;
                let mask = policy.fact(name).and_then(|fact| fact.config.mask);
                Some(mask.map_or_else(|| value.clone(), |mask| masked(&value, mask).into()))
            }
            (None, Some(arguments)) => {
                let lookup = Lookup { tool: self.source.clone(), arguments: arguments.clone() };
                let evidence = situation.looked.get(&lookup).ok_or_else(|| vec![lookup])?;
                let Some(result) = evidence.as_ref().and_then(|it| it.result.as_ref()) else {
                    return Ok(Some("its lookup failed"));
                };
                result.pointer(self.pointer.as_deref().unwrap_or_default()).cloned()
            }
            // What an effect answered is history, and cannot change.
            (None, None) => return Ok(None),
        };
        Ok((now.as_ref() != Some(&self.value)).then_some("it has changed"))
    }
}
