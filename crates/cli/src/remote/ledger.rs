//! `ledger tail`, `key`, `checkpoint`, `export` and `verify`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    str::FromStr,
    time::Duration,
};

use ambit_ledger::{Checkpoint, VerifierKey};
use ambit_runtime::api::{CheckpointView, LedgerKey, Page};
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};
use http::Method;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};
use tokio::time::{sleep, timeout};

use super::{copies, words::counted};
use crate::{
    access::Access,
    client::{ANSWER_DEADLINE, Client},
    output::{Output, exit_code, safe},
    project::read_text,
};

const POLL: Duration = Duration::from_millis(500);

#[derive(Subcommand)]
pub enum Command {
    /// Print the latest entries. With --json, one entry a line, exactly as it was hashed
    Tail(Tail),
    /// Print the public key that `verify` takes
    Key(Access),
    /// Print a signed checkpoint. Keep it elsewhere, for `verify --since`
    Checkpoint(Access),
    /// Write the whole ledger to a file, as JSON Lines
    Export(Export),
    /// Check an export, or the copy that a stream has left, offline
    Verify(Verify),
}

#[derive(Args)]
pub struct Tail {
    /// How many entries to start with
    #[arg(short = 'n', long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=500))]
    limit: u32,
    /// Go on printing entries as they are written
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Export {
    /// Where to write it
    file: PathBuf,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Verify {
    /// What `ledger export` or a stream wrote
    file: PathBuf,
    /// What `ledger key` printed, or a file that holds it
    #[arg(long, required = true)]
    key: Vec<String>,
    /// An earlier checkpoint, or a file that holds it, which the export must continue
    #[arg(long, value_name = "CHECKPOINT")]
    since: Option<String>,
    /// The copy that a stream has left, all of which the export must agree with
    #[arg(long, value_name = "COPY", conflicts_with = "since")]
    stream: Option<PathBuf>,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Verify(verify) => return verify.run(out),
            Self::Tail(tail) => tail.run(out).await?,
            Self::Key(access) => {
                let keys: LedgerKey = access.client()?.get("/v1/ledger/key").await?;
                let mut lines = std::iter::once(&keys.key).chain(&keys.earlier);
                out.show(&keys, || lines.try_for_each(|key| out.line(safe(key))))?;
            }
            Self::Checkpoint(access) => {
                let view: CheckpointView = access.client()?.get("/v1/ledger/checkpoint").await?;
                out.show(&view, || {
                    view.checkpoint.lines().try_for_each(|line| out.line(safe(line)))
                })?;
            }
            Self::Export(Export { file, access }) => {
                let bytes = export(&access.client()?, &file).await?;
                out.show(&json!({"file": file.to_string_lossy(), "bytes": bytes}), || {
                    let (file, key) = (file.display(), access.command("ledger key"));
                    out.line(format_args!("Wrote {file}. Check it with the key from `{key}`:"))?;
                    out.line(format_args!("  ambit ledger verify {file} --key KEY"))
                })?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Deserialize)]
struct Entry {
    seq: u64,
    #[serde(default)]
    at: String,
    #[serde(default)]
    kind: String,
    #[serde(flatten)]
    members: Map<String, Value>,
}

impl Tail {
    async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        let mut query = format!("limit={}", self.limit);
        loop {
            let page: Page<Box<RawValue>> = client.get(&format!("/v1/ledger?{query}")).await?;
            for raw in &page.items {
                let entry: Entry = serde_json::from_str(raw.get())?;
                query = format!("limit=500&cursor={}", entry.seq + 1);
                if out.json { out.line(raw)? } else { out.line(safe(&entry.line()))? }
            }
            if !self.follow || out.is_closed() {
                return Ok(());
            }
            if page.items.is_empty() {
                sleep(POLL).await;
            }
        }
    }
}

impl Entry {
    /// What matters most comes first. Hashes and nested values are left to `--json`.
    fn line(&self) -> String {
        const FIRST: [&str; 6] = ["call", "status", "by", "tool", "tier", "reason"];
        let is_hash = |text: &str| text.len() >= 32 && text.bytes().all(|b| b.is_ascii_hexdigit());
        let mut members: Vec<_> = self.members.iter().collect();
        members.retain(|(key, _)| !matches!(key.as_str(), "prev" | "node"));
        members
            .sort_by_key(|(key, _)| FIRST.iter().position(|it| it == key).unwrap_or(FIRST.len()));
        let members = members.into_iter().filter_map(|(key, value)| match value {
            Value::String(text) if !is_hash(text) => Some(format!(" {key}={text}")),
            Value::Number(_) | Value::Bool(_) => Some(format!(" {key}={value}")),
            _ => None,
        });
        format!("{:>6}  {}  {:16}{}", self.seq, self.at, self.kind, members.collect::<String>())
    }
}

pub async fn export(client: &Client, path: &Path) -> Result<u64> {
    download(client.send(Method::GET, "/v1/ledger/export", Vec::new()), path).await
}

/// The file appears whole or not at all. Gives its size.
pub async fn download(
    request: impl Future<Output = Result<hyper::body::Incoming>>,
    path: &Path,
) -> Result<u64> {
    let cannot_write = || format!("cannot write {}", path.display());
    // Moving the draft into place would replace a device or a link, not write to it.
    let is_other = fs::symlink_metadata(path).is_ok_and(|found| !found.is_file());
    ensure!(!is_other, "{} is not a plain file; name one", path.display());
    let absolute = std::path::absolute(path).with_context(cannot_write)?;
    let draft = tempfile::NamedTempFile::new_in(absolute.parent().unwrap_or(&absolute));
    let mut draft = draft.with_context(cannot_write)?;
    let mut body = request.await?;
    let broken = "the export was broken off, and no file was written";
    while let Some(frame) = timeout(ANSWER_DEADLINE, body.frame()).await.context(broken)? {
        let chunk = frame.context(broken)?.into_data().unwrap_or_default();
        draft.write_all(&chunk).with_context(cannot_write)?;
    }
    draft.as_file().sync_all().with_context(cannot_write)?;
    Ok(draft.persist(path).with_context(cannot_write)?.metadata()?.len())
}

/// What `--key` and `--since` give.
pub fn trusted(
    keys: &[String],
    since: Option<&str>,
) -> Result<(Vec<VerifierKey>, Option<Checkpoint>)> {
    let keys = keys.iter().map(|key| text_or_file("--key", key, parse_keys));
    let keys = keys.collect::<Result<Vec<_>>>()?.concat();
    Ok((keys, since.map(|it| text_or_file("--since", it, Checkpoint::from_str)).transpose()?))
}

impl Verify {
    fn run(self, out: &Output) -> Result<ExitCode> {
        let (keys, since) = trusted(&self.key, self.since.as_deref())?;
        let name = self.file.display();
        let mut file = copies::open(&self.file)?;
        if let Some(copy) = &self.stream {
            return copies::compare(out, (file, &self.file), copy, &keys);
        }
        if copies::is_copy(&mut file) {
            ensure!(since.is_none(), "--since goes with an export, and {name} is a stream's copy");
            return copies::verify(out, (file, &self.file), &keys);
        }
        let mut audit = super::signatures::Audit::of(file);
        let verdict =
            ambit_ledger::verify(std::io::BufReader::new(&mut audit), &keys, since.as_ref());
        let passkeys = verdict.is_ok().then(|| audit.finish());
        let is_sound = passkeys.as_ref().is_some_and(|it| it.problems.is_empty());
        let (mut data, text) = match &verdict {
            Ok(whole) => {
                let entries = whole.entries;
                let checkpoints = counted(whole.checkpoints as usize, "signed checkpoint");
                (json!(whole), format!("{name} is intact: {entries} entries, {checkpoints}."))
            }
            Err(broken) => (json!(broken), format!("{name} does NOT verify: {broken}")),
        };
        (data["verified"], data["passkeys"]) = (is_sound.into(), json!(passkeys));
        out.show(&data, || {
            out.line(safe(&text))?;
            passkeys
                .iter()
                .flat_map(super::signatures::describe)
                .try_for_each(|it| out.line(it))?;
            match (verdict.is_ok(), &since) {
                (false, _) => Ok(()),
                (true, Some(since)) => out
                    .line(format_args!("It continues the checkpoint of {} entries.", since.size())),
                (true, None) => {
                    out.line("Only --since or --stream can show that it is not an older export.")
                }
            }
        })?;
        Ok(exit_code(is_sound))
    }
}

fn parse_keys(text: &str) -> Result<Vec<VerifierKey>, ambit_ledger::KeyError> {
    text.trim().split('\n').map(str::parse).collect()
}

fn text_or_file<T, E: std::error::Error + Send + Sync + 'static>(
    flag: &str,
    given: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<T> {
    // As text first, so that no file can stand in for a key by bearing its name.
    match parse(given) {
        Ok(value) => Ok(value),
        Err(_) if Path::new(given).exists() => {
            parse(&read_text(given.as_ref())?).with_context(|| format!("{flag} {given}"))
        }
        Err(error) => Err(anyhow!("{flag} names no file, and cannot be read as text: {error}")),
    }
}
