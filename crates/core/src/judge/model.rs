//! Judging a request to a model: grant, prompt, tools, and whether its cost has a bound.

use super::{Attempt, Judgement, Objection, Offence, Situation, invalid};
use crate::{
    Actor, Level, Reason, Tier, Verdict,
    config::{AgentConfig, Content, ModelConfig},
    limit::Charge,
    model::{Allowance, Inference, Inquiry, PINNED, Reservation, Spend, Unit, WorstCase},
    packet::Packet,
    pattern,
    policy::Policy,
};

/// Ambit's own tools start so.
const OWN_TOOLS: &str = "ambit_";

/// The caller, and the agents that handed it this work.
struct Chain<'a> {
    policy: &'a Policy,
    by: &'a Actor,
    packet: Option<&'a Packet>,
}

pub(super) fn judge(
    judgement: &mut Judgement,
    policy: &Policy,
    attempt: Attempt<'_>,
    situation: &Situation<'_>,
) -> Result<(), Objection> {
    let chain = Chain { policy, by: attempt.by, packet: situation.packet };
    let granted = policy.allowed_models(chain.by, chain.packet);
    let found = policy.config.models.get_key_value(attempt.name);
    let (name, model) = found.filter(|(name, _)| granted.contains(name)).ok_or_else(|| {
        let granted: Vec<&str> = granted.iter().map(|name| &***name).collect();
        not_granted(match granted.as_slice() {
            [] => "the caller may use no model".into(),
            all => format!("the models that the caller may use are {}", all.join(", ")),
        })
    })?;
    judgement.target.upstream = Some(model.provider.clone());
    (judgement.target.action, judgement.target.tier) = (Some(name.clone()), Some(Tier::Read));

    let inquiry: Inquiry = serde_json::from_str(attempt.arguments)
        .map_err(|error| invalid(format!("this is not a request to a model: {error}")))?;
    let api = policy.config.providers.get(&model.provider).map(|provider| provider.api);
    if let Some(api) = api.filter(|api| *api != inquiry.format.api()) {
        return Err(invalid(format!("{name} is reached through the `{api}` API")));
    }
    let prompt = format!("{PINNED}{}", inquiry.prompt);
    let pinned = policy.contract_of(chain.by).and_then(AgentConfig::pinned_prompt);
    if pinned.is_some_and(|pinned| pinned != prompt) {
        judgement.offence = Some(Offence::PromptChanged);
        return Err(Objection::denial(Reason::PromptChanged).because(format!("it is {prompt}")));
    }

    let is_ungranted = |kind: &&String| !chain.all_name(kind, |it| &it.provider_tools);
    if let Some(kind) = inquiry.provider_tools.iter().find(is_ungranted) {
        return Err(not_granted(format!("the provider would run `{kind:.64}` itself")));
    }
    let is_removed = |tool: &&String| !chain.may_show(tool, judgement.level);
    let removed_tools: std::collections::BTreeSet<_> =
        inquiry.tools.iter().filter(is_removed).cloned().collect();
    if let Some(tool) = inquiry.chosen_tools.intersection(&removed_tools).next() {
        return Err(not_granted(format!("the request chooses the tool `{tool:.64}`")));
    }
    let limits = chain.limits();
    if let Some(why) = lack_of_bound(&inquiry, model, chain.bounds(&limits)) {
        return Err(Objection::denial(Reason::UnboundedCost).because(why));
    }

    // A model says nothing that its session had not been given, unless it can look things up.
    judgement.content =
        if inquiry.provider_tools.is_empty() { Content::Trusted } else { Content::Untrusted };
    let counted = Some(inquiry.input_tokens).filter(|_| inquiry.uncounted.is_none());
    let input = counted.into_iter().chain(model.max_input_tokens).min();
    let worst_case = WorstCase {
        input: input.unwrap_or(inquiry.input_tokens),
        choices: inquiry.choices,
        asked: inquiry.max_output_tokens,
        ceiling: model.max_output_tokens,
        prices: model.usd_per_million,
    };
    let in_dollars = limits.iter().filter(|(unit, _)| *unit == Unit::Usd);
    let reservation = Reservation {
        spend: Spend::default(),
        cap: None,
        prompt: (situation.key)("prompt", &[prompt.as_bytes()]),
        tools_removed: removed_tools.len(),
        usd_limits: in_dollars.map(|(_, charge)| charge.key).collect(),
    };
    let inference = Inference { worst_case, removed_tools, limits, reservation, exhaustion: None };
    judgement.inference = Some(Box::new(inference));
    Ok(())
}

