//! Printing. Data goes to standard output; notes and errors go to standard error.

use std::{
    borrow::Cow,
    fmt::Display,
    io::{self, ErrorKind, Write},
    process::ExitCode,
    sync::atomic::{AtomicBool, Ordering},
};

use ambit_core::{config::Problems, json, text::is_unseen};
use anyhow::{Context, Result};
use serde::Serialize;

pub struct Output {
    /// Whether `--json` was given.
    pub json: bool,
    closed: AtomicBool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, closed: AtomicBool::new(false) }
    }

    /// Prints `value` under `--json`, and otherwise leaves the printing to `for_people`.
    pub fn show(
        &self,
        value: &impl Serialize,
        for_people: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.json { self.data(value) } else { for_people() }
    }

    pub fn data(&self, value: &impl Serialize) -> Result<()> {
        self.line(json::indented(&serde_json::to_string(value)?))
    }

    /// Prints the text as it is: pass anyone else's words through [`safe`] first.
    ///
    /// A reader that has left is no error, so that the command still ends with its own status.
    pub fn line(&self, text: impl Display) -> Result<()> {
        match writeln!(io::stdout().lock(), "{text}") {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                self.closed.store(true, Ordering::Relaxed);
                Ok(())
            }
            written => written.context("cannot write to standard output"),
        }
    }

    /// Whether the reader has left, for commands that would otherwise print forever.
    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    /// Aligned columns. Every cell is made [`safe`].
    pub fn table<const N: usize>(
        &self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Result<()> {
        let rows = rows.into_iter().map(|row| row.map(|cell| safe(&cell).into_owned()));
        let rows: Vec<_> = std::iter::once(header.map(str::to_uppercase)).chain(rows).collect();
        let mut widths = [0; N];
        for (at, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[at] = widths[at].max(cell.chars().count().min(WIDEST_COLUMN));
        }
        rows.iter().try_for_each(|row| {
            let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
            self.line(cells.collect::<String>().trim_end())
        })
    }
}

/// One long cell does not push every other row aside.
const WIDEST_COLUMN: usize = 64;

/// Prints to standard error, as it is.
pub fn note(text: impl Display) {
    // There is nowhere left to say that this failed.
    writeln!(io::stderr().lock(), "{text}").ok();
}

/// An error and its causes as one message.
pub fn report(error: &anyhow::Error) {
    match error.downcast_ref::<Problems>() {
        Some(problems) => problems.0.iter().for_each(|problem| note(safe(&problem.to_string()))),
        None => {
            let message = format!("error: {error:#}");
            message.split('\n').for_each(|line| note(safe(line)));
        }
    }
}

pub fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Escapes what could move the cursor, reorder text or hide in it, line breaks included.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unseen) {
        return Cow::Borrowed(text);
    }
    let shown = |c: char| if is_unseen(c) { c.escape_default().to_string() } else { c.to_string() };
    Cow::Owned(text.chars().map(shown).collect())
}

#[cfg(test)]
mod tests {
    use super::safe;

    #[test]
    fn other_peoples_text_cannot_steer_the_terminal() {
        assert_eq!(safe("a\x1b[2J\r\nb\u{202e}c"), "a\\u{1b}[2J\\r\\nb\\u{202e}c");
        assert_eq!(safe("Zoë 👩‍💻 \"東京\""), "Zoë 👩‍💻 \"東京\"");
    }
}
