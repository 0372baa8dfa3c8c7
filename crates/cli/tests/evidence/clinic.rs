//! The tenant that these tests share, and one patient's story. Its upstream echoes.

use std::{collections::BTreeMap, fs, io::Read, ops::Deref, time::Duration};

use ambit_testkit::{Ambit, Mock, Options, Ran, Reply, tool};
use serde_json::{Value, json};

const POLICY: &str = r#"
people:
  dana: { roles: [owner, auditor, operator, dispatcher] }
  omar: { roles: [approver, reviewer] }
services:
  robot: { roles: [auditor, evaluator] }
upstreams:
  # MARK-comment
  clinic:
    url: "URL"
    prefix: ""
    shared: true
    headers: { X-Literal: "MARK-literal", X-Key: "${CLINIC_KEY}" }
tools:
  record: { tier: read, content: trusted, data: [health] }
  chart: { tier: read, content: trusted, subject: args.id, data: [health], keep_result: true }
  hours: { tier: read, content: trusted, keep_result: true }
  rpc_error: { tier: read, content: trusted }
  hang: { tier: read, content: trusted, subject: args.id }
  send: { tier: external, content: trusted, subject: args.id, data: [health] }
facts:
  patient: { tool: record, args: { id: task.subject }, value: result.id }
  consent: { tool: record, args: { of: args.id }, value: result.of }
rules:
  - { name: consented, tools: [send], require: "facts.consent != 'refused'", message: No consent. }
outputs:
  letter: { grounding: optional }
task_types:
  recall: { facts: [patient], tools: [chart, send], outputs: [letter] }
agents:
  nurse:
    version: "=1+1"
    model: m
    tools: [chart, hours, send, rpc_error, hang]
    data: [health]
    task_types: [recall]
    standing: true
    plans: true
    memory: { read: [tips], write: [tips] }
  porter: { tools: [hours] }
holds: { wait: 0s }
"#;

pub struct Clinic {
    pub ambit: Ambit,
    pub upstream: Mock,
    /// Owner, auditor, operator and dispatcher.
    pub dana: String,
    /// Approver and reviewer.
    pub omar: String,
    pub nurse: String,
}

/// All the content of one story holds the patient's name.
pub struct Story {
    pub task: String,
    pub session: String,
    pub token: String,
    pub read: String,
    pub sent: String,
    pub edited: String,
    /// These three are still open.
    pub held: String,
    pub held_outside: String,
    pub waiting: String,
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).into()
}

/// One member of each item.
pub fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| text(&item[key])).collect()
}

