//! An output's decision record.

use ambit_core::{
    OutputId, Role, Status,
    output::{Output, Said},
};
use ambit_store::Unavailable;

use crate::{
    Caller, Result,
    api::{AuthorityRecord, ConfidenceRecord, DecisionRecord, Effect},
    calls::Viewer,
    tenant::Records,
};

impl Caller {
    pub async fn decision_record(&self, id: OutputId) -> Result<DecisionRecord> {
        self.require_to_read("output.record", &[Role::Auditor]).await?;
        let (output, viewer) = (self.visible_output(id).await?, self.viewer());
        self.tenant.read(move |records| viewer.decision_record(records, &output, true)).await
    }
}

impl Viewer {
    /// Without content, it holds only what the ledger does.
    pub(crate) fn decision_record(
        &self,
        records: &mut Records<'_, '_>,
        output: &Output,
        with_content: bool,
    ) -> Result<DecisionRecord, Unavailable> {
        let made = &output.made;
        let said: Option<Said> = with_content
            .then(|| records.kept_json(output.id().0, made.content))
            .transpose()?
            .flatten();
        let mut effects = Vec::new();
        for id in &output.used_by {
            effects.extend(records.rows.call(id.seq)?.map(|call| Effect {
                call_id: *id,
                action: call.asked.target.action_name().cloned(),
                status: call.status,
            }));
        }
        let count = |status| effects.iter().filter(|effect| effect.status == status).count();
        let statement = match (effects.len(), count(Status::Completed)) {
            (0, _) => "No call was sent with this output, so nothing changed through Ambit.".into(),
            (sent, completed) => {
                format!("Calls sent with this output: {sent}. Completed: {completed}.")
            }
        };
        Ok(DecisionRecord {
            output: self.output_view(records, output, with_content)?,
            missing_facts: said.iter().flat_map(|said| said.missing_facts.clone()).collect(),
            evidence: made.evidence.clone(),
            failed_checks: made.failed.clone(),
            confidence: ConfidenceRecord {
                score: made.score,
                calibrated: made.calibrated,
                band: made.band,
                reason: made.band_reason,
                threshold_version: made.thresholds.clone(),
            },
            authority: AuthorityRecord {
                level: made.level,
                review: made.review,
                policy_version: made.policy,
                agent_version: made.version.clone(),
                model: made.model.clone(),
                prompt: said.as_ref().and_then(|said| said.prompt.clone()),
                packet_digest: said.as_ref().and_then(|said| said.packet_digest),
            },
            written: said.map(|said| said.written),
            effects,
            statement,
        })
    }
}
