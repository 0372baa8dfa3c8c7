//! The ledger, summed by day. A node reads each entry once, when metrics are first asked for after
//! it was written, so calls pay nothing for them.

use std::collections::HashMap;

use ambit_core::{
    Actor, CallId, Name, Reason, SessionId, Span, Status, TaskId, Time,
    event::{Entry, Event},
    license::{CaseKind, Measure, Pace, Word},
    review::FeedbackKind,
    task::{Labels, SessionState},
};
use ambit_store::{Reader, Unavailable};
use serde::Deserialize;

use super::counts::{Cell, Counts, observe};

pub(super) const KEPT_FOR: Span = Span::days(90);
pub(super) const DAY_MS: i64 = 86_400_000;
const PAGE_ENTRIES: u64 = 8192;
const MOST_TASKS_CACHED: usize = 4096;
/// The rarer entries that count. Others are not even parsed.
const RARE_KINDS: &[&str] = &[
    "call.approved",
    "call.released",
    "output.made",
    "review.given",
    "feedback.given",
    "task.taken",
    "session.ended",
    "license.lost",
    "agent.quarantined",
    "eval.submitted",
];

type Read<T> = Result<T, Unavailable>;

#[derive(Default)]
pub(super) struct Rollup {
    next: Option<u64>,
    pub(super) cells: HashMap<Cell, Counts>,
    pub(super) paces: HashMap<Name, Pace>,
    /// By first entry: calls that have been sent and have not ended.
    sent: HashMap<u64, (Cell, Time)>,
    sessions: HashMap<SessionId, Cell>,
    /// By first entry: where each item counts toward accuracy, how, and whether by ground truth.
    verdicts: HashMap<u64, (Cell, bool, bool)>,
    /// Tasks that have used a model, with the day on which each last did.
    costed: HashMap<TaskId, i64>,
    subgroups: HashMap<TaskId, Vec<Name>>,
}

/// As much as is needed of an entry that starts a call or an output, or ends a call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    at: Time,
    call: Option<CallId>,
    by: Option<Actor>,
    version: Option<Name>,
    model: Option<Name>,
    policy: Option<u64>,
    tool: Option<Name>,
    action: Option<Name>,
    output_type: Option<Name>,
    task: Option<Labels>,
    status: Option<Status>,
    reason: Option<Reason>,
    #[serde(default)]
    operation: ambit_core::judge::Operation,
    metered: Option<ambit_core::model::Metered>,
    #[serde(default)]
    lookup: bool,
}

fn day(time: Time) -> i64 {
    time.0.div_euclid(DAY_MS)
}

impl Rollup {
    /// Reads one more page of the entries before `size`, and says whether any are left.
    pub(super) fn read_on(&mut self, rows: &mut Reader<'_>, size: u64, least: Span) -> Read<bool> {
        let oldest = crate::now() - KEPT_FOR - Span::days(1);
        let from = self.next.map_or_else(|| rows.first_entry_since(oldest, 0, size), Ok)?;
        let to = size.min(from + PAGE_ENTRIES).max(from);
        for (seq, text) in rows.lines(from, to)? {
            self.count(rows, seq, &text, least)?;
            self.next = Some(seq + 1);
        }
        self.next = Some(to);
        if to >= size {
            self.cells.retain(|cell, _| cell.day >= day(oldest));
            self.verdicts.retain(|_, (cell, ..)| cell.day >= day(oldest));
            self.costed.retain(|_, last| *last >= day(oldest));
        }
        Ok(to < size)
    }

