//! The demo's ten requests, for a visitor to fire and then decide.

use std::sync::Arc;

use ambit_runtime::{Code, Error, Result};

use super::{call, home, links};
use crate::{
    Demo,
    page::Page,
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit},
    words,
};

const PATH: &str = "/demo";

fn demo(visit: &Visit) -> Result<&Arc<dyn Demo>> {
    visit.demo.as_ref().ok_or_else(|| Error::new(Code::NotFound, "only `ambit demo` has this page"))
}

pub(super) fn invitation(visit: &Visit) -> Option<Html> {
    let way = link(PATH, "Fire the ten requests");
    let text = html!["Its agents are scripted, and the rest is real. ", way, ", then decide them."];
    visit.demo.as_ref().map(|_| notice(Tone::Info, "This is a sample tea shop", text))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let mut page = Page::under(&home::PLACE, "The ten requests")
        .lead("The shop's support agent does some ordinary work, asks for things that matter, and then turns hostile. Open any that is held, and decide it.")
        .control(visit.form("fire").submit(Weight::Primary, html![Icon::Play.html(), "Fire them"]));
    for (heading, requests) in demo(&visit)?.fired() {
        let mut listed = Vec::new();
        for request in requests {
            listed.push(match request.call.filter(|_| visit.may(roles::CALLS)) {
                Some(id) => {
                    let found = visit.caller.call_view(id).await?;
                    mark(words::status_tone(found.status), request.title)
                        .to(links::path(id))
                        .detail(call::gist_of(&found))
                        .meta(html![" · "; when(found.asked_at), quoted(found.message)])
                        .end(words::status(found.status))
                }
                None if request.call.is_some() => {
                    mark(Tone::Plain, request.title).meta(request.answer)
                }
                None => mark(Tone::Bad, request.title)
                    .meta(request.answer)
                    .end(badge(Tone::Bad, "Refused")),
            });
        }
        page = page.first(panel(heading, rows(listed)));
    }
    Ok(page)
}

pub(super) async fn act(visit: Visit, _: String, _: Pairs) -> Result<Then> {
    demo(&visit)?.fire().await.map_err(|why| Error::new(Code::WrongState, why))?;
    Ok(Then::Go(PATH.into()))
}
