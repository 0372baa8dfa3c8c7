//! One tenant, with the runtime's part of each step done plainly.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{
    Actor, CallId, Digest, Key, Name, NodeId, Reason, Span, Status, StopId, Time, Via,
    admit::{
        self, Admission, Ask, Decided, EvalRun, Halt, Judged, Order, Principal, Refusal, Rows,
    },
    approval::{Consent, Proof},
    call::Call,
    config::{Source, SourceFile},
    event::{Attached, Cause, Ended, Event, Sealed},
    judge::{self, Attempt, Operation},
    license::{ANY_CASE, Edition, Measure, Tally, Tested, declared},
    policy::Policy,
    stop::{ScopeType, Stop, StopKind},
};
use ambit_stats::Rate;
use serde_json::{Value, json};

use crate::memory::Memory;

pub const NODE: NodeId = NodeId(1);

const POLICY: &str = r#"
people:
  dana: { roles: [owner, operator] }
  omar: { roles: [approver], tools: [tag, refund] }
  pia: { roles: [approver] }
upstreams:
  shop: { command: shop, prefix: "" }
tools:
  look: { tier: read }
  note: { tier: draft }
  charge: { tier: draft, once: args.order }
  tag: { tier: reversible }
  assign: { tier: reversible }
  refund: { tier: external, once: args.order }
  publish: { tier: external, approvals: 2 }
  wipe: { tier: irreversible }
  pay: { tier: irreversible, proof: token }
rules:
  - { name: small, tools: [charge, refund], require: "!has(args.amount) || args.amount <= 500" }
agents:
  support:
    level: act
    version: "1"
    tools: ["*"]
    budget: { tool_calls: 100, expires_in: 1h }
  intern: { level: draft, tools: [look, charge, refund] }
licenses: { waivers: true }
"#;

#[derive(Clone)]
pub struct World {
    pub rows: Memory,
    pub policy: Arc<Policy>,
    source: Source,
    /// What the vault would hold.
    stored: HashMap<CallId, (String, Value)>,
}

pub fn key(parts: &[&[u8]]) -> Key {
    Key(u128::from_be_bytes(*Digest::of(parts).0.first_chunk().unwrap()))
}

pub fn sealed(text: &str) -> Sealed {
    Sealed { digest: Digest::of(&[text.as_bytes()]), bytes: text.as_bytes().into() }
}

pub fn refusal<T>(step: admit::Step<T>) -> Result<T, Refusal> {
    step.map_err(|halt| match halt {
        Halt::Refused(refusal) => refusal,
        Halt::Fault(fault) => panic!("{fault}"),
    })
}

pub fn call_of(admission: Admission) -> Call {
    let (Admission::Run(call)
    | Admission::Kept(call)
    | Admission::Joined(call)
    | Admission::Replayed(call)) = admission;
    call
}

pub fn standing(call: &Call) -> (Status, Option<Reason>) {
    (call.status, call.cause().and_then(|cause| cause.reason))
}

pub fn order(number: u64) -> Value {
    json!({"order": number})
}

impl World {
    pub fn new() -> Self {
        let schema = json!({"type": "object", "properties": {
            "order": {"type": "integer"}, "amount": {"type": "integer"},
        }});
        let tools = "look note charge tag assign refund publish wipe pay".split(' ');
        let tools = tools.map(|name| json!({"name": name, "inputSchema": schema}));
        let lock = json!({"version": 1, "upstreams": {"shop": tools.collect::<Vec<_>>()}});
        let config = SourceFile { name: "ambit.yaml".into(), text: POLICY.into() };
        let source = Source { config, included: Vec::new(), lock: Some(lock.to_string()) };
        let policy = Arc::new(Policy::load(&source).unwrap());
        let mut world = Self { rows: Memory::default(), policy, source, stored: HashMap::new() };
        world.rows.now = Time(1_800_000_000_000);
        world.rows.set_policy_version(1);
        world
    }

