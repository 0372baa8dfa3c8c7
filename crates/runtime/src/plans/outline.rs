//! Checks what an author has written, and works out the exact calls that it lists.

use std::sync::Arc;

use ambit_core::{
    CallId, Key, Reason, Status, Verdict,
    admit::plan::Outline,
    json::Document,
    judge::{self, Attempt, Looked, Operation},
    near,
    plan::{Listed, PlanStep, References, StepKind, StepState},
    policy::{Policy, Tool},
};
use serde_json::value::RawValue;

use crate::{
    Caller, Code, Error, Result,
    api::{PlanText, StepText},
    blocking,
    tasks::checked_text,
    tenant::Snapshot,
};

const MAX_PLAN_BYTES: usize = 256 << 10;
const MAX_TEXT_BYTES: usize = 8 << 10;
const MOST_STEPS: usize = 200;

fn in_step(number: usize) -> impl Fn(Error) -> Error {
    move |error| Error { message: format!("step {number}: {}", error.message), ..error }
}

fn check_words(text: &PlanText) -> Result<()> {
    if serde_json::to_vec(text).map_err(Error::setup)?.len() > MAX_PLAN_BYTES {
        return Err(Error::new(Code::TooLarge, "a plan may be at most 256 KiB"));
    }
    if !(1..=MOST_STEPS).contains(&text.steps.len()) {
        return Err(Error::invalid(format!("a plan has from 1 to {MOST_STEPS} steps")));
    }
    checked_text("the intent", &text.intent, MAX_TEXT_BYTES)?;
    for words in text.limitations.iter().chain(&text.subject) {
        checked_text("a limitation or subject", words, MAX_TEXT_BYTES)?;
    }
    text.steps.iter().zip(1..).try_for_each(|(step, at)| check_step(step).map_err(in_step(at)))
}

/// A key that its kind does not read would be shown to an approver, and then ignored.
fn check_step(step: &StepText) -> Result<()> {
    use StepKind::{Execute, HandOff, RollBack, Stop, Wait};
    checked_text("its summary", &step.summary, MAX_TEXT_BYTES)?;
    let kind = step.kind;
    let keys: [(&str, bool, &[StepKind], bool); 7] = [
        ("tool", step.tool.is_some(), &[Execute, RollBack], kind == Execute),
        ("arguments", step.arguments.is_some(), &[Execute, RollBack], false),
        ("undoesStep", step.undoes_step.is_some(), &[RollBack], false),
        ("undoesCall", step.undoes_call.is_some(), &[RollBack], false),
        ("until", step.until.is_some(), &[Wait], false),
        ("to", step.to.is_some(), &[HandOff], kind == HandOff),
        ("stopReason", step.stop_reason.is_some(), &[Stop], kind == Stop),
    ];
    for (key, is_given, kinds, is_needed) in keys {
        if is_given && !kinds.contains(&kind) {
            return Err(Error::invalid(format!("`{kind}` takes no `{key}`")));
        }
        if is_needed && !is_given {
            return Err(Error::invalid(format!("`{kind}` needs `{key}`")));
        }
    }
    if kind == RollBack && step.undoes_step.is_some() == step.undoes_call.is_some() {
        return Err(Error::invalid("`roll_back` needs one of `undoesStep` and `undoesCall`"));
    }
    Ok(())
}

const NOT_ITS_OWN: &str = "a roll-back's tool and arguments are the ones that the policy declares";

fn undo_of<'p>(policy: &'p Policy, tool: Option<&str>, step: &StepText) -> Result<&'p Tool> {
    let undo = tool.and_then(|tool| policy.tool(&policy.tool(tool)?.config.undo.as_ref()?.tool));
    match undo {
        None => Err(Error::invalid("the tool that it would take back declares no `undo`")),
        Some(undo) if step.tool.as_ref().is_some_and(|named| *named != undo.name) => {
            Err(Error::invalid(NOT_ITS_OWN))
        }
        Some(undo) => Ok(undo),
    }
}

/// In these, the caller is the plan's author.
impl Caller {
    pub(super) async fn outline(
        &self,
        snapshot: &Arc<Snapshot>,
        mut text: PlanText,
    ) -> Result<Outline> {
        check_words(&text)?;
        for (step, number) in text.steps.iter_mut().zip(1..) {
            if let Some(call) = step.undoes_call {
                self.fill_undo(&snapshot.policy, step, call).await.map_err(in_step(number))?;
                text.references.add(References { evidence: vec![call], ..References::default() });
            }
        }
        let (mut references, evidence) = self.checked_references(text.references.clone()).await?;
        let (author, snapshot) = (self.clone(), Arc::clone(snapshot));
        blocking(move || {
            let (mut steps, mut subjects) = (Vec::new(), Vec::new());
            for (step, number) in text.steps.iter().zip(1..) {
                let step = author.step(&snapshot, step, &steps, &mut subjects);
                steps.push(step.map_err(in_step(number))?);
            }
            let calls = steps.iter().filter_map(|step| step.listed.as_ref());
            let systems = calls.filter_map(|listed| listed.target.upstream.clone()).collect();
            references.add(References { systems, ..References::default() });
            let named =
                author.packet().map(|it| &it.matter.subject).into_iter().chain(&text.subject);
            subjects.extend(named.map(|subject| author.tenant.subject_key(subject)));
            subjects.sort_unstable();
            subjects.dedup();
            let (any_order, text) = (text.any_order, author.tenant.seal_json(&text)?);
            Ok(Outline { text, steps, any_order, references, evidence, subjects })
        })
        .await
    }

