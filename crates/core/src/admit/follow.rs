//! Keeping follow-ups. Each changes in the commit of its cause, and posts a notice in the outbox.

use super::{Principal, Refusal, Rows, Step, Unavailable, check_principal};
use crate::{
    FollowUpId, Name,
    event::{Attached, Event, Sealed},
    follow_up::{self, Effect, FollowUp, Matter, News, Notice, Posted},
    plan::Plan,
    review::Review,
};

/// The key of the one row that counts notices.
pub const OUTBOX: u64 = 0;

type Kept<T = ()> = Result<T, Unavailable>;

/// The store calls this for every entry that it appends.
pub fn follow(rows: &mut dyn Rows, event: &Event) -> Kept {
    let seq = rows.next_seq().saturating_sub(1);
    follow_up::of_event(event, seq, rows.now()).map_or(Ok(()), |effect| apply(rows, effect))
}

/// The only way that a review is stored.
pub(super) fn put_review(rows: &mut dyn Rows, review: Review) -> Kept {
    apply(rows, follow_up::of_review(&review))?;
    rows.put_review(&review.item.seq(), Some(review));
    Ok(())
}

pub(super) fn follow_plan(rows: &mut dyn Rows, plan: &Plan) -> Kept {
    apply(rows, follow_up::of_plan(plan))
}

fn apply(rows: &mut dyn Rows, effect: Effect) -> Kept {
    match effect {
        Effect::Add(concern, matter) => open(rows, concern, *matter),
        Effect::Raise(concern, matter) => match open_under(rows, &concern)?.pop() {
            Some(known) => change(rows, known, *matter),
            None => open(rows, concern, *matter),
        },
        Effect::Restate(concern, reason) => {
            let Some(known) = open_under(rows, &concern)?.pop() else { return Ok(()) };
            let matter = Matter { reason: Some(reason), ..known.matter.clone() };
            change(rows, known, matter)
        }
        Effect::Heard(concern, person) => {
            for mut known in open_under(rows, &concern)? {
                known.matter.approvers.iter_mut().for_each(|all| all.retain(|it| *it != person));
                rows.put_follow_up(&known.id.clone(), Some(known));
            }
            Ok(())
        }
        Effect::Close(concern) => {
            open_under(rows, &concern)?.into_iter().try_for_each(|it| close(rows, it).map(drop))
        }
        Effect::CloseAll(all) => all.into_iter().try_for_each(|it| apply(rows, Effect::Close(it))),
        Effect::CloseOne(concern, about) => {
            let found = open_under(rows, &concern)?.into_iter().find(|it| it.matter.about == about);
            found.map_or(Ok(()), |it| close(rows, it).map(drop))
        }
    }
}

fn open_under(rows: &mut dyn Rows, concern: &Name) -> Kept<Vec<FollowUp>> {
    let ids = rows.concern(concern)?.unwrap_or_default();
    ids.iter().filter_map(|id| rows.follow_up(id).transpose()).collect()
}

/// Adds what the rows know and the entry does not repeat.
fn described(rows: &mut dyn Rows, mut matter: Matter) -> Kept<Matter> {
    if matter.author.is_some() {
        return Ok(matter);
    }
    if let Ok(id) = matter.about.parse::<crate::CallId>()
        && let Some(call) = rows.call(id.seq)?
    {
        matter.author = Some(call.asked.by.clone());
        matter.name = call.asked.target.action_name().cloned();
        matter.task_id = call.asked.task.as_ref().map(|task| task.task_id);
    } else if let Some(id) = matter.task_id
        && let Some(task) = rows.task(&id)?
    {
        let session = matter.about.parse().ok().or(task.sessions.last().copied());
        let session = session.map(|id| rows.task_session(&id)).transpose()?.flatten();
        matter.author = session.map(|session| session.member.agent);
        matter.name = Some(task.labels.task_type);
    }
    Ok(matter)
}

