//! Outputs as they are shown, and who may see how much of them.

use std::sync::Arc;

use ambit_core::{
    Actor, OutputId, Role,
    admit::{self, Refusal},
    output::{Band, Check, Cited, Output, Said, State},
    review::Outcome,
    task::history_name,
};
use ambit_store::Unavailable;

use crate::{
    Caller, Result,
    api::{CitedView, OutputBody, OutputFilter, OutputView, Page, VerificationView},
    calls::Viewer,
    ledger::paging,
    reviews,
    tenant::Records,
};

/// Those who see that an output exists and how it stands.
const OVERSEERS: &[Role] =
    &[Role::Reviewer, Role::Auditor, Role::Operator, Role::Owner, Role::Dispatcher, Role::Approver];

impl Viewer {
    /// Its author; and on a task, a later attempt by the same agent, and those that delegated to it.
    fn owns_output(&self, output: &Output) -> bool {
        let made = &output.made;
        match (&self.task, &made.task) {
            (None, None) => made.by == self.actor,
            (Some(own), Some(its)) if own.task_id == its.task_id => {
                made.session == self.session
                    || own.delegated_by.is_empty()
                        && its.delegated_by.is_empty()
                        && made.by == self.actor
                    || its.delegated_by.iter().any(|member| Some(member.session_id) == self.session)
            }
            _ => false,
        }
    }

    fn verifies(&self, output: &Output) -> bool {
        // A session's packet bounds it to its own task.
        let is_in_reach = self.task.as_ref().is_none_or(|own| {
            output.made.task.as_ref().is_some_and(|its| its.task_id == own.task_id)
        });
        is_in_reach
            && (output.state.is_open() || !output.verifications.is_empty())
            && admit::verifier_for(&self.policy, &self.actor, output).is_ok()
    }

    pub(crate) fn sees_output(&self, output: &Output) -> bool {
        self.owns_output(output)
            || self.verifies(output)
            || OVERSEERS.iter().any(|role| self.has(*role))
    }

    pub(crate) fn sees_output_content(&self, output: &Output) -> bool {
        let reviewers = self.policy.output_type(&output.made.output_type).map(|it| &it.reviewers);
        let reviews = self.has(Role::Reviewer)
            && reviewers.is_some_and(|all| all.iter().any(|name| **name == *self.actor.name()));
        self.owns_output(output) || self.verifies(output) || reviews || self.has(Role::Auditor)
    }

    pub(crate) fn output_view(
        &self,
        records: &mut Records<'_, '_>,
        output: &Output,
        with_content: bool,
    ) -> Result<OutputView, Unavailable> {
        let (made, for_agent) = (&output.made, self.actor.agent().is_some());
        let entitled = with_content && self.sees_output_content(output);
        let review = records.rows.review(output.id().0)?;
        let opinions =
            || review.iter().flat_map(|review| &review.given).map(|given| &given.opinion);
        let mut body = None;
        let erased = records.rows.is_erased(output.id().0, ambit_store::Part::Content)?;
        if entitled && !erased {
            let original: Said = records.json(output.id().0, made.content)?;
            let edit =
                output.is_edited().then(|| records.kept_json(output.text.seq, output.text.digest));
            let editor =
                opinions().rfind(|it| it.outcome == Outcome::Edited).map(|it| it.by.clone());
            body = Some(self.body(output, original, edit.transpose()?.flatten(), editor));
        }
        let mut verifications = Vec::new();
        for given in &output.verifications {
            verifications.push(VerificationView {
                agent: given.agent.clone(),
                verifier: given.verifier,
                approved: given.approved,
                at: given.at,
                evidence_ids: given.evidence.clone(),
                findings: records
                    .note(given.seq, Some(given.note).filter(|_| entitled && !for_agent))?,
            });
        }
        let is_open = output.state.is_open();
        let given = u8::try_from(output.approved_by.len()).unwrap_or(u8::MAX);
        let last_reason = opinions().next_back().map(|opinion| opinion.reason.to_string());
        Ok(OutputView {
            output_id: output.id(),
            output_type: made.output_type.clone(),
            state: output.state,
            grounding_status: made.grounding,
            band: made.band,
            band_reason: made.band_reason,
            score: made.score.filter(|_| made.calibrated),
            message: match erased {
                true => format!("It is {}, and its content has been erased.", output.state),
                false => message(output, body.as_ref(), last_reason),
            },
            erased,
            author: made.by.clone(),
            session_id: made.session,
            task_id: made.task.as_ref().map(|task| task.task_id),
            made_at: output.made_at,
            deadline: output.due(),
            approvals_owed: if is_open { output.approvals.saturating_sub(given) } else { 0 },
            verifiers_owed: output.verifiers_owed().filter(|_| is_open).collect(),
            digest: output.text.digest,
            body,
            // An agent must not learn which of its outputs were sampled.
            review: review
                .filter(|_| !for_agent)
                .map(|it| reviews::view(records, it, entitled))
                .transpose()?,
            verifications,
        })
    }

