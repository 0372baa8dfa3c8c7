//! The routing table and calibration, as they are reported.

use ambit_core::{
    Key, Level, Name, Role, Tier,
    output::{Band, Kind, Reviewed, Use, route},
    task::STANDING,
};

use crate::{
    Caller, Result, agents,
    api::{CalibrationView, CurvePoint, Routing, RoutingFilter},
    tenant::Tenant,
};

impl Tenant {
    pub(crate) fn prompt_key(&self, prompt: &str) -> Key {
        self.vault.key("prompt", &[prompt.as_bytes()])
    }
}

impl Caller {
    pub async fn routing(&self, only: RoutingFilter) -> Result<Vec<Routing>> {
        self.require_to_read("routing.read", Role::ALL).await?;
        let pairs =
            Level::ALL.iter().flat_map(|level| Band::ALL.iter().map(|band| (*level, *band)));
        let is_asked = |(level, band): &(Level, Band)| {
            only.level.is_none_or(|it| it == *level) && only.band.is_none_or(|it| it == *band)
        };
        let row = |(level, band)| Routing {
            level,
            band,
            outputs: Kind::ALL
                .iter()
                .map(|it| (*it, route(level, band, Use::Output(*it))))
                .collect(),
            calls: Tier::ALL.iter().map(|it| (*it, route(level, band, Use::Call(*it)))).collect(),
        };
        Ok(pairs.filter(is_asked).map(row).collect())
    }

    /// One for each task type that the agent works on.
    pub async fn calibration(&self, agent: &str) -> Result<Vec<CalibrationView>> {
        let snapshot = self.require_to_read("calibration.read", Role::ALL).await?;
        let (contract, agent) =
            (agents::find(&snapshot.policy, agent)?.contract.clone(), Name::from(agent));
        let prompt = contract.prompt.as_deref().map(|prompt| self.tenant.prompt_key(prompt));
        let oversees = [Role::Owner, Role::Operator, Role::Auditor]
            .into_iter()
            .any(|role| self.viewer().has(role));
        let read = self.tenant.read(move |records| {
            let seen = records.rows.spending(&agent)?.latest;
            let seen = seen.filter(|seen| seen.version.as_ref() == Some(&contract.version));
            let model = seen.as_ref().map(|seen| &seen.model).or(contract.declared_model());
            let (version, prompt) =
                (Some(&contract.version), seen.as_ref().map(|it| it.prompt).or(prompt));
            let standing = contract.is_standing().then(|| Name::from(STANDING));
            let views = contract.task_types.iter().chain(&standing).map(|task_type| {
                let reviewed = records
                    .rows
                    .reviewed(Reviewed::key(&agent, version, model, prompt, task_type))?;
                let bar = contract.thresholds.get(task_type).cloned().unwrap_or_default();
                let calibration = reviewed.calibration(crate::now());
                // A bin of few cases gives away their scores, and so does the error.
                let shows_scores = oversees || reviewed.is_calibrated(&bar, crate::now());
                let curve =
                    calibration.curve().into_iter().filter(|_| shows_scores).map(|it| CurvePoint {
                        from: it.from,
                        to: it.to,
                        cases: it.cases,
                        mean_score: it.mean_score,
                        observed: it.observed,
                        lower: it.lower,
                        upper: it.upper,
                    });
                Ok(CalibrationView {
                    task_type: task_type.clone(),
                    threshold_version: bar.version(),
                    cases: calibration.cases(),
                    cases_needed: bar.min_cases,
                    error: calibration.error().filter(|_| shows_scores),
                    max_error: bar.max_error,
                    calibrated: reviewed.is_calibrated(&bar, crate::now()),
                    curve: curve.collect(),
                })
            });
            views.collect()
        });
        read.await
    }
}
