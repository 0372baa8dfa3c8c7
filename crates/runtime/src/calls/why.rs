//! A call explained from its ledger entries: each layer's say, then what happened.

use ambit_core::{
    CallId, Reason, Status, Verdict,
    admit::Refusal,
    call::Call,
    event::{Asked, Cause, Ended, Entry, Event},
    license::Leave,
};
use ambit_store::Unavailable;

use super::view::OVERSEERS;
use crate::{
    Caller, Result,
    api::{Layer, LayerOutcome, Moment, Why},
    tenant::Records,
};

impl Caller {
    pub async fn why(&self, id: CallId) -> Result<Why> {
        self.require_to_read("call.why", OVERSEERS).await?;
        self.tenant.settle_down().await;
        let viewer = self.viewer();
        let explained = self.tenant.read(move |records| {
            let entries = records.rows.thread(id.seq)?;
            let Some(call) = Call::from_entries(&entries).filter(|call| call.id() == id) else {
                return Ok(None);
            };
            let with_notes = viewer.sees_content(&call);
            let history =
                entries.iter().filter_map(|entry| moment(records, entry, with_notes).transpose());
            let history = history.collect::<Result<_, _>>()?;
            Ok(Some(Why {
                call: viewer.view(records, &call, true)?,
                layers: layers(&call.asked),
                history,
            }))
        });
        Ok(explained.await?.ok_or(Refusal::NoSuch("call"))?)
    }
}

pub(super) fn layers(asked: &Asked) -> Vec<Layer> {
    use Reason::*;
    let (target, by, level) = (&asked.target, asked.by.name(), asked.level);
    let table = target.tier.map(|tier| (tier, tier.verdict_at(level)));
    let by_table = table.map_or(String::new(), |(tier, verdict)| {
        format!("`{tier}` at level `{level}` gives {}", verdict.to_string().replace('_', " "))
    });
    let license = match asked.leave {
        Some(Leave::License) => "a passing eval run licenses this action",
        Some(Leave::Record) => "a supervised record licenses this action",
        Some(Leave::Waiver) => "no license: an owner's waiver stands in for one",
        None => "none is needed",
    };
    let session =
        asked.session.map_or("none applies".into(), |session| format!("charged to {session}"));
    let granted = format!("granted to {by} by policy version {}", asked.policy);
    let all: [(&str, &[Reason], String); 11] = [
        (
            "stops",
            &[FleetStopped, AgentPaused, AgentQuarantined, AgentDeclined, Stopped],
            "none covers it".into(),
        ),
        ("session", &[SessionEnded], "it is running, or none is needed".into()),
        ("grant", &[NotGranted, OutOfScope], granted),
        (
            "definition",
            &[DefinitionChanged, PromptChanged],
            "not known to differ from the pinned one".into(),
        ),
        ("arguments", &[InvalidArguments], "they fit the schema".into()),
        ("level", &[AboveLevel, NeedsApproval, PersonOnly], by_table.clone()),
        ("rules", &[Rule, RuleError, MissingFacts], "none stands in the way".into()),
        (
            "review",
            &[OutputNotAccepted, OutputOutdated, LowConfidence, Unwatched, SteppedIn],
            match asked.outputs.as_slice() {
                [] => "it relies on no output".into(),
                all => all.iter().fold("it relies on".into(), |text, id| format!("{text} {id}")),
            },
        ),
        (
            "limits",
            &[Duplicate, LimitReached],
            if asked.once.is_some() || !asked.limits.is_empty() {
                "it fits them"
            } else {
                "none is in the way"
            }
            .into(),
        ),
        ("budget", &[BudgetExhausted, UnboundedCost, LoopDetected], session),
        (
            "license",
            &[NoEvalRun, EvalFailing, EvalStale, Demoted, NotLive, Shadow, Supervised],
            license.into(),
        ),
    ];
    let mut denied = false;
    let plan = asked.planned.as_ref().map(|it| {
        let approval =
            match it.approved_by.iter().map(|name| &**name).collect::<Vec<_>>().join(", ") {
                nobody if nobody.is_empty() => {
                    "no approval of the plan stands in for a hold".into()
                }
                people => format!("{people} approved it with the plan"),
            };
        (
            "plan",
            &[Preflight][..],
            format!("step {} of {} passed its preflight; {approval}", it.step, it.plan),
        )
    });
    let layers = all.into_iter().chain(plan).map(|(name, reasons, passed)| {
        let decisive = asked.cause.reason.is_some_and(|reason| reasons.contains(&reason));
        let holds_too =
            name == "level" && table.is_some_and(|(_, verdict)| verdict != Verdict::Run);
        let (outcome, detail) = match (denied, decisive, asked.status) {
            (true, ..) => (LayerOutcome::NotReached, String::new()),
            (_, true, status) => {
                denied = status == Status::Denied;
                let detail = if name == "level" { by_table.clone() } else { because(&asked.cause) };
                (if denied { LayerOutcome::Denied } else { LayerOutcome::Held }, detail)
            }
            _ if holds_too => (LayerOutcome::Held, passed),
            _ => (LayerOutcome::Passed, passed),
        };
        Layer { name: name.into(), outcome, detail }
    });
    layers.collect()
}

