//! `reviews`, `review`, `feedback` and `watch`.

use std::{collections::HashSet, time::Duration};

use ambit_core::{
    CallId, Name,
    review::{FeedbackKind, Item, Outcome, ReviewReason},
};
use ambit_runtime::api::{
    Because, CallView, GiveFeedback, GiveReview, OutputView, Page, Recorded, ReviewView,
    StartWatch, Stopped, WatchView,
};
use anyhow::Result;
use clap::Args;

use super::{
    calls,
    confirm::Confirmation,
    outputs::{content_of, describe},
    words::{or_dash, preview, relative},
};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, note, safe},
};

const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Reviews {
    #[command(flatten)]
    access: Access,
}

impl Reviews {
    pub async fn run(self, out: &Output) -> Result<()> {
        let page: Page<ReviewView> = self.access.client()?.list("/v1/reviews?", usize::MAX).await?;
        let rows = page.items.iter().map(|it| {
            let (item, author) = (it.item.to_string(), it.author.name().into());
            [item, it.name.to_string(), author, or_dash(it.need), relative(it.since)]
        });
        out.show(&page, || match page.items.as_slice() {
            [] => out.line("Nothing waits for a reviewer."),
            _ => out.table(["id", "what", "author", "need", "since"], rows),
        })
    }
}

#[derive(Args)]
pub struct ReviewOne {
    /// As `ambit reviews` lists it
    id: Item,
    /// accepted, edited, rejected, ignored or escalated
    outcome: Outcome,
    /// correct, wording, wrong_fact, unsupported_claim, missing_information, outdated,
    /// policy_violation, harmful, unfair, not_needed, needs_expert or other
    #[arg(long)]
    reason: ReviewReason,
    /// In your own words
    #[arg(long)]
    note: Option<String>,
    /// Your text, or a JSON object. {{fact}} is filled in
    #[arg(long, required_if_eq("outcome", "edited"))]
    content: Option<String>,
    /// Evidence of its session that you relied on
    #[arg(long)]
    evidence: Vec<CallId>,
    /// Do not ask. Needs AMBIT_TOKEN
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    access: Access,
}

impl ReviewOne {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        let mut review = GiveReview {
            review_outcome: self.outcome,
            final_content: self.content.as_deref().map(content_of).transpose()?,
            reason: self.reason.to_string(),
            note: self.note,
            evidence_ids: self.evidence,
            digest: None,
        };
        let path = match self.id {
            Item::Output(id) => format!("/v1/outputs/{id}"),
            Item::Call(id) => format!("/v1/calls/{id}"),
        };
        if self.outcome.is_favourable() {
            let confirmation = Confirmation::unless(self.yes, &client)?;
            let shown = if let Item::Output(_) = self.id {
                let output: OutputView = client.get(&path).await?;
                review.digest = Some(output.digest);
                describe(&output)
            } else {
                calls::describe(&client.get::<CallView>(&path).await?)
            };
            confirmation.show(out, &format!("{shown}\n"))?;
            confirmation.ask(if review.final_content.is_some() {
                "Accept your text in its place?"
            } else {
                "Accept this?"
            })?;
        }
        let path = format!("{path}/review");
        if let Item::Call(_) = self.id {
            let review: ReviewView = client.post(&path, &review).await?;
            return out.show(&review, || out.line("Your review is recorded."));
        }
        let output: OutputView = client.post(&path, &review).await?;
        out.show(&output, || {
            out.line(format_args!("Your review is recorded. {}", safe(&output.message)))
        })
    }
}

#[derive(Args)]
pub struct Feedback {
    /// An output's id, or a call's
    about: Item,
    /// complaint, opt_out, correction, reversal, missed_signal, or as ground truth correct or incorrect
    kind: FeedbackKind,
    #[arg(long)]
    note: Option<String>,
    #[command(flatten)]
    access: Access,
}

impl Feedback {
    pub async fn run(self, out: &Output) -> Result<()> {
        let feedback = GiveFeedback { about: self.about, kind: self.kind, note: self.note };
        let recorded: Recorded = self.access.client()?.post("/v1/feedback", &feedback).await?;
        out.show(&recorded, || out.line(format_args!("Recorded as entry {}.", recorded.seq)))
    }
}

#[derive(Args)]
pub struct Watch {
    /// A session on a task, or an agent or person who works outside tasks
    target: Name,
    /// Hold its effects and outputs from now on
    #[arg(long, group = "act")]
    step_in: bool,
    /// Undo --step-in
    #[arg(long, group = "act")]
    step_out: bool,
    /// Stop it, for this reason
    #[arg(long, group = "act", value_name = "REASON")]
    stop: Option<String>,
    #[command(flatten)]
    access: Access,
}

impl Watch {
    /// Watches until it is interrupted.
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        let path = format!("/v1/watches/{}", encoded(&self.target));
        if let Some(reason) = self.stop {
            let stopped: Stopped =
                client.post(&format!("{path}/stop"), &Because { reason }).await?;
            return out
                .show(&stopped, || out.line(format_args!("Stopped, by {}.", stopped.stop_id)));
        }
        if !self.step_in {
            Confirmation::on_host(&client)?.ask("Let it work while you watch?")?;
        }
        let step_in = (self.step_in || self.step_out).then_some(self.step_in);
        let (mut request, mut shown) =
            (StartWatch { target: self.target, step_in }, HashSet::new());
        let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
        note("Watching. Press Ctrl-C to leave.");
        while !out.is_closed() {
            let watch: WatchView = client.post("/v1/watches", &request).await?;
            request.step_in = None;
            let lines = lines(&watch, out.json)?;
            for line in lines.iter().filter(|line| !shown.contains(*line)) {
                out.line(line)?;
            }
            shown = lines.into_iter().collect();
            if tokio::time::timeout(LOOK_EVERY, &mut interrupted).await.is_ok() {
                break;
            }
        }
        client.delete::<WatchView>(&path).await.map(drop)
    }
}

fn lines(watch: &WatchView, as_json: bool) -> Result<Vec<String>> {
    let calls = watch.calls.iter().map(|it| {
        let arguments = it.arguments.as_ref().map(|it| it.get().to_owned());
        (it.call_id.to_string(), or_dash(it.tool.as_ref()), it.status.to_string(), arguments)
    });
    let outputs = watch.outputs.iter().map(|it| {
        let content = it.body.as_ref().map(|body| body.final_content.to_string());
        (it.output_id.to_string(), it.output_type.to_string(), it.state.to_string(), content)
    });
    let line = |(id, what, state, text): (String, String, String, Option<String>)| {
        Ok(if as_json {
            serde_json::to_string(
                &serde_json::json!({"id": id, "what": what, "state": state, "text": text}),
            )?
        } else {
            format!("{id}  {}  {state}  {}", safe(&what), preview(&text.unwrap_or_default(), 400))
        })
    };
    calls.chain(outputs).map(line).collect()
}
