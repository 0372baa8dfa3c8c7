//! Reviews of outputs and of calls that have run, feedback on them, and the sampling seed.

use std::sync::Arc;

use ambit_core::{
    CallId, OutputId, Role, Time,
    admit::{self, Refusal, Reviewing},
    approval::ApprovalError,
    event::Sealed,
    output::{Occasion, Output, Said, State},
    review::{Item, Outcome, Review, ReviewReason, sampling::Seed},
};
use ambit_store::Unavailable;

use crate::{
    Caller, Code, Error, Result,
    api::{
        Citation, GiveFeedback, GiveReview, OpinionView, OutputView, Page, Paging, Recorded,
        ReviewView, SeedView,
    },
    caller::checked_reason,
    ledger::paging,
    outputs::{add_new, read_content},
    tenant::{Records, Snapshot},
};

const READERS: &[Role] = &[Role::Reviewer, Role::Auditor, Role::Operator, Role::Owner];

pub(crate) fn view(
    records: &mut Records<'_, '_>,
    review: Review,
    with_notes: bool,
) -> Result<ReviewView, Unavailable> {
    let (outcome, mut opinions) = (review.outcome(), Vec::new());
    for given in review.given {
        let opinion = given.opinion;
        opinions.push(OpinionView {
            by: opinion.by,
            at: given.at,
            outcome: opinion.outcome,
            reason: opinion.reason,
            adjudicates: opinion.adjudicates,
            note: records.note(given.seq, opinion.note.filter(|_| with_notes))?,
            evidence_ids: opinion.evidence,
        });
    }
    let Review { item, author, name, task, need, since, .. } = review;
    Ok(ReviewView {
        item,
        author,
        name,
        task_id: task.map(|it| it.task_id),
        need,
        since,
        outcome,
        opinions,
    })
}

impl Caller {
    pub async fn review_output(&self, id: OutputId, request: GiveReview) -> Result<OutputView> {
        self.recorded("output.review", None, async {
            let (snapshot, _) = self.require_person(&[Role::Reviewer])?;
            let output = self.visible_output(id).await?;
            // Before any lookup, whose answer would tell them about the output.
            if !self.viewer().sees_output_content(&output) {
                return Err(Refusal::from(ApprovalError::NotAnApprover).into());
            }
            let seen = request.digest.unwrap_or(output.made.content);
            let mut reviewing = self.reviewing(Item::Output(id), seen, &request)?;
            self.examine_for_review(&snapshot, &output, request, &mut reviewing).await?;
            self.commit_review(&snapshot, reviewing).await
        })
        .await?;
        self.output(id).await
    }

    /// For a call that has ended. It changes nothing about the call.
    pub async fn review_call(&self, id: CallId, request: GiveReview) -> Result<ReviewView> {
        let reviewed = self.recorded("call.review", Some(id), async {
            let (snapshot, _) = self.require_person(&[Role::Reviewer])?;
            if request.review_outcome == Outcome::Edited {
                return Err(Error::invalid("a call that has run cannot be edited"));
            }
            self.tenant.settle_down().await;
            let call = self.tenant.call(id).await?;
            if request.evidence_ids.iter().any(|it| *it != id && !call.evidence.contains(it)) {
                return Err(Error::invalid("`evidenceIds` may name the call and its lookups"));
            }
            let reviewing = self.reviewing(Item::Call(id), call.asked.digest, &request)?;
            self.commit_review(&snapshot, reviewing).await
        });
        let review = reviewed.await?;
        self.tenant.read(move |records| view(records, review, true)).await
    }

    fn reviewing(
        &self,
        item: Item,
        seen: ambit_core::Digest,
        request: &GiveReview,
    ) -> Result<Reviewing> {
        let (outcome, words) = (request.review_outcome, checked_reason(&request.reason)?);
        if request.final_content.is_some() != (outcome == Outcome::Edited) {
            return Err(Error::invalid(
                "`finalContent` goes with the outcome `edited`, and only with it",
            ));
        }
        let listed = words.parse::<ReviewReason>().ok();
        let note: Vec<_> =
            listed.is_none().then_some(words).into_iter().chain(request.note.as_deref()).collect();
        Ok(Reviewing {
            item,
            outcome,
            reason: listed.unwrap_or(ReviewReason::Other),
            note: self.seal_note(Some(&note.join("\n")))?,
            evidence: request.evidence_ids.clone(),
            seen,
            edit: None,
        })
    }

    fn seal_note(&self, note: Option<&str>) -> Result<Option<Sealed>> {
        note.filter(|note| !note.trim().is_empty()).map(|note| self.seal_reason(note)).transpose()
    }

