//! Drawing work for review afterwards.

use std::sync::Arc;

use super::{Rows, Step, review};
use crate::{
    Actor, Name,
    event::{Attached, Event},
    packet::Packet,
    policy::Policy,
    review::{
        Item, Need,
        sampling::{Draw, Risk, Seed},
    },
};

pub(super) struct Sampled<'a> {
    pub by: &'a Actor,
    /// The output's type, or the call's action.
    pub name: &'a Name,
    pub packet: Option<&'a Packet>,
    pub seed: Seed,
}

/// `signs` are those that only the item itself shows. Every draw is recorded, drawn or not.
pub(super) fn draw(
    rows: &mut dyn Rows,
    policy: &Policy,
    item: Item,
    Sampled { by, name, packet, seed }: Sampled<'_>,
    signs: &[(bool, Risk)],
) -> Step<()> {
    let author = Name::from(by.name());
    let task = packet.map(|packet| rows.task(&packet.labels.task_id)).transpose()?.flatten();
    let cohort = task.map(|task| task.cohort).unwrap_or_default();
    let mut track = Arc::unwrap_or_clone(rows.track(&author)?.unwrap_or_default());
    let mut risks = track.note(name, &cohort, rows.policy_version(), rows.now());
    rows.put_track(&author, Some(Arc::new(track)));

    let sensitivity = packet.and_then(|packet| packet.labels.sensitivity.as_ref());
    let of_task = [
        (sensitivity.is_some_and(|it| !policy.sampling.routine.contains(it)), Risk::Sensitive),
        (packet.is_some_and(|packet| !packet.missing_facts.is_empty()), Risk::MissingFacts),
    ];
    risks.extend(signs.iter().chain(&of_task).filter_map(|(shows, risk)| shows.then_some(*risk)));
    let draw = Draw::new(item, risks, seed, &policy.sampling);
    let drawn = draw.drawn;
    rows.append(&Event::Drawn(draw), Attached::default())?;
    if drawn { review::ask_for(rows, item, Need::Sample) } else { Ok(()) }
}
