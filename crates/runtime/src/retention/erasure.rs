//! Erasure by subject. The entries stay, so the tree is as valid as before.

use ambit_core::{
    Key, Role,
    admit::{self, Rows, Step},
    event::{Attached, Event},
};
use ambit_store::Batch;

use super::trace::Trace;
use crate::{
    Caller, Code, Error, Result,
    api::{Erase, Erasure},
    tasks::{MAX_SUBJECT_BYTES, checked_text},
};

/// What was found, and the keys of the replays that go with it.
type Found = (Trace, Vec<Key>);

/// None if the legal holds have changed since the trace was made.
fn wipe(
    batch: &mut Batch<'_>,
    (trace, replays): Found,
    mut erasure: Erasure,
    record: impl FnOnce(&mut Batch<'_>) -> Step<Option<u64>>,
) -> Step<Option<Erasure>> {
    if trace.held_by.is_some() || batch.reader().legal_holds()? != trace.holds {
        return Ok(None);
    }
    erasure.seq = erasure.seq.or(record(batch)?);
    let cancelled = admit::cancel_for_erasure(batch, &trace.works)?;
    erasure.cancelled_calls.extend(cancelled.calls);
    erasure.cancelled_outputs.extend(cancelled.outputs);
    erasure.cancelled_tasks.extend(cancelled.tasks);
    erasure.items += batch.erase(&trace.with_content)?;
    replays.iter().try_for_each(|key| batch.put_memo(*key, None))?;
    erasure.replays += replays.len() as u64;
    Ok(Some(Erasure {
        entries: trace.entries.len() as u64,
        running_calls: trace.running,
        ..erasure
    }))
}

impl Caller {
    pub async fn erase(&self, request: Erase) -> Result<Erasure> {
        self.recorded("subject.erase", None, async {
            let principal = self.principal(&self.require_person(&[Role::Owner])?.0);
            let subject = checked_text("the subject", &request.subject, MAX_SUBJECT_BYTES)?;
            let reason = self.seal_reason(&request.reason)?;
            let found = self.trace(subject, u64::MAX).await?;
            let (trace, replays) = &found;
            if let Some(seq) = trace.held_by {
                let why = format!("legal hold {seq} covers some of this, so nothing was erased");
                return Err(Error::new(Code::LegalHold, why));
            }
            if let Some(call) = trace.running.first() {
                let why = format!("{call} is still running, so nothing was erased; try again");
                return Err(Error::new(Code::WrongState, why));
            }
            if request.preview {
                let [entries, items, replays] =
                    [trace.entries.len(), trace.with_content.len(), replays.len()]
                        .map(|it| it as u64);
                return Ok(Erasure { entries, items, replays, ..Erasure::default() });
            }
            let subjects = self.tenant.subject_keys(subject);
            let record = move |batch: &mut Batch<'_>| {
                admit::check_principal(batch, &principal)?;
                let (seq, note) = (batch.next_seq(), reason.digest);
                let (by, via) = (principal.actor, principal.via);
                batch.append(
                    &Event::SubjectErased { subjects, by, via, note },
                    Attached::note(reason),
                )?;
                Ok(Some(seq))
            };
            let lane = &self.tenant.lane;
            let wiped = lane.commit(move |batch| wipe(batch, found, Erasure::default(), record));
            let changed = |what| {
                Error::new(Code::LegalHold, format!("the legal holds changed meanwhile, so {what}"))
            };
            let erasure = wiped.await?.ok_or_else(|| changed("nothing was erased; try again"))?;

            // More may have been written between the trace and the erasure's own entry.
            let found = self.trace(subject, erasure.seq.unwrap_or(u64::MAX)).await?;
            let wiped = lane.commit(move |batch| wipe(batch, found, erasure, |_| Ok(None))).await;
            let files_scrubbed = self.tenant.scrub().await;
            let erasure = wiped?.ok_or_else(|| changed("the newest content may remain"))?;
            Ok(Erasure { files_scrubbed, ..erasure })
        })
        .await
    }

    async fn trace(&self, subject: &str, before: u64) -> Result<Found> {
        let (subjects, subject) = (self.tenant.subject_keys(subject), subject.to_owned());
        self.tenant.lane.flush().await?;
        let read = self.tenant.read(move |records| {
            let trace = Trace::of(records.rows, &subjects, before)?;
            let replays = trace.replays(records, &subject)?;
            Ok((trace, replays))
        });
        read.await
    }
}
