//! Checks an export's passkey approvals while the export itself is being verified.

use std::io::{self, Read};

use ambit_core::passkey::{Audited, Auditor};

use super::words::counted;
use crate::output::safe;

/// Shows the auditor the very bytes that are read through it, so a pipe works too.
pub struct Audit<R> {
    export: R,
    line: Vec<u8>,
    auditor: Auditor,
}

impl<R> Audit<R> {
    pub fn of(export: R) -> Self {
        Self { export, line: Vec::new(), auditor: Auditor::default() }
    }

    pub fn finish(mut self) -> Audited {
        self.auditor.read_line(&String::from_utf8_lossy(&self.line));
        self.auditor.finish()
    }
}

impl<R: Read> Read for Audit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.export.read(buffer)?;
        for piece in buffer[..length].split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                self.auditor.read_line(&String::from_utf8_lossy(&self.line));
                self.line.clear();
            }
        }
        Ok(length)
    }
}

pub fn describe(audited: &Audited) -> Vec<String> {
    let Audited { signed, unsigned_after_change: unsigned, problems } = audited;
    let mut lines: Vec<_> =
        problems.iter().map(|why| format!("An approval does NOT verify: {}", safe(why))).collect();
    if !signed.is_empty() {
        let signatures = counted(signed.len(), "passkey signature");
        lines.push(format!("{signatures} verified; --json lists whose, and for what."));
    }
    lines.extend(unsigned.iter().map(|seq| {
        format!(
            "Entry {seq} approves without a passkey a call that an earlier policy held for one."
        )
    }));
    lines
}
