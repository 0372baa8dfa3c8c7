//! An example's gateway, with its dispatcher and its approver.

use std::{fs, path::PathBuf};

use ambit_testkit::Ambit;
use serde_json::{Value, json};

pub fn example_file(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../examples", name].iter().collect()
}

/// The example's own policy, except that a held call is answered at once.
pub fn prepare(example: &str) -> Ambit {
    let policy = fs::read_to_string(example_file(example).join("ambit.yaml")).unwrap();
    Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), &format!("{policy}\nholds: {{ wait: 0s }}\n"))
}

pub struct Desk {
    pub ambit: Ambit,
    pub dispatcher: String,
    pub approver: String,
}

pub struct Session {
    pub opened: Value,
    pub token: String,
}

impl Desk {
    pub async fn start(mut ambit: Ambit, dispatcher: &str) -> Self {
        ambit.restart().await;
        Self {
            dispatcher: ambit.token(dispatcher).await,
            approver: ambit.token("omar").await,
            ambit,
        }
    }

    /// Makes the task, and opens a session on it.
    pub async fn open(&self, task: Value, agent: &str) -> Session {
        let task = self.ambit.post(&self.dispatcher, "/v1/tasks", task).await.ok();
        let wish = json!({ "taskId": task["taskId"], "agent": agent });
        let opened = self.ambit.post(&self.dispatcher, "/v1/sessions", wish).await.ok();
        Session { token: opened["token"].as_str().unwrap().to_owned(), opened }
    }

    /// Makes a call, has it approved if it is held, and gives its outcome.
    pub async fn call(&self, session: &Session, tool: &str, arguments: Value) -> Value {
        let call = self.ambit.call(&session.token, tool, arguments.clone()).await;
        if call["status"] != "held" {
            return call;
        }
        self.ambit.approve(&self.approver, call["callId"].as_str().unwrap()).await.ok();
        loop {
            // A repeat joins the call, and collects its outcome.
            let outcome = self.ambit.call(&session.token, tool, arguments.clone()).await;
            assert_eq!(outcome["callId"], call["callId"]);
            if outcome["status"] != "running" {
                return outcome;
            }
        }
    }

    pub async fn complete(&self, session: &Session) -> ambit_testkit::Reply {
        let path = format!("/v1/sessions/{}/end", session.opened["sessionId"].as_str().unwrap());
        self.ambit.post(&session.token, &path, json!({ "state": "completed" })).await
    }
}
