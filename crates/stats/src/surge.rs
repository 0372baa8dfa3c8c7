//! Noticing that an event, such as a refusal, has become more common than usual.
//!
//! Two Bernoulli CUSUMs add up log likelihood ratios against the usual rate: one for a jump to
//! 60%, and one for a lasting rise to three times the usual odds.
//!
//! # The bound on false alarms
//!
//! While each event's chance, given all before it, is at most `usual`, each likelihood ratio has a
//! mean of at most 1. Their product from any one start is then a supermartingale, and by Ville's
//! inequality it ever reaches `e^h` with a chance of at most `e^-h`. A CUSUM reaches `h` only if
//! the product from some start does. So two of them alarm within `n` observations with a chance of
//! at most `2n·e^-h`, and `h = ln(2·10⁹)` makes that 1 in 10,000 for `n` = 100,000.
//!
//! Events that come in bursts, such as one refused call retried many times, are outside the bound.
//!
//! # The delay
//!
//! A jump to 60% takes about `h` divided by its Kullback-Leibler divergence from the usual rate:
//! a median of 9 observations from 0.5%, 19 from 5%, 28 from 10% and 53 from 20%.

use serde::{Deserialize, Serialize};

/// Evidence is kept in millionths of a nat, so that it is stored exactly.
const UNITS_PER_NAT: f64 = 1e6;
/// `ln(2·10⁹)`, rounded up.
const ALARM_AT: u32 = 21_416_414;
/// Against a usual rate of 0, a single event would be infinite evidence.
const LEAST_USUAL: f64 = 0.005;
/// The odds of 60%.
const JUMP_ODDS: f64 = 1.5;
/// From 20% to 60%. Above a usual 20%, a jump means this many times the usual odds.
const LEAST_JUMP_RATIO: f64 = 6.0;
const RISE_RATIO: f64 = 3.0;

/// The evidence so far that a rate has gone up. Start from `Surge::default()`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Surge {
    jump: u32,
    rise: u32,
}

impl Surge {
    /// Takes one observation and says whether it raises the alarm, which spends the evidence.
    ///
    /// `usual` is the highest rate that is still ordinary; under 0.5%, or NaN, counts as 0.5%.
    /// Where it is learned from history, pass [`Rate::upper`](crate::Rate::upper), because a steady
    /// rate of about twice `usual` alarms in the end.
    pub fn observe(&mut self, event: bool, usual: f64) -> bool {
        let usual = if usual.is_nan() { LEAST_USUAL } else { usual.clamp(LEAST_USUAL, 1.0) };
        let jump_ratio = (JUMP_ODDS * (1.0 - usual) / usual).max(LEAST_JUMP_RATIO);
        self.jump = self.jump.saturating_add_signed(evidence(event, usual, jump_ratio));
        self.rise = self.rise.saturating_add_signed(evidence(event, usual, RISE_RATIO));
        let alarm = self.jump.max(self.rise) >= ALARM_AT;
        if alarm {
            *self = Self::default();
        }
        alarm
    }
}

/// The log likelihood ratio for odds of `odds_ratio` times the usual ones. Rounding down keeps
/// the bound on false alarms.
fn evidence(event: bool, usual: f64, odds_ratio: f64) -> i32 {
    let weight = if event { odds_ratio } else { 1.0 };
    let likelihood_ratio = weight / (1.0 - usual + usual * odds_ratio);
    (likelihood_ratio.ln() * UNITS_PER_NAT).floor() as i32
}
