//! A child's background task: it reads its output, and sees its whole process group ended.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use parking_lot::Mutex;
use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::time::{sleep, timeout};

use super::Child;
use super::lines::{Line, Lines};
use crate::Fault;
use crate::incoming::Incoming;
use crate::wire::{Closing, Failure, Wire};

/// How long a child has to exit at each step: after its stdin closes, after SIGTERM, after SIGKILL.
const GRACE: Duration = Duration::from_millis(700);
/// How long to go on reading what a child wrote before it exited.
const LAST_WORDS: Duration = Duration::from_millis(250);
const POLL: Duration = Duration::from_millis(10);
const STDERR_TAIL_BYTES: usize = 4096;

pub(super) struct Process {
    group: Group,
    stdout: ChildStdout,
    stderr: ChildStderr,
}

impl Process {
    pub fn adopt(mut leader: tokio::process::Child) -> Option<(Self, pipe::Sender)> {
        let streams = (leader.stdin.take(), leader.stdout.take(), leader.stderr.take());
        let id = Pid::from_raw(leader.id()?.try_into().ok()?)?;
        let group = Group { leader, id, is_gone: false };
        let stdin = pipe::Sender::from_owned_fd(streams.0?.into_owned_fd().ok()?).ok()?;
        Some((Self { group, stdout: streams.1?, stderr: streams.2? }, stdin))
    }
}

pub(super) async fn supervise(child: Arc<Child>, process: Process, mut closing: Closing) {
    let Process { mut group, stdout, stderr } = process;
    let tail = Mutex::new(Vec::new());
    let mut reading = pin!(read_messages(&child, stdout).fuse());
    let mut draining = pin!(keep_tail(stderr, &tail).fuse());
    let asked_to_close = loop {
        tokio::select! {
            () = closing.wait() => break true,
            _ = group.leader.wait() => break false,
            () = &mut reading => break false,
            () = &mut draining, if !draining.is_terminated() => {}
        }
    };
    child.state.retire();

    // Output is read throughout, both for late answers and so that a full pipe blocks no exit.
    let mut output = pin!(
        async {
            let stdout = async {
                if !reading.is_terminated() {
                    reading.await
                }
            };
            let stderr = async {
                if !draining.is_terminated() {
                    draining.await
                }
            };
            tokio::join!(stdout, stderr);
        }
        .fuse()
    );
    let leaving = timeout(GRACE, async {
        child.close_stdin().await;
        group.leader.wait().await
    });
    let status = alongside(leaving, output.as_mut()).await;
    group.signal(Signal::TERM);
    if !output.is_terminated() {
        timeout(LAST_WORDS, output.as_mut()).await.ok();
    }
    let summary = match status {
        Ok(Ok(status)) => format!("its process ended ({status})"),
        _ => "its process closed its output".to_owned(),
    };
    child.pending.end(if asked_to_close {
        Fault::shut_down()
    } else {
        child.state.settings.secrets.fault(summary, String::from_utf8_lossy(&tail.lock()))
    });
    alongside(group.reap(), output).await;
}

/// Awaits `main`, and lets `other` make progress meanwhile.
async fn alongside<T>(
    main: impl Future<Output = T>,
    mut other: impl FusedFuture<Output = ()> + Unpin,
) -> T {
    let mut main = pin!(main);
    loop {
        tokio::select! {
            done = &mut main => return done,
            () = &mut other, if !other.is_terminated() => {}
        }
    }
}

async fn read_messages(child: &Arc<Child>, stdout: ChildStdout) {
    let mut lines = Lines::new(stdout, child.state.settings.max_message_bytes);
    while let Some(line) = lines.next().await {
        let (Line::Whole(bytes) | Line::Outline(bytes)) = &line;
        // Anything else is a banner or a stray print.
        let Ok(incoming) = Incoming::parse(bytes) else { continue };
        let is_whole = matches!(line, Line::Whole(_));
        let undelivered = match incoming {
            Incoming::Answer { id: Some(id), .. } => {
                child.pending.finish(id, is_whole.then_some(incoming).ok_or(Failure::TooLarge));
                continue;
            }
            Incoming::Changed(kind) => {
                child.state.changed(kind);
                continue;
            }
            Incoming::Updated(uri) => {
                child.state.updated(uri);
                continue;
            }
            _ if !is_whole => Err(incoming),
            Incoming::Progress { token: Some(id), .. } => child.pending.deliver(Some(id), incoming),
            Incoming::Log(_) | Incoming::Question(_) => child.pending.deliver(None, incoming),
            _ => continue,
        };
        if let Err(Incoming::Question(question)) = undelivered {
            Wire::Stdio(child.clone()).tell_later(question.response(None));
        }
        // Lets the call take its notices before a burst fills its inbox.
        tokio::task::yield_now().await;
    }
}

async fn keep_tail(mut stderr: ChildStderr, tail: &Mutex<Vec<u8>>) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend(buffer.iter().take(read));
        if let Some(excess @ 1..) = tail.len().checked_sub(STDERR_TAIL_BYTES) {
            // Cut between words: half a secret would not be recognised.
            let word = tail.iter().skip(excess).take_while(|b| !b.is_ascii_whitespace()).count();
            tail.drain(..excess + word);
        }
    }
}

/// A child and whatever it has started.
struct Group {
    leader: tokio::process::Child,
    id: Pid,
    /// Once the group is gone its id may be reused, and must not be signalled.
    is_gone: bool,
}

impl Group {
    fn signal(&mut self, signal: Signal) {
        self.is_gone = self.is_gone || process::kill_process_group(self.id, signal).is_err();
    }

    async fn reap(&mut self) {
        if timeout(GRACE, self.emptied()).await.is_err() {
            self.signal(Signal::KILL);
            timeout(GRACE, self.emptied()).await.ok();
        }
        self.is_gone = true;
    }

    async fn emptied(&mut self) {
        self.leader.wait().await.ok();
        while !self.is_gone && process::test_kill_process_group(self.id).is_ok() {
            // Orphans become ours where Ambit is a container's first process.
            if !matches!(process::waitpgid(self.id, WaitOptions::NOHANG), Ok(Some(_))) {
                sleep(POLL).await;
            }
        }
    }
}

/// For when the runtime stops before the task has finished.
impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
