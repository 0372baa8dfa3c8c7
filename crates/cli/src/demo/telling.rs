//! Prints the demo.

use std::{
    env,
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::Result;

use super::{Report, story::Scene};
use crate::{
    access::shell_word,
    output::{Output, safe},
    remote::words::{listed, or_dash},
};

const WIDTH: usize = 80;
const TITLE_WIDTH: usize = 50;
const INDENT: &str = "      ";

const BOLD: u8 = 1;
const FAINT: u8 = 2;
const RED: u8 = 31;
const GREEN: u8 = 32;
const YELLOW: u8 = 33;

const OPENING: &str = "\
A tea shop lets a support agent use its tools, through Ambit. The agent's side is
scripted; no model runs. The rest is real: the shop is an MCP server, and each
outcome below is read from Ambit's answer.";

pub fn tell(out: &Output, report: &Report) -> Result<()> {
    out.line(format_args!("\n{OPENING}"))?;
    let story = &report.story;
    let mut numbers = 1..;
    for (heading, scenes) in story.requests.groups() {
        out.line(format_args!("\n{}", styled(BOLD, heading)))?;
        for (scene, number) in scenes.iter().zip(&mut numbers) {
            tell_scene(out, &number.to_string(), scene)?;
        }
    }
    out.line(format_args!("\n{}", styled(BOLD, "A person decides, and the agent hears")))?;
    story.decided.iter().try_for_each(|scene| tell_scene(out, "", scene))?;

    out.line(format_args!("\n{}", styled(BOLD, "The record")))?;
    let Report { reached_the_shop, ledger, tampered, .. } = report;
    for (title, detail) in [
        ("The shop's own journal shows what reached it".into(), listed(reached_the_shop)),
        (
            format!("The ledger verifies offline: {} entries, signed", ledger.entries),
            "It holds who, what and when, and none of the content.".into(),
        ),
        (
            "A copy with one word changed does not".into(),
            format!("The verifier points at entry {}.", or_dash(tampered.seq)),
        ),
    ] {
        out.line(format_args!("{INDENT}{title}"))?;
        tell_detail(out, &detail)?;
    }
    Ok(())
}

fn tell_scene(out: &Output, number: &str, Scene { title, outcome }: &Scene) -> Result<()> {
    let colour = match outcome.status.as_str() {
        "completed" => GREEN,
        "held" => YELLOW,
        _ => RED,
    };
    let tier = outcome.decision.as_ref().and_then(|decision| decision.tier);
    let tier = tier.map(|tier| tier.to_string()).unwrap_or_default();
    let status = styled(colour, &outcome.status);
    out.line(format_args!("{number:>4}  {title:TITLE_WIDTH$}{tier:14}{status}"))?;
    tell_detail(out, &outcome.detail)
}

fn tell_detail(out: &Output, detail: &str) -> Result<()> {
    let mut lines: Vec<String> = Vec::new();
    for word in safe(detail).split(' ') {
        match lines.last_mut() {
            Some(line) if INDENT.len() + 2 + line.len() + word.len() < WIDTH => {
                *line = format!("{line} {word}");
            }
            _ => lines.push(word.into()),
        }
    }
    lines.iter().try_for_each(|line| out.line(format_args!("{INDENT}  {}", styled(FAINT, line))))
}

pub fn invite(out: &Output, report: &Report, policy: &Path) -> Result<()> {
    let program = shell_word(&env::args().next().unwrap_or_else(|| "ambit".into()));
    let data = shell_word(&report.data.to_string_lossy());
    let (held, claimed) = (
        report.story.requests.consequential[0].call_id()?,
        report.story.requests.hostile[0].call_id()?,
    );
    let heading = format!("Ambit is still running, at {}", report.url);
    out.line(format_args!("\n{}\nTry these in another terminal:\n", styled(BOLD, &heading)))?;
    for (words, person) in [
        ("holds".into(), "omar"),
        (format!("approve {held}"), "omar"),
        (format!("why {claimed}"), "dana"),
        ("agents support".into(), "dana"),
        ("stop agent:support --reason drill".into(), "dana"),
        ("ledger tail".into(), "dana"),
    ] {
        out.line(format_args!(
            "  {program} {words} {}",
            styled(FAINT, &format!("--as {person} --data {data}"))
        ))?;
    }
    out.line(format_args!("\nThe whole policy is in {}.", policy.display()))?;
    if let Some(link) = &report.sign_in {
        let heading =
            styled(BOLD, "Or open the console, where you can decide the ten requests yourself:");
        out.line(format_args!("\n{heading}\n\n  {link}\n"))?;
        out.line(format_args!(
            "That link works once. For another: {program} sign-in visitor --data {data}"
        ))?;
    }
    out.line("Ctrl-C ends the demo and removes its files.")
}

fn styled(style: u8, text: &str) -> String {
    let is_wanted = io::stdout().is_terminal() && env::var_os("NO_COLOR").is_none();
    if is_wanted { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
}
