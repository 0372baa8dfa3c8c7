//! Ambit's tools for plans: what they take and say.

use ambit_core::{
    PlanId, StopReason,
    plan::{StepKind, StepState},
};
use ambit_runtime::{
    Caller, Code, Error, Result,
    api::{ApplyPlan, MoveStep, PlanFilter, PlanText, StopPlan},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{outputs::Described, own::read};

#[derive(Clone, Copy)]
pub(super) enum PlanTool {
    Write,
    Read,
    Preflight,
    Apply,
    Step,
    Stop,
    Refer,
}

use PlanTool::*;

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn references() -> Value {
    let list = |description| json!({"type": "array", "items": text(description)});
    json!({
        "evidence": list("The id of a completed call of yours, or a fact's evidenceId."),
        "reviews": list("The id of an output."),
        "sources": list("One of your read tools."),
        "systems": list("The upstream of one of your tools."),
        "retrievalPolicies": list("The name of a fact."),
    })
}

fn plan() -> Value {
    json!({"type": "object", "required": ["intent", "steps"], "properties": {
        "intent": text("What you mean to bring about, and why."),
        "steps": {"type": "array", "items": {"type": "object", "required": ["kind", "summary"], "properties": {
            "kind": {"type": "string", "enum": StepKind::ALL},
            "summary": text("The step, in a sentence."),
            "tool": text("For execute."),
            "arguments": {"type": "object", "description": "For execute: exactly as you will send them."},
            "undoesStep": {"type": "integer",
                "description": "For roll_back: the earlier step, from 1, to take back if the plan stops."},
            "undoesCall": text("For roll_back: a completed call to take back."),
            "until": text("For wait: an RFC 3339 time."),
            "to": text("For hand_off: a person."),
            "stopReason": {"type": "string", "enum": StopReason::ALL, "description": "For stop."},
        }}},
        "limitations": {"type": "array", "items": text("What it does not cover, or you could not find out.")},
        "references": {"type": "object", "properties": references()},
        "subject": text("Whom it is about."),
        "anyOrder": {"type": "boolean", "description": "Its calls need not wait for each other."},
    }})
}

impl PlanTool {
    pub const ALL: [Self; 7] = [Write, Read, Preflight, Apply, Step, Stop, Refer];

    pub fn name(self) -> &'static str {
        match self {
            Write => "ambit_plan",
            Read => "ambit_plans",
            Preflight => "ambit_preflight",
            Apply => "ambit_apply",
            Step => "ambit_step",
            Stop => "ambit_stop_plan",
            Refer => "ambit_refer",
        }
    }

    pub fn is_of_use(self, caller: &Caller) -> bool {
        caller.may_plan() && (caller.packet().is_some() || !matches!(self, Refer))
    }

    pub fn describe(self) -> Described {
        let (id, reason) = (text("The plan."), text("Why, in your own words."));
        match self {
            Write => (
                "Records what you mean to do. Use it when several calls would each be held: people \
                 can then agree to all of them at once. Read first, and list those reads' call ids \
                 as evidence. Once the plan is approved, make its calls exactly as listed and in \
                 order, or use ambit_apply. Any other call is held as usual.",
                json!({
                    "plan": plan(),
                    "planId": text("A draft to replace or send on. Default: a new plan."),
                    "then": {"type": "string", "enum": ["keep_draft", "submit", "request_review", "discard"],
                        "description": "Default: keep_draft. Only a draft can be edited."},
                }),
                &[],
            ),
            Read => (
                "Shows how a plan stands. Without an id it lists yours, also those of an earlier \
                 attempt at your task.",
                json!({"planId": text("Default: list them.")}),
                &[],
            ),
            Preflight => (
                "Says what would block each of a plan's calls, and makes none of them.",
                json!({"planId": id}),
                &["planId"],
            ),
            Apply => (
                "Makes a plan's calls in turn, until one does not complete. On a plan that is \
                 stopping, it makes the roll-backs.",
                json!({"planId": id, "step": {"type": "integer", "description": "Only this one."}}),
                &["planId"],
            ),
            Step => (
                "Marks a step that is your own work, or a wait with no time, as done or skipped.",
                json!({"planId": id, "step": {"type": "integer", "minimum": 1},
                    "state": {"type": "string", "enum": ["done", "skipped"]}, "reason": reason}),
                &["planId", "step", "state", "reason"],
            ),
            Stop => (
                "Stops a plan that cannot or should not go on.",
                json!({"planId": id, "stopReason": {"type": "string", "enum": StopReason::ALL},
                    "reason": reason}),
                &["planId", "stopReason", "reason"],
            ),
            Refer => ("Puts on record what your session rests on.", references(), &[]),
        }
    }

    pub async fn run(self, caller: &Caller, raw: &RawValue) -> Result<Value> {
        Ok(match self {
            Write => read::<Writing>(caller, raw).await?.run(caller).await?,
            Read => match read::<Reading>(caller, raw).await?.plan_id {
                Some(id) => json!(caller.plan(id).await?),
                None => json!(caller.plans(PlanFilter::default()).await?),
            },
            Preflight => {
                let Checking { plan_id } = read(caller, raw).await?;
                json!(caller.preflight_plan(plan_id).await?)
            }
            Apply => {
                let Applying { plan_id, step } = read(caller, raw).await?;
                json!(caller.apply_plan(plan_id, ApplyPlan { step }).await?)
            }
            Step => {
                let Moving { plan_id, step, state, reason } = read(caller, raw).await?;
                json!(caller.move_step(plan_id, MoveStep { step, state, reason }).await?)
            }
            Stop => {
                let Stopping { plan_id, stop_reason, reason } = read(caller, raw).await?;
                json!(caller.stop_plan(plan_id, StopPlan { stop_reason, reason }).await?)
            }
            Refer => {
                let own = caller
                    .session_id()
                    .ok_or(Error::new(Code::Forbidden, "this takes a session"))?;
                json!(caller.add_session_references(own, read(caller, raw).await?).await?)
            }
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Then {
    #[default]
    KeepDraft,
    Submit,
    RequestReview,
    Discard,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Writing {
    plan: Option<PlanText>,
    plan_id: Option<PlanId>,
    #[serde(default)]
    then: Then,
}

impl Writing {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let plan = match (self.plan, self.plan_id) {
            (Some(text), id) => caller.write_plan(id, text).await?,
            (None, Some(id)) => caller.plan(id).await?,
            (None, None) => {
                return Err(Error::new(Code::InvalidRequest, "give `plan`, `planId` or both"));
            }
        };
        Ok(json!(match self.then {
            Then::KeepDraft => plan,
            Then::Submit => caller.submit_plan(plan.plan_id).await?,
            Then::RequestReview => caller.request_plan_review(plan.plan_id).await?,
            Then::Discard => {
                caller.discard_plan(plan.plan_id).await?;
                return Ok(json!({"message": "The draft is discarded."}));
            }
        }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Reading {
    plan_id: Option<PlanId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Checking {
    plan_id: PlanId,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Applying {
    plan_id: PlanId,
    step: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Moving {
    plan_id: PlanId,
    step: usize,
    state: StepState,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Stopping {
    plan_id: PlanId,
    stop_reason: StopReason,
    reason: String,
}
