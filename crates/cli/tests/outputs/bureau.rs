//! The tenant that these tests share. Its upstream answers reads from a record that tests change.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex},
};

use ambit_testkit::{Ambit, Mock, Options, Reply, tool};
use serde_json::{Value, json};

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher, approver] }
  rita: { roles: [reviewer, approver], tools: [tag, post], outputs: [letter] }
  ravi: { roles: [reviewer, approver] }
  ruth: { roles: [reviewer] }
upstreams:
  bank: { url: "URL", prefix: "", shared: true }
tools:
  loan: { tier: read, content: trusted }
  tag: { tier: reversible, content: trusted }
  post: { tier: reversible, content: trusted, outputs: { text: letter } }
facts:
  due: { tool: loan, value: result.due }
  loan: { tool: loan, value: result.terms }
  card: { tool: loan, value: result.card, mask: last_four }
outputs:
  letter: { review: before }
#policy
task_types:
  collect: { facts: [due, loan, card], tools: ["*"], outputs: [letter] }
agents:
  writer:
    level: act
    model: secret-model-7
    model_family: north
    prompt: secret-prompt-v3
    tools: ["*"]
    task_types: [collect]
holds: { wait: 0s }
"#;

pub struct Bureau {
    pub ambit: Ambit,
    pub upstream: Mock,
    record: Arc<Mutex<Value>>,
    tokens: HashMap<&'static str, String>,
}

pub struct Session {
    pub id: String,
    pub token: String,
    pub packet: Value,
}

impl Session {
    pub fn cite(&self, fact: &str) -> Value {
        let facts = self.packet["allowedFacts"].as_array().unwrap();
        let found = facts.iter().find(|it| it["name"] == fact).unwrap();
        json!({"fact": fact, "evidenceId": found["evidenceId"]})
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// These members, where present, as one line.
pub fn words(value: &Value, keys: &str) -> String {
    keys.split(' ').filter_map(|key| value[key].as_str()).collect::<Vec<_>>().join(" ")
}

pub fn standing(output: &Value) -> String {
    words(output, "state band bandReason")
}

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

impl Bureau {
    /// `edits` are pieces of the policy, and what replaces them.
    pub async fn open(edits: &[(&str, &str)]) -> Self {
        let upstream =
            Mock::http(Options::default().tools(["loan", "tag", "post"].map(tool).into())).await;
        let record = Arc::new(Mutex::new(json!({
            "due": 1517.1, "card": "4111111111111234", "permit": "2999-01-01",
            "terms": {"rate": 0.075, "due_date": "2027-05-05", "name": "Ann Lee"},
        })));
        let shared = Arc::clone(&record);
        upstream.answer_with(
            move |_| json!({"content": [], "structuredContent": *shared.lock().unwrap()}),
        );
        let policy =
            edits.iter().fold(POLICY.replace("URL", upstream.url()), |text, (from, to)| {
                assert!(text.contains(from), "the policy has no `{from}`");
                text.replacen(from, to, 1)
            });
        let ambit = Ambit::start(env!("CARGO_BIN_EXE_ambit"), &policy).await;
        let mut tokens = HashMap::new();
        for name in ["dana", "rita", "ravi", "ruth"] {
            tokens.insert(name, ambit.token(name).await);
        }
        Self { ambit, upstream, record, tokens }
    }

    pub fn of(&self, person: &str) -> &str {
        &self.tokens[person]
    }

    /// Changes what the upstream answers.
    pub fn set(&self, key: &str, value: Value) {
        self.record.lock().unwrap()[key] = value;
    }

    pub async fn read(&self, person: &str, path: &str) -> Value {
        self.get(self.of(person), &format!("/v1/{path}")).await.ok()
    }

    pub async fn waive(&self) {
        self.post(self.of("dana"), "/v1/agents/writer/waiver", json!({"reason": "r"})).await.ok();
    }

    pub async fn session(&self) -> Session {
        self.session_with(json!({}), json!({})).await
    }

    pub async fn session_with(&self, task: Value, opening: Value) -> Session {
        let task =
            with(json!({"taskType": "collect", "subject": "L-1", "objective": "Write."}), task);
        let task = self.post(self.of("dana"), "/v1/tasks", task).await.ok();
        self.take(&task["taskId"], opening).await
    }

    pub async fn take(&self, task: &Value, opening: Value) -> Session {
        let opening = with(json!({"taskId": task, "agent": "writer"}), opening);
        let mut opened = self.post(self.of("dana"), "/v1/sessions", opening).await.ok();
        let [id, token] = ["sessionId", "token"].map(|key| text(&opened[key]).to_owned());
        Session { id, token, packet: opened["packet"].take() }
    }

    pub async fn end(&self, session: &Session, state: &str) -> Reply {
        let path = format!("/v1/sessions/{}/end", session.id);
        self.post(&session.token, &path, json!({"state": state, "reason": "r"})).await
    }

    /// A letter that is in order, but for these members.
    pub async fn write(&self, session: &Session, more: Value) -> Value {
        let letter =
            json!({"type": "letter", "content": "You owe ${{due | money}}.", "confidence": 0.9});
        self.post(&session.token, "/v1/outputs", with(letter, more)).await.ok()
    }

    pub async fn review(&self, person: &str, output: &Value, outcome: &str) -> Reply {
        self.review_with(person, output, json!({"reviewOutcome": outcome})).await
    }

    pub async fn edit(&self, person: &str, output: &Value, content: &str) -> Reply {
        self.review_with(
            person,
            output,
            json!({"reviewOutcome": "edited", "finalContent": content}),
        )
        .await
    }

    pub async fn review_with(&self, person: &str, output: &Value, more: Value) -> Reply {
        let path = format!("/v1/outputs/{}/review", text(&output["outputId"]));
        self.post(self.of(person), &path, with(json!({"reason": "other"}), more)).await
    }

    pub async fn look(&self, person: &str, output: &Value) -> Value {
        self.read(person, &format!("outputs/{}", text(&output["outputId"]))).await
    }

    /// Why each item waits for a reviewer.
    pub async fn needs(&self) -> Vec<String> {
        let queue = self.read("rita", "reviews?limit=500").await;
        queue["items"].as_array().unwrap().iter().map(|it| words(it, "need")).collect()
    }

    pub async fn send(&self, token: &str, content: &Value) -> String {
        words(&self.call(token, "post", json!({"text": content})).await, "status reason")
    }
}

impl Deref for Bureau {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
