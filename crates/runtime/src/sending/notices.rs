//! The next notice of the outbox that is for a work tracker, or for a person's attention.

use ambit_core::{
    Span,
    admit::Told,
    config::Feed,
    follow_up::{FollowUp, News, Notice, Priority},
};
use ambit_store::Unavailable;
use ambit_upstream::Message;
use serde::Deserialize;
use serde_json::json;

use super::{Parcel, courier::Courier};
use crate::tenant::Records;

const LOOKED_AT_ONCE: u64 = 64;
const LONGEST_REFERENCE: usize = 200;

/// A message is given only when the cursor stands at its notice, so that a skip skips that one.
pub(super) fn next(
    courier: &Courier,
    records: &mut Records<'_, '_>,
    from: u64,
) -> Result<Option<Parcel>, Unavailable> {
    let (notices, now) = (records.rows.notices(from, LOOKED_AT_ONCE)?, crate::now());
    let mut passed = if notices.is_empty() { records.rows.posted()? } else { from };
    for notice in notices {
        let current = records.rows.follow_up(notice.follow_up.id)?;
        let parcel = current.and_then(|current| match courier.config.send {
            Feed::FollowUps => for_tracker(courier, &notice, current),
            _ => for_person(courier, &notice, current),
        });
        passed = notice.number;
        // Every later notice is younger, so none of those is ripe either.
        let is_ripe = courier.config.after.is_none_or(|after| notice.at + after <= now);
        match parcel {
            None => passed += 1,
            Some(parcel) if is_ripe && notice.number == from => return Ok(Some(parcel)),
            Some(_) => break,
        }
    }
    Ok((passed > from).then(|| Parcel::new(passed, None)))
}

/// One that changes into a kind that the tracker takes opens there, and the other way round.
fn for_tracker(courier: &Courier, notice: &Notice, current: FollowUp) -> Option<Parcel> {
    let is_about = |kind| courier.config.is_about(kind);
    let kind = match (is_about(notice.was), is_about(notice.follow_up.matter.kind), notice.news) {
        (false, false, _) => return None,
        (false, true, _) | (_, _, News::Opened) => "follow_up.opened",
        (true, false, _) | (_, _, News::Closed) => "follow_up.closed",
        (_, _, News::Changed | News::Assigned) => "follow_up.changed",
    };
    let reference = current.references.get(&courier.name).cloned();
    // Another tracker's name for it is not this one's business.
    let then = FollowUp { references: Default::default(), ..notice.follow_up.clone() };
    let mut data = json!(courier.runtime.follow_up_view(then));
    data.as_object_mut()?.remove("references");
    data["reference"] = json!(reference);
    let message = courier.message(kind, &notice.number.to_string(), notice.at, data);
    let told = move |answer: &[u8]| Some(Told::Tracked(current.id, reference_in(answer)?));
    Some(Parcel { told: Box::new(told), ..Parcel::new(notice.number + 1, Some(message)) })
}

/// It is shown beside safe references, so only something like `OPS-12`, `#12` or a URL is kept.
fn reference_in(answer: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Answer {
        reference: serde_json::Value,
    }
    let reference = match serde_json::from_slice::<Answer>(answer).ok()?.reference {
        serde_json::Value::String(text) => text,
        other => other.as_u64()?.to_string(),
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:/#?=&%".contains(c);
    let fits = (1..=LONGEST_REFERENCE).contains(&reference.len());
    (fits && reference.chars().all(is_plain)).then_some(reference)
}

/// Nobody is woken for what has been dealt with, or has since become something else.
fn for_person(courier: &Courier, notice: &Notice, current: FollowUp) -> Option<Parcel> {
    let (config, then, matter) = (&courier.config, &notice.follow_up, &current.matter);
    let is_wanted = match notice.news {
        News::Opened | News::Changed => {
            (matter.kind, &matter.reason) == (then.matter.kind, &then.matter.reason)
                && config.is_about(matter.kind)
                && config.person.as_ref().is_none_or(|it| current.is_for(it, &courier.policy))
        }
        News::Assigned => {
            config.person.is_some()
                && config.person == then.assignee
                && config.person == current.assignee
        }
        News::Closed => false,
    };
    if !is_wanted || !current.is_open() {
        return None;
    }
    let escalates = config.after.filter(|after| *after > Span::ZERO);
    let lead = match (notice.news, escalates) {
        (_, Some(after)) => format!("Still open after {after}: "),
        (News::Assigned, None) => "Assigned to you: ".into(),
        _ => String::new(),
    };
    let title = format!("{lead}{} ({})", matter.kind.title(), courier.tenant.name);
    let (id, kind, priority) = (current.id, matter.kind, matter.priority);
    let link = courier.runtime.follow_up_view(current).link;
    let data = json!({
        "followUpId": id,
        "kind": kind,
        "priority": priority,
        "title": title,
        "link": link,
        "person": config.person,
        "escalated": escalates.is_some(),
    });
    let message = courier.message("notification", &notice.number.to_string(), notice.at, data);
    let is_pressing = escalates.is_some() || priority <= Priority::High;
    let message = Message { title, link, is_pressing, ..message };
    let told = move |_: &[u8]| escalates.map(|_| Told::Escalated(id));
    Some(Parcel { told: Box::new(told), ..Parcel::new(notice.number + 1, Some(message)) })
}
