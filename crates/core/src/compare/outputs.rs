//! Output types, thresholds and sampling.

use super::{
    Differences,
    Direction::{Loosens, Neutral, Tightens},
    paired, tightens_if,
};
use crate::{
    config::{AgentConfig, OutputConfig, SamplingConfig, Thresholds},
    policy::{OutputType, Policy},
    review::Mode,
};

pub(super) fn compare(found: &mut Differences, before: &Policy, after: &Policy) {
    for (name, ..) in paired(&before.config.outputs, &after.config.outputs) {
        let at = format!("outputs.{name}");
        match (before.output_type(name), after.output_type(name)) {
            (Some(old), Some(new)) => compare_type(found, &at, old, new),
            // Who may make it shows under task types and contracts.
            (None, _) => found.add(Neutral, &at, "is new"),
            (_, None) => found.add(Tightens, &at, "is removed"),
        }
    }
    let (SamplingConfig { floor, step, routine }, old) = (&after.sampling, &before.sampling);
    found.stricter_if_more("sampling.floor", &old.floor, floor);
    found.stricter_if_more("sampling.step", &old.step, step);
    found.members("sampling.routine", &old.routine, routine, Loosens);
}

/// `live` and `before` each ask for something that the other does not.
pub(super) fn is_heavier(old: Option<Mode>, new: Option<Mode>) -> bool {
    new > old && old != Some(Mode::Live)
}

fn compare_type(found: &mut Differences, name: &str, old: &OutputType, new: &OutputType) {
    let at = |key: &str| format!("{name}.{key}");
    found.members(&at("reviewers"), &old.reviewers, &new.reviewers, Loosens);
    let OutputConfig {
        kind,
        high_impact,
        review,
        grounding,
        schema,
        requires,
        checks,
        credentials,
        verified,
        within,
        reviewers: _,
    } = &new.config;
    let old = &old.config;
    found.stricter_if_more(&at("kind"), &old.kind, kind);
    found.stricter_if_more(&at("high_impact"), &old.high_impact, high_impact);
    let is_stricter = is_heavier(Some(old.review), Some(*review));
    found.changed(&at("review"), &old.review, review, tightens_if(is_stricter));
    found.stricter_if_less(&at("grounding"), &old.grounding, grounding);
    found.members(&at("requires"), &old.requires, requires, Tightens);
    found.stricter_if_more(&at("verified"), &old.verified, verified);
    found.ceiling(&at("within"), &old.within, within);
    if *schema != old.schema {
        found.add(tightens_if(old.schema.is_none()), &at("schema"), "is different");
    }
    only_more(found, &at("checks"), &old.checks, checks);
    only_more(found, &at("credentials"), &old.credentials, credentials);
}

fn only_more<T: PartialEq>(found: &mut Differences, at: &str, old: &[T], new: &[T]) {
    if old != new {
        found.add(tightens_if(old.iter().all(|it| new.contains(it))), at, "are different");
    }
}

pub(super) fn compare_contract(
    found: &mut Differences,
    agent: &str,
    old: &AgentConfig,
    new: &AgentConfig,
) {
    found.changed(&format!("{agent}.model_family"), &old.model_family, &new.model_family, Loosens);
    if old.verifies != new.verifies {
        found.add(
            tightens_if(new.verifies.is_none()),
            &format!("{agent}.verifies"),
            "is different",
        );
    }
    let usual = Thresholds::default();
    for (task_type, old, new) in paired(&old.thresholds, &new.thresholds) {
        let at = |key: &str| format!("{agent}.thresholds.{task_type}.{key}");
        let Thresholds { low, threshold, high, min_cases, max_error, case_types, lighter_review } =
            new.unwrap_or(&usual);
        let old = old.unwrap_or(&usual);
        found.stricter_if_more(&at("low"), &old.low, low);
        found.stricter_if_more(&at("threshold"), &old.threshold, threshold);
        // It also picks the cases that C4 is proven on.
        found.changed(&at("high"), &old.high, high, Loosens);
        found.stricter_if_more(&at("min_cases"), &old.min_cases, min_cases);
        found.stricter_if_less(&at("max_error"), &old.max_error, max_error);
        found.members(&at("lighter_review"), &old.lighter_review, lighter_review, Loosens);
        match (&old.case_types, case_types) {
            (Some(old), Some(new)) => found.members(&at("case_types"), old, new, Loosens),
            (None, None) => {}
            (old, _) => found.add(tightens_if(old.is_none()), &at("case_types"), "are different"),
        }
    }
}