fn open(rows: &mut dyn Rows, concern: Name, matter: Matter) -> Kept {
    // The number of the notice that tells of it.
    let id = FollowUpId(rows.posted(&OUTBOX)?.unwrap_or_default().0);
    let mut ids = rows.concern(&concern)?.unwrap_or_default();
    ids.push(id);
    rows.put_concern(&concern, Some(ids));
    let follow_up = FollowUp {
        id,
        concern,
        matter: described(rows, matter)?,
        opened_at: rows.now(),
        closed_at: None,
        dismissed_by: None,
        assignee: None,
        escalated_at: None,
        references: Default::default(),
    };
    post(rows, News::Opened, follow_up).map(drop)
}

fn change(rows: &mut dyn Rows, known: FollowUp, matter: Matter) -> Kept {
    let matter = described(rows, matter)?;
    if matter == known.matter {
        return Ok(());
    }
    post(rows, News::Changed, FollowUp { matter, ..known }).map(drop)
}

fn close(rows: &mut dyn Rows, known: FollowUp) -> Kept<FollowUp> {
    let mut ids = rows.concern(&known.concern)?.unwrap_or_default();
    ids.retain(|id| *id != known.id);
    rows.put_concern(&known.concern, Some(ids).filter(|ids| !ids.is_empty()));
    let closed_at = Some(rows.now());
    post(rows, News::Closed, FollowUp { closed_at, ..known })
}

fn post(rows: &mut dyn Rows, news: News, follow_up: FollowUp) -> Kept<FollowUp> {
    let Posted(number) = rows.posted(&OUTBOX)?.unwrap_or_default();
    rows.put_posted(&OUTBOX, Some(Posted(number + 1)));
    let was = rows.follow_up(&follow_up.id)?.map_or(follow_up.matter.kind, |it| it.matter.kind);
    let notice = Notice { number, at: rows.now(), news, was, follow_up: follow_up.clone() };
    rows.put_notice(&number, Some(notice));
    rows.put_follow_up(&follow_up.id, Some(follow_up.clone()));
    Ok(follow_up)
}

fn still_open(rows: &mut dyn Rows, principal: &Principal, id: FollowUpId) -> Step<FollowUp> {
    check_principal(rows, principal)?;
    let known = rows.follow_up(&id)?.ok_or(Refusal::NoSuch("follow-up"))?;
    if known.is_open() { Ok(known) } else { Err(Refusal::FollowUp("is closed").into()) }
}

pub fn assign_follow_up(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: FollowUpId,
    assignee: Option<Name>,
) -> Step<FollowUp> {
    let known = still_open(rows, principal, id)?;
    if known.assignee == assignee {
        return Ok(known);
    }
    let (by, via) = (principal.actor.clone(), principal.via);
    let event = Event::FollowUpAssigned { follow_up: id, assignee: assignee.clone(), by, via };
    rows.append(&event, Attached::default())?;
    Ok(post(rows, News::Assigned, FollowUp { assignee, ..known })?)
}

pub fn dismiss_follow_up(
    rows: &mut dyn Rows,
    principal: &Principal,
    id: FollowUpId,
    reason: Sealed,
) -> Step<FollowUp> {
    let known = still_open(rows, principal, id)?;
    if !known.matter.kind.can_be_dismissed() {
        return Err(Refusal::FollowUp("closes only when what it is about is dealt with").into());
    }
    let (by, via, note) = (principal.actor.clone(), principal.via, reason.digest);
    let event = Event::FollowUpDismissed { follow_up: id, by: by.clone(), via, note };
    rows.append(&event, Attached::note(reason))?;
    Ok(close(rows, FollowUp { dismissed_by: Some(by), ..known })?)
}

/// For one whose cause has ended without an entry.
pub fn expire_follow_up(rows: &mut dyn Rows, id: FollowUpId) -> Step<()> {
    if let Some(known) = rows.follow_up(&id)?.filter(FollowUp::is_open) {
        close(rows, known)?;
    }
    Ok(())
}
