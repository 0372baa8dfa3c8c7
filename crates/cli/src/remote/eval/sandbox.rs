//! A private Ambit for one case: the real gate and the tenant's own rules, with nothing behind it.
//!
//! Each case gets a new one, so that no limit, `once` value or quarantine carries over.

use std::{env, fs, net::Ipv4Addr, path::Path, sync::Arc};

use ambit_core::{
    Name, Tier,
    config::{Source, read_yaml},
    policy::{Policy, tool_names},
};
use ambit_runtime::{
    DataFolder, Runtime,
    api::{IssueToken, SuiteCase},
};
use ambit_server::{Listener, Settings};
use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use super::recorded::{RecordedTool, Recording};
use crate::{
    client::{Client, Credential, Server},
    host::serve::{self, MAX_REQUEST_BYTES, MAX_RESULT_BYTES},
};

/// The parts of a policy that decide calls and outputs. Whatever else it has, such as where to
/// send notifications, is left out, so that a run reaches nothing.
const DECIDING: &[&str] = &[
    "include",
    "people",
    "services",
    "upstreams",
    "tools",
    "facts",
    "history",
    "rules",
    "limits",
    "task_types",
    "ceilings",
    "outputs",
    "sampling",
    "agents",
    "plans",
];
const EXAMINER: &str = "ambit-eval";

pub struct Sandbox {
    pub url: String,
    /// It may make tasks, waive, and read everything.
    pub examiner: Client,
    pub agent_token: String,
}

pub struct Subject {
    pub source: Source,
    pub policy: Policy,
    pub agent: Name,
}

impl Subject {
    pub async fn in_sandbox<T>(
        &self,
        case: &SuiteCase,
        work: impl AsyncFnOnce(Sandbox) -> Result<T>,
    ) -> Result<T> {
        let folder = tempfile::Builder::new().prefix("ambit-eval-").tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        let settings =
            Settings { max_request_bytes: MAX_REQUEST_BYTES, public_url: None, tls: None };
        let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), settings).await?;
        let (url, data) = (listener.url(), folder.path().join("data"));
        let runtime = serve::open(&data, None, &listener, MAX_RESULT_BYTES).await?;
        let (stop, stopped) = oneshot::channel::<()>();
        let server =
            tokio::spawn(listener.serve(runtime.clone(), async { stopped.await.unwrap_or(()) }));
        let outcome = async {
            runtime
                .serve_tenant(self.source_for(case, folder.path())?, folder.path().into())
                .await?;
            work(self.enter(&runtime, &data, url).await?).await
        };
        let outcome = outcome.await;
        drop(stop);
        server.await?;
        outcome
    }

    async fn enter(&self, runtime: &Arc<Runtime>, data: &Path, url: String) -> Result<Sandbox> {
        let host = runtime.identify(&DataFolder::at(data).host_credential(None, None)?).await?;
        let token = async |name: &str| {
            let issued =
                host.issue_token(IssueToken { name: name.into(), expires_in: None }).await?;
            issued.token.context("no token came back")
        };
        let server = Server::parse(&url).context("the listener has no URL")?;
        let examiner = Client { server, credential: Credential::Token(token(EXAMINER).await?) };
        Ok(Sandbox { url, examiner, agent_token: token(&self.agent).await? })
    }

    fn source_for(&self, case: &SuiteCase, folder: &Path) -> Result<Source> {
        let mut source = self.source.clone();
        let files = std::iter::once(&mut source.config).chain(&mut source.included);
        for (at, file) in files.enumerate() {
            let mut keys: Map<String, Value> =
                read_yaml(file).map_err(ambit_core::config::Problems::from)?;
            keys.retain(|key, _| DECIDING.contains(&key.as_str()));
            let mut keys = Value::from(keys);
            for (name, upstream) in members(&mut keys, "upstreams") {
                *upstream = self.recorded_upstream(name, case, folder)?;
            }
            members(&mut keys, "agents").for_each(|(name, contract)| self.let_out(name, contract));
            if at == 0 {
                keys["people"][EXAMINER] = json!({"roles": ["owner", "dispatcher", "auditor"]});
                keys["holds"] = json!({"wait": "0s"});
            }
            // JSON is YAML too.
            file.text = format!("{keys:#}");
        }
        Ok(source)
    }

    /// A version is tried as it would work in general, whatever its stage.
    fn let_out(&self, name: &str, contract: &mut Value) {
        let contracts = self.policy.config.agents.iter();
        for (own, loaded) in contracts.filter(|(own, _)| own.split('@').next() == Some(name)) {
            let keys = if **own == *name { &mut *contract } else { &mut contract["candidate"] };
            // Unquoted, a version such as 1.10 would have been read as a number.
            (keys["stage"], keys["version"]) = ("general".into(), json!(loaded.version));
            // Providers are left out, so their grants would name nothing.
            if let Some(keys) = keys.as_object_mut() {
                keys.retain(|key, _| !["models", "provider_tools"].contains(&key.as_str()));
            }
        }
    }

    fn recorded_upstream(&self, name: &str, case: &SuiteCase, folder: &Path) -> Result<Value> {
        let lock = self.source.read_lock().map_err(ambit_core::config::Problems::from)?;
        let own = tool_names(&self.policy.config, &lock).into_iter().filter(|it| **it.1 == *name);
        let tools = own.map(|(public, _, definition)| RecordedTool {
            definition: definition.clone(),
            is_effect: self.policy.tool(&public).is_some_and(|it| it.config.tier > Tier::Read),
            results: case.results.iter().filter(|it| it.tool == public).cloned().collect(),
        });
        let file = folder.join(format!("{name}.json"));
        fs::write(&file, serde_json::to_vec(&Recording { tools: tools.collect() })?)?;
        Ok(json!({
            "command": env::current_exe()?, "args": ["eval", "recorded", file],
            "prefix": self.policy.prefix(name), "shared": true,
        }))
    }
}

fn members<'v>(
    keys: &'v mut Value,
    key: &str,
) -> impl Iterator<Item = (&'v String, &'v mut Value)> {
    keys.get_mut(key).and_then(Value::as_object_mut).into_iter().flatten()
}
