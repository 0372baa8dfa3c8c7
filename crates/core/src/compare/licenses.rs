//! The thresholds of licenses.

use super::{Differences, Direction::Tightens, tightens_if};
use crate::config::LicensesConfig;

pub(super) fn compare(found: &mut Differences, old: &LicensesConfig, new: &LicensesConfig) {
    let LicensesConfig {
        // These are the shares.
        cited: _,
        missed_signals: _,
        refusals: _,
        accepted: _,
        edited: _,
        undone: _,
        complaints: _,
        subgroup_gap: _,
        uptime: _,
        min_cases,
        pass_rate,
        regulated,
        latency,
        cost_usd,
        least_review,
        usual_refusals,
        drift,
        waivers,
    } = new;
    found.stricter_if_more("licenses.min_cases", &old.min_cases, min_cases);
    found.stricter_if_more("licenses.pass_rate", &old.pass_rate, pass_rate);
    found.members("licenses.regulated", &old.regulated, regulated, Tightens);
    found.ceiling("licenses.latency", &old.latency, latency);
    found.ceiling("licenses.cost_usd", &old.cost_usd, cost_usd);
    found.stricter_if_more("licenses.least_review", &old.least_review, least_review);
    found.stricter_if_less("licenses.usual_refusals", &old.usual_refusals, usual_refusals);
    found.stricter_if_less("licenses.drift", &old.drift, drift);
    found.stricter_if_less("licenses.waivers", &old.waivers, waivers);
    for (old, new) in old.shares().into_iter().zip(new.shares()) {
        let was = old.stated.unwrap_or(old.usual);
        let is_stricter = new
            .stated
            .is_some_and(|is| if new.measure.is_better_high() { is >= was } else { is <= was });
        let at = format!("licenses.{}", new.measure);
        found.changed(&at, &old.stated, &new.stated, tightens_if(is_stricter));
    }
}
