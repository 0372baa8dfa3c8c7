//! How far a version of an agent has been let out, and which versions belong together.

use crate::{
    Actor, Digest, Key, Level, Name, Reason, Tier, Verdict,
    config::AgentConfig,
    judge::{Judgement, Objection},
    policy::Policy,
    task::Labels,
    words::word_list,
};

word_list! {
    /// From least to most.
    #[derive(Default)]
    pub enum Stage {
        /// It runs only against recorded cases, in `ambit eval run`.
        Replay,
        /// It gets real packets and reads. What it would do is recorded, and has no effect.
        Shadow,
        /// Every effect and output is held.
        Supervised,
        /// It acts alone on a share of tasks.
        Canary,
        #[default]
        General,
    }
}

impl Stage {
    /// The most that it allows a call of this tier.
    pub fn verdict(self, tier: Tier) -> Verdict {
        match (self, tier) {
            (Self::Replay, _) => Verdict::Deny,
            (_, Tier::Read) | (Self::Canary | Self::General, _) => Verdict::Run,
            (Self::Shadow, _) => Verdict::Deny,
            (Self::Supervised, _) => Verdict::Hold,
        }
    }

    /// Why nothing acts alone in it.
    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Replay => Some(Reason::NotLive),
            Self::Shadow => Some(Reason::Shadow),
            Self::Supervised => Some(Reason::Supervised),
            Self::Canary | Self::General => None,
        }
    }

    /// The lowest of the caller's chain. A session that opened in shadow stays there.
    pub fn of(policy: &Policy, by: &Actor, task: Option<&Labels>) -> Self {
        let delegators = task.iter().flat_map(|task| &task.delegated_by).map(|it| &it.agent);
        let contracts = delegators.chain([by]).filter_map(|it| policy.contract_of(it));
        let opened = if task.is_some_and(|it| it.shadow) { Self::Shadow } else { Self::General };
        contracts.map(|contract| contract.stage).fold(opened, Ord::min)
    }

    /// It comes last, so that a shadow's record shows what else would have refused a call.
    pub(crate) fn narrow(self, judgement: &mut Judgement) {
        let (Some(reason), Some(tier)) = (self.reason(), judgement.target.tier) else { return };
        judgement.narrow(Objection::new(self.verdict(tier), reason));
        judgement.level = judgement.level.min(Level::Propose);
        if self == Self::Replay {
            judgement.lacking.clear();
        }
        if self < Self::Supervised && tier > Tier::Read {
            // It must not join a call that was held or sent before the stage was lowered.
            judgement.values = judgement.values.take().map(|it| [b"shadow ", &*it].concat());
        }
    }
}

impl AgentConfig {
    /// `unit` is the task's number, or outside tasks the standing session's. A larger share keeps
    /// every unit of a smaller one.
    pub fn is_outside_canary(&self, unit: u64) -> bool {
        let roll = || Key::from(Digest::of(&[b"canary", &unit.to_be_bytes()])).0 >> 96;
        self.stage == Stage::Canary && roll() as f64 >= self.canary_share * 2f64.powi(32)
    }
}

/// The live agent's name, which a candidate's starts with. Their licenses are kept together, so
/// that what a candidate earns stays its own when it goes live.
pub fn family(agent: &Name) -> Name {
    agent.split_once('@').map_or_else(|| agent.clone(), |(live, _)| live.into())
}

/// Whether `named` is `NAME@VERSION` for this agent, as a candidate or live.
pub fn is_version(named: &str, agent: &str, version: &str) -> bool {
    let live = agent.split('@').next().unwrap_or(agent);
    named.split_once('@') == Some((live, version))
}
