//! `outputs`, `output`, `calibration` and `routing`.

use std::process::ExitCode;

use ambit_core::{
    Level, Name, OutputId, TaskId, json,
    output::{Check, State},
};
use ambit_runtime::api::{
    CalibrationView, Citation, DecisionRecord, MakeOutput, OutputBody, OutputView, Page, Routing,
};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, value::RawValue};

use super::words::{fields, listed, or_dash, relative, spoken};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, exit_code, safe},
};

#[derive(Args)]
pub struct Outputs {
    /// Show this one in full
    id: Option<OutputId>,
    /// As an auditor, print its decision record, which is JSON
    #[arg(long, requires = "id")]
    record: bool,
    /// Only those that are held, accepted, rejected and so on
    #[arg(long, conflicts_with = "id")]
    state: Option<State>,
    /// Only this task's
    #[arg(long, conflicts_with = "id")]
    task: Option<TaskId>,
    /// How many to list
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    access: Access,
}

impl Outputs {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        match self.id {
            Some(id) if self.record => {
                out.data(&client.get::<DecisionRecord>(&format!("/v1/outputs/{id}/record")).await?)
            }
            Some(id) => {
                let output: OutputView = client.get(&format!("/v1/outputs/{id}")).await?;
                out.show(&output, || out.line(describe(&output)))
            }
            None => {
                let state = self.state.map(|state| format!("&state={state}")).unwrap_or_default();
                let task = self.task.map(|task| format!("&task={task}")).unwrap_or_default();
                let page = client.list(&format!("/v1/outputs?{state}{task}"), self.limit).await?;
                out.show(&page, || table(out, &page.items))
            }
        }
    }
}

fn table(out: &Output, outputs: &[OutputView]) -> Result<()> {
    if outputs.is_empty() {
        return out.line("There are no such outputs.");
    }
    let rows = outputs.iter().map(|it| {
        let (id, author) = (it.output_id.to_string(), it.author.name().into());
        [
            id,
            it.output_type.to_string(),
            author,
            it.state.to_string(),
            it.band.to_string(),
            relative(it.made_at),
        ]
    });
    out.table(["output", "type", "author", "state", "band", "made"], rows)
}

/// What a reviewer is shown before deciding. Other people's text is made safe.
pub fn describe(output: &OutputView) -> String {
    let score = output.score.map(|score| format!(", {:.0}%", score * 100.0)).unwrap_or_default();
    let mut parts = vec![
        format!("{}: a {} by {}", output.output_id, output.output_type, output.author.name()),
        fields([
            ("State", Some(format!("{}. {}", output.state, output.message))),
            ("Band", Some(format!("{}{score}", output.band))),
            ("Grounding", Some(output.grounding_status.to_string())),
            ("Task", output.task_id.map(|task| task.to_string())),
            ("Expires", output.deadline.map(relative)),
            ("Verifiers owed", Some(listed(&output.verifiers_owed)).filter(|it| !it.is_empty())),
        ]),
    ];
    parts.extend(output.body.iter().flat_map(describe_body));
    let verifications = output.verifications.iter().map(|it| {
        let verdict = if it.approved { "approved" } else { "disapproved" };
        format!("{} ({}) {verdict}: {}", it.agent, it.verifier, or_dash(it.findings.as_ref()))
    });
    let opinions = output.review.iter().flat_map(|review| &review.opinions).map(|it| {
        let note = it.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        format!("{} {} it ({}){note}", it.by.name(), it.outcome, spoken(it.reason))
    });
    parts.extend(
        section("Verification", verifications).into_iter().chain(section("Review", opinions)),
    );
    parts.join("\n")
}

