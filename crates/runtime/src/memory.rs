//! Notes that agents keep, and instructions that they report. Neither is ever read by a decision.

use std::sync::Arc;

use ambit_core::{
    Name, Role,
    admit::{self, Refusal},
    config::MemoryGrant,
    event::{Entry, Event, Topic},
    fence,
    task::history_name,
};
use ambit_store::Part;

use crate::{
    Caller, Error, Result,
    api::{Note, Recall, Recorded, Remember, Report},
    ledger::paging,
    tasks::checked_text,
};

const MAX_NOTE_BYTES: usize = 8 << 10;
/// A search goes through this many of the tenant's latest notes.
const NOTES_SEARCHED: u64 = 10_000;

impl Caller {
    /// The spaces that the caller's whole chain may use in this way.
    fn spaces(&self, way: fn(&MemoryGrant) -> &Vec<Name>) -> Vec<Name> {
        let policy = self.policy();
        let delegators =
            self.packet().into_iter().flat_map(|packet| packet.chain(self.actor()).skip(1));
        let of = |actor: &ambit_core::Actor| {
            actor
                .agent()
                .and_then(|name| policy.agent(name))
                .map_or(&[][..], |agent| way(&agent.contract.memory))
        };
        let mut spaces = of(self.actor()).to_vec();
        delegators.for_each(|delegator| spaces.retain(|space| of(delegator).contains(space)));
        spaces
    }

    pub fn may_remember(&self) -> bool {
        !self.spaces(|grant| &grant.write).is_empty()
    }

    pub fn may_recall(&self) -> bool {
        !self.spaces(|grant| &grant.read).is_empty()
    }

    pub async fn remember(&self, note: Remember) -> Result<Recorded> {
        self.recorded("memory.store", None, async {
            let space = match (note.space, self.spaces(|grant| &grant.write).as_slice()) {
                (None, [only]) => only.clone(),
                (Some(space), granted) if granted.contains(&space) => space,
                (None, [_, ..]) => return Err(Error::invalid("name the space to keep it in")),
                _ => return Err(Error::forbidden("that is not a space that the caller may write")),
            };
            let snapshot = self.tenant.snapshot()?;
            let text =
                self.tenant
                    .vault
                    .seal(&[checked_text("a note", &note.text, MAX_NOTE_BYTES)?.as_bytes()])?;
            let (principal, policy) = (self.principal(&snapshot), Arc::clone(&snapshot.policy));
            Ok(Recorded {
                seq: self
                    .tenant
                    .lane
                    .commit(move |rows| admit::remember(rows, &principal, &policy, space, text))
                    .await?,
            })
        })
        .await
    }

    /// Those with the most of the query's words first, then the newest. Auditors see every space.
    pub async fn recall(&self, search: Recall) -> Result<Vec<Note>> {
        self.recorded("memory.search", None, async {
            let (_, limit) = paging(None, search.limit.or(Some(10)))?;
            let snapshot = self.tenant.snapshot()?;
            let granted = self.actor().agent().map(|_| self.spaces(|grant| &grant.read));
            match &granted {
                None => drop(self.require(&[Role::Auditor])?),
                Some(granted)
                    if granted.is_empty()
                        || search.space.as_ref().is_some_and(|space| !granted.contains(space)) =>
                {
                    return Err(Error::forbidden("that is not a space that the caller may read"));
                }
                Some(_) => {}
            }
            let mut notes = self.search(search, granted, limit as usize).await?;
            if self.actor().agent().is_some() {
                let (principal, policy, any) =
                    (self.principal(&snapshot), Arc::clone(&snapshot.policy), !notes.is_empty());
                let history = history_name(
                    self.actor(),
                    self.session_id(),
                    self.packet().map(|packet| &packet.labels),
                );
                let given = self.tenant.lane.commit(move |rows| {
                    admit::check_at_work(rows, &principal, &policy)?;
                    // A note may repeat whatever its author had read.
                    if any { admit::mark_untrusted(rows, &history) } else { Ok(()) }
                });
                given.await?;
                notes.iter_mut().for_each(|note| {
                    note.text = fence::fenced(&note.text, note.author.name(), rand::random())
                });
            }
            Ok(notes)
        })
        .await
    }

    async fn search(
        &self,
        search: Recall,
        granted: Option<Vec<Name>>,
        limit: usize,
    ) -> Result<Vec<Note>> {
        let query = search.query.unwrap_or_default().to_lowercase();
        let words: Vec<String> = query
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(32)
            .map(String::from)
            .collect();
        let is_searched = move |space: &Name| {
            granted.as_ref().is_none_or(|all| all.contains(space))
                && search.space.as_ref().is_none_or(|only| only == space)
        };
        let read = self.tenant.read(move |records| {
            let mut found = Vec::new();
            for Entry { seq, at, event } in
                records.rows.milestones(Topic::Memory, u64::MAX, NOTES_SEARCHED)?
            {
                let Event::Remembered { space, by, content, .. } = event else { continue };
                let bytes = if is_searched(&space) {
                    records.open(seq, Part::Content, content)?
                } else {
                    None
                };
                let Some(text) = bytes.and_then(|bytes| String::from_utf8(bytes).ok()) else {
                    continue;
                };
                let lower = text.to_lowercase();
                let score = words.iter().filter(|word| lower.contains(*word)).count();
                found.extend((score > 0 || words.is_empty()).then(|| {
                    (score, Note { seq, label: "advice".into(), space, author: by, at, text })
                }));
            }
            found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
            Ok(found.into_iter().take(limit).map(|(_, note)| note).collect())
        });
        read.await
    }

    /// Records an instruction that an agent found in content, as evidence.
    pub async fn report(&self, report: Report) -> Result<Recorded> {
        self.recorded("content.report", None, async {
            self.actor()
                .agent()
                .ok_or_else(|| Error::forbidden("an agent reports what it has read"))?;
            if let Some(id) = report.call_id {
                self.viewer()
                    .owns(&self.tenant.call(id).await?)
                    .then_some(())
                    .ok_or(Refusal::NoSuch("call"))?;
            }
            let text = self.tenant.vault.seal(&[checked_text(
                "an instruction",
                &report.instruction,
                MAX_NOTE_BYTES,
            )?
            .as_bytes()])?;
            let principal = self.principal(&*self.tenant.snapshot()?);
            Ok(Recorded {
                seq: self
                    .tenant
                    .lane
                    .commit(move |rows| admit::report(rows, &principal, report.call_id, text))
                    .await?,
            })
        })
        .await
    }
}
