//! Making outputs, verifying them, and relying on them.

use std::sync::Arc;

use super::{
    Principal, Refusal, Rows, Step, check_at_work, covering, review, sample, spend::Seat, task,
};
use crate::{
    Amount, CallId, Digest, Key, Level, Name, OutputId, Reason, Verdict,
    config::{AgentConfig, Thresholds, Verifier},
    event::{Attached, Event, Sealed},
    limit::Charge,
    output::{
        self, BandReason, Demand, GroundingStatus, Made, Output, Reviewed, Signals, State, Text,
        Use, Verification,
    },
    packet::Packet,
    policy::Policy,
    review::{
        Item, Mode, Need,
        sampling::{Risk, Seed},
    },
    rollout::Stage,
    task::{STANDING, history_name},
};

const MOST_OUTPUTS_A_TASK: usize = 500;
const MOST_USES_KEPT: usize = 100;
/// A score this close to its threshold is shaky.
const SHAKY_WITHIN: f64 = 0.05;

/// An output that has been examined, with its hashing and encrypting done.
pub struct NewOutput {
    pub policy: Arc<Policy>,
    pub packet: Option<Arc<Packet>>,
    pub output_type: Name,
    pub said: Sealed,
    pub key: Key,
    pub subject: Option<Key>,
    pub prompt: Option<Key>,
    pub evidence: Vec<CallId>,
    pub grounding: GroundingStatus,
    pub failed: Vec<Name>,
    pub is_blocked: bool,
    /// The same text has been rejected, so only a person can let it out.
    pub was_rejected: bool,
    pub flaws: Vec<BandReason>,
    pub score: Option<f64>,
    pub seed: Seed,
}

pub fn make_output(rows: &mut dyn Rows, principal: &Principal, new: NewOutput) -> Step<Output> {
    let (policy, packet, by) = (&*new.policy, new.packet.as_deref(), &principal.actor);
    check_at_work(rows, principal, policy)?;
    let output_type = policy.output_type(&new.output_type).ok_or(Refusal::NoSuch("output type"))?;
    let (config, contract) = (&output_type.config, policy.contract_of(by));
    let session = take_room(rows, principal, contract, packet)?;
    let (labels, now) = (packet.map(|packet| &packet.labels), rows.now());
    let (task_type, case_type) =
        labels.map_or((STANDING, None), |it| (&*it.task_type, it.case_type.as_ref()));
    let usual = Thresholds::default();
    let bar = contract.map(|contract| contract.thresholds.get(task_type).unwrap_or(&usual));
    let maker =
        super::model::maker(rows, policy, (by, packet.map(|it| it.session_id)), new.prompt)?;
    let (version, model) = (contract.map(|it| &it.version), maker.model.as_ref());

    let reviewed = Reviewed::key(by.name(), version, model, maker.prompt, task_type);
    let reviewed = rows.reviewed(&reviewed)?.unwrap_or_default();
    let on_task = packet.map(|it| task::current_session(rows, it.session_id)).transpose()?;
    let is_late =
        on_task.as_ref().zip(config.within).is_some_and(|(it, most)| now > it.opened_at + most);
    let evaluated = bar.and_then(|bar| bar.case_types.as_ref());
    let is_new_case = evaluated.is_some_and(|all| case_type.is_none_or(|it| !all.contains(it)));
    let mut flaws = new.flaws;
    flaws.extend(is_late.then_some(BandReason::TimedOut));
    flaws.extend((contract.is_some() && model.is_none()).then_some(BandReason::NoModel));
    flaws.extend(is_new_case.then_some(BandReason::NotEvaluated));
    let is_proven = bar.is_some_and(|bar| reviewed.deserves_c4(bar, case_type, now));
    let band_reason = output::band(&Signals { flaws, score: new.score, is_proven }, bar);
    let band = band_reason.band();

    let (level, mode) =
        (policy.level(by, packet), output::mode_for(&new.output_type, config, band, bar));
    let watched_as = history_name(by, session, labels);
    let watch = rows.watch(&watched_as)?;
    let stage = Stage::of(policy, by, labels);
    let ceiling = match &watch {
        _ if new.is_blocked => Verdict::Deny,
        _ if stage == Stage::Supervised || new.was_rejected => Verdict::Hold,
        Some(watch) if watch.stepped_in => Verdict::Hold,
        _ => Verdict::Run,
    };
    let routed = output::route(level, band, Use::Output(config.kind)).min(ceiling);
    // Only the type's own reviewers are shown its content.
    let is_watched = watch.is_some_and(|it| {
        it.is_live(policy, now) && output_type.reviewers.contains(&Name::from(it.by.name()))
    });
    let approvals = output::people_needed(routed, mode, is_watched);
    let needs_verifiers =
        config.verified || policy.config.task_types.get(task_type).is_some_and(|it| it.verified);
    let state = match approvals {
        None => State::Denied,
        Some(_) if stage <= Stage::Shadow => State::Shadow,
        Some(0) if !needs_verifiers => State::Accepted,
        Some(_) => State::Held,
    };

    let id = OutputId(rows.next_seq());
    let made = Arc::new(Made {
        output: id,
        output_type: new.output_type.clone(),
        by: by.clone(),
        via: principal.via,
        session,
        task: labels.cloned().map(Arc::new),
        subject: new.subject,
        version: version.cloned(),
        model: model.cloned(),
        families: maker.families,
        prompt: maker.prompt,
        packet: on_task.and_then(|session| session.packet).map(|(_, digest)| digest),
        policy: principal.policy,
        level,
        evidence: new.evidence,
        grounding: new.grounding,
        failed: new.failed,
        score: new.score,
        calibrated: bar.is_some_and(|bar| reviewed.is_calibrated(bar, now)),
        thresholds: bar.map(Thresholds::version),
        band,
        band_reason,
        review: mode,
        state,
        content: new.said.digest,
    });
    let output = Output {
        made: Arc::clone(&made),
        made_at: now,
        state,
        deadline: now + policy.time_to_answer(by),
        text: Text { seq: id.0, digest: new.said.digest, key: new.key },
        // Should a person rewrite a denied one, its mode still says how many it takes.
        approvals: approvals.or(output::people_needed(Verdict::Hold, mode, false)).unwrap_or(1),
        approved_by: Vec::new(),
        needs_verifiers,
        verifications: Vec::new(),
        used_by: Vec::new(),
    };
    rows.append(&Event::OutputMade(made), Attached::content(new.said))?;
    rows.put_output(&id, Some(output.clone()));
    super::watch::note(rows, &watched_as, Item::Output(id))?;
    if let Some(labels) = labels {
        task::add_output(rows, labels.task_id, id, stage <= Stage::Shadow)?;
        task::track_hold(rows, labels.task_id, id.0, state.is_open())?;
    }
    super::conduct::made_output(rows, policy, &output.made)?;
    match approvals.filter(|_| state != State::Shadow) {
        Some(1..) => review::ask_for(rows, Item::Output(id), Need::Decision)?,
        Some(0) if mode == Mode::Sampled => {
            let is_shaky = bar.zip(new.score).is_some_and(|(bar, score)| {
                !output.made.calibrated && score >= bar.high || score < bar.threshold + SHAKY_WITHIN
            });
            let risks = [(config.high_impact, Risk::Severe), (is_shaky, Risk::ShakyConfidence)];
            let work = sample::Sampled { by, name: &new.output_type, packet, seed: new.seed };
            sample::draw(rows, policy, Item::Output(id), work, &risks)?;
        }
        _ => {}
    }
    Ok(output)
}

