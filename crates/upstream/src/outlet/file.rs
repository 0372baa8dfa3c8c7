//! Appending lines to a file, durably.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

const BLOCK_BYTES: u64 = 4096;

/// The file is opened for each write, so that it can be rotated.
pub(super) async fn append(path: PathBuf, lines: String) -> io::Result<()> {
    tokio::task::spawn_blocking(move || write(&path, &lines)).await?
}

fn write(path: &Path, lines: &str) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).mode(0o640).open(path)?;
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    // A line that a crash or a full disk cut short was never acknowledged, and comes again.
    let whole = whole_lines(&file, found.len())?;
    if whole < found.len() {
        file.set_len(whole)?;
    }
    file.write_all(lines.as_bytes())?;
    file.sync_data()?;
    match path.parent().filter(|folder| whole == 0 && folder.is_dir()) {
        Some(folder) => File::open(folder)?.sync_all(),
        None => Ok(()),
    }
}

/// Where the last whole line ends.
fn whole_lines(file: &File, mut end: u64) -> io::Result<u64> {
    while end > 0 {
        let start = end.saturating_sub(BLOCK_BYTES);
        let mut block = vec![0; (end - start) as usize];
        file.read_exact_at(&mut block, start)?;
        if let Some(at) = memchr::memrchr(b'\n', &block) {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
