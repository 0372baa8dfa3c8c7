//! Independent verification by other agents.

use std::sync::Arc;

use ambit_core::{
    OutputId, Status,
    admit::{self, Finding},
    output::Occasion,
};

use crate::{
    Caller, Code, Error, Result,
    api::{OutputView, Verify},
};

const MOST_EVIDENCE: usize = 100;

impl Caller {
    pub async fn verify_output(&self, id: OutputId, request: Verify) -> Result<OutputView> {
        self.recorded("output.verify", None, async {
            self.actor().agent().ok_or_else(|| Error::forbidden("an agent verifies; a person reviews"))?;
            let (snapshot, output) = (self.tenant.snapshot()?, self.visible_output(id).await?);
            let Verify { approved, findings, evidence_ids: evidence, digest } = request;
            if !(1..=MOST_EVIDENCE).contains(&evidence.len()) {
                return Err(Error::invalid(format!("give from 1 to {MOST_EVIDENCE} `evidenceIds`")));
            }
            for id in evidence.iter().filter(|id| !output.made.evidence.contains(id)) {
                let call = self.tenant.call(*id).await.ok();
                if !call.is_some_and(|it| it.status == Status::Completed && self.viewer().owns(&it)) {
                    return Err(Error::invalid(format!(
                        "{id} is neither the output's evidence nor a completed call of the verifier's"
                    )));
                }
            }
            // A verifier's approval can be the one that accepts it.
            let may_verify = admit::verifier_for(&snapshot.policy, self.actor(), &output).is_ok();
            if approved && may_verify && output.state.is_open() && self.tenant.covering_stop(&output.made.work()).is_none() {
                let (author, said) = self.author_and_text(&output).await?;
                let name = &output.made.output_type;
                let (checks, _) = author.examine(&snapshot, name, &said, Occasion::Relying).await?;
                if let Some(check) = checks.iter().find(|check| check.blocks()) {
                    let why = format!("this cannot be approved. {check}");
                    return Err(Error::new(Code::FailedCheck, why));
                }
            }
            let seen = digest.unwrap_or(output.made.content);
            let finding = Finding { approved, evidence, seen, findings: self.seal_reason(&findings)? };
            let (principal, policy) = (self.principal(&snapshot), Arc::clone(&snapshot.policy));
            let lane = &self.tenant.lane;
            lane.commit(move |rows| admit::verify_output(rows, &principal, &policy, id, finding)).await
        })
        .await?;
        self.output(id).await
    }
}
