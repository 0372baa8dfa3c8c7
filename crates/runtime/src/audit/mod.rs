//! The audit package: what an auditor takes away, made piece by piece from one checkpoint.

mod chart;
mod part;
mod policies;
mod report;
mod selection;
mod table;

use std::{collections::VecDeque, ops::Range, sync::Arc};

use ambit_core::{
    Name, Role,
    admit::{self, Rows},
    event::{Attached, Event},
    retention::Scope,
};
use ambit_ledger::{
    Checkpoint,
    audit::{self, Earlier, Manifest, Writer},
};
use ambit_store::{Prover, Reader, Unavailable};
use askama::Template;
use serde::Serialize;

use self::{
    part::Part,
    report::Report,
    selection::{Chosen, MOST_ENTRIES, Selection},
    table::Table,
};
use crate::{Caller, Code, Error, Result, api::ExportAudit, tasks::checked_text};

const MOST_EARLIER_CHECKPOINTS: u64 = 32;
const MAX_TITLE_BYTES: usize = 200;

impl Caller {
    pub async fn export_audit(&self, request: ExportAudit) -> Result<Package> {
        self.recorded("audit.export", None, async {
            let snapshot = match request.content {
                true => self.require_person(&[Role::Auditor])?.0,
                false => self.require(&[Role::Auditor])?,
            };
            let usual_title = format!("Audit of {}", self.tenant.name);
            let title = request.title.as_deref().unwrap_or(&usual_title);
            let title = checked_text("a title", title, MAX_TITLE_BYTES)?.to_owned();
            let since =
                request.since.as_deref().map(|note| self.kept_checkpoint(note)).transpose()?;
            let (scope, selection) = self.select(&request).await?;

            let (principal, vault) = (self.principal(&snapshot), Arc::clone(&self.tenant.vault));
            let exported = Event::AuditExported {
                by: principal.actor.clone(),
                via: principal.via,
                scope: scope.clone(),
                entries: selection.matching.len() as u64,
                with_content: request.content,
            };
            let recorded = self.tenant.lane.commit(move |batch| {
                admit::check_principal(batch, &principal)?;
                batch.append(&exported, Attached::default())?;
                Ok(batch.checkpoint(vault.signing_key())?.0)
            });
            let head = recorded.await?;
            let (size, searched) = (head.size(), selection.searched.clone());
            let manifest = Manifest {
                format: audit::FORMAT.into(),
                version: audit::VERSION,
                title: title.clone(),
                checkpoint: head.to_string(),
                record: size - 1,
                searched: (searched.start, searched.end),
            };
            let ends =
                [selection.matching.first(), selection.matching.last()].map(|it| it.copied());
            let read = self.tenant.read(move |records| {
                let mut times = Vec::new();
                for seq in ends.into_iter().flatten() {
                    times.extend(records.rows.entry(seq)?.map(|entry| entry.at));
                }
                Ok((earlier_checkpoints(records.rows, searched, size, since)?, times))
            });
            let (earlier, times) = read.await?;

            let mut writer = Writer::new((crate::now().0 / 1000).cast_unsigned());
            let opening = [
                writer.member(audit::MANIFEST, &pretty(&manifest)?).map_err(Error::setup)?,
                writer.member(audit::CHECKPOINTS, &earlier).map_err(Error::setup)?,
            ];
            Ok(Package {
                report: Some(Report::new(self, title, &scope, head, &times, request.content)),
                caller: self.clone(),
                writer,
                opening: Some(opening.concat()),
                entries: selection.chosen(size - 1),
                policies: selection.policies.into(),
                size,
                with_content: request.content,
                parts: 0,
                table: Table::default(),
            })
        })
        .await
    }

    fn kept_checkpoint(&self, note: &str) -> Result<Checkpoint> {
        let unusable = |why: &dyn std::fmt::Display| Error::invalid(format!("`since`: {why}"));
        let checkpoint: Checkpoint = note.parse().map_err(|why| unusable(&why))?;
        checkpoint.verify(&self.tenant.vault.verifier_keys()).map_err(|why| unusable(&why))?;
        Ok(checkpoint)
    }