impl Clinic {
    /// `more` is added to the policy.
    pub async fn open(more: &str) -> Self {
        let tools = "record chart hours rpc_error hang send".split(' ').map(tool).collect();
        let upstream = Mock::http(Options::default().tools(tools)).await;
        let policy = POLICY.replace("URL", upstream.url()) + more;
        let mut ambit = Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), &policy);
        ambit.serve_env.push(("CLINIC_KEY".into(), "MARK-variable".into()));
        ambit
            .serve_env
            .push(("HOOK_SECRET".into(), "whsec_MARKMARKMARKMARKMARKMARKMARKMARK".into()));
        ambit.serve_args.extend(["--log".into(), "trace".into()]);
        ambit.restart().await;
        let (dana, omar, nurse) =
            tokio::join!(ambit.token("dana"), ambit.token("omar"), ambit.token("nurse"));
        Self { ambit, upstream, dana, omar, nurse }
    }

    pub async fn run(&self, words: &str) -> Ran {
        self.cli(Some(&self.dana), &words.split(' ').collect::<Vec<_>>()).await
    }

    pub async fn read(&self, path: &str) -> Value {
        self.get(&self.dana, &format!("/v1/{path}")).await.ok()
    }

    pub async fn search(&self, query: &str) -> Value {
        self.read(&format!("ledger/search?limit=500&{query}")).await["items"].take()
    }

    pub async fn call_id(&self, token: &str, tool: &str, arguments: Value, status: &str) -> String {
        let call = self.call(token, tool, arguments).await;
        assert_eq!(call["status"], status, "{call}");
        text(&call["callId"])
    }

    /// With an idempotency key, so that the answer is kept.
    pub async fn post_once(&self, token: &str, path: &str, body: Value) -> Reply {
        let key = format!("{:.200}", format!("{path}{body}"));
        self.request("POST", path)
            .token(token)
            .header("idempotency-key", &key)
            .body(body)
            .send()
            .await
    }

    pub async fn story(&self, patient: &str) -> Story {
        let said = |what: &str| format!("{what} of {patient}");
        let task = json!({
            "taskType": "recall", "subject": patient, "objective": said("The recall"),
            "case": {"id": format!("case-{patient}"), "stage": said("The stage")},
        });
        let task = text(&self.post_once(&self.dana, "/v1/tasks", task).await.ok()["taskId"]);
        let opening = json!({"taskId": task, "agent": "nurse"});
        let opened = self.post_once(&self.dana, "/v1/sessions", opening).await.ok();
        let (session, token) = (text(&opened["sessionId"]), text(&opened["token"]));
        let about = |what: &str| json!({"id": patient, "text": said(what)});
        let read = self.call_id(&token, "chart", about("The chart"), "completed").await;
        self.call_id(&token, &said("An unlisted tool"), about("The arguments"), "denied").await;
        let sent = self.call_id(&token, "send", about("The reminder"), "held").await;
        self.approve(&self.omar, &sent).await.ok();
        let rejected = self.call_id(&token, "send", about("The bill"), "held").await;
        let reason = json!({"reason": format!("=cmd <i>{}</i>", said("The doubt"))});
        self.post(&self.omar, &format!("/v1/calls/{rejected}/reject"), reason).await.ok();

        let mut outputs = Vec::new();
        for what in ["A letter", "Another letter"] {
            let letter = json!({"type": "letter", "content": said(what), "confidence": 0.9, "uncertainty": said("The age")});
            outputs
                .push(text(&self.post_once(&token, "/v1/outputs", letter).await.ok()["outputId"]));
        }
        let [edited, waiting] = outputs.try_into().unwrap();
        let edit = json!({"reviewOutcome": "edited", "finalContent": said("The edit"), "reason": said("The tone")});
        self.post_once(&self.omar, &format!("/v1/outputs/{edited}/review"), edit).await.ok();
        let feedback = json!({"about": sent, "kind": "complaint", "note": said("The complaint")});
        self.post(&self.dana, "/v1/feedback", feedback).await.ok();
        self.post(&token, "/v1/memory", json!({"text": said("A habit")})).await.ok();
        let report = json!({"instruction": said("An instruction"), "callId": read});
        self.post(&token, "/v1/reports", report).await.ok();
        let held = self.call_id(&token, "send", about("The results"), "held").await;
        let held_outside = self.call_id(&self.nurse, "send", about("A card"), "held").await;
        Story { task, session, token, read, sent, edited, held, held_outside, waiting }
    }

    /// Two plans about the patient, outside any task: a draft, and one that is recorded.
    pub async fn plans(&self, patient: &str) -> [String; 2] {
        let step = json!({"kind": "reason", "summary": format!("Think of {patient}")});
        let plan = json!({"intent": format!("The care of {patient}"), "subject": patient, "steps": [step]});
        let draft = text(&self.post(&self.nurse, "/v1/plans", plan.clone()).await.ok()["planId"]);
        let recorded = text(&self.post(&self.nurse, "/v1/plans", plan).await.ok()["planId"]);
        self.post(&self.nurse, &format!("/v1/plans/{recorded}/submit"), json!({})).await.ok();
        [draft, recorded]
    }

    /// A package that verifies, by the names of its members.
    pub async fn package(&self, options: &[&str]) -> BTreeMap<String, String> {
        self.cli(Some(&self.dana), &[&["audit", "export", "audit.tar"], options].concat())
            .await
            .success();
        self.write("key.txt", self.run("ledger key").await.success());
        self.run("audit verify audit.tar --key key.txt").await.success();
        members(&fs::read(self.path("audit.tar")).unwrap()).into_iter().collect()
    }

    /// The bytes of the database: its files, or the text of a dump of its rows.
    pub fn stored(&self) -> String {
        if let Some(database) = &self.database {
            let tables = "SELECT query_to_xml('SELECT * FROM ambit.' || tablename, false, false, '') FROM pg_tables WHERE schemaname = 'ambit'";
            return database.sql(tables);
        }
        let files = fs::read_dir(self.path("data")).unwrap();
        let bytes = files.flat_map(|file| fs::read(file.unwrap().path()).unwrap_or_default());
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    }

    pub async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        for _ in 0..1200 {
            let now = self.read(path).await;
            if holds(&now) {
                return now;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("it never held of {}", self.read(path).await);
    }
}

/// In order.
pub fn members(package: &[u8]) -> Vec<(String, String)> {
    let mut archive = tar::Archive::new(package);
    let read = |member: std::io::Result<tar::Entry<'_, &[u8]>>| {
        let (mut member, mut text) = (member.unwrap(), String::new());
        member.read_to_string(&mut text).unwrap();
        (member.path().unwrap().display().to_string(), text)
    };
    archive.entries().unwrap().map(read).collect()
}

impl Deref for Clinic {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