    /// Applies the policy, or its lock, with one piece of text replaced.
    pub fn edit(&mut self, from: &str, to: &str) {
        let Source { config, lock, .. } = &mut self.source;
        let text = [&mut config.text].into_iter().chain(lock).find(|text| text.contains(from));
        let text = text.expect("the policy has no such text");
        *text = text.replace(from, to);
        let owner = self.principal("dana");
        self.policy = Arc::new(Policy::load(&self.source).unwrap());
        let direction = ambit_core::compare::Direction::Loosens;
        let draft = admit::Draft {
            source: sealed(to),
            preview: None,
            direction,
            from_file: true,
            rolls_back_to: None,
        };
        admit::change(&mut self.rows, &owner, &self.policy, draft).unwrap();
    }

    pub fn pass(&mut self, time: &str) {
        self.rows.now = self.rows.now + time.parse::<Span>().unwrap();
    }

    pub fn principal(&self, name: &str) -> Principal {
        let actor = self.policy.actor(name).unwrap();
        Principal { actor, via: Via::Host, policy: self.rows.policy_version() }
    }

    fn judge(&self, by: &Actor, name: &str, arguments: &Value) -> Judged {
        let arguments = &arguments.to_string();
        let attempt = Attempt { by, operation: Operation::Tool, name, arguments };
        let judgement = judge::judge(&self.policy, attempt, |_| true, self.rows.now);
        let once = judgement.once.as_ref().map(|value| key(&[b"once", name.as_bytes(), value]));
        Judged {
            packet: None,
            evidence: Vec::new(),
            policy: Arc::clone(&self.policy),
            judgement,
            note: None,
            once,
        }
    }

    /// `adjust` changes the request between judging and admitting it.
    pub fn ask_with(
        &mut self,
        who: &str,
        tool: &str,
        arguments: Value,
        adjust: impl FnOnce(&mut Ask),
    ) -> Result<Admission, Refusal> {
        let principal = self.principal(who);
        let judged = self.judge(&principal.actor, tool, &arguments);
        let values = judged.judgement.values.as_ref();
        let mut ask = Ask {
            lookup: false,
            repeat: values.map(|values| key(&[who.as_bytes(), tool.as_bytes(), values])),
            content: sealed(&format!("{who} {tool} {arguments}")),
            principal,
            judged,
            random: u64::MAX,
            node: Some(NODE),
            replay: None,
            handle: None,
        };
        adjust(&mut ask);
        let admission = refusal(admit::ask(&mut self.rows, ask))?;
        if let Admission::Run(call) | Admission::Kept(call) = &admission {
            self.stored.insert(call.id(), (tool.into(), arguments));
        }
        Ok(admission)
    }

    pub fn ask(&mut self, who: &str, tool: &str, arguments: Value) -> Call {
        call_of(self.ask_with(who, tool, arguments, |_| ()).unwrap())
    }

