//! Fetching a change's preview, and putting it into words.

use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

use ambit_core::{
    compare::{Direction, GrantChange},
    config::Source,
};
use ambit_runtime::api::{AskPreview, Flip, Preview, PreviewStep, Replay};
use anyhow::{Context, Result};
use http::Method;
use http_body_util::BodyExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use similar::TextDiff;
use tokio::time::timeout;

use super::words::{counted, listed, or_dash, spoken};
use crate::{
    client::{ANSWER_DEADLINE, Client},
    output::{note, safe},
};

/// Where there is no terminal to draw a bar on.
const PROGRESS_LINE_EVERY: Duration = Duration::from_secs(2);
/// After this a text diff is still right, but may be longer than it need be.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

pub async fn fetch(client: &Client, request: &AskPreview) -> Result<Preview> {
    const BROKEN: &str = "the preview was broken off; the server's log says why";
    let mut body =
        client.send(Method::POST, "/v1/changes/preview", serde_json::to_vec(request)?).await?;
    let (mut progress, mut line) = (Progress::new()?, Vec::new());
    loop {
        let frame = timeout(ANSWER_DEADLINE, body.frame()).await.context(BROKEN)?;
        let data = frame.context(BROKEN)?.context(BROKEN)?.into_data().unwrap_or_default();
        for piece in data.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if !line.ends_with(b"\n") {
                continue;
            }
            let step = serde_json::from_slice(&std::mem::take(&mut line));
            match step.context("the preview cannot be read; is the server this version?")? {
                PreviewStep::Progress { done, total } => progress.show(done, total),
                PreviewStep::Preview(preview) => return Ok(*preview),
            }
        }
    }
}

struct Progress {
    /// It hides itself where there is no terminal.
    bar: ProgressBar,
    last_line: Option<Instant>,
}

impl Progress {
    fn new() -> Result<Self> {
        let style = "Replaying {wide_bar} {human_pos} of {human_len} entries, {eta} left";
        let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(style)?);
        Ok(Self { bar: bar.with_finish(ProgressFinish::AndClear), last_line: None })
    }

    fn show(&mut self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
        let is_due = self.last_line.is_none_or(|last| last.elapsed() >= PROGRESS_LINE_EVERY);
        if is_due && done < total && !io::stderr().is_terminal() {
            note(format_args!("Replayed {done} of {total} entries"));
            self.last_line = Some(Instant::now());
        }
    }
}

/// Safe to print.
pub fn describe(preview: &Preview) -> String {
    let comparison = &preview.comparison;
    let mut lines = Vec::new();
    for (direction, heading) in [
        (Direction::Loosens, "Loosens, or cannot be shown not to"),
        (Direction::Tightens, "Tightens"),
        (Direction::Neutral, "Changes no decision"),
    ] {
        let differences = comparison.differences.iter().filter(|it| it.direction == direction);
        let grants = comparison.grants.iter().filter(|it| it.direction == direction);
        let differences = differences.map(|it| format!("{}: {}", it.at, it.what));
        section(&mut lines, heading, differences.chain(grants.map(grant)));
    }
    if comparison.grants_left_out > 0 {
        lines.push(format!("{} more grants change.\n", comparison.grants_left_out));
    }
    for definition in &comparison.definitions {
        let [before, after] =
            [&definition.before, &definition.after].map(|text| text.as_deref().unwrap_or_default());
        let heading = format!("The definition of {}", definition.tool);
        section(&mut lines, &heading, unified(before, after));
    }
    for it in &preview.promotions {
        let heading = format!(
            "The evidence for moving {} {} from {} to {}",
            it.agent,
            safe(&it.version),
            it.from,
            it.to
        );
        let none = it.evidence.is_empty().then(|| "There is none.".into());
        section(
            &mut lines,
            &heading,
            super::licenses::evidence(&it.evidence).into_iter().chain(none),
        );
    }
    replay(&mut lines, &preview.replay);
    let version = preview.base_version;
    lines.push(match (comparison.direction, preview.needs_second_owner) {
        (_, true) => format!("It loosens version {version}, so it needs a second owner."),
        _ if preview.needs_passkey => {
            format!("It loosens version {version}, so it needs your passkey.")
        }
        (Direction::Loosens, _) => format!("It loosens version {version}."),
        (Direction::Tightens, _) => format!("It only tightens version {version}."),
        (Direction::Neutral, _) => format!("It changes no decision of version {version}."),
    });
    lines.join("\n")
}

