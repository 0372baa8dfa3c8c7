//! Legal holds: placing, listing and releasing them.

use ambit_core::{
    Key, Role,
    admit::{self, Refusal, Rows},
    event::{Attached, Event},
    retention::LegalHold,
};
use ambit_store::{Facet, Facets, Unavailable};

use crate::{
    Caller, Error, Result,
    api::{Because, LegalHoldView, PlaceLegalHold},
    tasks::{MAX_SUBJECT_BYTES, checked_text},
    tenant::Records,
};

const KEEPERS: &[Role] = &[Role::Owner, Role::Operator, Role::Auditor];

/// The first of these that covers an entry.
pub(super) fn covering(holds: &[(u64, LegalHold)], facets: &Facets) -> Option<u64> {
    let names = |facet, key: &Key| facets.has(facet, &key.to_string());
    let covers = |hold: &LegalHold| {
        hold.is_on_tenant()
            || hold.subjects.iter().any(|key| names(Facet::Subject, key))
            || hold.case.is_some_and(|key| names(Facet::Case, &key))
    };
    holds.iter().find(|(_, hold)| covers(hold)).map(|(seq, _)| *seq)
}

fn view(
    records: &mut Records<'_, '_>,
    (seq, hold): (u64, LegalHold),
) -> Result<LegalHoldView, Unavailable> {
    let covers = match (hold.subjects.is_empty(), hold.case) {
        (false, _) => "subject",
        (true, Some(_)) => "case",
        (true, None) => "tenant",
    };
    Ok(LegalHoldView {
        seq,
        covers: covers.into(),
        at: records.rows.entry(seq)?.map(|entry| entry.at),
        reason: records.note(seq, Some(hold.note))?,
        by: hold.by,
    })
}

impl Caller {
    pub async fn place_legal_hold(&self, request: PlaceLegalHold) -> Result<LegalHoldView> {
        let placed = self.recorded("legal_hold.place", None, async {
            let principal = self.principal(&*self.require(KEEPERS)?);
            let checked = |text| checked_text("a subject or case", text, MAX_SUBJECT_BYTES);
            let (subjects, case) = match (&request.subject, &request.case, request.tenant) {
                (Some(subject), None, false) => (self.tenant.subject_keys(checked(subject)?), None),
                (None, Some(case), false) => {
                    (Vec::new(), Some(self.tenant.case_key(checked(case)?)))
                }
                (None, None, true) => (Vec::new(), None),
                _ => return Err(Error::invalid("give one of `subject`, `case` and `tenant`")),
            };
            let (reason, by) = (self.seal_reason(&request.reason)?, principal.actor.clone());
            let hold = LegalHold { subjects, case, by, via: principal.via, note: reason.digest };
            let placed = self.tenant.lane.commit(move |batch| {
                admit::check_principal(batch, &principal)?;
                let seq = batch.next_seq();
                batch.append(&Event::LegalHoldPlaced(hold.clone()), Attached::note(reason))?;
                batch.put_legal_hold(seq, Some(&hold))?;
                Ok((seq, hold))
            });
            placed.await
        });
        let placed = placed.await?;
        self.tenant.read(move |records| view(records, placed)).await
    }

    pub async fn legal_holds(&self) -> Result<Vec<LegalHoldView>> {
        self.require_to_read("legal_hold.list", KEEPERS).await?;
        let read = self.tenant.read(|records| {
            records.rows.legal_holds()?.into_iter().map(|hold| view(records, hold)).collect()
        });
        read.await
    }

    /// What it kept past its time expires soon after.
    pub async fn release_legal_hold(&self, placed: u64, because: Because) -> Result<LegalHoldView> {
        let released = self.recorded("legal_hold.release", None, async {
            let principal = self.principal(&self.require_person(&[Role::Owner])?.0);
            let reason = self.seal_reason(&because.reason)?;
            let released = self.tenant.lane.commit(move |batch| {
                admit::check_principal(batch, &principal)?;
                let hold =
                    batch.reader().legal_holds()?.into_iter().find(|(seq, _)| *seq == placed);
                let hold = hold.ok_or(Refusal::NoSuch("legal hold"))?;
                let (by, via, note) = (principal.actor, principal.via, reason.digest);
                let event = Event::LegalHoldReleased { placed, by, via, note };
                batch.append(&event, Attached::note(reason))?;
                batch.put_legal_hold(placed, None)?;
                Ok(hold)
            });
            released.await
        });
        let released = released.await?;
        self.tenant.read(move |records| view(records, released)).await
    }
}
