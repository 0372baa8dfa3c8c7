//! A tenant whose agents work on tasks, with the runtime's part of each step done plainly.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{
    CallId, Digest, Level, Name, SessionId, Span, Status, StopId, TaskId, Time, Via,
    admit::{self, Admission, Ask, Decided, Judged, Opening, Order, Principal, Refusal, Rows},
    approval::{Consent, Proof},
    call::Call,
    config::{Source, SourceFile},
    event::{Attached, Cause, Ended},
    judge::{self, Attempt, Evidence, Looked, Lookup, Operation, Situation},
    packet::{Ceiling, Matter, Outline, Packet},
    policy::Policy,
    stop::{ScopeType, Stop, StopKind},
    task::{Ending, Labels, SessionState, TaskSession, TaskState},
};
use serde_json::{Value, json};

use crate::{
    memory::Memory,
    world::{NODE, call_of, key, refusal, sealed},
};

const POLICY: &str = r#"
people: { dana: { roles: [owner, operator] }, omar: { roles: [approver] } }
upstreams: { shop: { command: shop, prefix: "" } }
tools:
  account: { tier: read }
  search: { tier: read }
  look: { tier: read, content: trusted }
  note: { tier: draft, content: trusted, subject: args.who }
  quote: { tier: draft, content: trusted }
  send: { tier: external }
task_types:
  job: { tools: [search, look, note, quote, send], budget: { expires_in: 1h }, attempts: 2 }
agents:
  lead: { tools: ["*"], task_types: [job], delegates: &all [lead, clerk, junior] }
  clerk: { level: draft, tools: [look, note, quote, send], task_types: [job], delegates: *all }
  junior: { tools: [search, quote, send], task_types: [job], delegates: *all }
"#;

pub type Seat = Arc<Packet>;

pub struct Office {
    pub rows: Memory,
    /// What `account` answers, by `who`.
    pub accounts: Value,
    pub lookups: usize,
    /// What set the level of the latest session.
    pub ceiling: Option<Ceiling>,
    policy: Arc<Policy>,
    asked: HashMap<CallId, (Seat, String, Value, Judged)>,
}

/// The usual policy with some more of it, and with pieces of its text replaced.
pub fn policy(more: &str, edits: &[(&str, &str)]) -> Arc<Policy> {
    let schema = json!({"type": "object", "properties": {
        "who": {"type": "string"}, "amount": {"type": "number"}, "others": {"type": "array"},
    }});
    let tools = "account search look note quote send".split(' ');
    let tools: Vec<_> = tools.map(|name| json!({"name": name, "inputSchema": schema})).collect();
    let lock = Some(json!({"version": 1, "upstreams": {"shop": tools}}).to_string());
    let text = edits.iter().fold(format!("{POLICY}{more}"), |text, (from, to)| {
        assert!(text.contains(from), "the policy has no `{from}`");
        text.replacen(from, to, 1)
    });
    let config = SourceFile { name: "ambit.yaml".into(), text };
    let loaded = Policy::load(&Source { config, included: Vec::new(), lock });
    Arc::new(loaded.unwrap_or_else(|problems| panic!("{problems}")))
}

impl Office {
    pub fn new(more: &str, edits: &[(&str, &str)]) -> Self {
        Self::under(policy(more, edits))
    }

    pub fn under(policy: Arc<Policy>) -> Self {
        let (mut rows, accounts, lookups, ceiling, asked): (Memory, _, _, _, _) =
            Default::default();
        rows.now = Time(1_800_000_000_000);
        Self { rows, accounts, lookups, ceiling, policy, asked }
    }

    pub fn pass(&mut self, time: &str) {
        self.rows.now = self.rows.now + time.parse::<Span>().unwrap();
    }

    pub fn principal(&self, name: &str) -> Principal {
        Principal { actor: self.policy.actor(name).unwrap(), via: Via::Host, policy: 0 }
    }

    /// A task about `ann`.
    pub fn task(&mut self, channel: Option<&str>) -> TaskId {
        let labels =
            json!({"taskId": TaskId(0), "taskType": "job", "queue": "job", "channel": channel});
        let (labels, by): (Labels, _) =
            (serde_json::from_value(labels).unwrap(), self.principal("dana"));
        let attempts = self.policy.config.task_types["job"].attempts;
        let task = admit::create_task(
            &mut self.rows,
            &by,
            (labels, Default::default()),
            attempts,
            (key(&[]), None),
            sealed(""),
        );
        task.unwrap().labels.task_id
    }

    pub fn state_of(&mut self, task: TaskId) -> TaskState {
        self.rows.task(&task).unwrap().unwrap().state
    }

