//! A reviewer's word on an output, or on a call that has run.

use ambit_core::{
    CallId, Role,
    output::State,
    review::{Outcome, ReviewReason},
};
use ambit_runtime::{
    Result,
    api::{CallView, GiveReview, OutputBody, OutputView},
};
use serde_json::value::{RawValue, to_raw_value};

use super::outputs::text_of;
use crate::{
    pages::ledger,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, invalid},
    words::{choices, counted, listed, pairs, spoken},
};

fn reasons(form: Form, usual: &str) -> Form {
    form.menu("reason", "Reason", usual, choices(ReviewReason::ALL)).area(
        "note",
        "Note, if any",
        "",
    )
}

fn is_asked(visit: &Visit, output: &OutputView) -> bool {
    let is_owed =
        output.state.is_open() || output.review.as_ref().is_some_and(|it| it.need.is_some());
    is_owed
        && visit.is(Role::Reviewer)
        && output.body.is_some()
        && output.author != *visit.caller.actor()
}

pub(super) fn of_output(visit: &Visit, output: &OutputView) -> Option<Panel> {
    let owed = html![" ";
        (output.approvals_owed > 1).then(|| format!("It takes {}.", counted(output.approvals_owed, "reviewer"))),
        (!output.verifiers_owed.is_empty()).then(|| format!("Verifiers owed: {}.", listed(&output.verifiers_owed))),
        output.deadline.map(|at| html!["It expires ", when(at), "."]),
        (!output.state.is_open()).then_some("It is settled already. Your word goes into its record."),
    ];
    if !is_asked(visit, output) {
        return output
            .state
            .is_open()
            .then(|| panel("Decision", paragraph(&output.message)).note(owed));
    }
    let form = |intent| visit.form(intent).hidden("digest", output.digest);
    let accept =
        form("accept").hidden("outcome", Outcome::Accepted).hidden("reason", ReviewReason::Correct);
    let reject = reasons(form("reject").hidden("outcome", Outcome::Rejected), "wrong_fact");
    let other = form("other")
        .chips(
            "outcome",
            "What then?",
            pairs([("escalated", "Pass it to another reviewer"), ("ignored", "It is of no use")]),
        )
        .required();
    let controls = html![
        accept.submit(Weight::Primary, "Accept"),
        reject.folded("Reject", Weight::Grave, "Reject this output"),
        reasons(other, "needs_expert").folded("Pass on or set aside", Weight::Usual, "Record it"),
    ];
    Some(panel("Your review", stack(controls)).note(owed))
}

pub(super) fn editor(visit: &Visit, output: &OutputView, body: &OutputBody) -> Option<Panel> {
    (is_asked(visit, output) && output.state != State::Accepted).then(|| {
        let is_text = body.final_content.is_string();
        let form =
            (visit.form("edit").hidden("digest", output.digest).hidden("outcome", Outcome::Edited))
                .hidden("format", if is_text { "text" } else { "json" })
                .area(
                    "content",
                    if is_text { "Your text" } else { "Your version, as JSON" },
                    &text_of(&body.final_content),
                )
                .required()
                .hint("It must pass the same hard gates. The original is kept beside it.");
        let form =
            reasons(form, "wording").folded("Edit it", Weight::Primary, "Accept with my edits");
        panel("", stack(form)).keyed("editor").bare()
    })
}

pub(super) fn opinions(output: &OutputView) -> Html {
    let people = output.review.iter().flat_map(|review| &review.opinions).map(|it| {
        let title = format!("{} by {}", spoken(it.outcome), it.by.name());
        mark(ledger::tone_of(Some(&it.outcome.to_string())), title)
            .detail(quoted(it.note.as_ref()))
            .meta(
                html![" · "; spoken(it.reason), it.adjudicates.then_some("settles a disagreement")],
            )
            .end(when(it.at))
    });
    let verifiers = output.verifications.iter().map(|it| {
        let (tone, word) =
            if it.approved { (Tone::Good, "Verified") } else { (Tone::Bad, "Faulted") };
        mark(tone, format!("{word} by {}", it.agent))
            .detail(quoted(it.findings.as_ref()))
            .meta(format!("{} verifier", spoken(it.verifier)))
            .end(when(it.at))
    });
    timeline(verifiers.chain(people))
}

fn read(form: &Pairs) -> Result<GiveReview> {
    let content = form.get("content").map(|text| match form.text("format") {
        "json" => RawValue::from_string(text.into()),
        _ => to_raw_value(text),
    });
    Ok(GiveReview {
        review_outcome: form.required("outcome")?,
        final_content: content
            .transpose()
            .map_err(|why| invalid(format!("that is not JSON: {why}")))?,
        reason: form.because().reason,
        note: form.filled("note"),
        evidence_ids: Vec::new(),
        digest: form.optional("digest")?,
    })
}

pub(super) async fn review_output(visit: Visit, _: String, form: Pairs) -> Result<Then> {
    visit.caller.review_output(visit.id()?, read(&form)?).await?;
    Ok(Then::Decided)
}

pub(crate) fn of_call(visit: &Visit, call: &CallView) -> Option<Panel> {
    let may =
        visit.is(Role::Reviewer) && call.arguments.is_some() && call.by != *visit.caller.actor();
    (may && !call.lookup).then(|| {
        let form = (visit.form("review"))
            .chips(
                "outcome",
                "Was it right?",
                pairs([("accepted", "Yes"), ("rejected", "No"), ("escalated", "Ask someone else")]),
            )
            .required();
        let form = reasons(form, "correct").note("It changes nothing about the call.");
        panel("", stack(form.folded("Review this call", Weight::Primary, "Record my review")))
            .keyed("review")
            .bare()
    })
}

pub(crate) async fn review_call(visit: &Visit, id: CallId, form: &Pairs) -> Result<Then> {
    visit.caller.review_call(id, read(form)?).await?;
    Ok(Then::Decided)
}
