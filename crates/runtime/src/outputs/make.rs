//! From what an author sends to a recorded output.

use std::sync::Arc;

use ambit_core::{
    admit::{self, NewOutput},
    config::{Explanation, OutputConfig},
    near,
    output::{Check, CheckKind, Occasion, Said, State},
    review::{Mode, sampling::Seed},
};
use serde_json::Value;

use super::read_content;
use crate::{
    Caller, Error, Result,
    api::{MakeOutput, OutputView},
    tasks::checked_text,
};

const MAX_EXPLANATION_BYTES: usize = 8 << 10;
const MOST_ALTERNATIVES: usize = 20;

impl Caller {
    /// An output that is denied is recorded and answered like any other.
    pub async fn make_output(&self, request: MakeOutput) -> Result<OutputView> {
        let output = self.recorded("output.make", None, async {
            let (snapshot, name) = (self.tenant.snapshot()?, &request.output_type);
            let (policy, allowed) =
                (&snapshot.policy, snapshot.policy.allowed_outputs(self.actor(), self.packet()));
            let Some(output_type) = policy.output_type(name).filter(|_| allowed.contains(&name))
            else {
                let hint = near::hint(name, &allowed);
                return Err(Error::forbidden(format!(
                    "that is not an output type that the caller may make{hint}"
                )));
            };
            let mut said = self.said(&request)?;
            let (cited, bad_citation) = self.cite(request.citations).await?;
            said.cited = cited;
            let mut lookups = self
                .fill_and_examine(&snapshot, name, &mut said, bad_citation, Occasion::Making)
                .await?;
            said.checks.extend(unexplained(&output_type.config, &said));
            // With no reviewer to come, this is the moment that it is accepted.
            let may_be_lightened = policy.contract_of(self.actor()).is_some_and(|contract| {
                contract
                    .thresholds
                    .values()
                    .any(|bar| bar.lighter_review.iter().any(|it| **it == **name))
            });
            if (output_type.config.review < Mode::Before || may_be_lightened)
                && said.failed_gate().is_none()
            {
                let (checks, more) =
                    self.examine(&snapshot, name, &said, Occasion::Relying).await?;
                lookups.extend(more);
                let is_freshness = |check: &Check| check.kind == CheckKind::Freshness;
                if let Some(outdated) = checks.into_iter().find(|it| is_freshness(it) && !it.passed)
                {
                    said.checks.retain(|it| !is_freshness(it));
                    said.checks.push(outdated);
                }
            }

            let mut evidence: Vec<_> =
                said.cited.iter().map(|it| it.evidence_id).chain(lookups).collect();
            evidence.sort_by_key(|call| call.seq);
            evidence.dedup();
            let key = self.text_key(name, &said.content)?;
            let same = self.tenant.read(move |records| records.rows.output_with_text(key)).await?;
            let (vault, claimed) = (&self.tenant.vault, &request.confidence);
            let score = claimed.get("score").unwrap_or(claimed).as_f64();
            let new = NewOutput {
                policy: Arc::clone(policy),
                packet: self.shared_packet(),
                output_type: name.clone(),
                said: self.tenant.seal_json(&said)?,
                key,
                subject: self
                    .packet()
                    .map(|packet| self.tenant.subject_key(&packet.matter.subject)),
                prompt: said.prompt.as_deref().map(|prompt| self.tenant.prompt_key(prompt)),
                evidence,
                grounding: said.grounding(),
                failed: said
                    .checks
                    .iter()
                    .filter(|it| !it.passed)
                    .map(|it| it.name.clone())
                    .collect(),
                is_blocked: said.failed_gate().is_some(),
                was_rejected: same.is_some_and(|it| it.state == State::Rejected),
                flaws: said.flaws(),
                score: score.filter(|score| (0.0..=1.0).contains(score)),
                seed: Seed::of(&|purpose, parts| vault.key(purpose, parts), &crate::now().day()),
            };
            let (principal, presented) = (self.principal(&snapshot), self.presented);
            let made = self.tenant.lane.attempt(new.said.bytes.len(), move |rows| {
                presented.into_iter().try_for_each(|token| token.check(rows))?;
                admit::make_output(rows, &principal, new)
            });
            made.await?.confirmed()
        });
        self.output(output.await?.id()).await
    }

    fn said(&self, request: &MakeOutput) -> Result<Said> {
        if request.alternatives.len() > MOST_ALTERNATIVES {
            return Err(Error::invalid(format!("name at most {MOST_ALTERNATIVES} alternatives")));
        }
        let uncertainty = request.uncertainty.clone().filter(|text| !text.trim().is_empty());
        for text in uncertainty.iter().chain(&request.alternatives) {
            checked_text("an uncertainty or alternative", text, MAX_EXPLANATION_BYTES)?;
        }
        Ok(Said {
            written: read_content(&request.content)?,
            content: Value::Null,
            cited: Vec::new(),
            checks: Vec::new(),
            uncertainty,
            alternatives: request.alternatives.clone(),
            missing_facts: self.packet().map(|it| it.missing_facts.clone()).unwrap_or_default(),
            prompt: self.policy().contract_of(self.actor()).and_then(|it| it.prompt.clone()),
            packet_digest: self.packet().and_then(|packet| packet.digest),
        })
    }
}

fn unexplained(config: &OutputConfig, said: &Said) -> Option<Check> {
    let lacks = |explanation: &&Explanation| match explanation {
        Explanation::Uncertainty => said.uncertainty.is_none(),
        Explanation::Alternatives => said.alternatives.is_empty(),
    };
    let lacking = Explanation::ALL.iter().filter(lacks).find(|it| config.must_state(**it))?;
    let why = format!("this type must state its `{lacking}`");
    Some(Check::new(&lacking.to_string(), CheckKind::Form, true, Err(why)))
}