    /// The first half of opening a session. A crash leaves it at that.
    pub fn take(
        &mut self,
        task: TaskId,
        agent: &str,
        parent: Option<&Seat>,
    ) -> Result<TaskSession, Refusal> {
        let (policy, parent) = (Arc::clone(&self.policy), parent.map(|seat| seat.session_id));
        let opening = Opening { policy, agent: agent.into(), task, parent, token: Digest::of(&[]) };
        let by = self.principal("dana");
        refusal(admit::open_session(&mut self.rows, &by, &opening))
    }

    /// A missing fact declines the session.
    pub fn open(
        &mut self,
        task: TaskId,
        agent: &str,
        parent: Option<&Seat>,
        level: Option<Level>,
    ) -> Result<Seat, Refusal> {
        let (session, policy) = (self.take(task, agent, parent)?, Arc::clone(&self.policy));
        let matter = Matter { subject: "ann".into(), objective: "Help.".into(), case: None };
        let parent = parent.map(|seat| &**seat);
        let outline = Outline::new((&policy, 0), &session, matter, level, parent).unwrap();
        let (resolved, _) = self.with_lookups(&outline.packet, |situation| {
            let names = outline.facts.iter().map(|(name, _)| *name);
            let resolved = judge::packet_facts(&policy, &session.member.agent, names, &situation);
            (resolved.lacking.clone(), resolved)
        });
        if outline
            .facts
            .iter()
            .any(|(name, fact)| !fact.optional && resolved.missing.contains_key(*name))
        {
            let declined = SessionState::Declined;
            admit::abandon_session(&mut self.rows, session.id(), declined, Ending::MissingFacts)
                .unwrap();
            return Err(Refusal::SessionIs(declined));
        }
        self.ceiling = Some(outline.ceiling);
        let packet = outline.finish(&policy, resolved.found, 7);
        let is_untrusted = packet.holds_untrusted_text();
        refusal(admit::start_session(&mut self.rows, session.id(), sealed(""), is_untrusted))?;
        Ok(Arc::new(packet))
    }

    /// A session on a new task.
    pub fn session(&mut self, agent: &str) -> Seat {
        let task = self.task(None);
        self.open(task, agent, None, None).unwrap()
    }

    pub fn delegate(&mut self, parent: &Seat, agent: &str) -> Result<Seat, Refusal> {
        self.open(parent.labels.task_id, agent, Some(parent), None)
    }

