//! A mock MCP server that keeps what reaches it. It shares no code with `ambit-mcp`, so that the
//! two cannot agree on a mistake.
//!
//! ```ignore
//! let mock = Mock::http(Options::new(Era::Modern).tools(vec![tool("refund")])).await;
//! let upstream = mock.config(); // {"url": ..} or {"command": .., "args": [..]}; also valid YAML
//! // ... call `refund` through the code under test ...
//! assert_eq!(mock.calls_to("refund")[0].arguments, r#"{"amount":1.10}"#);
//! mock.set_tools(vec![]); // sends list_changed
//! ```
//!
//! For stdio, give the crate under test an `examples/NAME.rs` whose `main` calls [`stdio_main`],
//! and use `Mock::stdio("NAME", options)`. Plain `cargo test` builds examples; `cargo test --test`
//! does not, unless `--examples` is built first.
//!
//! # Tools
//!
//! The catalogue starts as [`builtin_tools`]. A tool's name picks its behaviour:
//!
//! | Name | Arguments | Behaviour |
//! |---|---|---|
//! | `echo`, or any other | any | Returns the raw arguments as text and as `structuredContent`. |
//! | `slow` | `ms` | Echoes after a wait. |
//! | `hang` | | Never answers. |
//! | `progress` | `steps`, `label` | Sends progress if asked, and a log, each with `label`; echoes. |
//! | `ask` | `method` | Asks the client in its era's way (elicitation by default); returns the answer. |
//! | `fail` | | A result with `isError`. |
//! | `rpc_error` | `message` | JSON-RPC error -32000. |
//! | `disconnect` | | Records the call, then hangs up. On stdio it exits. |
//! | `exit` | `stderr` | Writes to stderr and exits with status 3. On HTTP it hangs up. |
//! | `status` | `code` | Records the call, then answers with that HTTP status. |
//! | `garbage` | | A result that is not an object. |
//! | `verbatim` | `answer` | Sends that text, `{"result": ..}` or `{"error": ..}`; given input, returns it. Unlisted. |
//! | `big` | `bytes` | A text of that many bytes. |
//! | `counter` | | How often this process or session has been called so. |
//! | `env` | | The process's environment, as a JSON object. |
//!
//! There is also the resource `mock://greeting`, the template `mock://items/{id}` and the prompt
//! `greet`, which takes `name`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod ambit;
mod client;
mod cluster;
mod database;
mod http;
mod mock;
mod options;
mod proxy;
mod received;
mod server;
mod stdio;
mod tools;

pub use ambit::{Ambit, Ran, run};
pub use client::{Reply, Request};
pub use cluster::Cluster;
pub use database::{Database, SERVER_VARIABLE, Transaction};
pub use mock::{Address, Mock, eventually, example_path};
pub use options::{Era, Options};
pub use proxy::{Fate, Proxy};
pub use received::Received;
pub use stdio::stdio_main;
pub use tools::{builtin_tools, tool};
