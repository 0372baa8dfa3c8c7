//! Finds everything that is about one subject.

use std::collections::{BTreeSet, HashSet};

use ambit_core::{CallId, Key, Status, admit::Works, retention::LegalHold};
use ambit_store::{Describer, Facet, Fields, Query, Reader, Unavailable};

use super::{is_work, legal_holds};
use crate::tenant::Records;

#[derive(Default)]
pub(super) struct Trace {
    pub entries: BTreeSet<u64>,
    /// Those of them that still have something in the vault, once for each item.
    pub with_content: Vec<u64>,
    pub works: Works,
    /// Calls that still need their content, and will add their results.
    pub running: Vec<CallId>,
    /// Of all that the entries start.
    ids: HashSet<String>,
    /// The legal holds in force, and one of them that covers some of this.
    pub holds: Vec<(u64, LegalHold)>,
    pub held_by: Option<u64>,
}

impl Trace {
    /// The subject's own work, the lookups made for it, and whatever cites or sends any of that.
    pub fn of(rows: &mut Reader<'_>, subjects: &[Key], before: u64) -> Result<Self, Unavailable> {
        let mut trace = Self { holds: rows.legal_holds()?, ..Self::default() };
        let mut waiting =
            rows.find_all(&Query::default().about(subjects), 0..before, usize::MAX)?;
        let mut describer = Describer::default();
        while let Some(seq) = waiting.pop() {
            if trace.entries.contains(&seq) {
                continue;
            }
            let line = rows.line(seq)?.unwrap_or_default();
            let fields = Fields::of(&line);
            let facets = describer.facets(rows, seq, &fields)?;
            // One plan can have calls about several subjects.
            let is_anothers = facets.first(Facet::Subject).is_some()
                && !subjects.iter().any(|key| facets.has(Facet::Subject, &key.to_string()));
            if is_anothers && !trace.is_used_by(&fields) || !is_work(&facets) {
                continue;
            }
            trace.entries.insert(seq);
            trace.with_content.extend(rows.entries_with_content(seq..seq + 1)?);
            trace.held_by = trace.held_by.or(legal_holds::covering(&trace.holds, &facets));
            for named in fields.mentions() {
                if named.position == seq && trace.ids.insert(named.id.into()) {
                    trace.note_work(rows, named.id)?;
                    waiting.extend(rows.thread_positions(seq)?);
                    waiting.extend(rows.find_all(
                        &Query::mentioning(named.id),
                        seq..before,
                        usize::MAX,
                    )?);
                } else if named.member == "evidence"
                    && Fields::of(&rows.line(named.position)?.unwrap_or_default()).is_lookup
                {
                    waiting.push(named.position);
                }
            }
        }
        // A draft has no entry.
        for id in rows.open_plans()? {
            let Some(plan) = rows.plan(id)? else { continue };
            let evidence = plan.references.evidence.iter().map(ToString::to_string);
            let reviews = plan.references.reviews.iter().map(ToString::to_string);
            let is_about = subjects.iter().any(|key| plan.subjects.contains(key))
                || evidence.chain(reviews).any(|cited| trace.ids.contains(&cited));
            if is_about && trace.ids.insert(id.to_string()) {
                let is_named = |key: &Key| subjects.contains(key) || plan.subjects.contains(key);
                let is_on_hold =
                    |hold: &LegalHold| hold.is_on_tenant() || hold.subjects.iter().any(is_named);
                let hold = trace.holds.iter().find(|(_, hold)| is_on_hold(hold));
                trace.held_by = trace.held_by.or(hold.map(|(seq, _)| *seq));
                trace.works.plans.push(id);
            }
        }
        Ok(trace)
    }

    /// Whether the entry is of a plan that cites some of this, or of a call that sends some. Neither
    /// a shared plan nor a shared lookup ties one call to another.
    fn is_used_by(&self, fields: &Fields<'_>) -> bool {
        let is_of_plan = fields.kind().starts_with("plan.");
        fields.mentions().filter(|it| self.ids.contains(it.id)).any(|it| match it.word {
            "plan" => is_of_plan,
            "call" => is_of_plan || it.is_owner,
            word => word == "output",
        })
    }

    fn note_work(&mut self, rows: &mut Reader<'_>, id: &str) -> Result<(), Unavailable> {
        if let Ok(id) = id.parse::<CallId>() {
            let is_running = rows.call(id.seq)?.is_some_and(|call| call.status == Status::Running);
            if is_running { &mut self.running } else { &mut self.works.calls }.push(id);
        }
        self.works.outputs.extend(id.parse::<ambit_core::OutputId>());
        self.works.plans.extend(id.parse::<ambit_core::PlanId>());
        self.works.tasks.extend(id.parse::<ambit_core::TaskId>());
        Ok(())
    }

    /// The answers kept for idempotency keys that name any of this, or the subject itself.
    pub fn replays(
        &self,
        records: &mut Records<'_, '_>,
        subject: &str,
    ) -> Result<Vec<Key>, Unavailable> {
        // An answer is JSON inside JSON.
        let quoted = serde_json::json!(serde_json::json!(subject).to_string()).to_string();
        let quoted = quoted.trim_start_matches('"').strip_suffix('"').unwrap_or(&quoted);
        let (mut found, mut after) = (Vec::new(), Key(0));
        loop {
            let page = records.rows.memos_after(after)?;
            let Some((last, _)) = page.last() else { return Ok(found) };
            after = *last;
            for (key, sealed) in page {
                let memo = records.vault.open(sealed, None)?;
                let memo = String::from_utf8_lossy(&memo);
                let mut words = memo.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                let is_about = memo.contains(quoted) || words.any(|word| self.ids.contains(word));
                found.extend(is_about.then_some(key));
            }
        }
    }
}
