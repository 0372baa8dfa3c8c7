//! The mock as a child process.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::mpsc;

use crate::server::{Out, Server};
use crate::{Era, Options, Received};

/// Serves MCP on stdin and stdout until stdin closes. Other arguments than these are ignored.
///
/// - `--options JSON`: [`Options`], such as `{"era":"Legacy"}`.
/// - `--log FILE`: each [`Received`] is appended, one a line.
/// - `--tools FILE`: the catalogue, a JSON array, which is watched for changes.
pub fn stdio_main() {
    let argument = |name: &str| std::env::args().skip_while(|arg| arg != name).nth(1);
    let mut options: Options =
        argument("--options").map(|json| serde_json::from_str(&json).unwrap()).unwrap_or_default();
    options.tools = crate::builtin_tools();
    let log = argument("--log").map(|log| File::options().create(true).append(true).open(log));
    let server = Server::new(options, log.transpose().unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(serve(server, argument("--tools")));
    std::process::exit(0);
}

async fn serve(server: Arc<Server>, catalogue: Option<String>) {
    let options = &server.options;
    let process = std::process::id().to_string();
    if options.noisy {
        println!("Mock server v1 is starting\n{{\"level\":\"info\"}}\n");
        eprintln!("{}", "noise ".repeat(180_000));
    }
    if options.spawn_worker {
        server.record(&Received::event(&spawn_worker().to_string(), "mock/worker"));
    }
    let reload = || {
        if let Some(tools) = catalogue.as_ref().and_then(|path| fs::read_to_string(path).ok()) {
            // A message must fit on one line.
            server.set_catalogue(tools.replace(['\r', '\n'], " "));
        }
    };
    reload();
    let (out, mut outs) = mpsc::unbounded_channel();
    if options.era == Era::Legacy {
        server.forward_changes(out.clone(), json!({}));
    }
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let mut polls = tokio::time::interval(Duration::from_millis(25));
    let mut initialized = false;
    loop {
        tokio::select! {
            line = lines.next_line() => {
                let Ok(Some(line)) = line else { return };
                let message = Received::new(&process, &line);
                initialized |= message.method == "initialize";
                if options.exit_if_probed && !initialized {
                    std::process::exit(1);
                }
                reload();
                server.record(&message);
                server.accept(message, out.clone());
            }
            Some(next) = outs.recv() => write(next, options.noisy),
            _ = polls.tick() => reload(),
        }
    }
}

fn write(out: Out, noisy: bool) {
    match out {
        Out::Message(json) | Out::Answer(json) => {
            let ending = if noisy { "\r\nstray print\n" } else { "\n" };
            write!(std::io::stdout(), "{json}{ending}").ok();
        }
        Out::Status(_) => {}
        Out::Exit { stderr } => {
            eprintln!("{stderr}");
            std::process::exit(3);
        }
    }
}

/// It ends by itself after two minutes, in case the code under test leaks it.
fn spawn_worker() -> u32 {
    let mut shell = Command::new("sh");
    shell.args(["-c", "trap '' TERM; exec sleep 120"]).stdin(Stdio::null());
    shell.spawn().unwrap().id()
}