fn describe_body(body: &OutputBody) -> Vec<String> {
    let lines = |content: &Value| -> Vec<String> {
        let text =
            content.as_str().map_or_else(|| json::indented(&content.to_string()), String::from);
        text.split('\n').map(String::from).collect()
    };
    let checks = |checks: &[Check]| -> Vec<String> {
        let mark = |check: &Check| if check.passed { "ok    " } else { "FAILED" };
        checks.iter().map(|check| format!("{} {check}", mark(check))).collect()
    };
    let cited = body.citations.iter().map(|it| {
        let name = it.fact.as_ref().map_or_else(|| it.evidence_id.to_string(), Name::to_string);
        let trust = if it.untrusted { ", untrusted text" } else { "" };
        format!("{name} = {} ({} old{trust})", or_dash(it.value.as_ref()), it.age)
    });
    let edit = Some(&body.final_content).filter(|edit| **edit != body.content);
    let sections = [
        section("Hard gates", checks(&body.hard_gates)),
        section("Other checks", checks(&body.checks)),
        section("Cites", cited),
        section("Uncertainty", body.uncertainty.clone()),
        section("Alternatives", body.alternatives.clone()),
        section("Content", lines(&body.content)),
        section("As edited", edit.map(lines).unwrap_or_default()),
    ];
    sections.into_iter().flatten().collect()
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> Option<String> {
    let lines: String = lines.into_iter().map(|line| format!("\n  {}", safe(&line))).collect();
    (!lines.is_empty()).then(|| format!("\n{heading}{lines}"))
}

/// A JSON object, or else plain text.
pub fn content_of(argument: &str) -> Result<Box<RawValue>> {
    let object = RawValue::from_string(argument.into()).ok().filter(|it| it.get().starts_with('{'));
    Ok(object.map_or_else(|| serde_json::value::to_raw_value(argument), Ok)?)
}

#[derive(Args)]
pub struct Submit {
    /// One that the packet allows
    #[arg(value_name = "TYPE")]
    output_type: Name,
    /// Text, or a JSON object. {{fact}} is filled in
    content: String,
    /// FACT=EVIDENCE_ID, or the id of one of your calls
    #[arg(long)]
    cite: Vec<String>,
    /// From 0 to 1
    #[arg(long)]
    confidence: Option<f64>,
    /// What you are unsure of
    #[arg(long)]
    uncertainty: Option<String>,
    /// Something else that was considered
    #[arg(long = "alternative")]
    alternatives: Vec<String>,
    #[command(flatten)]
    access: Access,
}

impl Submit {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        let citations = self.cite.iter().map(|cited| {
            let (fact, id) =
                cited.split_once('=').map_or((None, &**cited), |(it, id)| (Some(it.into()), id));
            Citation { fact, evidence_id: Some(id.into()), pointer: None }
        });
        let request = MakeOutput {
            output_type: self.output_type,
            content: content_of(&self.content)?,
            citations: citations.collect(),
            confidence: self.confidence.into(),
            uncertainty: self.uncertainty,
            alternatives: self.alternatives,
        };
        let output: OutputView = self.access.client()?.post("/v1/outputs", &request).await?;
        out.show(&output, || out.line(describe(&output)))?;
        Ok(exit_code(output.state != State::Denied))
    }
}

#[derive(Args)]
pub struct Calibration {
    agent: Name,
    #[command(flatten)]
    access: Access,
}

impl Calibration {
    pub async fn run(self, out: &Output) -> Result<()> {
        let path = format!("/v1/agents/{}/calibration", encoded(&self.agent));
        let page: Page<CalibrationView> = self.access.client()?.get(&path).await?;
        out.show(&page, || page.items.iter().try_for_each(|view| curve(out, view)))
    }
}

fn curve(out: &Output, view: &CalibrationView) -> Result<()> {
    let share = |share: Option<f64>| or_dash(share.map(|share| format!("{share:.3}")));
    out.line(format_args!(
        "{}: {}. {} of {} reviewed outputs, error {} (at most {}), thresholds {}",
        view.task_type,
        if view.calibrated { "calibrated" } else { "not calibrated" },
        view.cases,
        view.cases_needed,
        share(view.error),
        view.max_error,
        view.threshold_version,
    ))?;
    if view.cases == 0 || view.curve.is_empty() {
        return Ok(());
    }
    let rows = view.curve.iter().filter(|point| point.cases > 0).map(|it| {
        let (range, bounds) = (
            format!("{:.1} to {:.1}", it.from, it.to),
            format!("{:.3} to {:.3}", it.lower, it.upper),
        );
        [range, it.cases.to_string(), share(it.mean_score), share(it.observed), bounds]
    });
    out.table(["score", "outputs", "claimed", "right", "bounds"], rows)
}

#[derive(Args)]
pub struct ShowRouting {
    /// Default: each
    level: Option<Level>,
    #[command(flatten)]
    access: Access,
}

impl ShowRouting {
    pub async fn run(self, out: &Output) -> Result<()> {
        let level = self.level.map(|level| format!("?level={level}")).unwrap_or_default();
        let page: Page<Routing> = self.access.client()?.get(&format!("/v1/routing{level}")).await?;
        let rows = page.items.iter().map(|row| {
            let verdicts = row.outputs.values().chain(row.calls.values()).map(spoken);
            let mut cells =
                [row.level.to_string(), row.band.to_string()].into_iter().chain(verdicts);
            std::array::from_fn(|_| cells.next().unwrap_or_default())
        });
        let header =
            ["level", "band", "draft", "recommendation", "T0", "T1", "T2", "T3", "T4", "T5"];
        out.show(&page, || out.table(header, rows))
    }
}