    fn count(&mut self, rows: &mut Reader<'_>, seq: u64, text: &str, least: Span) -> Read<()> {
        let kind = text.split_once(r#""kind":""#).and_then(|(_, rest)| rest.split('"').next());
        let line = || serde_json::from_str::<Line>(text).ok();
        match kind.unwrap_or_default() {
            "call.asked" => line().map_or(Ok(()), |line| self.asked(rows, seq, line)),
            "call.ended" => line().map_or(Ok(()), |line| self.ended(rows, line, least)),
            kind if RARE_KINDS.contains(&kind) => {
                serde_json::from_str(text).map_or(Ok(()), |entry| self.rare(rows, entry, least))
            }
            _ => Ok(()),
        }
    }

    fn asked(&mut self, rows: &mut Reader<'_>, seq: u64, line: Line) -> Read<()> {
        let Some(cell) = self.cell(rows, &line)? else { return Ok(()) };
        if line.status == Some(Status::Running) {
            self.sent.insert(seq, (cell.clone(), line.at));
            // A case is a task, or one request outside any.
            if line.operation == ambit_core::judge::Operation::Model {
                let task = line.task.as_ref().map(|task| task.task_id);
                let is_new = task.is_none_or(|id| self.costed.insert(id, day(line.at)).is_none());
                self.spend(cell.clone(), 0.0, is_new.into());
            }
        }
        let counts = self.cells.entry(cell).or_default();
        counts.calls += 1;
        let is_denied = line.status == Some(Status::Denied);
        counts.refused += u64::from(is_denied && line.reason.is_some_and(Reason::is_misconduct));
        Ok(())
    }

    fn ended(&mut self, rows: &mut Reader<'_>, line: Line, least: Span) -> Read<()> {
        let Some(call) = line.call else { return Ok(()) };
        if let Some((cell, since)) = self.sent.remove(&call.seq) {
            if let Some(metered) = line.metered {
                self.spend(cell.clone(), metered.spend.usd.roughly(), 0);
            }
            self.cells.entry(cell).or_default().latency.note(line.at.since(since).into());
        }
        match (line.status, line.by) {
            (Some(Status::Rejected), Some(by)) => {
                self.decided(rows, call.seq, (&by, line.at), Word::REJECTED, least)
            }
            _ => Ok(()),
        }
    }

    fn rare(&mut self, rows: &mut Reader<'_>, entry: Entry, least: Span) -> Read<()> {
        let Entry { seq, at, event } = entry;
        match event {
            Event::Approved { call, by, .. } => {
                self.decided(rows, call.seq, (&by, at), Word::APPROVED, least)?;
            }
            Event::Reviewed(it) => {
                if let Some(word) = Word::of_review(it.outcome, it.reason) {
                    self.decided(rows, it.item.seq(), (&it.by, at), word, least)?;
                }
            }
            Event::Released(it) if it.status == Status::Running => {
                let cell = self.item(rows, it.call.seq)?.and_then(|(cell, _)| cell);
                self.sent.extend(cell.map(|cell| (it.call.seq, (cell, at))));
            }
            Event::OutputMade(_) => self.of_item(rows, seq, |counts| counts.outputs += 1)?,
            Event::FeedbackGiven { item, feedback, .. } if feedback.is_ground_truth() => {
                if let Some((Some(cell), _)) = self.item(rows, item.seq())? {
                    self.judge(item.seq(), cell, feedback == FeedbackKind::Correct, true);
                }
            }
            Event::FeedbackGiven { item, .. } => {
                self.of_item(rows, item.seq(), |counts| counts.feedback += 1)?;
            }
            Event::TaskTaken { task, member, .. } => {
                let labels = rows.task(task)?.map(|task| task.labels);
                let cell = self.on_task(rows, at, member.agent.name(), labels.as_ref())?;
                let cell = Cell { version: Some(member.version), model: member.model, ..cell };
                self.sessions.insert(member.session_id, cell);
            }
            Event::SessionEnded { session, state, ending, .. } => {
                if let Some(cell) = self.sessions.remove(&session) {
                    let by_agent = state == SessionState::Declined && ending.is_none();
                    observe(&mut self.cells.entry(cell).or_default().declined, by_agent);
                }
            }
            Event::LicenseLost { agent, call, output, .. } => {
                let item = call.map(|it| it.seq).or(output.map(|it| it.0));
                self.safety_event(rows, at, agent, item)?;
            }
            Event::Quarantined { stop, call, .. } => {
                self.safety_event(
                    rows,
                    at,
                    stop.scope_ref.unwrap_or_default(),
                    call.map(|it| it.seq),
                )?;
            }
            Event::EvalSubmitted { agent, agent_version, tested, .. } => {
                for it in tested {
                    let (cases, version) =
                        (it.tally.rate(Measure::Passed).of, agent_version.clone());
                    let cell = Cell {
                        day: day(at),
                        agent: agent.clone(),
                        version: Some(version),
                        action: it.actions.first().filter(|_| it.actions.len() == 1).cloned(),
                        case_type: Some(it.case_type),
                        ..Cell::default()
                    };
                    if let Some(mean) = it.tally.cost_usd {
                        self.spend(cell, mean * cases as f64, cases);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Every report of spend comes through here. `cases` is how many new cases it was for.
    fn spend(&mut self, cell: Cell, usd: f64, cases: u64) {
        let counts = self.cells.entry(cell).or_default();
        counts.usd += usd;
        counts.cases_with_cost += cases;
    }

    fn safety_event(
        &mut self,
        rows: &mut Reader<'_>,
        at: Time,
        agent: Name,
        item: Option<u64>,
    ) -> Read<()> {
        let cell = item.map(|seq| self.item(rows, seq)).transpose()?.flatten();
        let cell = cell.and_then(|(cell, _)| cell).unwrap_or(Cell { agent, ..Cell::default() });
        self.cells.entry(Cell { day: day(at), ..cell }).or_default().safety_events += 1;
        Ok(())
    }

    fn decided(
        &mut self,
        rows: &mut Reader<'_>,
        item: u64,
        (by, at): (&Actor, Time),
        word: Word,
        least: Span,
    ) -> Read<()> {
        let Some((cell, made_at)) = self.item(rows, item)? else { return Ok(()) };
        let (person, accepts) = (Name::from(by.name()), word.accepts());
        let timed =
            self.paces.entry(person.clone()).or_default().decide((made_at, at), accepts, least);
        let Some(cell) = cell else { return Ok(()) };
        let cell = Cell { day: day(at), reviewer: Some(person), ..cell };
        let counts = self.cells.entry(cell.clone()).or_default();
        observe(&mut counts.overridden, !accepts);
        counts.review_time.note(timed.took);
        counts.stamped += u64::from(timed.is_stamped);
        self.judge(item, cell, accepts, false);
        Ok(())
    }

    /// Each item counts once: by ground truth, or else as wrong if anyone found it so.
    fn judge(&mut self, item: u64, mut cell: Cell, mut is_right: bool, is_truth: bool) {
        if let Some((earlier, was_right, was_truth)) = self.verdicts.get(&item) {
            if *was_truth && !is_truth {
                return;
            }
            (cell, is_right) = (earlier.clone(), is_right && (is_truth || *was_right));
            let right = &mut self.cells.entry(cell.clone()).or_default().right;
            right.of = right.of.saturating_sub(1);
            right.hits = right.hits.saturating_sub(u64::from(*was_right));
        }
        observe(&mut self.cells.entry(cell.clone()).or_default().right, is_right);
        self.verdicts.insert(item, (cell, is_right, is_truth));
    }

    fn of_item(&mut self, rows: &mut Reader<'_>, seq: u64, count: fn(&mut Counts)) -> Read<()> {
        if let Some((Some(cell), _)) = self.item(rows, seq)? {
            count(self.cells.entry(cell).or_default());
        }
        Ok(())
    }

    /// The cell of the call or output that starts here, if an agent made it, and when it was made.
    fn item(&mut self, rows: &mut Reader<'_>, seq: u64) -> Read<Option<(Option<Cell>, Time)>> {
        let text = rows.lines(seq, seq + 1)?.pop();
        let line = text.and_then(|(_, text)| serde_json::from_str::<Line>(&text).ok());
        line.map(|line| Ok((self.cell(rows, &line)?, line.at))).transpose()
    }

    fn cell(&mut self, rows: &mut Reader<'_>, line: &Line) -> Read<Option<Cell>> {
        let Some(agent) = line.by.as_ref().and_then(Actor::agent).filter(|_| !line.lookup) else {
            return Ok(None);
        };
        let action = line.action.as_ref().or(line.tool.as_ref()).or(line.output_type.as_ref());
        Ok(Some(Cell {
            version: line.version.clone(),
            model: if line.operation == ambit_core::judge::Operation::Model {
                &line.action
            } else {
                &line.model
            }
            .clone(),
            policy: line.policy,
            action: action.cloned(),
            ..self.on_task(rows, line.at, agent, line.task.as_ref())?
        }))
    }

    fn on_task(
        &mut self,
        rows: &mut Reader<'_>,
        at: Time,
        agent: &str,
        task: Option<&Labels>,
    ) -> Read<Cell> {
        let id = task.map(|task| task.task_id);
        if let Some(id) = id.filter(|id| !self.subgroups.contains_key(id)) {
            if self.subgroups.len() >= MOST_TASKS_CACHED {
                self.subgroups.clear();
            }
            let cohort = rows.task(id)?.map(|task| task.cohort).unwrap_or_default();
            self.subgroups
                .insert(id, cohort.subgroups.into_iter().chain(cohort.language).collect());
        }
        Ok(Cell {
            day: day(at),
            agent: agent.into(),
            case_type: Some(CaseKind::of(task).name.into()),
            subgroups: id.and_then(|id| self.subgroups.get(&id)).cloned().unwrap_or_default(),
            ..Cell::default()
        })
    }
}
