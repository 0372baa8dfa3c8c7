//! Reads an export's first line, or says what the file is instead.

use std::io::BufRead;

use super::lines::{Line, Lines};
use super::{Break, BreakKind};
use crate::export::{Edition, FORMAT, HEADER_START, Seal, VERSION, header_line};

/// The header's checkpoint, not yet verified, and the number of its line.
pub fn read(lines: &mut Lines<impl BufRead>) -> Result<(Seal, u64), Break> {
    let mut line = Line::default();
    if !lines.read(&mut line)? {
        let message = "the file is empty; even the export of an empty ledger has a header";
        return Err(Break::new(BreakKind::Empty, message));
    }
    match Seal::parse(&line.bytes, header_line) {
        Some(head) => Ok((head, line.number)),
        None => Err(explain(&line).on_line(line.number)),
    }
}

fn explain(line: &Line) -> Break {
    let bytes = &line.bytes[..];
    let starts_right = bytes.starts_with(HEADER_START.as_bytes());
    let edition = serde_json::from_slice::<Edition>(bytes).ok().filter(|it| it.format == FORMAT);
    let is_rewrapped = matches!(bytes.trim_ascii(), b"{" | b"[") || bytes.starts_with(b"[{");

    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] = bytes {
        Break::new(
            BreakKind::WrongEncoding,
            "the file was re-encoded as UTF-16, as `>` does in Windows PowerShell; \
             verify the original UTF-8 file",
        )
    } else if line.is_cut() && (starts_right || HEADER_START.as_bytes().starts_with(bytes)) {
        Break::new(BreakKind::Truncated, "the file is cut off inside its header")
    } else if let Some(Edition { version, .. }) =
        edition.as_ref().filter(|it| it.version != VERSION)
    {
        let message =
            format!("the export has format version {version}; this verifier reads {VERSION}");
        Break::new(BreakKind::UnsupportedVersion, message)
    } else if is_rewrapped || (edition.is_some() && !starts_right) {
        Break::new(
            BreakKind::Reformatted,
            "the file is pretty-printed or reformatted JSON; entries are hashed byte for byte, \
             so verify the file as it was exported",
        )
    } else if starts_right {
        Break::new(BreakKind::BadHeader, "the header is damaged")
    } else {
        Break::new(
            BreakKind::BadHeader,
            "the file does not start with the header of a ledger export",
        )
    }
}
