//! Tier and level, which decide first.

use crate::words::word_list;

word_list! {
    /// How much an action can hurt.
    pub enum Tier { Read, Draft, Reversible, External, Irreversible, Rules }
}

word_list! {
    /// How far an agent may go alone.
    #[derive(Default)]
    pub enum Level { #[default] Observe, Draft, Propose, Act }
}

word_list! {
    /// What happens to a call, from strictest to most lenient.
    pub enum Verdict { Deny, HandOver, Hold, Run }
}

impl Tier {
    pub fn verdict_at(self, level: Level) -> Verdict {
        use Level::{Act, Draft, Observe, Propose};
        match (self, level) {
            (Tier::Read, _) | (Tier::Draft, Draft | Propose | Act) | (Tier::Reversible, Act) => {
                Verdict::Run
            }
            (Tier::Reversible, Propose) | (Tier::External, Propose | Act) => Verdict::Hold,
            (Tier::Irreversible, Propose | Act) => Verdict::HandOver,
            (Tier::Draft, Observe)
            | (Tier::Reversible | Tier::External | Tier::Irreversible, Observe | Draft)
            | (Tier::Rules, _) => Verdict::Deny,
        }
    }

    /// Whether only `act` lets such an action run alone.
    pub fn needs_license(self) -> bool {
        self.verdict_at(Level::Propose) < self.verdict_at(Level::Act)
    }
}
