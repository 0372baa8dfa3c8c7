//! `ledger verify`, where the copy that a stream has left is involved.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
    process::ExitCode,
};

use ambit_ledger::{Break, StreamCopy, VerifierKey, export::STREAM_START};
use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::words::counted;
use crate::output::{Output, exit_code, safe};

type Opened<'p> = (BufReader<File>, &'p Path);

pub fn open(path: &Path) -> Result<BufReader<File>> {
    File::open(path).map(BufReader::new).with_context(|| format!("cannot read {}", path.display()))
}

pub fn is_copy(file: &mut BufReader<File>) -> bool {
    // What cannot be read is left to the verifier to report.
    let start = String::from_utf8_lossy(file.fill_buf().unwrap_or_default());
    start.trim_start_matches('\u{feff}').trim_start().starts_with(STREAM_START)
}

pub fn verify(out: &Output, (file, path): Opened<'_>, keys: &[VerifierKey]) -> Result<ExitCode> {
    let copy = match StreamCopy::read(file, keys) {
        Ok(copy) => copy,
        Err(broken) => return refuse(out, path, &broken),
    };
    let StreamCopy { origin, entries, signed, checkpoints, .. } = &copy;
    let data =
        json!({"origin": origin, "entries": entries, "signed": signed, "checkpoints": checkpoints});
    let (name, checkpoints) = (path.display(), counted(*checkpoints as usize, "signed checkpoint"));
    let mut text = vec![match entries {
        0 => format!("{name} has {checkpoints}, and no entries to check them by."),
        _ => format!("{name} is intact: {entries} entries, {checkpoints}."),
    }];
    if entries > signed {
        text.push(format!("No checkpoint signs its last {} yet.", entries - signed));
    }
    text.push(format!(
        "Check the ledger against it: ambit ledger verify EXPORT --stream {name} --key KEY"
    ));
    accept(out, data, &text)
}

pub fn compare(
    out: &Output,
    (export, path): Opened<'_>,
    copy_path: &Path,
    keys: &[VerifierKey],
) -> Result<ExitCode> {
    let copy = match StreamCopy::read(open(copy_path)?, keys) {
        Ok(copy) => copy,
        Err(broken) => return refuse(out, copy_path, &broken),
    };
    let whole = match copy.check(export, keys) {
        Ok(whole) => whole,
        Err(broken) => return refuse(out, path, &broken),
    };
    let (mut data, agreed) = (json!(whole), copy.signed.max(copy.entries));
    data["agreed"] = agreed.into();
    let text = [
        format!("{} is intact: {} entries.", path.display(), whole.entries),
        format!("Its first {agreed} are as {} saw them.", copy_path.display()),
    ];
    accept(out, data, &text)
}

fn accept(out: &Output, mut data: Value, text: &[String]) -> Result<ExitCode> {
    data["verified"] = true.into();
    out.show(&data, || text.iter().try_for_each(|line| out.line(safe(line))))?;
    Ok(exit_code(true))
}

fn refuse(out: &Output, path: &Path, broken: &Break) -> Result<ExitCode> {
    let mut data = json!(broken);
    (data["verified"], data["file"]) = (false.into(), path.to_string_lossy().into());
    out.show(&data, || out.line(safe(&format!("{} does NOT verify: {broken}", path.display()))))?;
    Ok(exit_code(false))
}