    /// Tries again for as long as lookups are lacking.
    fn with_lookups<T>(
        &mut self,
        packet: &Packet,
        attempt: impl Fn(Situation<'_>) -> (Vec<Lookup>, T),
    ) -> (T, Vec<CallId>) {
        let (mut looked, at) = (Looked::new(), self.rows.now);
        loop {
            let (lacking, outcome) =
                attempt(Situation { packet: Some(packet), looked: &looked, ..at.into() });
            if lacking.is_empty() {
                return (
                    outcome,
                    looked.values().flatten().map(|evidence| evidence.call).collect(),
                );
            }
            for lookup in lacking {
                let arguments: Value = serde_json::from_str(&lookup.arguments).unwrap();
                let result = self.accounts.get(arguments["who"].as_str().unwrap()).cloned();
                self.lookups += 1;
                let call = CallId::new(self.lookups as u64, 0);
                looked.insert(lookup, Some(Evidence { call, at, result }));
            }
        }
    }

    fn judge(&mut self, seat: &Seat, name: &str, arguments: &Value) -> Judged {
        let (policy, by) = (Arc::clone(&self.policy), &self.principal(&seat.agent).actor);
        let attempt =
            Attempt { by, operation: Operation::Tool, name, arguments: &arguments.to_string() };
        let (judgement, evidence) = self.with_lookups(seat, |situation| {
            let judgement = judge::judge(&policy, attempt, |_| true, situation);
            (judgement.lacking.clone(), judgement)
        });
        Judged {
            policy,
            judgement,
            note: None,
            once: None,
            packet: Some(Arc::clone(seat)),
            evidence,
        }
    }

    pub fn admit(&mut self, seat: &Seat, tool: &str, arguments: Value) -> Admission {
        let judged = self.judge(seat, tool, &arguments);
        let values = judged.judgement.values.as_ref();
        let ask = Ask {
            principal: Principal {
                via: Via::Session(seat.session_id),
                ..self.principal(&seat.agent)
            },
            repeat: values.map(|values| key(&[seat.agent.as_bytes(), tool.as_bytes(), values])),
            content: sealed(&format!("{tool} {arguments}")),
            judged: judged.clone(),
            random: 0,
            node: Some(NODE),
            replay: None,
            handle: None,
            lookup: false,
        };
        let admission = admit::ask(&mut self.rows, ask).unwrap();
        if let Admission::Run(call) | Admission::Kept(call) = &admission {
            self.asked.insert(call.id(), (Arc::clone(seat), tool.into(), arguments, judged));
        }
        admission
    }

    pub fn ask(&mut self, seat: &Seat, tool: &str, arguments: Value) -> Call {
        call_of(self.admit(seat, tool, arguments))
    }

    /// Asks, and if the call runs sees it completed and delivered. Gives it as it was admitted.
    pub fn call(&mut self, seat: &Seat, tool: &str, arguments: Value) -> Call {
        let call = self.ask(seat, tool, arguments);
        if call.status == Status::Running {
            let ended = self.settle(&call, Status::Completed, "done");
            admit::deliver(&mut self.rows, &ended).unwrap();
        }
        call
    }

    pub fn arguments(&self, call: CallId) -> &Value {
        &self.asked[&call].2
    }

    pub fn settle(&mut self, call: &Call, status: Status, text: &str) -> Call {
        if status == Status::Completed {
            let result = json!({"content": [{"type": "text", "text": text}]}).to_string();
            let marks = self.asked[&call.id()].3.judgement.completed_marks(&result);
            admit::count_completed(&mut self.rows, call.id(), &marks).unwrap();
        }
        let (was_sent, cause) = (text != NEVER_SENT, Cause::default());
        let ended = Ended::new(call.id(), status, cause);
        admit::settle(&mut self.rows, ended, Attached::default(), was_sent).unwrap()
    }

    pub fn approve(&mut self, call: &Call) -> Result<Call, Refusal> {
        let (seat, tool, arguments, _) = self.asked[&call.id()].clone();
        let (judged, by) = (self.judge(&seat, &tool, &arguments), self.principal("omar"));
        let consent =
            Consent { person: "omar".into(), seen: call.asked.digest, proof: Proof::Token };
        refusal(admit::approve(&mut self.rows, &by, call.id(), &consent, &judged, NODE))
            .map(|(Decided::Run(call) | Decided::Kept(call))| call)
    }

    pub fn resolve(&mut self, call: &Call, outcome: Status) -> Result<Call, Refusal> {
        let by = self.principal("dana");
        refusal(admit::resolve(&mut self.rows, &by, call.id(), outcome, sealed("I looked")))
    }

    pub fn end(&mut self, seat: &Seat, state: SessionState) -> Result<(), Refusal> {
        let keyed = Situation::from(self.rows.now).key;
        let required = self.policy.config.task_types["job"].requires.iter();
        let required: Vec<(Name, _)> =
            required.map(|name| (name.clone(), judge::mark_key(keyed, name, &[]))).collect();
        let by = self.principal(&seat.agent);
        let required = admit::Required { work: required.to_vec(), ..Default::default() };
        refusal(admit::end_session(
            &mut self.rows,
            &by,
            seat.session_id,
            (state, None),
            &required,
            None,
        ))
        .map(drop)
    }

    /// As upkeep finds it.
    pub fn sweep(&mut self, session: SessionId) -> SessionState {
        admit::current_session(&mut self.rows, session).unwrap().state
    }

    fn order(&self) -> Order {
        Order { principal: self.principal("dana"), from: None, reason: sealed("to be safe") }
    }

    pub fn stop(&mut self, scope_type: ScopeType, named: &str) {
        let (id, order) = (StopId(self.rows.next_seq()), self.order());
        let stop = Stop {
            stop: id,
            scope_type,
            scope_ref: Some(named.into()),
            stop_kind: StopKind::Tenant,
        };
        admit::stop(&mut self.rows, stop, order).unwrap();
    }

    pub fn lift_all(&mut self) {
        for active in self.rows.stops().clone().iter() {
            let order = self.order();
            admit::lift(&mut self.rows, active.stop.stop, order).unwrap();
        }
    }
}

/// As the text of an outcome, it says that the call did not leave.
pub const NEVER_SENT: &str = "never sent";

/// Its status, or for a denial its rule or else its reason.
pub fn said(call: &Call) -> String {
    match call.cause().filter(|_| call.status == Status::Denied) {
        Some(Cause { rule: Some(rule), .. }) => rule.to_string(),
        Some(cause) => cause.reason.unwrap().to_string(),
        None => call.status.to_string(),
    }
}

pub fn ann() -> Value {
    json!({"who": "ann"})
}
