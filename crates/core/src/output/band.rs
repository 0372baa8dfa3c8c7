//! Ambit assigns the band. A claimed score can only keep it from being lower.

use serde::{Deserialize, Serialize};

use super::{CheckKind, Said};
use crate::{config::Thresholds, words::word_list};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
)]
pub enum Band {
    /// Unusable.
    C0,
    /// Low or conflicting: a person must look.
    C1,
    /// Plausible, but under the threshold or incomplete: to be verified before use.
    C2,
    /// The threshold is met and validators agree.
    C3,
    /// Calibrated and fully verified.
    C4,
}

impl Band {
    pub const ALL: &[Self] = &[Self::C0, Self::C1, Self::C2, Self::C3, Self::C4];
}

impl std::fmt::Display for Band {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

word_list! {
    /// From gravest to best.
    pub enum BandReason {
        Malformed, TimedOut, NoConfidence, NoModel, NoEvidence,
        FailedCheck, ConflictingSources, LowScore,
        UnderThreshold, MissingEvidence, PoorInput, NotEvaluated,
        NotCalibrated, ThresholdMet, ByPerson,
        Calibrated,
    }
}

impl BandReason {
    pub fn band(self) -> Band {
        use BandReason::*;
        match self {
            Malformed | TimedOut | NoConfidence | NoModel | NoEvidence => Band::C0,
            FailedCheck | ConflictingSources | LowScore => Band::C1,
            UnderThreshold | MissingEvidence | PoorInput | NotEvaluated => Band::C2,
            NotCalibrated | ThresholdMet | ByPerson => Band::C3,
            Calibrated => Band::C4,
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Malformed => "it does not have the form that its type takes",
            Self::TimedOut => "it came later than its type allows",
            Self::NoConfidence => "it states no confidence from 0 to 1",
            Self::NoModel => "its author's contract declares no model",
            Self::NoEvidence => "it is not linked to evidence",
            Self::FailedCheck => "it failed a check",
            Self::ConflictingSources => "its sources disagree",
            Self::LowScore => "its author has little confidence in it",
            Self::UnderThreshold => "its author's confidence is under the threshold",
            Self::MissingEvidence => "some evidence for it was missing",
            Self::PoorInput => "it rests on free text from a source that is not trusted",
            Self::NotEvaluated => "its author was not evaluated on this kind of case",
            Self::NotCalibrated => "the threshold is met, and more has not been proven by reviews",
            Self::ThresholdMet => "the threshold is met and every check passed",
            Self::ByPerson => "a person wrote it and every check passed",
            Self::Calibrated => "reviews show that such confidence is deserved",
        }
    }
}

/// Everything that a band depends on, besides thresholds.
#[derive(Clone, Debug, Default)]
pub struct Signals {
    /// What is wrong with it, whatever it claims.
    pub flaws: Vec<BandReason>,
    pub score: Option<f64>,
    /// Reviews show that this author's high scores are deserved on such cases.
    pub is_proven: bool,
}

impl Said {
    pub fn flaws(&self) -> Vec<BandReason> {
        let failed = self.checks.iter().filter(|check| !check.passed);
        let failed = failed.map(|check| match check.kind {
            CheckKind::Form => BandReason::Malformed,
            CheckKind::Citations if check.gate => BandReason::NoEvidence,
            CheckKind::Agreement => BandReason::ConflictingSources,
            _ => BandReason::FailedCheck,
        });
        let is_short = self.cited.is_empty() || !self.missing_facts.is_empty();
        failed
            .chain(is_short.then_some(BandReason::MissingEvidence))
            .chain(self.cited.iter().any(|it| it.untrusted).then_some(BandReason::PoorInput))
            .collect()
    }
}

/// The gravest reason wins. A person has no thresholds, and claims no score.
pub fn band(signals: &Signals, thresholds: Option<&Thresholds>) -> BandReason {
    let score = signals.score.filter(|score| (0.0..=1.0).contains(score));
    let by_score = match (thresholds, score) {
        (None, _) => BandReason::ByPerson,
        (Some(_), None) => BandReason::NoConfidence,
        (Some(bar), Some(score)) if score < bar.low => BandReason::LowScore,
        (Some(bar), Some(score)) if score < bar.threshold => BandReason::UnderThreshold,
        (Some(bar), Some(score)) if score < bar.high => BandReason::ThresholdMet,
        _ if signals.is_proven => BandReason::Calibrated,
        _ => BandReason::NotCalibrated,
    };
    signals.flaws.iter().copied().fold(by_score, Ord::min)
}