fn because(cause: &Cause) -> String {
    let Some(reason) = cause.reason else { return String::new() };
    let culprit =
        cause.rule.as_ref().map(ToString::to_string).or(cause.stop.map(|stop| stop.to_string()));
    format!(
        "{reason}: {}{}",
        reason.meaning(),
        culprit.map(|name| format!(" ({name})")).unwrap_or_default()
    )
}

fn moment(
    records: &mut Records<'_, '_>,
    entry: &Entry,
    with_notes: bool,
) -> Result<Option<Moment>, Unavailable> {
    let mut caused = |lead: String, cause: &Cause| {
        let note = records.note(entry.seq, cause.note.filter(|_| with_notes))?;
        let parts = [Some(lead), Some(because(cause)).filter(|why| !why.is_empty()), note];
        Ok::<_, Unavailable>(parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    };
    let ending = |ended: &Ended| match (&ended.by, ended.via) {
        (Some(by), Some(via)) => format!("{} by {by} with {via}", ended.status),
        _ => match &ended.metered {
            Some(it) if it.estimated => {
                format!("{}, charged an estimated {}", ended.status, it.spend)
            }
            Some(it) => format!("{}, charged {}", ended.status, it.spend),
            None => ended.status.to_string(),
        },
    };
    let (kind, detail) = match &entry.event {
        Event::Asked(asked) => (
            "asked",
            caused(format!("by {} with {}: {}", asked.by, asked.via, asked.status), &asked.cause)?,
        ),
        Event::Joined { via, .. } => ("joined", format!("a repeat, with {via}")),
        Event::Approved { by, via, .. } => ("approved", format!("by {by} with {via}")),
        Event::Released(released) => {
            let taker = released
                .taken_by
                .as_ref()
                .map(|person| format!(", as the act of {person}"))
                .unwrap_or_default();
            (
                "released",
                format!(
                    "judged again under policy version {}: {}{taker}",
                    released.policy, released.status
                ),
            )
        }
        Event::Questioned { .. } => ("questioned", "the upstream asked for input".into()),
        Event::Answered { via, .. } => ("answered", format!("with {via}")),
        Event::Cancelling { via, .. } => ("cancelling", format!("asked for with {via}")),
        Event::Ended(ended) => ("ended", caused(ending(ended), &ended.cause)?),
        Event::Late(ended) => (
            "late",
            caused(
                format!("after it was given up, its node reported: {}", ending(ended)),
                &ended.cause,
            )?,
        ),
        Event::Quarantined { stop, .. } => {
            ("quarantined", format!("{} now covers the agent", stop.stop))
        }
        Event::LicenseLost { cause, .. } => ("license lost", cause.meaning().into()),
        Event::LookedAfter { evidence, .. } => (
            "looked after",
            evidence.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        ),
        Event::Reported { by, note, .. } => (
            "reported",
            caused(
                format!("{by} found an instruction in its result"),
                &Cause { note: Some(*note), ..Cause::default() },
            )?,
        ),
        Event::Drawn(draw) if draw.drawn => ("drawn", "for review afterwards".into()),
        Event::Reviewed(it) => ("reviewed", format!("{} by {}: {}", it.outcome, it.by, it.reason)),
        Event::FeedbackGiven { feedback, by, .. } => ("feedback", format!("{feedback}, from {by}")),
        Event::Refused { by, operation, code, .. } => {
            ("refused", format!("{by} tried {operation}: {code}"))
        }
        _ => return Ok(None),
    };
    let by = match &entry.event {
        Event::Asked(asked) => Some(asked.by.clone()),
        Event::Approved { by, .. } => Some(by.clone()),
        Event::Ended(ended) => ended.by.clone(),
        _ => None,
    };
    let status = entry.event.status();
    Ok(Some(Moment { seq: entry.seq, at: entry.at, kind: kind.into(), by, status, detail }))
}
