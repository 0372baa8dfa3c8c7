//! The fourteen questions that an agent's contract answers. Each has a safe default, or an answer
//! that follows from the policy.

use serde::{Deserialize, Serialize};

use crate::{
    Actor, Name, Tier,
    config::{AgentConfig, Thresholds},
    policy::{Policy, Tool},
    words::word_list,
};

word_list! {
    pub enum Question {
        Identity, Version,
        Tasks, Data, Tools, Outputs, Reserved,
        Shapes, Citations, Confidence,
        Escalation, Failure, Monitoring, DataHandling,
    }
}

word_list! {
    pub enum Basis {
        /// The contract says so.
        Stated,
        /// It follows from the rest of the policy.
        Derived,
        Default,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Answer {
    pub question: Question,
    pub heading: String,
    pub asks: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Part {
    /// The contract's key, or what the derived answer is about.
    pub key: String,
    pub answer: String,
    pub basis: Basis,
    /// False for a statement to people, which Ambit records and does not check.
    pub enforced: bool,
}

impl Question {
    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Identity => ("Identity", "Who is it, what is it for, and who answers for it?"),
            Self::Version => {
                ("Identity", "Which model, prompt, policy and evals make this version?")
            }
            Self::Tasks => ("Scope", "Which tasks may it take, and not take?"),
            Self::Data => ("Scope", "Which data, tenants and sources may it touch?"),
            Self::Tools => ("Scope", "Which tools may it use?"),
            Self::Outputs => ("Scope", "Which kinds of output may it make?"),
            Self::Reserved => ("Scope", "What is reserved to people, or banned?"),
            Self::Shapes => ("Quality", "What shapes go in and out?"),
            Self::Citations => ("Quality", "What must it cite, and what if sources conflict?"),
            Self::Confidence => ("Quality", "Which confidence thresholds, calibrated on what?"),
            Self::Escalation => {
                ("Operation", "When does it escalate, and how soon must someone answer?")
            }
            Self::Failure => {
                ("Operation", "What happens when it is down, slow, garbled or stopped?")
            }
            Self::Monitoring => ("Operation", "What is watched?"),
            Self::DataHandling => {
                ("Operation", "How are its data kept, shared, and handled in an incident?")
            }
        }
    }

    /// What a contract lacks, if a tenant requires this answer to be stated.
    pub(crate) fn unstated(self, contract: &AgentConfig) -> Option<&'static str> {
        let (is_stated, keys) = match self {
            Self::Identity => {
                (contract.owner.is_some() && contract.purpose.is_some(), "`owner` and `purpose`")
            }
            Self::Version => (
                contract.declared_model().is_some() && contract.prompt.is_some(),
                "`model` and `prompt`",
            ),
            Self::Tasks => (
                !contract.task_types.is_empty() || contract.standing.is_some(),
                "`task_types` or `standing`",
            ),
            Self::Data => (contract.data.is_some(), "`data`"),
            Self::Tools => (!contract.tools.is_empty(), "`tools`"),
            Self::Outputs => (contract.outputs.is_some(), "`outputs`"),
            Self::Reserved => (contract.prohibited.is_some(), "`prohibited`"),
            Self::Shapes => (contract.shapes.is_some(), "`shapes`"),
            Self::Citations => (contract.citations.is_some(), "`citations`"),
            Self::Confidence => (
                contract.confidence.is_some() || !contract.thresholds.is_empty(),
                "`thresholds` or `confidence`",
            ),
            Self::Escalation => {
                (contract.escalation.answer_within.is_some(), "`escalation.answer_within`")
            }
            Self::Failure => (contract.on_failure.fallback.is_some(), "`on_failure.fallback`"),
            Self::Monitoring => (contract.monitoring.is_some(), "`monitoring`"),
            Self::DataHandling => (contract.data_handling.is_some(), "`data_handling`"),
        };
        (!is_stated).then_some(keys)
    }
}

