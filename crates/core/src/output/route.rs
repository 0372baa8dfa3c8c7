//! What a level and a band allow. Real outputs, the calls that rely on them and the simulator all
//! go by this.

use super::{Band, Kind};
use crate::{
    Level, Tier, Verdict,
    config::{OutputConfig, Thresholds},
    review::Mode,
};

/// What confidence is put to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    Output(Kind),
    /// A call that relies on an output.
    Call(Tier),
}

/// The stricter of what the level and the band allow, so no band widens a level.
pub fn route(level: Level, band: Band, put_to: Use) -> Verdict {
    let by_level = match put_to {
        Use::Call(tier) => tier.verdict_at(level),
        Use::Output(Kind::Draft) => Tier::Draft.verdict_at(level),
        Use::Output(Kind::Recommendation) if level < Level::Propose => Verdict::Deny,
        Use::Output(Kind::Recommendation) => Verdict::Run,
    };
    let by_band = match band {
        Band::C0 => Verdict::Deny,
        Band::C1 | Band::C2 => Verdict::Hold,
        Band::C3 | Band::C4 => Verdict::Run,
    };
    by_level.min(by_band)
}

/// The type's own mode, unless the contract has opted in to lighter review at C4.
pub fn mode_for(name: &str, config: &OutputConfig, band: Band, bar: Option<&Thresholds>) -> Mode {
    let opted_in = bar.is_some_and(|bar| bar.lighter_review.iter().any(|it| **it == *name));
    let may_lighten = config.review == Mode::Before && !config.high_impact;
    if band == Band::C4 && opted_in && may_lighten { Mode::Sampled } else { config.review }
}

/// How many people must accept an output that was routed so. None if it is denied.
pub fn people_needed(routed: Verdict, mode: Mode, is_watched: bool) -> Option<u8> {
    let by_mode = match mode {
        Mode::Second => 2,
        Mode::Before => 1,
        Mode::Live => u8::from(!is_watched),
        Mode::Sampled => 0,
    };
    (routed != Verdict::Deny).then(|| by_mode.max(u8::from(routed != Verdict::Run)))
}
