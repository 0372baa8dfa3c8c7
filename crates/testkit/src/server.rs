//! The protocol, apart from any transport.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{broadcast, mpsc, oneshot};

use crate::{Era, Options, Received, tools};

pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
/// Recorded when an HTTP client hangs up before its answer.
pub(crate) const DISCONNECTED: &str = "mock/disconnected";

/// What a transport is told to do for one request.
pub(crate) enum Out {
    Message(String),
    Answer(String),
    Status(u16),
    Exit { stderr: String },
}

pub(crate) type Outbox = mpsc::UnboundedSender<Out>;
/// The members of a result, as JSON text without the braces; or an error's code and message.
pub(crate) type Outcome = Result<String, (i64, String)>;

/// Gives the whole result of a tool call.
pub(crate) type Script = Box<dyn Fn(&Received) -> Value + Send>;

pub(crate) struct Server {
    pub options: Options,
    /// A JSON array. Anything else makes `tools/list` fail.
    pub catalogue: Mutex<String>,
    pub changes: broadcast::Sender<(String, Option<String>)>,
    pub received: Mutex<Vec<Received>>,
    pub call_count: AtomicUsize,
    pub counters: Mutex<HashMap<String, u64>>,
    pub script: Mutex<Option<Script>>,
    /// Who waits for what: a request for its cancellation, a question for its response.
    waiting: Mutex<HashMap<(String, String), oneshot::Sender<Value>>>,
    log: Option<File>,
}

impl Server {
    pub fn new(options: Options, log: Option<File>) -> Arc<Self> {
        Arc::new(Self {
            catalogue: Mutex::new(json!(options.tools).to_string()),
            options,
            changes: broadcast::Sender::new(64),
            received: Mutex::default(),
            call_count: AtomicUsize::new(0),
            counters: Mutex::default(),
            script: Mutex::default(),
            waiting: Mutex::default(),
            log,
        })
    }

    pub fn record(&self, received: &Received) {
        self.call_count.fetch_add((received.method == "tools/call").into(), Ordering::SeqCst);
        match self.log.as_ref() {
            Some(mut log) => log.write_all(format!("{}\n", json!(received)).as_bytes()).unwrap(),
            None if self.options.record => self.received.lock().push(received.clone()),
            None => {}
        }
    }

    pub fn set_catalogue(&self, catalogue: String) {
        if std::mem::replace(&mut *self.catalogue.lock(), catalogue.clone()) != catalogue {
            self.announce("tools");
        }
    }

    pub fn announce(&self, list: &str) {
        if self.options.announce_changes {
            self.changes.send((format!("notifications/{list}/list_changed"), None)).ok();
        }
    }

    pub fn announce_update(&self, uri: &str) {
        self.changes.send(("notifications/resources/updated".into(), Some(uri.into()))).ok();
    }

