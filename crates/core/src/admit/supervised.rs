//! Counting people's decisions, and the world's feedback, toward an agent's supervised record.

use std::sync::Arc;

use super::{Rows, Step, license};
use crate::{
    Actor, Digest, Key, Name, Time,
    event::{Attached, Event},
    license::{Case, CaseKind, DemotionCause, Measure, Record, Word, declared},
    output::GroundingStatus,
    policy::Policy,
    review::{Item, Outcome, ReviewReason},
    rollout::family,
    task::Labels,
};

/// What a word is about.
struct Work {
    by: Actor,
    version: Option<Name>,
    policy: u64,
    made_at: Time,
    task: Option<Arc<Labels>>,
    /// None for an output.
    action: Option<Name>,
    /// A call that no license could let run alone is in no record.
    is_recorded: bool,
    is_cited: Option<bool>,
}

fn find(rows: &mut dyn Rows, item: Item) -> Step<Option<Work>> {
    Ok(match item {
        Item::Call(id) => rows.call(id.seq)?.map(|call| Work {
            by: call.asked.by.clone(),
            version: call.asked.version.clone(),
            policy: call.asked.policy,
            made_at: call.asked_at,
            task: call.asked.task.clone(),
            action: call.asked.target.action_name().cloned(),
            is_recorded: call.asked.target.tier.is_some_and(|tier| tier.needs_license()),
            is_cited: None,
        }),
        Item::Output(id) => rows.output(&id)?.map(|output| Work {
            by: output.made.by.clone(),
            version: output.made.version.clone(),
            policy: output.made.policy,
            made_at: output.made_at,
            task: output.made.task.clone(),
            action: None,
            is_recorded: true,
            is_cited: Some(output.made.grounding == GroundingStatus::Grounded),
        }),
    })
}

/// Says whether it was a rubber stamp.
pub(super) fn reviewed(
    rows: &mut dyn Rows,
    policy: &Policy,
    by: &Actor,
    item: Item,
    (outcome, reason): (Outcome, ReviewReason),
) -> Step<bool> {
    let Some(word) = Word::of_review(outcome, reason) else { return Ok(false) };
    let is_stamped = decided(rows, policy, by, item, word)?;
    let cause = match reason {
        _ if word.accepts() => return Ok(is_stamped),
        ReviewReason::UnsupportedClaim => DemotionCause::UngroundedClaim,
        _ if reason.is_serious() => DemotionCause::SeriousReview,
        _ => return Ok(false),
    };
    let Some(Work { by: Actor::Agent(author), version, .. }) = find(rows, item)? else {
        return Ok(false);
    };
    // A candidate that has gone live since has another name.
    let agent = version.and_then(|version| declared(policy, &author, &version).cloned());
    license::demote(rows, policy, &agent.unwrap_or(author), cause, item).map(|()| false)
}

/// A rubber stamp earns nothing, and gives `true`. A rejection counts however quick it was.
pub(super) fn decided(
    rows: &mut dyn Rows,
    policy: &Policy,
    by: &Actor,
    item: Item,
    word: Word,
) -> Step<bool> {
    let Some(work) = find(rows, item)? else { return Ok(false) };
    let person = Name::from(by.name());
    let mut pace = rows.pace(&person)?.unwrap_or_default();
    let timed =
        pace.decide((work.made_at, rows.now()), word.accepts(), policy.licenses.least_review);
    rows.put_pace(&person, Some(pace));
    if !timed.is_stamped {
        count(rows, policy, item, work, word)?;
    }
    Ok(timed.is_stamped)
}

pub(super) fn heard(rows: &mut dyn Rows, policy: &Policy, item: Item, word: Word) -> Step<()> {
    find(rows, item)?.map_or(Ok(()), |work| count(rows, policy, item, work, word))
}

fn count(rows: &mut dyn Rows, policy: &Policy, item: Item, work: Work, word: Word) -> Step<()> {
    let (Actor::Agent(author), Some(version), true) = (&work.by, &work.version, work.is_recorded)
    else {
        return Ok(());
    };
    let Some(agent) = declared(policy, author, version) else { return Ok(()) };
    let (live, action) = (family(agent), work.action.as_ref());
    let known = rows.licenses(&live)?.versions.get(version).and_then(|it| it.since);
    let since = known.unwrap_or(rows.policy_version());
    if work.policy < since {
        return Ok(());
    }
    let case_type = CaseKind::of(work.task.as_deref()).name;
    let key = serde_json::json!([live, version, action, case_type]).to_string();
    let key = Key::from(Digest::of(&[key.as_bytes()]));
    let record = rows.record(&key)?.filter(|record| record.since == since);
    let mut record = record.map_or_else(|| Record::new(since), Arc::unwrap_or_clone);
    let task = work.task.as_ref().map(|it| rows.task(&it.task_id)).transpose()?.flatten();
    let cohort = task.map(|task| task.cohort).unwrap_or_default();
    let case = Case {
        marks: work.is_cited.map(|it| (Measure::Cited, it)).into_iter().collect(),
        subgroups: cohort.subgroups.into_iter().chain(cohort.language).collect(),
        ..Case::default()
    };
    let done = rows.conduct(agent)?.unwrap_or_default().done(action, case_type);
    record.note((item.seq(), work.made_at), case, word, done);
    let (tally, fresh_at) = record.tally(done, rows.now());
    rows.put_record(&key, Some(Arc::new(record)));
    let event = Event::RecordCounted {
        agent: agent.clone(),
        agent_version: version.clone(),
        action: action.cloned(),
        case_type: case_type.into(),
        fresh_at,
        tally: Arc::new(tally),
    };
    license::change_licenses(rows, agent, &event, Attached::default())?;
    license::bind(rows, policy, agent, version)
}
