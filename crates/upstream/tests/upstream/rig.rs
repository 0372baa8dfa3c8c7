//! An upstream connected to a mock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ambit_core::tool::Definition;
use ambit_mcp::RawObject;
use ambit_testkit::{Address, Era, Mock, Options};
use ambit_upstream::*;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const PATIENCE: Duration = Duration::from_secs(25);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Via {
    Stdio,
    Json,
    Sse,
}

pub const EVERY_WAY: [(Era, Via); 6] = [
    (Era::Legacy, Via::Stdio),
    (Era::Modern, Via::Stdio),
    (Era::Legacy, Via::Json),
    (Era::Modern, Via::Json),
    (Era::Legacy, Via::Sse),
    (Era::Modern, Via::Sse),
];

pub struct Rig {
    pub upstream: Arc<Upstream>,
    pub mock: Mock,
    pub changes: Arc<Mutex<Vec<ListKind>>>,
}

impl Rig {
    pub async fn new(era: Era, via: Via) -> Self {
        Self::with(Options::new(era), via, |_| {}).await
    }

    pub async fn with(options: Options, via: Via, adjust: impl FnOnce(&mut Spec)) -> Self {
        // Shown when a test fails.
        println!("{:?} over {via:?}", options.era);
        let mock = mock(options, via).await;
        let mut spec = spec(mock.address().clone());
        adjust(&mut spec);
        let changes = Arc::new(Mutex::new(Vec::new()));
        let heard = changes.clone();
        let upstream = Upstream::start(spec, Arc::new(move |kind| heard.lock().push(kind)));
        let upstream = upstream.unwrap();
        upstream.catalog(PATIENCE).await.unwrap();
        Self { upstream, mock, changes }
    }

    pub async fn call(&self, tool: &str, arguments: &str) -> Reply {
        self.call_as(&Client::named("ann"), tool, arguments).await
    }

    pub async fn call_as(&self, client: &Client, tool: &str, arguments: &str) -> Reply {
        client.call(&self.upstream, &self.pin(tool), arguments).await
    }

    pub fn pin(&self, tool: &str) -> Definition {
        self.upstream.last_catalog().unwrap().tool(tool).unwrap().clone()
    }

    pub fn tool_names(&self) -> Vec<String> {
        let catalog = self.upstream.last_catalog().unwrap();
        catalog.tools.iter().map(|tool| tool.name().to_owned()).collect()
    }
}

pub async fn mock(options: Options, via: Via) -> Mock {
    match via {
        Via::Stdio => Mock::stdio("upstream_mock", options),
        Via::Json | Via::Sse => Mock::http(Options { sse: via == Via::Sse, ..options }).await,
    }
}

pub fn spec(address: Address) -> Spec {
    let transport = match address {
        Address::Http { url } => Transport::Http { url, headers: BTreeMap::new() },
        Address::Stdio { command, args } => {
            Transport::Stdio { command, args, env: BTreeMap::new(), cwd: ".".into() }
        }
    };
    let name = "mock".into();
    Spec {
        name,
        transport,
        timeout: PATIENCE,
        shared: false,
        api: None,
        roots: false,
        max_result_bytes: 64 << 20,
    }
}

pub fn shell(script: &str, argument: &str) -> Spec {
    let args = ["-c", script, "sh", argument].map(String::from).into();
    spec(Address::Stdio { command: "sh".into(), args })
}

pub fn start(spec: Spec) -> Arc<Upstream> {
    Upstream::start(spec, Arc::new(|_| {})).unwrap()
}

/// A caller that keeps what it hears.
pub struct Client {
    pub name: String,
    pub capabilities: Capabilities,
    pub may_send: Box<dyn Fn() -> bool + Send + Sync>,
    /// Its answer to every question, and how long it thinks first.
    pub answer: Option<Value>,
    pub thinks: Duration,
    pub notices: Mutex<Vec<Notice>>,
    pub questions: Mutex<Vec<Value>>,
}

impl Client {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            capabilities: Capabilities::ALL,
            may_send: Box::new(|| true),
            answer: Some(json!({"action": "accept", "content": {"name": name}})),
            thinks: Duration::ZERO,
            notices: Mutex::default(),
            questions: Mutex::default(),
        }
    }

    pub async fn call(&self, upstream: &Upstream, pinned: &Definition, arguments: &str) -> Reply {
        self.send(upstream, Operation::Tool { pinned, arguments: raw(arguments) }).await
    }

    pub async fn send(&self, upstream: &Upstream, operation: Operation<'_>) -> Reply {
        let request = Request {
            caller: &self.name,
            operation,
            capabilities: self.capabilities,
            progress: true,
            may_send: &*self.may_send,
            listener: self,
        };
        assert_send(upstream.send(request)).await
    }
}

fn assert_send<T: Send>(future: T) -> T {
    future
}

impl Listener for Client {
    fn notify(&self, notice: Notice) {
        self.notices.lock().push(notice);
    }

    fn ask(&self, requests: Box<RawValue>) -> BoxFuture<'_, Option<Box<RawValue>>> {
        Box::pin(async move {
            let mut responses = json!({});
            tokio::time::sleep(self.thinks).await;
            for (key, question) in RawObject::parse(&requests).unwrap().iter() {
                self.questions.lock().push(serde_json::from_str(question.get()).unwrap());
                responses[key] = self.answer.clone()?;
            }
            serde_json::value::to_raw_value(&responses).ok()
        })
    }
}

pub fn raw(json: &str) -> &RawValue {
    serde_json::from_str(json).unwrap()
}

#[track_caller]
pub fn result(reply: Reply) -> Box<RawValue> {
    match reply {
        Reply::Result { result, is_error: false } => result,
        other => panic!("not a success: {other:?}"),
    }
}

#[track_caller]
pub fn text(reply: Reply) -> String {
    let result = result(reply);
    let result = RawObject::parse(&result).unwrap();
    let content: Value = serde_json::from_str(result.get("content").unwrap().get()).unwrap();
    content[0]["text"].as_str().unwrap().to_owned()
}

macro_rules! assert_reply {
    ($reply:expr, $pattern:pat) => {
        let reply = $reply;
        assert!(matches!(reply, $pattern), "{reply:?}");
    };
}
pub(crate) use assert_reply;