    /// Sends change notices until nobody listens.
    pub fn forward_changes(&self, out: Outbox, params: Value) {
        let mut changes = self.changes.subscribe();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    Ok((method, uri)) = changes.recv() => {
                        let mut params = params.clone();
                        if let Some(uri) = uri {
                            params["uri"] = uri.into();
                        }
                        notify(&out, &method, &params);
                    }
                    () = out.closed() => return,
                }
            }
        });
    }

    pub fn wait_for(&self, connection: &str, id: &str) -> oneshot::Receiver<Value> {
        let (sender, receiver) = oneshot::channel();
        self.waiting.lock().insert((connection.to_owned(), id.to_owned()), sender);
        receiver
    }

    fn stop_waiting(&self, connection: &str, id: &str) -> Option<oneshot::Sender<Value>> {
        self.waiting.lock().remove(&(connection.to_owned(), id.to_owned()))
    }

    /// Handles any message. A request is answered in the background, through `out`.
    pub fn accept(self: &Arc<Self>, message: Received, out: Outbox) {
        let wake = |id: &str| {
            let waiter = self.stop_waiting(&message.connection, id);
            waiter.map(|waiter| waiter.send(message.json()))
        };
        match (message.method.as_str(), message.id()) {
            ("notifications/cancelled", _) => drop(wake(&message.param("requestId").to_string())),
            ("", Some(id)) => drop(wake(id)),
            (_, None) => {}
            (_, Some(id)) => {
                let cancelled = self.wait_for(&message.connection, id);
                tokio::spawn(self.clone().serve(id.to_owned(), message, out, cancelled));
            }
        }
    }

    async fn serve(
        self: Arc<Self>,
        id: String,
        request: Received,
        out: Outbox,
        cancelled: oneshot::Receiver<Value>,
    ) {
        if self.options.noisy {
            notify(&out, "notifications/never_heard_of", &json!({}));
        }
        tokio::select! {
            Ok(_) = cancelled => {}
            () = out.closed() => self.record(&Received::event(&request.connection, DISCONNECTED)),
            outcome = self.respond(&request, &out) => {
                if let Some(outcome) = outcome {
                    out.send(Out::Answer(self.envelope(&id, outcome))).ok();
                }
            }
        }
        self.stop_waiting(&request.connection, &id);
    }

    /// The id comes last, as the TypeScript SDK writes it.
    pub fn envelope(&self, id: &str, outcome: Outcome) -> String {
        let modern = self.options.era == Era::Modern;
        let payload = match outcome {
            Ok(members) if modern && !members.starts_with(r#""inputRequests""#) => {
                format!(r#""result":{{"resultType":"complete",{members}}}"#)
            }
            Ok(members) => format!(r#""result":{{{members}}}"#),
            Err((code, message)) => {
                format!(r#""error":{}"#, json!({"code":code,"message":message}))
            }
        };
        format!(r#"{{{payload},"jsonrpc":"2.0","id":{id}}}"#)
    }

    /// `None` if the request gets no answer.
    async fn respond(&self, request: &Received, out: &Outbox) -> Option<Outcome> {
        let Options { era, offer_extras, .. } = self.options;
        let meta = request.param("_meta");
        if era == Era::Modern && (meta[VERSION_KEY] != MODERN || meta[CAPABILITIES_KEY].is_null()) {
            return Some(Err((-32602, "required _meta is missing".into())));
        }
        let cacheable = |mut result: Value| {
            if era == Era::Modern {
                (result["ttlMs"], result["cacheScope"]) = (json!(60_000), json!("private"));
            }
            Ok(members(&result))
        };
        Some(match (request.method.as_str(), era) {
            ("initialize", Era::Legacy) => Ok(members(&json!({
                "protocolVersion": self.options.legacy_version,
                "capabilities": self.capabilities(),
                "serverInfo": {"name": "mock", "version": "1"},
            }))),
            ("ping" | "resources/subscribe", Era::Legacy) => Ok(String::new()),
            ("server/discover", Era::Modern) => cacheable(
                json!({"supportedVersions": [MODERN], "capabilities": self.capabilities()}),
            ),
            ("subscriptions/listen", Era::Modern) => {
                let id: Value = serde_json::from_str(request.id()?).ok()?;
                let tag = json!({"io.modelcontextprotocol/subscriptionId": id});
                let accepted =
                    json!({"_meta": tag, "notifications": request.param("notifications")});
                self.forward_changes(out.clone(), json!({"_meta": tag}));
                notify(out, "notifications/subscriptions/acknowledged", &accepted);
                return None;
            }
            ("tools/list", _) => self.page(request.param("cursor").as_str()),
            ("tools/call", _) => return tools::call(self, request, out).await,
            ("resources/list", _) if offer_extras => {
                cacheable(json!({"resources": [{"uri": "mock://greeting", "name": "greeting"}]}))
            }
            ("resources/templates/list", _) if offer_extras => cacheable(
                json!({"resourceTemplates": [{"uriTemplate": "mock://items/{id}", "name": "item"}]}),
            ),
            ("resources/read", _) if offer_extras => match request.param("uri").as_str() {
                Some(uri) if uri == "mock://greeting" || uri.starts_with("mock://items/") => {
                    cacheable(
                        json!({"contents": [{"uri": uri, "text": format!("Hello from {uri}")}]}),
                    )
                }
                _ => Err((if era == Era::Modern { -32602 } else { -32002 }, "no such uri".into())),
            },
            ("completion/complete", _) if offer_extras => {
                let (argument, of) = (request.param("argument"), request.param("ref"));
                let of = of["name"].as_str().or(of["uri"].as_str())?;
                let value = format!("{} {of}", argument["value"].as_str()?);
                Ok(members(&json!({"completion": {"values": [value]}})))
            }
            ("prompts/list", _) if offer_extras => {
                cacheable(json!({"prompts": [{"name": "greet", "arguments": [{"name": "name"}]}]}))
            }
            ("prompts/get", _) if offer_extras && request.name == "greet" => {
                let name = request.param("arguments")["name"].as_str().unwrap_or("you").to_owned();
                let content = json!({"type": "text", "text": format!("Greet {name}")});
                Ok(members(&json!({"messages": [{"role": "user", "content": content}]})))
            }
            ("prompts/get", _) if offer_extras => Err((-32602, "no such prompt".into())),
            _ => Err((-32601, "method not found".into())),
        })
    }

    fn capabilities(&self) -> Value {
        let list = json!({"listChanged": self.options.announce_changes});
        if self.options.offer_extras {
            let resources =
                json!({"listChanged": self.options.announce_changes, "subscribe": true});
            json!({"tools": list, "resources": resources, "prompts": list, "logging": {}, "completions": {}})
        } else {
            json!({"tools": list})
        }
    }

    fn page(&self, cursor: Option<&str>) -> Outcome {
        let catalogue = self.catalogue.lock();
        let tools: Vec<&RawValue> = serde_json::from_str(&catalogue)
            .map_err(|_| (-32603, "the catalogue is broken".to_owned()))?;
        let start = cursor.map_or(Ok(0), str::parse).map_err(|_| (-32602, "bad cursor".into()))?;
        let page: Vec<_> = tools.iter().skip(start).take(self.options.page_size).collect();
        let mut result = format!(r#""tools":{}"#, serde_json::to_string(&page).unwrap());
        if start + page.len() < tools.len() {
            result += &format!(r#","nextCursor":"{}""#, start + page.len());
        }
        if self.options.era == Era::Modern {
            result += r#","ttlMs":60000,"cacheScope":"private""#;
        }
        Ok(result)
    }
}

pub(crate) fn members(object: &Value) -> String {
    let text = object.to_string();
    text[1..text.len() - 1].to_owned()
}

pub(crate) fn notify(out: &Outbox, method: &str, params: &Value) {
    let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
    out.send(Out::Message(message.to_string())).ok();
}
