//! Checks every signed approval in a ledger, from its entries alone.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::{PasskeyError, PublicKey, Signed};
use crate::{
    Actor, CallId, Digest, Name, PasskeyId,
    approval::Proof,
    event::{Entry, Event},
};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Audited {
    /// Signatures that hold.
    pub signed: Vec<Approval>,
    /// Approvals without one, of calls that were held for a passkey under an earlier policy.
    pub unsigned_after_change: Vec<u64>,
    /// With any, the record cannot be relied on.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Approval {
    pub seq: u64,
    pub person: Name,
    pub passkey: PasskeyId,
    pub about: String,
    pub digest: Digest,
}

/// `lines` are those of an export, in order.
pub fn audit<E>(lines: impl Iterator<Item = Result<String, E>>) -> Result<Audited, E> {
    let mut auditor = Auditor::default();
    for line in lines {
        auditor.read_line(&line?);
    }
    Ok(auditor.finish())
}

#[derive(Default)]
pub struct Auditor {
    keys: HashMap<(Name, PasskeyId), PublicKey>,
    challenges: HashSet<Digest>,
    /// By person and what it is about: signatures that no approval has drawn on yet.
    unspent: HashMap<(Name, String), Digest>,
    /// Calls that were held for a passkey, each with its digest and policy version.
    held: HashMap<CallId, (Digest, u64)>,
    policy: u64,
    found: Audited,
}

impl Auditor {
    pub fn read_line(&mut self, line: &str) {
        // Most entries have nothing to do with this, and parsing them is most of the cost.
        const MARKS: [&str; 4] = ["passkey", "call.approved", "policy.changed", "\\u"];
        if !line.starts_with(r#"{"seq":"#) || !MARKS.iter().any(|mark| line.contains(mark)) {
            return;
        }
        let read = match serde_json::from_str::<Entry>(line) {
            Ok(Entry { seq, event, .. }) => {
                self.read(seq, event).map_err(|why| format!("entry {seq}: {why}"))
            }
            Err(error) => Err(format!("an entry cannot be read: {error}")),
        };
        self.found.problems.extend(read.err());
    }

    pub fn finish(self) -> Audited {
        self.found
    }

    fn read(&mut self, seq: u64, event: Event) -> Result<(), String> {
        match event {
            Event::PasskeyEnrolled { passkey, key, .. } if passkey != key.id() => {
                return Err(format!("{passkey} is not the id of that key"));
            }
            Event::PasskeyEnrolled { passkey, person, key, .. } => {
                self.keys.insert((person, passkey), key);
            }
            Event::PasskeyRemoved { passkey, person, .. } => {
                self.keys.remove(&(person, passkey));
            }
            Event::PasskeySigned(signed) => return self.signed(seq, *signed),
            Event::PolicyChanged { version, .. } => self.policy = version,
            Event::Asked(asked) => {
                let hold = asked.hold.as_ref().filter(|hold| hold.terms.proof == Proof::Passkey);
                self.held.extend(hold.map(|_| (asked.call, (asked.digest, asked.policy))));
            }
            Event::Approved { call, by, digest, .. } => {
                return self.approved(seq, call, &by, digest);
            }
            _ => {}
        }
        Ok(())
    }

    fn signed(&mut self, seq: u64, signed: Signed) -> Result<(), String> {
        let purpose = signed.purpose();
        let Signed { passkey, person, about, digest, assertion, .. } = signed;
        let key = self.keys.get(&(person.clone(), passkey));
        let key = key.ok_or_else(|| format!("{passkey} was not enrolled for {person} then"))?;
        key.verify(&purpose, &assertion).map_err(|why: PasskeyError| why.to_string())?;
        if !self.challenges.insert(purpose.challenge(&assertion.nonce)) {
            return Err("this signature was used before".into());
        }
        self.unspent.insert((person.clone(), about.clone()), digest);
        self.found.signed.push(Approval { seq, person, passkey, about, digest });
        Ok(())
    }

    fn approved(&mut self, seq: u64, call: CallId, by: &Actor, seen: Digest) -> Result<(), String> {
        let signed = self.unspent.remove(&(by.name().into(), call.to_string()));
        let held = self.held.get(&call).copied();
        match (signed, held) {
            (Some(signed), _) if signed != seen || held.is_some_and(|(own, _)| own != signed) => {
                Err(format!("{by} signed for other arguments than those of {call}"))
            }
            (None, Some((_, policy))) if policy >= self.policy => {
                Err(format!("{call} needed a passkey, and {by} approved it without one"))
            }
            (None, Some(_)) => {
                self.found.unsigned_after_change.push(seq);
                Ok(())
            }
            (Some(_), _) | (None, None) => Ok(()),
        }
    }
}
