//! Writing to a child.

use std::io::ErrorKind;
use std::sync::Arc;

use ambit_mcp::write;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::Mutex;

use super::pending::Pending;
use super::supervise::{Process, supervise};
use super::{Inbox, Launch};
use crate::Fault;
use crate::wire::{Closing, Failure, Gate, LinkState, Outgoing};

pub(crate) struct Child {
    pub state: Arc<LinkState>,
    pub(super) pending: Pending,
    /// Held for the whole of a line. `None` once it has been closed.
    stdin: Arc<Mutex<Option<pipe::Sender>>>,
}

impl Child {
    pub fn start(
        launch: &Launch,
        state: Arc<LinkState>,
        closing: Closing,
    ) -> Result<Arc<Self>, Fault> {
        let spawned = launch.spawn(&state.settings.secrets)?;
        let (process, stdin) = Process::adopt(spawned)
            .ok_or_else(|| Fault::new("its standard streams could not be opened"))?;
        let pending = Pending::new(&state.settings);
        let child = Arc::new(Self { state, pending, stdin: Arc::new(Mutex::new(Some(stdin))) });
        tokio::spawn(supervise(child.clone(), process, closing));
        Ok(child)
    }

    /// Whether no caller is waiting for it.
    pub fn is_idle(&self) -> bool {
        !self.pending.has_calls()
    }

    pub async fn send(&self, outgoing: Outgoing<'_>, gate: Gate<'_>) -> Result<Inbox<'_>, Failure> {
        let mut inbox = self.pending.expect(outgoing.id).map_err(Failure::Unsent)?;
        // Only a request that is really going out can be the source of a question.
        let gate = || {
            let open = gate();
            self.pending.mark_call(outgoing.id, open && outgoing.subject.is_some());
            open
        };
        match self.write(outgoing.body, &gate).await {
            Ok(()) => Ok(inbox),
            // The child is on its way out, and how it ended says more than a broken pipe.
            Err(Failure::Unsent(fault)) => {
                Err(Failure::Unsent(inbox.next().await.err().map_or(fault, Fault::from)))
            }
            Err(failure) => Err(failure),
        }
    }

    /// Fails only if nothing was written. A line that has been begun is always finished, even if
    /// this future is dropped, since half of one would spoil the next.
    pub async fn write(&self, mut line: Vec<u8>, gate: Gate<'_>) -> Result<(), Failure> {
        write::flatten(&mut line);
        line.push(b'\n');
        let closed = || {
            self.state.retire();
            Failure::Unsent(Fault::new("it has stopped reading"))
        };
        let mut turn = self.stdin.clone().lock_owned().await;
        let stdin = turn.as_ref().ok_or_else(closed)?;
        let written = loop {
            stdin.writable().await.map_err(|_| closed())?;
            if !gate() {
                return Err(Failure::Withdrawn);
            }
            match stdin.try_write(&line) {
                Ok(written) => break written,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => return Err(closed()),
            }
        };
        if written < line.len() {
            tokio::spawn(async move {
                if let (Some(stdin), Some(rest)) = (turn.as_mut(), line.get(written..)) {
                    stdin.write_all(rest).await.ok();
                }
            });
        }
        Ok(())
    }

    /// The polite way to ask a child to exit.
    pub(super) async fn close_stdin(&self) {
        self.stdin.lock().await.take();
    }
}
