//! One output, with what a reviewer needs before deciding. It names no model and no prompt.

use ambit_core::output::{Band, Check, CheckKind, GroundingStatus, State};
use ambit_runtime::{
    Result,
    api::{OutputBody, OutputView},
};
use serde_json::Value;

use super::reviews;
use crate::{
    page::Page,
    pages::{evidence, inbox, ledger, links},
    roles,
    ui::*,
    visit::Visit,
    words::{self, label, sentence, spoken},
};

fn tone(output: &OutputView) -> Tone {
    ledger::tone_of(Some(&output.state.to_string()))
}

pub(super) fn band_meaning(band: Band) -> &'static str {
    match band {
        Band::C0 => "unusable",
        Band::C1 => "doubtful",
        Band::C2 => "to be verified",
        Band::C3 => "checks agree",
        Band::C4 => "calibrated",
    }
}

fn band(band: Band) -> Html {
    tag(format!("{band} · {}", band_meaning(band)))
}

/// Plain text as it is, and anything else as indented JSON.
pub(super) fn text_of(content: &Value) -> String {
    content.as_str().map_or_else(|| format!("{content:#}"), Into::into)
}

/// The start of its text, and how it stands.
pub(crate) fn summary(output: &OutputView) -> (Html, Html) {
    let start = output.body.as_ref().map(|body| match &body.final_content {
        Value::String(text) => quoted(clipped(text)),
        other => gist(&other.to_string()),
    });
    let state = badge(tone(output), spoken(output.state));
    (start.into(), if output.state.is_open() { band(output.band) } else { state })
}

pub(super) fn output_row(output: &OutputView) -> Row {
    let (detail, end) = summary(output);
    row(Icon::Output, tone(output), label(&output.output_type))
        .to(links::path(output.output_id))
        .detail(detail)
        .meta(html![" · "; output.author.name(), when(output.made_at)])
        .end(end)
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let output = visit.caller.output(visit.id()?).await?;
    let ruled_out = (output.state == State::Denied)
        .then(|| notice(Tone::Bad, "It was ruled out", prose(&output.message)));
    let page = Page::under(&inbox::PLACE, label(&output.output_type))
        .badges(html![badge(tone(&output), spoken(output.state)), band(output.band)])
        .lead(html!["Written by ", links::actor(&output.author), " ", when(output.made_at), "."])
        .first(ruled_out);
    let page = match &output.body {
        Some(body) => page
            .first(text(&output, body))
            .first(reviews::editor(&visit, &output, body))
            .first(
                panel("Hard gates", checks(&body.hard_gates))
                    .note("Nobody can accept it unless all of these pass."),
            )
            .first(facts(body))
            .first(confidence(&output, body)),
        None if output.erased => page.first(panel("", paragraph("Its text has been erased."))),
        None => page.first(panel(
            "",
            paragraph("Its text is shown to its author, its reviewers and auditors."),
        )),
    };
    let sees_tasks = visit.may(roles::TASKS);
    let details = fields()
        .with(
            "Evidence",
            if output.grounding_status == GroundingStatus::Grounded {
                "It supports every figure"
            } else {
                "It is not fully supported"
            },
        )
        .with("Task", output.task_id.filter(|_| sees_tasks).map(|id| links::to(id, Html::text(id))))
        .with("Graph", evidence::link_to(&visit, output.output_id));
    let ids = fields().with("Id", code(output.output_id)).with("Digest", code(output.digest));
    Ok(page
        .side(reviews::of_output(&visit, &output))
        .side(panel("Details", html![details, fold("Id and digest", ids)]))
        .rest(panel("Reviews", reviews::opinions(&output))))
}

fn text(output: &OutputView, body: &OutputBody) -> Html {
    let shown = |content: &Value| content.as_str().map_or_else(|| value(content), passage);
    let title = if output.state == State::Accepted { "The accepted text" } else { "What it says" };
    let edits = body.edited_by.as_ref().map(|editor| {
        let diff = word_diff(&text_of(&body.content), &text_of(&body.final_content));
        panel(
            &format!("Edits by {}", editor.name()),
            html![diff, fold("The original", shown(&body.content))],
        )
    });
    html![panel(title, shown(&body.final_content)), edits]
}

fn checks(checks: &[Check]) -> Html {
    checklist(checks.iter().map(|check| {
        let name = match check.kind {
            CheckKind::Form => "It has the form that its type takes".into(),
            CheckKind::Citations => "It cites evidence".into(),
            CheckKind::Figures => "The evidence supports every figure".into(),
            CheckKind::Freshness => "The evidence is fresh".into(),
            _ => label(&check.name.replace('-', " ")),
        };
        let (tone, end) = match (check.passed, check.gate) {
            (true, _) => (Tone::Good, unseen("Passed")),
            (false, true) => (Tone::Bad, badge(Tone::Bad, "Failed")),
            (false, false) => (Tone::Warn, badge(Tone::Warn, "Failed")),
        };
        let spans = check.spans.iter().map(|span| tag(quoted(clipped(&span.text))));
        let lapses = check.lapses_at.map(|at| html!["Lapses ", when(at)]);
        let why = quoted(check.detail.as_deref().map(|it| prose(&sentence(it))));
        mark(tone, name)
            .detail(cluster(spans.collect::<Html>()))
            .meta(html![" · "; why, lapses])
            .end(end)
    }))
}

fn facts(body: &OutputBody) -> Panel {
    let cited = body.citations.iter().map(|it| {
        let name = it.fact.as_deref().map_or("A call's result".into(), label);
        let untrusted = it.untrusted.then(|| badge(Tone::Warn, "Untrusted text"));
        [cluster(html![name, untrusted]), it.value.as_ref().map(value).into(), when(it.as_of)]
    });
    let cited = Html::from(table(["Fact", "Value", "As of"], cited));
    panel("What it rests on", cited.or(|| paragraph("It cites nothing.")))
}

fn confidence(output: &OutputView, body: &OutputBody) -> Panel {
    let about = fields()
        .with("Band", format!("{}: {}.", output.band, output.band_reason.meaning()))
        .with("Score", output.score.map(words::percent))
        .with("Unsure of", quoted(body.uncertainty.as_ref()))
        .with("Also considered", Html::join(body.alternatives.iter().map(quoted), "; "));
    let softer = (!body.checks.is_empty()).then(|| subheading("Checks that only lower the band"));
    panel("How sure it is", html![about, softer, checks(&body.checks)])
}