    /// A call of the agent `support`.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Call {
        self.ask("support", tool, arguments)
    }

    pub fn get(&mut self, call: &Call) -> Call {
        self.rows.call(call.id().seq).unwrap().unwrap()
    }

    pub fn consent(&mut self, consent: Consent, call: &Call) -> Result<Decided, Refusal> {
        let (tool, arguments) = &self.stored[&call.id()];
        let judged = self.judge(&call.asked.by, tool, arguments);
        let by = self.principal(&consent.person);
        refusal(admit::approve(&mut self.rows, &by, call.id(), &consent, &judged, NODE))
    }

    pub fn approve(&mut self, person: &str, call: &Call) -> Result<Call, Refusal> {
        let consent =
            Consent { person: person.into(), seen: call.asked.digest, proof: Proof::Token };
        self.consent(consent, call).map(|(Decided::Run(call) | Decided::Kept(call))| call)
    }

    pub fn reject(&mut self, person: &str, call: &Call) -> Result<Call, Refusal> {
        let by = self.principal(person);
        refusal(admit::reject(&mut self.rows, &by, &self.policy, call.id(), None, sealed("no")))
    }

    pub fn cancel(&mut self, who: &str, call: &Call) -> Result<Call, Refusal> {
        let by = self.principal(who);
        refusal(admit::cancel(&mut self.rows, &by, call.id()))
    }

    pub fn resolve(&mut self, call: &Call, outcome: Status) -> Result<Call, Refusal> {
        let by = self.principal("dana");
        refusal(admit::resolve(&mut self.rows, &by, call.id(), outcome, sealed("I looked")))
    }

    /// The outcome of a call that was sent.
    pub fn settle(&mut self, call: &Call, status: Status) -> Call {
        let ended = Ended::new(call.id(), status, Cause::default());
        admit::settle(&mut self.rows, ended, Attached::default(), true).unwrap()
    }

    pub fn never_send(&mut self, call: &Call) -> Call {
        let ended = Ended::new(call.id(), Status::Failed, Reason::NotSent.into());
        admit::settle(&mut self.rows, ended, Attached::default(), false).unwrap()
    }

    /// Its node is given up for dead, and its upstream may go on for this long.
    pub fn interrupt(&mut self, call: &Call, patience: Option<Span>) -> Call {
        admit::interrupt(&mut self.rows, call.id().seq, NODE, &|_| patience).unwrap();
        self.get(call)
    }

    pub fn deliver(&mut self, call: &Call) {
        let call = self.get(call);
        admit::deliver(&mut self.rows, &call).unwrap();
    }

    pub fn sweep(&mut self, call: &Call) -> Call {
        admit::expire(&mut self.rows, call.id().seq).unwrap();
        self.get(call)
    }

    fn order(&self) -> Order {
        Order { principal: self.principal("dana"), from: None, reason: sealed("to be safe") }
    }

    /// Stops an agent, or else the fleet.
    pub fn stop(&mut self, agent: Option<&str>) -> StopId {
        let (scope_type, stop_kind) = match agent {
            Some(_) => (ScopeType::Agent, StopKind::Tenant),
            None => (ScopeType::Fleet, StopKind::Fleet),
        };
        let (id, order) = (StopId(self.rows.next_seq()), self.order());
        let stop = Stop { stop: id, scope_type, scope_ref: agent.map(Into::into), stop_kind };
        admit::stop(&mut self.rows, stop, order).unwrap();
        id
    }

    pub fn lift(&mut self, id: StopId) -> Result<(), Refusal> {
        let order = self.order();
        refusal(admit::lift(&mut self.rows, id, order))
    }

    /// A run of `support` on `tag`.
    pub fn eval(&mut self, version: &str, passed: u32, cases: u32) {
        let agent = Name::from("support");
        let edition =
            declared(&self.policy, &agent, version).and_then(|it| Edition::of(&self.policy, it));
        let rates = [(Measure::Passed, Rate { hits: passed.into(), of: cases.into() })].into();
        let tally = Arc::new(Tally { rates, ..Tally::default() });
        let tested =
            vec![Tested { actions: vec!["tag".into()], case_type: ANY_CASE.into(), tally }];
        let (version, content) = (version.into(), sealed("cases"));
        let run = EvalRun {
            agent,
            version,
            is_declared: edition.is_some(),
            edition,
            tested,
            cases,
            passed,
            never_event: None,
            content,
        };
        let by = self.principal("dana");
        admit::submit_eval(&mut self.rows, &by, run).unwrap();
    }

    pub fn waive(&mut self, lasts: Span) {
        let (by, until) = (self.principal("dana"), self.rows.now + lasts);
        admit::waive(&mut self.rows, &by, "support".into(), "1".into(), until, sealed("new"))
            .unwrap();
    }

    pub fn count(&self, is_wanted: impl Fn(&Event) -> bool) -> usize {
        self.rows.entries.iter().filter(|entry| is_wanted(&entry.event)).count()
    }
}