fn section(lines: &mut Vec<String>, heading: &str, items: impl IntoIterator<Item = String>) {
    let items: Vec<_> = items.into_iter().map(|item| format!("  {}", safe(&item))).collect();
    if !items.is_empty() {
        lines.push(format!("{}\n{}\n", safe(heading), items.join("\n")));
    }
}

fn grant(GrantChange { caller, action, before, after, .. }: &GrantChange) -> String {
    let terms =
        [before, after].map(|it| it.map(|it| format!("{}, {}", it.tier, spoken(it.verdict))));
    let caller = caller.name();
    match terms {
        [Some(before), Some(after)] => format!("{caller} has {action} ({after}; was {before})"),
        [None, after] => format!("{caller} gains {action} ({})", or_dash(after)),
        [Some(before), None] => format!("{caller} loses {action} ({before})"),
    }
}

fn replay(lines: &mut Vec<String>, replay: &Replay) {
    let Some(since) = replay.since else {
        lines.push("No recorded call was replayed.\n".into());
        return not_replayed(lines, replay);
    };
    let (calls, flipped) = (counted(replay.replayed as usize, "call"), replay.flipped);
    let heading = format!("Replayed {calls} since {since}: {flipped} would get another verdict");
    if flipped == 0 {
        lines.push(format!("{heading}.\n"));
    }
    let others = flipped.saturating_sub(replay.flips.iter().map(|flip| flip.count).sum());
    let others = (others > 0).then(|| format!("{others} of rarer kinds"));
    section(lines, &heading, replay.flips.iter().map(flip).chain(others));
    not_replayed(lines, replay);
}

fn not_replayed(lines: &mut Vec<String>, replay: &Replay) {
    let kinds = replay.not_replayed.iter();
    let kinds = kinds.map(|kind| format!("{}: {}", counted(kind.count as usize, "call"), kind.why));
    section(lines, "Could not be replayed", kinds);
}

fn flip(flip: &Flip) -> String {
    let rule = flip.rule.as_ref().map(|rule| format!(" {rule}")).unwrap_or_default();
    format!(
        "{} of {} by {}: {} -> {} ({}{rule}), such as {}",
        counted(flip.count as usize, "call"),
        flip.action.as_deref().unwrap_or("something unlisted"),
        flip.caller.name(),
        spoken(flip.before),
        spoken(flip.after),
        or_dash(flip.reason),
        listed(&flip.examples)
    )
}

/// Every file that people write, as a unified diff. Safe to print.
pub fn source_diff(old: &Source, new: &Source) -> String {
    fn text<'s>(source: &'s Source, name: &str) -> &'s str {
        source.included.iter().find(|file| file.name == name).map_or("", |file| &file.text)
    }
    let mut lines = Vec::new();
    section(&mut lines, &new.config.name, unified(&old.config.text, &new.config.text));
    let names = old.included.iter().chain(&new.included).map(|file| &file.name);
    for name in names.collect::<std::collections::BTreeSet<_>>() {
        section(&mut lines, name, unified(text(old, name), text(new, name)));
    }
    lines.join("\n")
}

fn unified(old: &str, new: &str) -> Vec<String> {
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(hunk.header().to_string());
        lines.extend(hunk.iter_changes().map(|change| {
            format!("{}{}", change.tag(), change.value().trim_end_matches(['\r', '\n']))
        }));
    }
    lines
}
