//! What needs a person, most pressing first.

use ambit_core::{
    CallId, OutputId, Role,
    follow_up::{Kind, Priority},
};
use ambit_runtime::{
    Result,
    api::{FollowUpFilter, FollowUpView, Page as List},
};
use futures_util::future::try_join_all;

use super::{ai, call, links};
use crate::{frame::Place, page::Page, roles, ui::*, visit::Visit, words::label};

const MOST_COUNTED: u32 = 99;
const A_PAGE: u32 = 30;

pub(crate) static PLACE: Place = Place {
    path: "/inbox",
    title: "Inbox",
    about: "What needs a person",
    icon: Icon::Inbox,
    roles: roles::FOLLOW_UPS,
};

pub(super) async fn mine(visit: &Visit, most: u32) -> Result<List<FollowUpView>> {
    let filter = FollowUpFilter { mine: true, limit: Some(most), ..FollowUpFilter::default() };
    let found = visit.ask(roles::FOLLOW_UPS, visit.caller.follow_ups(filter)).await?;
    Ok(found.unwrap_or_else(|| Vec::new().into()))
}

/// How many things need the visitor. Empty if none do.
pub(crate) async fn count(visit: &Visit) -> Result<String> {
    let List { items, next } = mine(visit, MOST_COUNTED).await?;
    Ok(match (items.len(), next) {
        (0, _) => String::new(),
        (count, Some(_)) => format!("{count}+"),
        (count, None) => count.to_string(),
    })
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let view = visit.query.text("view");
    let filter = FollowUpFilter {
        mine: view.is_empty(),
        closed: view == "closed",
        cursor: visit.cursor(),
        limit: Some(A_PAGE),
        ..FollowUpFilter::default()
    };
    let List { items, next } = visit.caller.follow_ups(filter).await?;
    let assigns = view == "all" && visit.may(roles::FOLLOW_UP_WORK);
    let listed = list(&visit, &items).await?.into_iter().zip(&items).map(|(row, item)| {
        let to = format!("/follow-ups/{}", item.follow_up_id);
        row.control(assigns.then(|| button(Weight::Usual, to, "Assign")))
    });
    let listed = rows(listed).or(|| match view {
        "closed" => {
            empty(Icon::Inbox, "Nothing has closed yet", "What people decide is kept here.")
        }
        _ => nothing_waits(),
    });
    Ok(Page::at(&PLACE)
        .lead("Held calls, outputs, plans and whatever else needs a person.")
        .first(visit.tabs("view", [("", "For you"), ("all", "Everyone's"), ("closed", "Closed")]))
        .first(panel("", html![listed, visit.more(next)]))
        .first(ai::watches::panel_of(&visit).await?))
}

pub(super) fn nothing_waits() -> Html {
    let next = "When an agent asks for something that it may not do alone, it waits here.";
    empty(Icon::Check, "Nothing needs you", next)
}

pub(super) async fn list(visit: &Visit, items: &[FollowUpView]) -> Result<Vec<Row>> {
    try_join_all(items.iter().map(|item| item_row(visit, item))).await
}

/// A follow-up holds no content, so whatever the visitor may see of that is looked up.
async fn item_row(visit: &Visit, item: &FollowUpView) -> Result<Row> {
    let matter = &item.matter;
    let (icon, need) = match matter.kind {
        Kind::HeldCall => (Icon::Call, "Approve"),
        Kind::HeldOutput => (Icon::Output, "Review"),
        Kind::Review => (Icon::Eye, "Review afterwards"),
        Kind::Plan => (Icon::Plan, ""),
        Kind::Change => (Icon::Change, ""),
        Kind::Quarantine => (Icon::Stop, ""),
        Kind::Session | Kind::Task => (Icon::Task, ""),
        Kind::Demotion | Kind::License => (Icon::Agent, ""),
        _ => (Icon::Alert, ""),
    };
    let tone = match matter.priority {
        _ if item.closed_at.is_some() => Tone::Plain,
        Priority::Urgent => Tone::Bad,
        Priority::High => Tone::Warn,
        Priority::Normal => Tone::Info,
        Priority::Low => Tone::Plain,
    };
    let name = matter.name.as_deref().map(label);
    let (title, mut detail) = match name {
        Some(name) if !need.is_empty() => (name, Html::default()),
        name => (item.title.clone(), name.into()),
    };
    let mut end = Html::default();
    if let (Ok(id), true) = (matter.about.parse::<CallId>(), visit.may(roles::CALLS)) {
        let found = visit.caller.call_view(id).await?;
        detail = html![" · "; detail, call::gist_of(&found)];
        end = call::standing(&found);
    } else if let (Ok(id), true) = (matter.about.parse::<OutputId>(), visit.may(roles::OUTPUTS)) {
        (detail, end) = ai::outputs::summary(&visit.caller.output(id).await?);
    }
    let need = (!need.is_empty() && item.closed_at.is_none())
        .then(|| format!("To {}", need.to_lowercase()));
    let meta = html![" · ";
        need,
        matter.author.as_ref().map(|author| author.name()),
        when(item.closed_at.unwrap_or(item.opened_at)),
        item.assignee.as_ref().map(|person| format!("with {person}")),
    ];
    let reviews = matter.kind == Kind::Review && visit.is(Role::Reviewer);
    let is_handled_here = matter.kind.can_be_dismissed()
        || matter.kind == Kind::Destination
        || !(reviews || links::opens_matter(visit, &matter.path).await);
    let to = match is_handled_here {
        true => format!("/follow-ups/{}", item.follow_up_id),
        false => matter.path.clone(),
    };
    Ok(row(icon, tone, title).to(to).detail(detail).meta(meta).end(end))
}
