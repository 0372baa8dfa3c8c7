//! Tokens and money: how much is used, and how much is allowed.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Amount, Digest,
    config::{Budget, Per, SpendLimitConfig, TaskBudget},
    limit::Charge,
    pattern,
    words::word_list,
};

word_list! {
    pub enum Unit { Tokens, Usd }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    pub tokens: u64,
    /// An exact decimal.
    #[schema(value_type = String)]
    pub usd: Amount,
}

impl Spend {
    pub fn plus(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_add(other.tokens), usd: self.usd.plus(other.usd) }
    }

    pub fn minus(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_sub(other.tokens), usd: self.usd.minus(other.usd) }
    }

    pub fn of(self, unit: Unit) -> Amount {
        match unit {
            Unit::Tokens => self.tokens.into(),
            Unit::Usd => self.usd,
        }
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens and ${}", self.tokens, self.usd)
    }
}

/// What is absent has no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Allowance {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// An exact decimal.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub usd: Option<Amount>,
}

impl Allowance {
    pub const UNBOUNDED: Self = Self { tokens: None, usd: None };

    pub fn of(unit: Unit, amount: Amount) -> Self {
        match unit {
            Unit::Tokens => Self { tokens: Some(amount.whole()), usd: None },
            Unit::Usd => Self { tokens: None, usd: Some(amount) },
        }
    }

    /// What both allow.
    pub fn within(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.into_iter().chain(other.tokens).min(),
            usd: self.usd.into_iter().chain(other.usd).min(),
        }
    }

    pub fn after(self, used: Spend) -> Self {
        Self {
            tokens: self.tokens.map(|tokens| tokens.saturating_sub(used.tokens)),
            usd: self.usd.map(|usd| usd.minus(used.usd)),
        }
    }

    pub fn exceeded_by(self, spend: Spend) -> Option<Unit> {
        let tokens = self.tokens.filter(|most| spend.tokens > *most).map(|_| Unit::Tokens);
        tokens.or(self.usd.filter(|most| spend.usd > *most).map(|_| Unit::Usd))
    }

    /// None if it has no bound.
    pub fn in_words(self) -> Option<String> {
        let tokens = self.tokens.map(|tokens| format!("{tokens} tokens"));
        let parts = tokens.into_iter().chain(self.usd.map(|usd| format!("${usd}")));
        parts.reduce(|first, second| format!("{first} and {second}"))
    }
}

impl From<Budget> for Allowance {
    fn from(Budget { tokens, usd, .. }: Budget) -> Self {
        Self { tokens, usd }
    }
}

impl From<TaskBudget> for Allowance {
    fn from(TaskBudget { tokens, usd, .. }: TaskBudget) -> Self {
        Self { tokens, usd }
    }
}

impl SpendLimitConfig {
    pub fn covers(&self, agent: &str) -> bool {
        self.agents.as_ref().is_none_or(|all| all.iter().any(|it| pattern::matches(it, agent)))
    }

    /// One of no amount for each unit that it bounds, if it covers the agent.
    pub fn charges(&self, agent: &str) -> impl Iterator<Item = (Unit, Charge)> {
        let holder = if self.per == Per::Agent { agent } else { "" };
        let bounds = [(Unit::Tokens, self.tokens.map(Amount::from)), (Unit::Usd, self.usd)];
        bounds.into_iter().filter_map(move |(unit, max)| {
            let max = max.filter(|_| self.covers(agent))?;
            let name = format!("spend {unit} {} {holder}", self.name);
            let (limit, key) = (self.name.clone(), Digest::of(&[name.as_bytes()]).into());
            Some((unit, Charge { limit, key, amount: Amount::default(), max, window: self.window }))
        })
    }
}
