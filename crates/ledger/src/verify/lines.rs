//! Bounded lines, without what a trip through Windows adds to them.

use std::io::{BufRead, Read};

use serde::de::IgnoredAny;

use super::{Break, BreakKind};
use crate::{BYTE_ORDER_MARK, MAX_LINE_BYTES};

/// Leaves room for a byte order mark and a line ending.
const READ_LIMIT: usize = MAX_LINE_BYTES + 8;

#[derive(Default)]
pub struct Line {
    pub number: u64,
    pub bytes: Vec<u8>,
    has_newline: bool,
}

impl Line {
    pub fn is_json(&self) -> bool {
        serde_json::from_slice::<IgnoredAny>(&self.bytes).is_ok()
    }

    pub fn is_cut(&self) -> bool {
        !self.has_newline && !self.is_json()
    }
}

pub struct Lines<R> {
    input: R,
    count: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Lines { input, count: 0 }
    }

    /// Reads the next line that is not blank into `line`, or returns false at the end.
    pub fn read(&mut self, line: &mut Line) -> Result<bool, Break> {
        loop {
            line.number = self.count + 1;
            line.bytes.clear();
            let read =
                self.input.by_ref().take(READ_LIMIT as u64).read_until(b'\n', &mut line.bytes);
            let length = read.map_err(|error| {
                Break::new(BreakKind::Unreadable, format!("the export cannot be read: {error}"))
                    .on_line(line.number)
            })?;
            if length == 0 {
                return Ok(false);
            }
            self.count += 1;
            line.has_newline = line.bytes.ends_with(b"\n");
            if length == READ_LIMIT && !line.has_newline {
                let message = format!("no line of an export is longer than {MAX_LINE_BYTES} bytes");
                return Err(Break::new(BreakKind::LineTooLong, message).on_line(line.number));
            }
            while line.bytes.pop_if(|byte| matches!(byte, b'\n' | b'\r')).is_some() {}
            if line.number == 1 && line.bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
                line.bytes.drain(..BYTE_ORDER_MARK.len());
            }
            if !line.bytes.trim_ascii_start().is_empty() {
                return Ok(true);
            }
        }
    }
}