    /// The undo of a call that has completed is exact, and so can be approved with the plan.
    async fn fill_undo(&self, policy: &Policy, step: &mut StepText, id: CallId) -> Result<()> {
        let call = self.tenant.call(id).await.ok().filter(|call| {
            call.status == Status::Completed
                && (self.viewer().sees_content(call) || self.viewer().made_on_this_task(call))
        });
        let call =
            call.ok_or_else(|| Error::invalid(format!("{id} is no completed call of yours")))?;
        let tool = undo_of(policy, call.asked.target.tool.as_deref(), step)?;
        let arguments = self.undo_arguments(policy, &call).await?;
        if step.arguments.as_ref().is_some_and(|given| given.get() != arguments.get()) {
            return Err(Error::invalid(NOT_ITS_OWN));
        }
        (step.tool, step.arguments) = (Some(tool.name.clone()), Some(arguments));
        Ok(())
    }

    fn step(
        &self,
        snapshot: &Snapshot,
        text: &StepText,
        earlier: &[PlanStep],
        subjects: &mut Vec<Key>,
    ) -> Result<PlanStep> {
        let policy = &snapshot.policy;
        if text.to.as_ref().is_some_and(|to| !policy.config.people.contains_key(to)) {
            return Err(Error::invalid("`to` is not one of the tenant's people"));
        }
        if text.until.is_some_and(|until| until > crate::now() + policy.plans.config.expire_after) {
            let most = policy.plans.config.expire_after;
            return Err(Error::invalid(format!("a plan has {most} to run, and `until` is later")));
        }
        let listed = match (text.undoes_step, &text.tool) {
            (Some(undoes), _) => Some(self.listed_undo(policy, text, undoes, earlier)?),
            (None, Some(tool)) => Some(self.listed(snapshot, tool, text.arguments(), subjects)?),
            (None, None) => None,
        };
        Ok(PlanStep {
            number: earlier.len() + 1,
            kind: text.kind,
            state: StepState::Pending,
            listed,
            undoes: text.undoes_step,
            until: text.until,
            to: text.to.clone(),
            stop_reason: text.stop_reason,
            call: None,
            findings: Vec::new(),
            note: None,
        })
    }

    /// Refuses a call that could never run. Rules and limits are left for when its turn comes.
    fn listed(
        &self,
        snapshot: &Snapshot,
        name: &str,
        arguments: &RawValue,
        subjects: &mut Vec<Key>,
    ) -> Result<Listed> {
        use Reason::{AboveLevel, DefinitionChanged, InvalidArguments, NotGranted, OutOfScope};
        let (policy, arguments) = (&snapshot.policy, arguments.get());
        let attempt = Attempt { by: self.actor(), operation: Operation::Tool, name, arguments };
        let judgement = self.in_situation(&Looked::new(), crate::now(), |situation| {
            judge::judge(policy, attempt, |tool| snapshot.is_as_pinned(tool), situation)
        });
        let is_hopeless = |reason| {
            matches!(
                reason,
                NotGranted | AboveLevel | InvalidArguments | DefinitionChanged | OutOfScope
            )
        };
        if let Some(objection) = judgement.objection.as_ref().filter(|it| is_hopeless(it.reason)) {
            let shown = self.shown_tools(policy).into_iter().map(|tool| &tool.name);
            let more = match &objection.detail {
                Some(detail) => format!(": {detail}"),
                None if objection.reason == NotGranted => near::hint(name, shown),
                None => String::new(),
            };
            return Err(Error::invalid(format!("{}{more}", objection.reason.meaning())));
        }
        let Some(definition) = judgement.definition.filter(|_| judgement.target.is_effect()) else {
            let why =
                "`execute` is for what changes something; make a read, and cite it as evidence";
            return Err(Error::invalid(why));
        };
        subjects.extend(judgement.subject);
        let values = Document::parse(arguments).map_err(Error::setup)?.canonical();
        Ok(Listed {
            target: judgement.target,
            definition,
            key: Some(self.repeat_key(name, &values)),
        })
    }

    fn listed_undo(
        &self,
        policy: &Policy,
        text: &StepText,
        undoes: usize,
        earlier: &[PlanStep],
    ) -> Result<Listed> {
        let undone = earlier.iter().find(|it| it.number == undoes && it.kind == StepKind::Execute);
        let Some(undone) = undone.and_then(|step| step.listed.as_ref()) else {
            return Err(Error::invalid(
                "`undoesStep` must be an earlier `execute` step, counted from 1",
            ));
        };
        if earlier.iter().any(|step| step.undoes == Some(undoes)) {
            return Err(Error::invalid(format!("step {undoes} has a roll-back already")));
        }
        if text.arguments.is_some() {
            return Err(Error::invalid(NOT_ITS_OWN));
        }
        let tool = undo_of(policy, undone.target.tool.as_deref(), text)?;
        let level = policy.level(self.actor(), self.packet());
        let is_granted = self.shown_tools(policy).iter().any(|shown| shown.name == tool.name);
        let action =
            tool.actions().find(|it| is_granted && it.tier.verdict_at(level) != Verdict::Deny);
        let action =
            action.ok_or_else(|| Error::invalid("its undo is not among the granted tools"))?;
        Ok(Listed { target: tool.target(action), definition: tool.definition.digest(), key: None })
    }
}

impl StepText {
    pub(super) fn arguments(&self) -> &RawValue {
        self.arguments.as_deref().unwrap_or(ambit_mcp::empty_object())
    }
}