/// Outputs cost no calls, so that an agent whose calls are spent can still report. They are
/// bounded all the same. Gives the author's session.
fn take_room(
    rows: &mut dyn Rows,
    principal: &Principal,
    contract: Option<&AgentConfig>,
    packet: Option<&Packet>,
) -> Step<Option<crate::SessionId>> {
    if let Some(packet) = packet {
        let is_shadow =
            packet.labels.shadow || contract.is_some_and(|it| it.stage <= Stage::Shadow);
        let task = rows.task(&packet.labels.task_id)?;
        let made =
            task.map_or(0, |it| if is_shadow { it.shadow_outputs } else { it.outputs }.len());
        if made >= MOST_OUTPUTS_A_TASK {
            return Err(Refusal::TooManyOutputs.into());
        }
        let session = task::running_session(rows, packet.session_id)?;
        let active_at = rows.now();
        task::put(rows, crate::task::TaskSession { active_at, ..session });
        return Ok(Some(packet.session_id));
    }
    let (Some(agent), Some(contract)) = (principal.actor.agent(), contract) else {
        return Ok(None);
    };
    let charge = Charge {
        limit: "outputs".into(),
        key: Digest::of(&[b"outputs ", agent.as_bytes()]).into(),
        amount: Amount::ONE,
        max: contract.budget.tool_calls.into(),
        window: contract.budget.expires_in,
    };
    let mut window = rows.window(&charge.key)?.unwrap_or_default();
    if !window.fits(&charge, rows.now()) {
        return Err(Refusal::TooManyOutputs.into());
    }
    window.reserve(0, &charge, rows.now());
    window.settle(0, true);
    rows.put_window(&charge.key, Some(window));
    Ok(Seat::standing(rows, agent, contract.budget)?.id())
}

/// The output as it stands now: if its deadline has passed, that is recorded first.
pub fn current_output(rows: &mut dyn Rows, id: OutputId) -> Step<Output> {
    let output = rows.output(&id)?.ok_or(Refusal::NoSuch("output"))?;
    if output.due().is_some_and(|due| due <= rows.now()) {
        return move_to(rows, output, State::Expired);
    }
    Ok(output)
}

/// Stores the output. The only way that its state changes.
pub(super) fn move_to(rows: &mut dyn Rows, mut output: Output, state: State) -> Step<Output> {
    let id = output.id();
    if std::mem::replace(&mut output.state, state) != state {
        rows.append(&Event::OutputMoved { output: id, state }, Attached::default())?;
        if let Some(task) = &output.made.task {
            task::track_hold(rows, task.task_id, id.0, state.is_open())?;
        }
        if !state.is_open() {
            review::withdraw_decision(rows, id)?;
        }
    }
    rows.put_output(&id, Some(output.clone()));
    Ok(output)
}

