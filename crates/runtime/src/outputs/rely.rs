//! Calls whose arguments must be accepted outputs.

use std::sync::Arc;

use ambit_core::{
    Reason, Tier, Verdict,
    admit::Judged,
    judge::Objection,
    output::{self, Check, Demand, Occasion, State, Use},
};

use crate::{Caller, Result, tenant::Snapshot};

impl Caller {
    /// Finds each output, reads its facts again, and routes the call by its band.
    pub(crate) async fn meet_demands(
        &self,
        snapshot: &Arc<Snapshot>,
        judged: &mut Judged,
    ) -> Result<()> {
        self.meet_all(Some(snapshot), judged).await
    }

    /// For the simulator, which looks nothing up: each output's checks stand as they last did.
    pub(crate) async fn suppose_demands(&self, judged: &mut Judged) -> Result<()> {
        self.meet_all(None, judged).await
    }

    async fn meet_all(&self, snapshot: Option<&Arc<Snapshot>>, judged: &mut Judged) -> Result<()> {
        let (mut demands, before) =
            (judged.judgement.demands.clone(), judged.judgement.objection.clone());
        for demand in &mut demands {
            if judged.judgement.verdict() != Verdict::Deny
                && let Some(objection) = self.meet(snapshot, demand, judged).await?
            {
                judged.judgement.narrow(objection);
            }
        }
        judged.judgement.demands = demands;
        if judged.judgement.objection != before {
            let detail = judged.judgement.objection.as_ref().and_then(|it| it.detail.as_ref());
            judged.note =
                detail.map(|detail| self.tenant.vault.seal(&[detail.as_bytes()])).transpose()?;
        }
        Ok(())
    }

    async fn meet(
        &self,
        snapshot: Option<&Arc<Snapshot>>,
        demand: &mut Demand,
        judged: &mut Judged,
    ) -> Result<Option<Objection>> {
        let (key, argument, wanted) = (demand.key, &demand.argument, &demand.output_type);
        let denial = |reason, detail| Ok(Some(Objection::denial(reason).because(detail)));
        let output =
            match self.tenant.read(move |records| records.rows.output_with_text(key)).await? {
                Some(output) if output.state == State::Accepted => output,
                Some(output) => {
                    return denial(
                        Reason::OutputNotAccepted,
                        format!("{} is {}", output.id(), output.state),
                    );
                }
                None => {
                    let why =
                        format!("`{argument}` must be exactly the `finalContent` of a `{wanted}`");
                    return denial(Reason::OutputNotAccepted, why);
                }
            };
        let (author, said) = match self.author_and_text(&output).await {
            Err(error) if error.code == crate::Code::Erased => {
                return denial(Reason::OutputNotAccepted, format!("{} is erased", output.id()));
            }
            opened => opened?,
        };
        let (checks, lookups) = match snapshot {
            Some(snapshot) => author.examine(snapshot, wanted, &said, Occasion::Relying).await?,
            None => (said.checks.clone(), Vec::new()),
        };
        judged.evidence.extend(lookups);
        if let Some(failed) = checks.iter().find(|check| Check::blocks(check)) {
            return denial(Reason::OutputOutdated, format!("{}: {failed}", output.id()));
        }
        demand.met = Some((output.id(), output.text.digest));
        // What a person was shown as passing may have stopped passing since.
        let passed =
            |check: &Check| said.checks.iter().any(|it| it.name == check.name && it.passed);
        let has_slipped = checks.iter().any(|check| !check.passed && passed(check));
        let band = if has_slipped { output.band().min(output::Band::C1) } else { output.band() };
        let tier = judged.judgement.target.tier.unwrap_or(Tier::Rules);
        let verdict = output::route(judged.judgement.level, band, Use::Call(tier));
        let why = format!("{} is {band}", output.id());
        Ok(Some(Objection::new(verdict, Reason::LowConfidence).because(why)))
    }
}
