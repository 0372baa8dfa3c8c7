//! Whether an author's scores mean what they say, going by what reviewers made of its outputs.

use ambit_stats::{Calibration, Rate};
use serde::{Deserialize, Serialize};

use super::Made;
use crate::{Digest, Key, Name, OutputId, Span, Time, config::Thresholds, task::STANDING};

pub const MOST_OBSERVATIONS: usize = 1000;
const COUNTS_FOR: Span = Span::days(90);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub output: OutputId,
    pub at: Time,
    pub score: f64,
    /// It was accepted as it stood.
    pub right: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case_type: Option<Name>,
}

/// The latest reviewed outputs of one agent version on one task type, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reviewed(Vec<Observation>);

impl Reviewed {
    /// Another version, model or prompt starts again.
    pub fn key(
        agent: &str,
        version: Option<&Name>,
        model: Option<&Name>,
        prompt: Option<Key>,
        task_type: &str,
    ) -> Key {
        let parts = serde_json::json!([agent, version, model, prompt, task_type]).to_string();
        Digest::of(&[parts.as_bytes()]).into()
    }

    pub fn key_of(made: &Made) -> Key {
        let task_type = made.task.as_ref().map_or(STANDING, |task| &task.task_type);
        let (version, model) = (made.version.as_ref(), made.model.as_ref());
        Self::key(made.by.name(), version, model, made.prompt, task_type)
    }

    /// A later word on the same output replaces the earlier, and none withdraws it.
    pub fn observe(&mut self, output: OutputId, observation: Option<Observation>) {
        self.0.retain(|earlier| earlier.output != output);
        self.0.extend(observation);
        self.0.drain(..self.0.len().saturating_sub(MOST_OBSERVATIONS));
    }

    fn recent(&self, now: Time) -> impl Iterator<Item = &Observation> {
        self.0.iter().filter(move |observed| now < observed.at + COUNTS_FOR)
    }

    pub fn calibration(&self, now: Time) -> Calibration {
        let mut calibration = Calibration::default();
        self.recent(now).for_each(|observed| calibration.add(observed.score, observed.right));
        calibration
    }

    pub fn is_calibrated(&self, bar: &Thresholds, now: Time) -> bool {
        let calibration = self.calibration(now);
        calibration.cases() >= u64::from(bar.min_cases)
            && calibration.error().is_some_and(|error| error <= bar.max_error)
    }

    /// Whether high scores on this case type have been right about as often as they claim.
    pub fn deserves_c4(&self, bar: &Thresholds, case_type: Option<&Name>, now: Time) -> bool {
        let mut rate = Rate { hits: 0, of: 0 };
        let is_alike =
            |it: &&Observation| it.score >= bar.high && it.case_type.as_ref() == case_type;
        for observed in self.recent(now).filter(is_alike) {
            rate = Rate { hits: rate.hits + u64::from(observed.right), of: rate.of + 1 };
        }
        self.is_calibrated(bar, now) && rate.of > 0 && rate.lower() >= bar.high - bar.max_error
    }
}
