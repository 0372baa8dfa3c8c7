//! Why a call stands as it does.

use ambit_core::Status;
use ambit_runtime::api::{CallView, Layer, LayerOutcome, Moment};

use crate::{
    ui::*,
    words::{self, label, sentence, spoken},
};

pub(super) fn why(call: &CallView) -> Option<Html> {
    let (tone, title) = match call.status {
        Status::Completed => return None,
        Status::Held => (Tone::Info, "Why it waits"),
        Status::Running => (Tone::Info, "It has been sent, and has not answered yet"),
        Status::Approved => (Tone::Info, "It is approved, and waits for its caller to run it"),
        Status::Unknown => (Tone::Warn, "Nobody knows yet whether this happened"),
        Status::Failed => (Tone::Bad, "It failed"),
        Status::Denied | Status::Rejected => (Tone::Bad, "It did not run"),
        Status::Expired | Status::Cancelled => (Tone::Plain, "It did not finish"),
    };
    Some(notice(tone, title, quoted(call.message.as_ref())))
}

pub(crate) fn layers(layers: &[Layer]) -> Html {
    let reached = layers.iter().filter(|layer| layer.outcome != LayerOutcome::NotReached);
    checklist(reached.map(|layer| {
        let (tone, end) = match layer.outcome {
            LayerOutcome::Held => (Tone::Warn, badge(Tone::Warn, "Holds it")),
            LayerOutcome::Denied => (Tone::Bad, badge(Tone::Bad, "Denies it")),
            LayerOutcome::Passed | LayerOutcome::NotReached => (Tone::Good, unseen("Passed")),
        };
        mark(tone, label(&layer.name)).meta(prose(&sentence(without_code(&layer.detail)))).end(end)
    }))
}

/// A layer's detail may start with the reason's code, which its words then repeat.
fn without_code(detail: &str) -> &str {
    let split = detail.split_once(": ");
    split.filter(|(code, _)| code.parse::<ambit_core::Reason>().is_ok()).map_or(detail, |it| it.1)
}

pub(super) fn history(moments: &[Moment]) -> Html {
    timeline(moments.iter().map(|moment| {
        let by = moment.by.as_ref().map(|by| format!(" by {}", by.name()));
        let (tone, title, detail) = match (&*moment.kind, moment.status) {
            ("asked", Some(status)) => {
                let became =
                    if status == Status::Running { "admitted".into() } else { status.to_string() };
                (Tone::Info, html!["Asked", by, ", and ", became], None)
            }
            ("approved", _) => (Tone::Good, html!["Approved", by], None),
            ("released", _) => (Tone::Info, "Judged again, and let through".into(), None),
            ("ended", Some(status)) => {
                (words::status_tone(status), html![spoken(status), by], None)
            }
            ("joined", _) => (Tone::Plain, "Asked again, and given the same answer".into(), None),
            ("looked after", _) => (Tone::Plain, "The record was read again".into(), None),
            (kind, _) => (Tone::Plain, label(kind).into(), Some(quoted(sentence(&moment.detail)))),
        };
        mark(tone, title).meta(detail).end(when(moment.at))
    }))
}
