//! People's reviews of outputs and calls, and feedback on them.

use std::sync::Arc;

use super::{
    Principal, Refusal, Rows, Step, check_principal, current, follow::put_review, output,
    supervised,
};
use crate::{
    Actor, CallId, Digest, Key, Name, OutputId, Time,
    approval::{ApprovalError, Consent, Pending, Proof, Tally, Terms},
    event::{Attached, Event, Sealed},
    license::Word,
    output::{Observation, Output, Reviewed, State, Text},
    policy::Policy,
    review::{FeedbackKind, Given, Item, Need, Opinion, Outcome, Review, ReviewReason},
};

/// A reviewer's word, with its checking and encrypting done.
pub struct Reviewing {
    pub item: Item,
    pub outcome: Outcome,
    pub reason: ReviewReason,
    pub note: Option<Sealed>,
    pub evidence: Vec<CallId>,
    /// The text that they saw, whose facts have been read again if they accept it.
    pub seen: Digest,
    /// Their own text, which has passed every hard gate.
    pub edit: Option<(Sealed, Key)>,
}

pub fn review(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    reviewing: Reviewing,
) -> Step<Review> {
    check_principal(rows, principal)?;
    let Reviewing { item, outcome, reason, note, evidence, seen, edit } = reviewing;
    let by = &principal.actor;
    let output = match item {
        Item::Output(id) => Some(output::current_output(rows, id)?),
        Item::Call(id) => match current(rows, id)? {
            call if call.status.is_pending() => return Err(Refusal::CallIs(call.status).into()),
            _ => None,
        },
    };
    let mut review = find_or_start(rows, item)?;
    if review.author == *by {
        return Err(ApprovalError::OwnRequest.into());
    }
    let is_open = output.as_ref().is_some_and(|output| output.state.is_open());
    check_turn(&review, by, outcome, is_open)?;
    let text = edit.as_ref().map(|(said, key)| Text {
        seq: rows.next_seq(),
        digest: said.digest,
        key: *key,
    });
    let decided = output.map(|it| decide(rows, policy, it, by, outcome, seen, text)).transpose()?;

    let opinion = Opinion {
        item,
        by: by.clone(),
        via: principal.via,
        outcome,
        reason,
        adjudicates: review.need == Some(Need::Adjudication)
            && !matches!(outcome, Outcome::Escalated | Outcome::Ignored),
        evidence,
        content: text.map_or(seen, |text| text.digest),
        note: note.as_ref().map(|note| note.digest),
    };
    review.given.push(Given { seq: rows.next_seq(), at: rows.now(), opinion: opinion.clone() });
    rows.append(&Event::Reviewed(opinion), Attached { content: edit.map(|(said, _)| said), note })?;
    let lacks_people = decided.as_ref().is_some_and(|(output, state)| {
        state.is_open() && output.approved_by.len() < usize::from(output.approvals)
    });
    let need = match outcome {
        _ if review.is_disputed() => Some(Need::Adjudication),
        Outcome::Escalated => Some(Need::Escalation),
        _ => lacks_people.then_some(Need::Decision),
    };
    if std::mem::replace(&mut review.need, need) != need {
        review.since = rows.now();
    }
    put_review(rows, review.clone())?;
    if let Some((output, state)) = &decided {
        output::move_to(rows, output.clone(), *state)?;
    }
    let is_stamped = supervised::reviewed(rows, policy, by, item, (outcome, reason))?;
    if let Some((output, _)) = decided.filter(|_| !is_stamped || outcome != Outcome::Accepted) {
        calibrate(rows, &output, review.outcome())?;
    }
    Ok(review)
}

/// Anyone may think again and reject. Otherwise a settled matter needs a fresh pair of eyes.
fn check_turn(review: &Review, by: &Actor, outcome: Outcome, is_open: bool) -> Result<(), Refusal> {
    let is_own =
        |wanted| review.given.iter().any(|it| it.opinion.by == *by && it.opinion.outcome == wanted);
    let has_had_say = match review.need {
        _ if review.adjudication().is_some() => return Err(Refusal::Adjudicated),
        Some(Need::Adjudication) => review.has_heard(by),
        _ if outcome == Outcome::Rejected => is_own(Outcome::Rejected),
        _ if is_open => is_own(Outcome::Escalated),
        _ => review.has_heard(by),
    };
    if has_had_say { Err(Refusal::AlreadyReviewed) } else { Ok(()) }
}