    /// Nothing is accepted, nor any edit, unless it passes every hard gate on facts read just now.
    async fn examine_for_review(
        &self,
        snapshot: &Arc<Snapshot>,
        output: &Output,
        request: GiveReview,
        reviewing: &mut Reviewing,
    ) -> Result<()> {
        let (author, said) = self.author_and_text(output).await?;
        let name = &output.made.output_type;
        let cite =
            |id: &CallId| Citation { evidence_id: Some(id.to_string()), ..Citation::default() };
        let is_new =
            |id: &&CallId| request.final_content.is_some() || !output.made.evidence.contains(id);
        let (more, fault) =
            author.cite(request.evidence_ids.iter().filter(is_new).map(cite).collect()).await?;
        if let Some(why) = fault {
            return Err(Error::invalid(format!(
                "`evidenceIds` must be of the output's session; {why}"
            )));
        }
        let (failed, lookups) = match request.final_content {
            _ if reviewing.outcome.is_favourable() && reviewing.seen != output.text.digest => {
                return Err(Refusal::from(ApprovalError::DigestMismatch).into());
            }
            Some(content) => {
                let mut edit = Said { written: read_content(&content)?, ..said };
                add_new(&mut edit.cited, more);
                let lookups = author
                    .fill_and_examine(snapshot, name, &mut edit, None, Occasion::Relying)
                    .await?;
                reviewing.edit =
                    Some((self.tenant.seal_json(&edit)?, author.text_key(name, &edit.content)?));
                (edit.failed_gate().cloned(), lookups)
            }
            None if reviewing.outcome != Outcome::Accepted => return Ok(()),
            None if output.state == State::Denied => (said.failed_gate().cloned(), Vec::new()),
            None if output.state.is_open() => {
                let (checks, lookups) =
                    author.examine(snapshot, name, &said, Occasion::Relying).await?;
                (checks.into_iter().find(|check| check.blocks()), lookups)
            }
            // What has gone out is judged as of then.
            None => return Ok(()),
        };
        reviewing.evidence.extend(lookups);
        match (failed, self.tenant.covering_stop(&output.made.work())) {
            (None, _) => Ok(()),
            (Some(_), Some(stop)) => Err(Refusal::StoppedWork(stop).into()),
            (Some(check), None) => {
                Err(Error::new(Code::FailedCheck, format!("this cannot be accepted. {check}")))
            }
        }
    }

    async fn commit_review(&self, snapshot: &Snapshot, reviewing: Reviewing) -> Result<Review> {
        let (principal, policy) = (self.principal(snapshot), Arc::clone(&snapshot.policy));
        let bytes = reviewing.edit.as_ref().map_or(0, |(said, _)| said.bytes.len());
        let lane = &self.tenant.lane;
        lane.attempt(bytes, move |rows| admit::review(rows, &principal, &policy, reviewing))
            .await?
            .confirmed()
    }

    /// What waits for a reviewer, oldest first.
    pub async fn reviews(&self, page: Paging) -> Result<Page<ReviewView>> {
        self.require_to_read("review.list", READERS).await?;
        let (cursor, limit) = paging(page.cursor.as_deref(), page.limit)?;
        let read = self.tenant.read(move |records| {
            let needed = records.rows.reviews_needed(cursor.unwrap_or(0), limit)?;
            let last = needed.last().filter(|_| needed.len() as u64 == limit);
            let next = last.map(|last| (last.item.seq() + 1).to_string());
            let items = needed.into_iter().map(|review| view(records, review, false));
            Ok(Page { items: items.collect::<Result<_, _>>()?, next })
        });
        read.await
    }

    pub async fn give_feedback(&self, request: GiveFeedback) -> Result<Recorded> {
        self.recorded("feedback.give", None, async {
            // Ground truth can earn a license, so it takes those who could earn one anyway.
            let snapshot = self.require(if request.kind.is_ground_truth() {
                &[Role::Evaluator, Role::Reviewer]
            } else {
                &[Role::Evaluator, Role::Dispatcher, Role::Reviewer, Role::Operator]
            })?;
            let (principal, note) =
                (self.principal(&snapshot), self.seal_note(request.note.as_deref())?);
            let given = self.tenant.lane.commit(move |rows| {
                admit::give_feedback(
                    rows,
                    &principal,
                    &snapshot.policy,
                    request.about,
                    request.kind,
                    note,
                )
            });
            Ok(Recorded { seq: given.await? })
        })
        .await
    }

    /// Whoever has a day's seed could predict its draws, so none is given before the day begins.
    pub async fn sampling_seed(&self, day: &str) -> Result<SeedView> {
        self.require_to_read("sampling.seed", &[Role::Auditor]).await?;
        let start = format!("{day}T00:00:00Z").parse::<Time>().ok();
        if !start.is_some_and(|start| start.day() == day && start <= crate::now()) {
            return Err(Error::invalid(
                "a day is written as 2027-05-05, and must have begun, in UTC",
            ));
        }
        let Seed(seed) = Seed::of(&|purpose, parts| self.tenant.vault.key(purpose, parts), day);
        Ok(SeedView { day: day.into(), seed: seed.to_string() })
    }
}
