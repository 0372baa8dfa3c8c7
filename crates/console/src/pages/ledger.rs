//! Searching the record, and taking it away.

use ambit_core::{Role, Span, Status};
use ambit_runtime::{
    Error, Result,
    api::{CallView, EventView, ExportAudit, Search},
};
use axum::{body::Body, response::IntoResponse};
use futures_util::{future::try_join_all, stream};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};

use super::links;
use crate::{
    frame::Place,
    page::Page,
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words::{self, label, number, pairs},
};

const MOST_EARLIER: u32 = 8;

pub(super) static PLACE: Place = Place {
    path: "/ledger",
    title: "Ledger",
    about: "Search the record, and export it",
    icon: Icon::Ledger,
    roles: roles::LEDGER,
};

/// Few entries need more than their kind spelt out.
fn headline(event: &EventView) -> String {
    let name = event.tool.as_deref().map_or("A call".into(), label);
    match (&*event.kind, event.status.as_deref()) {
        ("call.asked", Some("running")) => format!("{name} was asked for"),
        ("call.asked" | "call.ended", Some(status @ ("completed" | "failed" | "expired"))) => {
            format!("{name} {status}")
        }
        ("call.ended", Some("unknown")) => format!("{name} has an unknown outcome"),
        ("call.asked" | "call.ended", Some(status)) => format!("{name} was {status}"),
        ("call.approved", _) => format!("{name} was approved"),
        ("call.released", _) => format!("{name} was let through"),
        ("call.looked_after", _) => {
            format!("The record was read again after {}", name.to_lowercase())
        }
        ("refused", _) => "A request was refused".into(),
        (kind, status) => match (kind.split_once('.'), status) {
            (Some((thing, "moved" | "ended" | "given" | "stepped")), Some(status)) => {
                label(&format!("{thing}: {status}"))
            }
            _ => label(&kind.replace('.', " ")),
        },
    }
}

/// How a state of any kind of thing is coloured.
pub(super) fn tone_of(state: Option<&str>) -> Tone {
    match state.unwrap_or_default() {
        "accepted" | "edited" | "done" => Tone::Good,
        "waiting" | "escalated" | "needs_person" | "in_review" | "blocked" => Tone::Warn,
        other => other.parse().map_or(Tone::Plain, words::status_tone),
    }
}

/// Whether it says something that the entries beside it do not.
pub(super) fn is_news(event: &EventView) -> bool {
    let is_start = event.status.as_deref() == Some("running");
    !is_start
        && !["token.", "packet.", "follow_up.", "call.looked"]
            .iter()
            .any(|it| event.kind.starts_with(it))
}