fn not_granted(detail: String) -> Objection {
    Objection::denial(Reason::NotGranted).because(detail)
}

fn lack_of_bound(inquiry: &Inquiry, model: &ModelConfig, bounds: Allowance) -> Option<String> {
    let counts_money = bounds.usd.is_some();
    if counts_money && model.usd_per_million.is_none() {
        return Some("the model has no `usd_per_million`".into());
    }
    let extra = inquiry.provider_tools.first().or(inquiry.surcharge.as_ref());
    if let Some(extra) = extra.filter(|_| bounds != Allowance::UNBOUNDED) {
        return Some(format!("`{extra:.64}` can use more than the cap and prices say"));
    }
    let input_counts =
        bounds.tokens.is_some() || counts_money && !model.usd_per_million?.are_zero();
    let uncounted =
        inquiry.uncounted.as_ref().filter(|_| input_counts && model.max_input_tokens.is_none())?;
    Some(format!(
        "the input of `{uncounted:.64}` cannot be counted, and the model has no `max_input_tokens`"
    ))
}

impl<'a> Chain<'a> {
    fn members(&self) -> impl Iterator<Item = &'a Actor> + use<'a> {
        let above = self.packet.into_iter().flat_map(|packet| &packet.labels.delegated_by);
        std::iter::once(self.by).chain(above.map(|member| &member.agent))
    }

    fn all_name(&self, name: &str, list: fn(&AgentConfig) -> &Vec<String>) -> bool {
        let names = |contract| list(contract).iter().any(|it| pattern::matches(it, name));
        self.members().all(|member| self.policy.contract_of(member).is_some_and(names))
    }

    /// `local_tools` never brings back a tool that the policy lists or a contract prohibits.
    fn may_show(&self, offered: &str, level: Level) -> bool {
        let Self { policy, by, packet } = *self;
        // As MCP clients name a server's tools.
        let unprefixed = offered.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
        let name = unprefixed.map_or(offered, |(_, name)| name);
        let mut agents = self.members().filter_map(|member| policy.agent(member.name()));
        let Some(tool) = policy.tool(name) else {
            return name.starts_with(OWN_TOOLS)
                || self.all_name(offered, |it| &it.local_tools)
                    && !agents.any(|agent| agent.is_prohibited(name));
        };
        let agents: Vec<_> = agents.collect();
        policy.granted_tool(by, name).is_some()
            && policy.is_offered(tool, by, packet)
            && tool.actions().any(|action| {
                action.tier.verdict_at(level) != Verdict::Deny
                    && agents.iter().all(|agent| agent.may(action))
            })
    }

    /// What is delegated counts against the delegator's limits too.
    fn limits(&self) -> Vec<(Unit, Charge)> {
        let mut charges = Vec::new();
        for limit in &self.policy.config.spend_limits {
            charges.extend(self.members().flat_map(|member| limit.charges(member.name())));
        }
        let mut seen = std::collections::BTreeSet::new();
        charges.retain(|(_, charge)| seen.insert(charge.key));
        charges
    }

    fn bounds(&self, limits: &[(Unit, Charge)]) -> Allowance {
        let task_type = self.packet.map(|packet| &*packet.labels.task_type);
        let budgets = self.members().map(|member| self.policy.allowance(member.name(), task_type));
        let limits = limits.iter().map(|(unit, charge)| Allowance::of(*unit, charge.max));
        let pinned = self.packet.map(|packet| packet.budget.models).unwrap_or_default();
        budgets.chain(limits).fold(pinned, Allowance::within)
    }
}