    fn body(
        &self,
        output: &Output,
        original: Said,
        edit: Option<Said>,
        editor: Option<Actor>,
    ) -> OutputBody {
        let is_author = self.owns_output(output);
        let hides_facts = is_author && self.actor.agent().is_some();
        let Said { content: final_content, cited, checks, .. } =
            edit.unwrap_or_else(|| original.clone());
        let shown =
            |check: Check| Check { lapses_at: check.lapses_at.filter(|_| !is_author), ..check };
        let (hard_gates, checks) = checks.into_iter().map(shown).partition(|check| check.gate);
        let cite = |Cited { fact, evidence_id, pointer, value, as_of, untrusted, .. }| CitedView {
            fact,
            evidence_id,
            pointer,
            value: Some(value).filter(|_| !hides_facts),
            as_of,
            age: crate::now().since(as_of).rounded(),
            untrusted,
        };
        OutputBody {
            content: original.content,
            final_content,
            edited_by: editor.filter(|_| self.actor.agent().is_none()),
            citations: cited.into_iter().map(cite).collect(),
            uncertainty: original.uncertainty,
            alternatives: original.alternatives,
            hard_gates,
            checks,
        }
    }
}

fn message(output: &Output, body: Option<&OutputBody>, last_reason: Option<String>) -> String {
    let made = &output.made;
    let failed = body.iter().flat_map(|body| &body.hard_gates).filter(|check| !check.passed);
    let failed = failed.map(ToString::to_string).collect::<Vec<_>>().join("; ");
    let band = format!("It is {}: {}.", made.band, made.band_reason.meaning());
    match output.state {
        State::Denied if !failed.is_empty() => format!("It failed a hard gate. {failed}."),
        State::Denied if made.band == Band::C0 || !made.failed.is_empty() => band,
        State::Denied => format!("The level `{}` does not allow such an output.", made.level),
        State::Held if output.approved_by.len() >= usize::from(output.approvals) => {
            format!("It waits for its verifiers. {band}")
        }
        State::Held => format!("It waits for a reviewer. {band}"),
        State::Escalated => "A reviewer has passed it on to another.".into(),
        State::Accepted if output.is_edited() => "It is accepted as a reviewer edited it.".into(),
        State::Accepted => "It is accepted.".into(),
        State::Rejected if output.verifications.iter().any(|given| !given.approved) => {
            "A verifier found fault with it.".into()
        }
        State::Rejected => format!("A reviewer rejected it ({}).", last_reason.unwrap_or_default()),
        State::Ignored => "A reviewer had no use for it.".into(),
        State::Expired => "Nobody decided on it in time.".into(),
        State::Cancelled => "Its session failed.".into(),
        State::Shadow => format!("It is recorded in shadow, and does not go out. {band}"),
    }
}

impl Caller {
    pub(crate) async fn visible_output(&self, id: OutputId) -> Result<Output> {
        let output = self.tenant.read(move |records| records.rows.output(id)).await?;
        Ok(output.filter(|it| self.viewer().sees_output(it)).ok_or(Refusal::NoSuch("output"))?)
    }

    pub async fn output(&self, id: OutputId) -> Result<OutputView> {
        let (output, viewer) = (self.visible_output(id).await?, self.viewer());
        self.before_showing(std::slice::from_ref(&output)).await?;
        self.tenant.read(move |records| viewer.output_view(records, &output, true)).await
    }

    /// Only a task's own list has content, so that a page stays small.
    pub async fn outputs(&self, filter: OutputFilter) -> Result<Page<OutputView>> {
        if *self.actor() == Actor::Host {
            self.require_to_read("output.list", Role::ALL).await?;
        }
        let (cursor, limit) = paging(filter.cursor.as_deref(), filter.limit)?;
        let (to, state) = (cursor.unwrap_or(1 << 62), filter.state);
        let task = filter.task.or(self.packet().map(|packet| packet.labels.task_id));
        let read = self.tenant.read(move |records| {
            let Some(task) = task else { return records.rows.outputs(state, to, limit) };
            let ids = records.rows.task(task)?.map(|task| task.outputs).unwrap_or_default();
            let ids = ids.into_iter().rev().filter(|id| id.0 < to).take(limit as usize);
            ids.filter_map(|id| records.rows.output(id).transpose()).collect()
        });
        let (mut outputs, viewer) = (read.await?, self.viewer());
        let next = outputs
            .last()
            .filter(|_| outputs.len() as u64 == limit)
            .map(|it| it.id().0.to_string());
        outputs.retain(|it| viewer.sees_output(it) && state.is_none_or(|state| state == it.state));
        if task.is_some() {
            self.before_showing(&outputs).await?;
        }
        let items = self.tenant.read(move |records| {
            outputs
                .iter()
                .map(|output| viewer.output_view(records, output, task.is_some()))
                .collect()
        });
        Ok(Page { items: items.await?, next })
    }

    /// Another session's output may repeat whatever that session had read.
    async fn before_showing(&self, outputs: &[Output]) -> Result<()> {
        let is_foreign = |output: &Output| {
            output.made.by != *self.actor()
                || output.made.session.filter(|_| output.made.task.is_some()) != self.session_id()
        };
        if self.actor().agent().is_none() || !outputs.iter().any(is_foreign) {
            return Ok(());
        }
        let snapshot = self.tenant.snapshot()?;
        let (principal, policy) = (self.principal(&snapshot), Arc::clone(&snapshot.policy));
        let history =
            history_name(self.actor(), self.session_id(), self.packet().map(|it| &it.labels));
        let marked = self.tenant.lane.commit(move |rows| {
            admit::check_at_work(rows, &principal, &policy)?;
            admit::mark_untrusted(rows, &history)
        });
        marked.await
    }
}