/// The output after this word, and the state that it is to have. Nothing is written.
fn decide(
    rows: &dyn Rows,
    policy: &Policy,
    mut output: Output,
    by: &Actor,
    outcome: Outcome,
    seen: Digest,
    edit: Option<Text>,
) -> Step<(Output, State)> {
    let (made, person, state) = (Arc::clone(&output.made), Name::from(by.name()), output.state);
    let output_type =
        policy.output_type(&made.output_type).ok_or(Refusal::NoSuch("output type"))?;
    if !output_type.reviewers.contains(&person) {
        return Err(ApprovalError::NotAnApprover.into());
    }
    if outcome.is_favourable() && seen != output.text.digest {
        return Err(ApprovalError::DigestMismatch.into());
    }
    let state = match (outcome, state) {
        (Outcome::Rejected, State::Held | State::Escalated | State::Accepted) => State::Rejected,
        (Outcome::Ignored, State::Held | State::Escalated) => State::Ignored,
        (Outcome::Escalated, State::Held) => State::Escalated,
        (Outcome::Edited, State::Held | State::Escalated | State::Accepted | State::Denied)
        | (Outcome::Accepted, State::Held | State::Escalated) => {
            if !output::is_within_level(policy, &made) {
                return Err(Refusal::OutputIs(state).into());
            }
            output::check_not_stopped(rows, &output)?;
            if let Some(text) = edit {
                // Whoever approved or verified the earlier text has not seen this one.
                (output.text, output.approved_by, output.verifications) =
                    (text, Vec::new(), Vec::new());
                output.deadline = rows.now() + policy.time_to_answer(&made.by);
            }
            let by_policy =
                if output_type.config.review == crate::review::Mode::Second { 2 } else { 1 };
            output.approvals = output.approvals.max(by_policy);
            output.approved_by.retain(|earlier| output_type.reviewers.contains(earlier));
            let approvers = Arc::clone(&output_type.reviewers);
            let terms = Terms { approvers, approvals: output.approvals, proof: Proof::Token };
            let (digest, deadline) = (output.text.digest, output.deadline);
            let pending = Pending {
                digest,
                asker: &made.by,
                terms: &terms,
                deadline,
                given: &output.approved_by,
            };
            let consent = Consent { person: person.clone(), seen: digest, proof: Proof::Token };
            let tally = pending.approve(&consent, rows.now())?;
            if output.approved_by.contains(&person) {
                return Err(ApprovalError::AlreadyApproved.into());
            }
            output.approved_by.push(person);
            if tally == Tally::Complete { output::state_by_approvals(&output) } else { State::Held }
        }
        (Outcome::Accepted, State::Denied | State::Expired | State::Cancelled)
        | (Outcome::Edited, _) => {
            return Err(Refusal::OutputIs(state).into());
        }
        // A later word is for the record. It never brings an output back.
        _ => state,
    };
    Ok((output, state))
}

fn calibrate(rows: &mut dyn Rows, output: &Output, outcome: Option<Outcome>) -> Step<()> {
    let (made, key) = (&output.made, Reviewed::key_of(&output.made));
    let Some(score) = made.score.filter(|_| made.by.agent().is_some()) else { return Ok(()) };
    let observation = outcome.filter(|it| *it != Outcome::Ignored).map(|outcome| Observation {
        output: made.output,
        at: rows.now(),
        score,
        right: outcome == Outcome::Accepted,
        case_type: made.task.as_ref().and_then(|task| task.case_type.clone()),
    });
    let mut reviewed = Arc::unwrap_or_clone(rows.reviewed(&key)?.unwrap_or_default());
    reviewed.observe(made.output, observation);
    rows.put_reviewed(&key, Some(Arc::new(reviewed)));
    Ok(())
}

fn find_or_start(rows: &mut dyn Rows, item: Item) -> Step<Review> {
    if let Some(review) = rows.review(&item.seq())?.filter(|review| review.item == item) {
        return Ok(review);
    }
    let (author, version, name, task) = match item {
        Item::Output(id) => {
            let made = output::current_output(rows, id)?.made;
            (made.by.clone(), made.version.clone(), made.output_type.clone(), made.task.clone())
        }
        Item::Call(id) => {
            let call = rows.call(id.seq)?.filter(|call| call.id() == id);
            let asked = call.ok_or(Refusal::NoSuch("call"))?.asked;
            let action = asked.target.action_name().filter(|_| !asked.lookup).cloned();
            let action = action.ok_or(Refusal::NoSuch("call"))?;
            (asked.by.clone(), asked.version.clone(), action, asked.task.clone())
        }
    };
    Ok(Review { item, author, version, name, task, need: None, since: Time(0), given: Vec::new() })
}

/// Puts the item before reviewers, unless it is there already.
pub(super) fn ask_for(rows: &mut dyn Rows, item: Item, need: Need) -> Step<()> {
    let review = find_or_start(rows, item)?;
    if review.need.is_none() && review.adjudication().is_none() {
        let since = rows.now();
        put_review(rows, Review { need: Some(need), since, ..review })?;
    }
    Ok(())
}

/// An output that has ended no longer waits for a decision.
pub(super) fn withdraw_decision(rows: &mut dyn Rows, id: OutputId) -> Step<()> {
    let waits = |review: &Review| matches!(review.need, Some(Need::Decision | Need::Escalation));
    if let Some(review) = rows.review(&id.0)?.filter(waits) {
        put_review(rows, Review { need: None, ..review })?;
    }
    Ok(())
}

/// Records what the world made of some work. Reviewers get it, and more of its author's is sampled.
pub fn give_feedback(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    item: Item,
    feedback: FeedbackKind,
    note: Option<Sealed>,
) -> Step<u64> {
    check_principal(rows, principal)?;
    let author = find_or_start(rows, item)?.author;
    let (seq, name) = (rows.next_seq(), Name::from(author.name()));
    let (by, via, digest) =
        (principal.actor.clone(), principal.via, note.as_ref().map(|it| it.digest));
    let given = Event::FeedbackGiven { item, author, feedback, by, via, note: digest };
    rows.append(&given, Attached { content: None, note })?;
    let mut track = Arc::unwrap_or_clone(rows.track(&name)?.unwrap_or_default());
    track.feedback_at.insert(feedback, rows.now());
    rows.put_track(&name, Some(Arc::new(track)));
    if feedback != FeedbackKind::Correct {
        ask_for(rows, item, Need::Feedback)?;
    }
    if let (Item::Output(id), FeedbackKind::Incorrect) = (item, feedback) {
        let output = output::current_output(rows, id)?;
        calibrate(rows, &output, Some(Outcome::Rejected))?;
    }
    supervised::heard(rows, policy, item, Word::Feedback(feedback))?;
    Ok(seq)
}
