//! The tenant that these tests share.

use std::ops::{Deref, DerefMut};

use ambit_testkit::{Ambit, Mock, Options, tool};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ambit");

pub struct Shop {
    pub ambit: Ambit,
    pub upstream: Mock,
    pub agent: String,
    /// Owner, operator and auditor.
    pub dana: String,
    /// Approver.
    pub omar: String,
}

pub async fn upstream() -> Mock {
    let tools = ["echo", "slow", "rpc_error", "tag", "assign", "refund", "disconnect"];
    Mock::http(Options::default().tools(tools.map(tool).into())).await
}

pub fn policy(upstream: &Mock) -> String {
    format!(
        r#"
people:
  dana: {{ roles: [owner, operator, auditor] }}
  omar: {{ roles: [approver] }}
services:
  ci: {{ roles: [evaluator] }}
upstreams:
  shop: {{ url: "{}", prefix: "", timeout: 5s }}
tools:
  echo: {{ tier: read }}
  rpc_error: {{ tier: read }}
  slow: {{ tier: draft }}
  disconnect: {{ tier: draft }}
  tag: {{ tier: reversible }}
  assign: {{ tier: reversible }}
  refund: {{ tier: external }}
agents:
  support: {{ owner: dana, level: act, tools: ["*"] }}
  tagger: {{ owner: dana, level: act, tools: [tag] }}
holds: {{ wait: 0s }}
"#,
        upstream.url()
    )
}

impl Shop {
    pub async fn open() -> Self {
        Self::open_with(&[]).await
    }

    pub async fn open_with(serve_args: &[&str]) -> Self {
        let upstream = upstream().await;
        let mut ambit = Ambit::prepare(BINARY, &policy(&upstream));
        ambit.serve_args = serve_args.iter().map(|arg| arg.to_string()).collect();
        ambit.restart().await;
        let (agent, dana, omar) =
            tokio::join!(ambit.token("support"), ambit.token("dana"), ambit.token("omar"));
        Self { ambit, upstream, agent, dana, omar }
    }

    /// Gives the call's id.
    pub async fn hold(&self, tool: &str, arguments: Value) -> String {
        let call = self.call(&self.agent, tool, arguments).await;
        assert_eq!(call["status"], "held", "{call}");
        call["callId"].as_str().unwrap().to_owned()
    }

    /// What becomes of the agent's next call of this tool.
    pub async fn status_of(&self, tool: &str) -> Value {
        self.call(&self.agent, tool, json!({})).await["status"].take()
    }

    pub async fn entries_of(&self, kind: &str) -> Vec<Value> {
        self.entries(&self.dana).await.into_iter().filter(|entry| entry["kind"] == kind).collect()
    }
}

impl Deref for Shop {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}

impl DerefMut for Shop {
    fn deref_mut(&mut self) -> &mut Ambit {
        &mut self.ambit
    }
}
