//! One follow-up: whose it is, and dismissing it.

use ambit_core::{Actor, Role};
use ambit_runtime::{Result, api::Assign};

use super::{inbox, links};
use crate::{
    page::Page,
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words::{label, pairs, spoken},
};

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let item = visit.caller.follow_up(visit.id()?).await?;
    let (matter, is_open, policy) = (&item.matter, item.closed_at.is_none(), visit.caller.policy());
    let way =
        links::opens_matter(&visit, &matter.path).await.then(|| link(&matter.path, "Open it"));
    let about = fields()
        .with("About", label(matter.name.as_ref().unwrap_or(&matter.about)))
        .with("Why", matter.reason.as_deref().map(label))
        .with("Whose work", matter.author.as_ref().map(links::actor))
        .with("Priority", spoken(matter.priority))
        .with("Opened", when(item.opened_at))
        .with("Expires", matter.deadline.filter(|_| is_open).map(when))
        .with("Escalated", item.escalated_at.map(when))
        .with("Assigned to", item.assignee.as_ref())
        .with("Closed", item.closed_at.map(when))
        .with("Dismissed by", item.dismissed_by.as_ref().map(links::actor));
    let about =
        item.references.iter().fold(about, |all, (tracker, key)| all.with(tracker, quoted(key)));

    let assign = (is_open && visit.may(roles::FOLLOW_UP_WORK)).then(|| {
        let people = policy.config.people.keys().filter(|name| {
            let own = policy.roles(&Actor::Person((*name).clone()));
            own.iter().any(|role| roles::FOLLOW_UP_WORK.contains(role))
        });
        let people = pairs([("", "Nobody")].into_iter().chain(people.map(|it| (&**it, &**it))));
        (visit.form("assign"))
            .menu(
                "assignee",
                "Who is to look at it",
                item.assignee.as_deref().unwrap_or(""),
                people,
            )
            .submit(Weight::Usual, "Assign")
    });
    let dismisses = matter.kind.can_be_dismissed() && visit.may(&[Role::Operator, Role::Owner]);
    let dismiss = (is_open && dismisses).then(|| {
        let form = visit.form("dismiss").reason("Why can it be left as it is?");
        form.folded("Dismiss", Weight::Primary, "Dismiss it")
    });
    Ok(Page::under(&inbox::PLACE, &item.title)
        .badges(if is_open { badge(Tone::Warn, "Open") } else { badge(Tone::Plain, "Closed") })
        .first(panel("Follow-up", about).corner(way))
        .side(panel("Next", stack(html![assign, dismiss]))))
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    let (caller, id) = (&visit.caller, visit.id()?);
    match &*intent {
        "assign" => {
            caller.assign_follow_up(id, Assign { assignee: form.optional("assignee")? }).await?
        }
        "dismiss" => caller.dismiss_follow_up(id, form.because()).await?,
        _ => return Err(no_such_form()),
    };
    Ok(Then::Recorded)
}