    async fn select(&self, request: &ExportAudit) -> Result<(Scope, Selection)> {
        let ExportAudit { from, to, agent, case, session, .. } = request.clone();
        if from.zip(to).is_some_and(|(from, to)| from >= to) {
            return Err(Error::invalid("`from` must be before `to`"));
        }
        // Nothing is recorded of a name that is neither in the policy nor in the ledger.
        let is_known = |agent: &Name| self.policy().agent(agent).is_some();
        let may_be_empty =
            agent.as_ref().is_none_or(is_known) && case.is_none() && session.is_none();
        let case = case.map(|case| self.tenant.case_key(&case));
        let scope = Scope { from, to, agent, case, about: session };
        self.tenant.settle_down().await;
        let read = self.tenant.read(move |it| Ok((Selection::of(it.rows, &scope)?, scope)));
        match read.await? {
            (None, _) => Err(Error::new(
                Code::TooLarge,
                format!("a package holds up to {MOST_ENTRIES} entries; choose a shorter period"),
            )),
            (Some(selection), _) if selection.matching.is_empty() && !may_be_empty => {
                Err(Error::new(Code::NotFound, "no entry is about that agent, case or session"))
            }
            (Some(selection), scope) => Ok((scope, selection)),
        }
    }
}

/// Some that were signed in the course of the period, and the one that the auditor kept.
fn earlier_checkpoints(
    rows: &mut Reader<'_>,
    searched: Range<u64>,
    size: u64,
    since: Option<Checkpoint>,
) -> Result<Vec<u8>, Unavailable> {
    let step =
        searched.end.saturating_sub(searched.start).div_ceil(MOST_EARLIER_CHECKPOINTS).max(1);
    let mut all = Vec::new();
    for after in searched.step_by(step as usize) {
        all.extend(rows.checkpoint_after(after)?.filter(|(signed, _)| *signed < size));
    }
    all.dedup();
    // One that the ledger does not continue gets no proof that holds, which is for its keeper to see.
    all.extend(since.map(|since| (since.size(), since.to_string())));
    let (mut prover, mut lines) = (Prover::new(rows, size)?, Vec::new());
    for (signed, checkpoint) in all {
        let proof = prover.consistency(rows, signed.clamp(1, size))?.into();
        add_line(&mut lines, &Earlier { checkpoint, proof })?;
    }
    Ok(lines)
}

fn add_line(lines: &mut Vec<u8>, item: &impl Serialize) -> Result<(), Unavailable> {
    serde_json::to_writer(&mut *lines, item).map_err(|why| Unavailable(why.to_string()))?;
    lines.push(b'\n');
    Ok(())
}

fn pretty(item: &impl Serialize) -> Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(item).map_err(Error::setup)? + "\n").into_bytes())
}

/// An export that has been recorded, and is being given out.
pub struct Package {
    caller: Caller,
    writer: Writer,
    opening: Option<Vec<u8>>,
    entries: VecDeque<Chosen>,
    policies: VecDeque<u64>,
    /// Of the tree that the proofs are in.
    size: u64,
    with_content: bool,
    parts: u32,
    table: Table,
    /// None once the package is sealed.
    report: Option<Report>,
}

impl Package {
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        if let Some(opening) = self.opening.take() {
            return Ok(Some(opening));
        }
        let Some(report) = &mut self.report else { return Ok(None) };
        let members = if !self.entries.is_empty() {
            let part = Part::read(&self.caller, &mut self.entries, self.size, self.with_content);
            let Part { entries, content, decisions, lines } = part.await?;
            for line in lines {
                self.table.add(&line).map_err(Error::setup)?;
                report.add(line);
            }
            self.parts += 1;
            let name = |folder| format!("{folder}{:04}.jsonl", self.parts);
            let all =
                [(audit::ENTRIES, entries), (audit::CONTENT, content), ("decisions/", decisions)];
            let present = all.into_iter().filter(|(_, bytes)| !bytes.is_empty());
            present.map(|(folder, bytes)| (name(folder), bytes)).collect()
        } else if let Some(seq) = self.policies.pop_front() {
            let version = policies::read(&self.caller, seq, report.agents()).await?;
            let member = (format!("policies/version-{}.json", version.version), pretty(&version)?);
            report.add_policy(version);
            vec![member]
        } else {
            let (table, page) = (std::mem::take(&mut self.table).finish(), report.render());
            self.report = None;
            vec![
                ("entries.csv".into(), table.map_err(Error::setup)?),
                ("report.html".into(), page.map_err(Error::setup)?.into_bytes()),
            ]
        };
        let mut bytes = Vec::new();
        for (name, member) in members {
            bytes.extend(self.writer.member(&name, &member).map_err(Error::setup)?);
        }
        if self.report.is_none() {
            bytes.extend(
                self.writer.seal(self.caller.tenant.vault.signing_key()).map_err(Error::setup)?,
            );
        }
        Ok(Some(bytes))
    }
}