/// Accepted once people and verifiers have each had their say. Neither stands in for the other.
pub(super) fn state_by_approvals(output: &Output) -> State {
    let has_people = output.approved_by.len() >= usize::from(output.approvals);
    if has_people && output.verifiers_owed().next().is_none() {
        State::Accepted
    } else {
        State::Held
    }
}

pub struct Finding {
    pub approved: bool,
    pub evidence: Vec<CallId>,
    /// The text that was verified.
    pub seen: Digest,
    pub findings: Sealed,
}

pub fn verify_output(
    rows: &mut dyn Rows,
    principal: &Principal,
    policy: &Policy,
    id: OutputId,
    finding: Finding,
) -> Step<Output> {
    super::check_live(rows, principal, policy)?;
    let mut output = current_output(rows, id)?;
    let verifier = verifier_for(policy, &principal.actor, &output).map_err(Refusal::NotEligible)?;
    if !output.state.is_open() || !output.verifiers_owed().any(|owed| owed == verifier) {
        return Err(Refusal::OutputIs(output.state).into());
    }
    if finding.seen != output.text.digest {
        return Err(crate::approval::ApprovalError::DigestMismatch.into());
    }
    let Finding { approved, evidence, findings, seen } = finding;
    if approved {
        check_not_stopped(rows, &output)?;
    }
    let (by, via, note) = (principal.actor.clone(), principal.via, findings.digest);
    let (seq, at, agent) = (rows.next_seq(), rows.now(), by.name().into());
    let given =
        Verification { seq, at, agent, verifier, approved, evidence: evidence.clone(), note };
    let verified = Event::OutputVerified {
        output: id,
        by,
        via,
        verifier,
        approved,
        evidence,
        content: seen,
        note,
    };
    rows.append(&verified, Attached::note(findings))?;
    output.verifications.push(given);
    let state = match output.state {
        _ if !approved => State::Rejected,
        State::Escalated => State::Escalated,
        _ => state_by_approvals(&output),
    };
    move_to(rows, output, state)
}

/// As what this agent may verify the output, or why it may not.
pub fn verifier_for(
    policy: &Policy,
    by: &crate::Actor,
    output: &Output,
) -> Result<Verifier, &'static str> {
    let (made, contract) = (&output.made, policy.contract_of(by));
    let verifies = contract.and_then(|contract| contract.verifies.as_ref());
    let verifier = verifies
        .filter(|it| output.needs_verifiers && it.outputs.contains(&made.output_type))
        .ok_or("it is not a verifier of this output")?
        .verifier;
    let mut delegators = made.task.iter().flat_map(|task| &task.delegated_by);
    if made.by == *by || delegators.any(|member| member.agent == *by) {
        return Err("it had a hand in this output");
    }
    let own = contract.map(|contract| policy.config.families(contract)).unwrap_or_default();
    let is_shared = |its: &Name| own.iter().any(|own| own.eq_ignore_ascii_case(its));
    let are_known = !own.is_empty() && !made.families.is_empty();
    let is_unlike = made.by.agent().is_none() || are_known && !made.families.iter().any(is_shared);
    if verifier == Verifier::Adversarial && !is_unlike {
        return Err("its model family is not known to differ from the author's");
    }
    Ok(verifier)
}

pub(super) fn check_not_stopped(rows: &dyn Rows, output: &Output) -> Step<()> {
    let stop = covering(rows.stops(), &output.made.work());
    stop.map_or(Ok(()), |stop| Err(Refusal::StoppedWork(stop.clone()).into()))
}

/// Whether a level lets this output into a workflow at all, whoever rewrites it.
pub(super) fn is_within_level(policy: &Policy, made: &Made) -> bool {
    let allows = |level: Level, kind| output::route(level, output::Band::C3, Use::Output(kind));
    let kind = policy.output_type(&made.output_type).map(|it| it.config.kind);
    kind.is_some_and(|kind| allows(made.level, kind) != Verdict::Deny)
}

/// A reviewer may have withdrawn or edited an output since the call was judged.
pub(super) fn unmet(rows: &mut dyn Rows, demands: &[Demand]) -> Step<Option<Reason>> {
    for demand in demands {
        let Some((id, text)) = demand.met else { return Ok(Some(Reason::OutputNotAccepted)) };
        if !rows
            .output(&id)?
            .is_some_and(|it| it.state == State::Accepted && it.text.digest == text)
        {
            return Ok(Some(Reason::OutputNotAccepted));
        }
    }
    Ok(None)
}

pub(super) fn note_use(rows: &mut dyn Rows, demands: &[Demand], call: CallId) -> Step<()> {
    for (id, _) in demands.iter().filter_map(|demand| demand.met) {
        if let Some(mut output) = rows.output(&id)?.filter(|it| it.used_by.len() < MOST_USES_KEPT) {
            output.used_by.push(call);
            rows.put_output(&id, Some(output));
        }
    }
    Ok(())
}
