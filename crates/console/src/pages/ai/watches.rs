//! Live supervision. A watch lasts only while its page is open.

use std::fmt::Display;

use ambit_core::Role;
use ambit_runtime::{
    Result,
    api::{StartWatch, WatchView},
};

use super::outputs;
use crate::{
    page::Page,
    pages::{call, inbox},
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words,
};

fn path(target: impl Display) -> String {
    format!("/watches/{target}")
}

pub(super) fn button_for(visit: &Visit, target: impl Display) -> Option<Html> {
    visit
        .is(Role::Reviewer)
        .then(|| button(Weight::Usual, path(target), html![Icon::Eye.html(), "Supervise"]))
}

fn state(watch: &WatchView) -> Html {
    let live = (watch.until > words::now()).then(|| badge(Tone::Good, "Watched"));
    html![live, watch.stepped_in.then(|| badge(Tone::Warn, "Stepped in"))]
}

pub(crate) async fn panel_of(visit: &Visit) -> Result<Panel> {
    let watches = visit.ask(roles::WATCHES, visit.caller.watches()).await?.unwrap_or_default();
    let listed = watches.iter().map(|it| {
        row(Icon::Eye, Tone::Info, &it.target)
            .to(path(&it.target))
            .meta(format!("By {}", it.by.name()))
            .end(state(it))
    });
    Ok(panel("Under supervision", rows(listed)))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (caller, page) =
        (&visit.caller, Page::under(&inbox::PLACE, format!("Supervise {}", visit.id)));
    let standing = caller.watches().await?.into_iter().find(|it| *it.target == *visit.id);
    let is_own = |it: &WatchView| it.by == *caller.actor() && it.until > words::now();
    if !(standing.as_ref().is_some_and(is_own) && visit.is(Role::Reviewer)) {
        let about = "While this page is open you see each call and output as it comes, and work that needs a \
                     supervisor may run. You can step in, or stop it.";
        let start = visit
            .is(Role::Reviewer)
            .then(|| stack(visit.form("watch").submit(Weight::Primary, "Start watching")));
        return Ok(page
            .badges(standing.as_ref().map(state))
            .first(panel("", html![paragraph(about), start]))
            .narrow());
    }
    // Looking again renews the visitor's own watch, and never starts one.
    let watch =
        caller.watch(StartWatch { target: visit.id.as_str().into(), step_in: None }).await?;
    let calls = rows(watch.calls.iter().rev().map(call::call_row))
        .or(|| empty(Icon::Eye, "Nothing yet", "Each call shows here as it is made."));
    let step = match watch.stepped_in {
        true => visit
            .form("step-back")
            .note("What is held stays held.")
            .submit(Weight::Primary, "Step back"),
        false => visit
            .form("step-in")
            .note("Its effects and outputs then wait for a person.")
            .submit(Weight::Primary, "Step in"),
    };
    let controls = html![
        step,
        visit.form("leave").submit(Weight::Usual, "Stop watching"),
        visit.form("stop").reason("Why?").note("Only an operator can lift this.").folded(
            "Stop its work",
            Weight::Grave,
            "Stop it now"
        ),
    ];
    Ok(page
        .badges(state(&watch))
        .lead("The watch ends a minute after you leave this page.")
        .side(panel("Your say", stack(controls)))
        .first(panel("Calls", calls))
        .first(panel("Outputs", rows(watch.outputs.iter().rev().map(outputs::output_row))))
        .reloading())
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    let (caller, target) = (&visit.caller, visit.id.as_str().into());
    let step_in = match &*intent {
        "watch" => None,
        "step-in" => Some(true),
        "step-back" => Some(false),
        "leave" => {
            return caller.end_watch(target).await.map(|_| Then::Go(inbox::PLACE.path.into()));
        }
        "stop" => {
            return caller
                .stop_watched(target, form.because())
                .await
                .map(|_| Then::Go("/stops?done=stopped".into()));
        }
        _ => return Err(no_such_form()),
    };
    // A child session is watched under the first of its chain.
    Ok(Then::Go(path(caller.watch(StartWatch { target, step_in }).await?.target)))
}