/// `version` is the policy's.
pub fn answers(policy: &Policy, version: u64, name: &Name, contract: &AgentConfig) -> Vec<Answer> {
    let granted: Vec<_> = policy.granted_tools(&Actor::Agent(name.clone())).collect();
    let answer = |question: &Question| {
        let (heading, asks) = question.wording();
        let parts = parts(*question, policy, version, contract, &granted);
        Answer { question: *question, heading: heading.into(), asks: asks.into(), parts }
    };
    Question::ALL.iter().map(answer).collect()
}

fn parts(
    question: Question,
    policy: &Policy,
    version: u64,
    contract: &AgentConfig,
    granted: &[&Tool],
) -> Vec<Part> {
    let (usual, bar) = (AgentConfig::default(), &policy.licenses);
    let actions = || granted.iter().flat_map(|tool| tool.actions());
    let of_tier =
        |tier| listed(actions().filter(|action| action.tier == tier).map(|action| &action.name));
    match question {
        Question::Identity => vec![
            said("purpose", contract.purpose.as_ref(), "not stated"),
            said("owner", contract.owner.as_ref(), "the tenant's owners"),
            said(
                "adapter",
                contract.adapter.as_ref(),
                "any MCP or REST client that holds its token",
            ),
        ],
        Question::Version => vec![
            enforced("version", unless_usual(&contract.version, &usual.version), &usual.version),
            said("model", contract.declared_model(), "not declared"),
            enforced("models", stated_list(&contract.models), "none through Ambit"),
            Part {
                enforced: contract.pinned_prompt().is_some(),
                ..said("prompt", contract.prompt.as_ref(), "not declared")
            },
            enforced("stage", unless_usual(&contract.stage, &usual.stage), usual.stage),
            derived("policy", format!("version {version}")),
            derived(
                "evals",
                format!(
                    "acting alone takes a run or a supervised record under 14 days old with {}",
                    bar.in_words()
                ),
            ),
        ],
        Question::Tasks => vec![
            enforced("task_types", stated_list(&contract.task_types), "none"),
            enforced("queues", stated_list(&contract.queues), "those of its task types"),
            enforced(
                "capacity",
                contract.capacity,
                format!("{} tasks at a time", crate::task::USUAL_CAPACITY),
            ),
            enforced("delegates", stated_list(&contract.delegates), "none"),
            enforced(
                "standing",
                contract.standing,
                if contract.is_standing() {
                    "it works outside tasks"
                } else {
                    "it works only on tasks"
                },
            ),
        ],
        Question::Data => {
            let mut upstreams: Vec<_> = granted
                .iter()
                .map(|tool| &tool.upstream)
                .chain(contract.resources.keys())
                .collect();
            upstreams.sort();
            upstreams.dedup();
            let resources = contract.resources.values().flatten().cloned().collect::<Vec<_>>();
            vec![
                enforced("data", contract.data.as_ref().map(listed), "no classified data"),
                enforced("fact_groups", stated_list(&contract.fact_groups), "none"),
                enforced("resources", stated_list(&resources), "none"),
                enforced("memory.read", stated_list(&contract.memory.read), "none"),
                enforced("memory.write", stated_list(&contract.memory.write), "none"),
                derived("tenant", format!("{} only", policy.tenant)),
                derived("sources", listed(upstreams)),
            ]
        }
        Question::Tools => vec![
            enforced("tools", stated_list(&contract.tools), "none"),
            enforced("actions", contract.actions.as_ref().map(listed), "every action of its tools"),
            enforced("prompts", stated_list(&contract.prompts), "none"),
            enforced("provider_tools", stated_list(&contract.provider_tools), "none"),
            enforced("local_tools", stated_list(&contract.local_tools), "none"),
            enforced("level", unless_usual(&contract.level, &usual.level), usual.level),
            enforced("budget", unless_usual(&contract.budget, &usual.budget), usual.budget),
        ],
        Question::Outputs => vec![enforced(
            "outputs",
            contract.outputs.as_ref().map(listed),
            "those of its task types, and none outside a task",
        )],
        Question::Reserved => vec![
            enforced(
                "prohibited",
                contract.prohibited.as_ref().map(listed),
                "whatever is not granted is refused",
            ),
            derived("handed over", of_tier(Tier::Irreversible)),
            derived("never", "approving, lifting, submitting evals or changing the policy".into()),
        ],
        Question::Shapes => vec![
            derived("arguments", "they must fit each tool's pinned schema".into()),
            derived("outputs", "each must fit its type's schema and checks".into()),
            said("shapes", contract.shapes.as_ref(), "nothing further"),
        ],
        Question::Citations => vec![
            derived(
                "grounding",
                "an output cites evidence for its figures, unless its type makes that optional; \
                 sources that a check finds in conflict put it before a person"
                    .into(),
            ),
            said("citations", contract.citations.as_ref(), "nothing further"),
        ],
        Question::Confidence => {
            let shown = |bar: &Thresholds| {
                format!(
                    "C2 from {}, C3 from {}, C4 from {} once calibrated",
                    bar.low, bar.threshold, bar.high
                )
            };
            let stated =
                contract.thresholds.iter().map(|(kind, bar)| format!("{kind}: {}", shown(bar)));
            vec![
                enforced(
                    "thresholds",
                    stated_list(&stated.collect::<Vec<_>>()),
                    shown(&Thresholds::default()),
                ),
                said("confidence", contract.confidence.as_ref(), "nothing further"),
            ]
        }
        Question::Escalation => vec![
            derived("always held", of_tier(Tier::External)),
            said(
                "escalation.when",
                contract.escalation.when.as_ref(),
                "whenever tier, level or a rule holds a call",
            ),
            enforced(
                "escalation.answer_within",
                contract.escalation.answer_within,
                policy.holds.expire_after,
            ),
        ],
        Question::Failure => vec![
            derived("down", "its holds stand until their deadline, and its session expires".into()),
            derived("slow", format!("its session ends after {}", contract.budget.expires_in)),
            enforced(
                "on_failure.garbled_calls",
                contract
                    .on_failure
                    .garbled_calls
                    .map(|count| format!("{count} in a row quarantine it")),
                "each is refused",
            ),
            derived(
                "stopped",
                "calls are refused, holds wait, and effects already sent are followed".into(),
            ),
            said(
                "on_failure.fallback",
                contract.on_failure.fallback.as_ref(),
                "its work waits for a person",
            ),
        ],
        Question::Monitoring => vec![
            derived("ledger", "every call, refusal, hold and outcome".into()),
            said("monitoring", contract.monitoring.as_ref(), "nothing further"),
        ],
        Question::DataHandling => vec![
            derived(
                "vault",
                "arguments and effects' results are kept encrypted; reads leave a digest".into(),
            ),
            said(
                "data_handling",
                contract.data_handling.as_ref(),
                "shared only with its upstreams; in an incident, stop it",
            ),
        ],
    }
}

fn enforced(key: &str, stated: Option<impl ToString>, default: impl ToString) -> Part {
    let basis = if stated.is_some() { Basis::Stated } else { Basis::Default };
    let answer = stated.map_or_else(|| default.to_string(), |stated| stated.to_string());
    Part { key: key.into(), answer, basis, enforced: true }
}

fn said(key: &str, stated: Option<impl ToString>, default: &str) -> Part {
    Part { enforced: false, ..enforced(key, stated, default) }
}

fn derived(key: &str, answer: String) -> Part {
    Part { key: key.into(), answer, basis: Basis::Derived, enforced: true }
}

fn unless_usual<'a, T: PartialEq>(value: &'a T, usual: &T) -> Option<&'a T> {
    (value != usual).then_some(value)
}

fn stated_list<T: AsRef<str>>(items: &[T]) -> Option<String> {
    (!items.is_empty()).then(|| listed(items))
}

fn listed<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