pub(super) fn event_row(visit: &Visit, event: &EventView) -> Row {
    let tone = if event.kind == "refused" { Tone::Bad } else { tone_of(event.status.as_deref()) };
    let entry = members(event.entry.get());
    let named = |key: &str| {
        let (_, value) = entry.iter().find(|(own, _)| own == key)?;
        serde_json::from_str::<String>(value.get()).ok()
    };
    let to = (event.call_id.and_then(links::path))
        .or_else(|| event.output_id.and_then(links::path))
        .or_else(|| ["plan", "change", "stop"].into_iter().find_map(|key| links::path(named(key)?)))
        .or_else(|| event.task_id.and_then(links::path))
        .filter(|path| links::opens(visit, path));
    let by = event.by.as_ref().map(|by| by.name());
    let agent = event.agent.as_deref().filter(|agent| Some(*agent) != by);
    let reason = event.reason.as_deref().map(|code| match code.parse::<ambit_core::Reason>() {
        Ok(reason) => reason.meaning().into(),
        Err(_) => code.replace('_', " "),
    });
    mark(tone, headline(event)).to(to).meta(html![" · "; by, agent, reason]).end(when(event.at))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let (caller, query) = (&visit.caller, &visit.query);
    let search = Search {
        agent: query.optional("agent")?,
        person: query.optional("person")?,
        subject: query.filled("subject"),
        tool: query.optional("tool")?,
        status: query.optional("status")?,
        task: query.optional("task")?,
        session: query.optional("session")?,
        from: query.optional::<Span>("within")?.map(|span| words::now() - span),
        cursor: visit.cursor(),
        limit: Some(40),
        ..Search::default()
    };
    let (found, posture, key) =
        tokio::try_join!(caller.search_ledger(search), caller.posture(), caller.ledger_key())?;
    let any = || pairs([("", "Any")]).into_iter();
    let times =
        [("1h", "Last hour"), ("1d", "Last day"), ("7d", "Last week"), ("30d", "Last month")];
    let form = Form::search(query)
        .line("agent", "Agent", "")
        .line("person", "Person", "")
        .line("tool", "Tool", "")
        .line("subject", "Subject", "")
        .menu("status", "Status", "", any().chain(words::choices(Status::ALL)))
        .menu("within", "Time", "", any().chain(pairs(times)))
        .submit(Weight::Primary, "Search");
    let listed = checklist(found.items.iter().map(|event| event_row(&visit, event))).or(|| {
        match found.next {
            Some(_) => empty(
                Icon::Ledger,
                "Nothing matches among the latest entries",
                "There are older ones to look through.",
            ),
            None => empty(
                Icon::Ledger,
                "Nothing matches",
                "Names must be exact. Try fewer of them, or a longer time.",
            ),
        }
    });
    let export = visit.is(Role::Auditor).then(|| {
        let package = (visit.form("audit").download())
            .menu(
                "within",
                "Time",
                "30d",
                pairs(times).into_iter().chain(pairs([("", "All time")])),
            )
            .line("agent", "Only this agent", "")
            .line("case", "Only this case", "")
            .menu(
                "content",
                "Content",
                "false",
                pairs([("false", "Leave it out"), ("true", "Include it")]),
            )
            .note(prose("A report, a spreadsheet and proofs. Check it with `ambit audit verify`."))
            .folded("Make an audit package", Weight::Primary, "Download it");
        let how = "Anyone can check it offline, with `ambit ledger verify`.";
        let whole = visit.form("export").download().note(prose(how));
        stack(html![package, whole.submit(Weight::Usual, "Export the ledger")])
    });
    let record = html![
        figures([("Entries", number(posture.entries)), ("Signed", number(posture.entries_signed))]),
        export,
        fold("Public key", verbatim(key.key))
    ];
    Ok(Page::at(&PLACE)
        .lead("Who did what, and when. It holds no content, and cannot be changed unseen.")
        .first(panel("", form).keyed("search"))
        .first(panel("", html![listed, visit.more(found.next)]))
        .side(panel("The record", record)))
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    let (media_type, name, body) = match &*intent {
        "export" => {
            let pieces =
                stream::try_unfold(visit.caller.export().await?, |mut export| async move {
                    Ok::<_, Error>(export.next().await?.map(|piece| (piece, export)))
                });
            ("application/jsonl", "ledger.jsonl", Body::from_stream(pieces))
        }
        "audit" => {
            let request = ExportAudit {
                from: form.optional::<Span>("within")?.map(|span| words::now() - span),
                agent: form.optional("agent")?,
                case: form.filled("case"),
                content: form.required("content")?,
                ..ExportAudit::default()
            };
            let pieces = stream::try_unfold(
                visit.caller.export_audit(request).await?,
                |mut package| async move {
                    Ok::<_, Error>(package.next().await?.map(|piece| (piece, package)))
                },
            );
            ("application/x-tar", "audit.tar", Body::from_stream(pieces))
        }
        _ => return Err(no_such_form()),
    };
    let headers = [
        (CONTENT_TYPE, media_type.into()),
        (CONTENT_DISPOSITION, format!("attachment; filename={name}")),
    ];
    Ok(Then::Send((headers, body).into_response()))
}

/// The latest calls that a search finds, as they stand now. Ambit's own lookups are left out.
pub(super) async fn calls(visit: &Visit, search: Search) -> Result<Vec<CallView>> {
    let search = Search { kind: Some("call.asked".into()), ..search };
    let found = visit.ask(roles::CALLS, visit.caller.search_ledger(search)).await?;
    let ids = found.into_iter().flat_map(|page| page.items).filter_map(|event| event.call_id);
    let mut calls = try_join_all(ids.map(|id| visit.caller.call_view(id))).await?;
    calls.retain(|call| !call.lookup);
    Ok(calls)
}

/// Oldest first.
pub(super) async fn earlier_in_session(visit: &Visit, call: &CallView) -> Result<Vec<CallView>> {
    if call.session_id.is_none() {
        return Ok(Vec::new());
    }
    let (session, cursor) = (call.session_id, Some(call.call_id.seq.to_string()));
    let search = Search { session, cursor, limit: Some(MOST_EARLIER), ..Search::default() };
    Ok(calls(visit, search).await?.into_iter().rev().collect())
}
