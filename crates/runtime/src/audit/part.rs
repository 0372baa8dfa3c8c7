//! One part of a package: some entries with their proofs, their content and their decision records.

use std::collections::VecDeque;

use ambit_ledger::audit::{Opened, Proven};
use ambit_store::{Describer, Fields, Part as Item, Prover, Unavailable};

use super::{add_line, selection::Chosen};
use crate::{
    Caller, Result, api::EventView, calls::Viewer, evidence::event_view, retention::is_work,
    tenant::Records,
};

const MOST_ENTRIES: usize = 2000;
/// A part ends with the entry that takes it past this.
const MOST_BYTES: usize = 16 << 20;

/// An entry as the CSV and the report show it.
pub(super) struct Line {
    pub event: EventView,
    pub rule: Option<String>,
    pub outcome: Option<String>,
    /// The operation that was refused, the holder of a token, or the scope of a stop.
    pub object: Option<String>,
    pub tier: Option<String>,
    pub agent_version: Option<String>,
    pub policy_version: Option<u64>,
    pub is_lookup: bool,
    /// A person's words, or the detail of a refusal. Only with content.
    pub note: Option<String>,
}

#[derive(Default)]
pub(super) struct Part {
    pub entries: Vec<u8>,
    pub content: Vec<u8>,
    pub decisions: Vec<u8>,
    pub lines: Vec<Line>,
}

impl Part {
    /// Takes its entries from the front of `waiting`.
    pub async fn read(
        caller: &Caller,
        waiting: &mut VecDeque<Chosen>,
        size: u64,
        with_content: bool,
    ) -> Result<Self> {
        let (offered, viewer) =
            (Vec::from_iter(waiting.iter().take(MOST_ENTRIES).copied()), caller.viewer());
        let read = caller.tenant.read(move |records| {
            let (mut part, mut taken) = (Self::default(), 0);
            let (mut prover, mut describer) =
                (Prover::new(records.rows, size)?, Describer::default());
            for Chosen { seq, is_in_scope } in offered {
                let entry = records.rows.line(seq)?.unwrap_or_default();
                if is_in_scope {
                    part.describe(records, &viewer, &mut describer, (seq, &entry), with_content)?;
                }
                let proof = prover.inclusion(records.rows, seq)?.into();
                add_line(&mut part.entries, &Proven { seq, entry, proof })?;
                taken += 1;
                if part.entries.len() + part.content.len() + part.decisions.len() > MOST_BYTES {
                    break;
                }
            }
            Ok((part, taken))
        });
        let (part, taken) = read.await?;
        waiting.drain(..taken);
        Ok(part)
    }

    fn describe(
        &mut self,
        records: &mut Records<'_, '_>,
        viewer: &Viewer,
        describer: &mut Describer,
        (seq, entry): (u64, &str),
        with_content: bool,
    ) -> Result<(), Unavailable> {
        let fields = Fields::of(entry);
        let facets = describer.facets(records.rows, seq, &fields)?;
        let Some(event) = event_view(seq, entry, &fields, &facets) else { return Ok(()) };
        let mut note = None;
        // A policy's source may hold credentials, so of what governs only the reasons go out.
        if with_content && is_work(&facets) {
            self.open(records, seq, Item::Content, "content")?;
        }
        if with_content && fields.get("note").is_some() {
            note = self.open(records, seq, Item::Note, "note")?;
        }
        if let Some(id) = event.output_id.filter(|id| id.0 == seq)
            && let Some(output) = records.rows.output(id)?
        {
            add_line(
                &mut self.decisions,
                &viewer.decision_record(records, &output, with_content)?,
            )?;
        }
        let text = |member| fields.get(member).map(String::from);
        self.lines.push(Line {
            event,
            rule: text("rule"),
            outcome: fields.outcome().map(String::from),
            object: ["operation", "holder", "scopeRef", "scopeType"].into_iter().find_map(text),
            tier: text("tier"),
            agent_version: text("version").or_else(|| text("agentVersion")),
            policy_version: fields.policy,
            is_lookup: fields.is_lookup,
            note,
        });
        Ok(())
    }

    /// Adds the item, or says that it is erased. Gives its text.
    fn open(
        &mut self,
        records: &mut Records<'_, '_>,
        seq: u64,
        item: Item,
        name: &str,
    ) -> Result<Option<String>, Unavailable> {
        let Some(sealed) = records.rows.sealed(seq, item)? else {
            return Ok(records
                .rows
                .is_erased(seq, item)?
                .then(|| crate::retention::ERASED_NOTE.into()));
        };
        let (salt, bytes) = records.vault.open_with_salt(sealed, None)?;
        let opened = Opened::new(seq, name, &salt, String::from_utf8_lossy(&bytes).into_owned());
        add_line(&mut self.content, &opened)?;
        Ok(Some(opened.text))
    }
}
