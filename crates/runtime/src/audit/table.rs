//! The package's entries as CSV.

use std::{fmt::Display, io};

use super::part::Line;

const HEADER: [&str; 18] = [
    "seq",
    "at",
    "kind",
    "by",
    "agent",
    "agent_version",
    "tool",
    "tier",
    "status",
    "reason",
    "rule",
    "policy_version",
    "call",
    "output",
    "plan",
    "session",
    "task",
    "note",
];

pub(super) struct Table(csv::Writer<Vec<u8>>);

impl Default for Table {
    fn default() -> Self {
        // Without a byte order mark, Excel takes UTF-8 for the local code page.
        Self(csv::Writer::from_writer(format!("\u{feff}{}\n", HEADER.join(",")).into_bytes()))
    }
}

/// A spreadsheet would run a cell that starts like a formula, also after blanks.
fn cell(value: Option<impl Display>) -> String {
    let text = value.map(|value| value.to_string()).unwrap_or_default();
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text }
}

impl Table {
    pub fn add(&mut self, line: &Line) -> csv::Result<()> {
        let event = &line.event;
        let cells: [String; HEADER.len()] = [
            cell(Some(event.seq)),
            cell(Some(event.at)),
            cell(Some(&event.kind)),
            cell(event.by.as_ref()),
            cell(event.agent.as_ref()),
            cell(line.agent_version.as_ref()),
            cell(event.tool.as_ref()),
            cell(line.tier.as_ref()),
            cell(event.status.as_ref()),
            cell(event.reason.as_ref()),
            cell(line.rule.as_ref()),
            cell(line.policy_version),
            cell(event.call_id),
            cell(event.output_id),
            cell(event.plan_id),
            cell(event.session_id),
            cell(event.task_id),
            cell(line.note.as_ref()),
        ];
        self.0.write_record(cells)
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
