//! The text of a new `ambit.yaml`, laid out for the person who must review it.

use std::collections::BTreeMap;

use ambit_core::{Name, Role, Tier, config::UpstreamConfig};

use super::tiers::Proposal;
use crate::output::safe;

pub const AGENT: &str = "assistant";

pub struct Upstream {
    pub name: Name,
    pub config: UpstreamConfig,
    /// Why it could not be reached, if so.
    pub fault: Option<String>,
    pub tools: Vec<Tool>,
}

pub struct Tool {
    pub name: Name,
    /// Or why it is left out.
    pub proposal: Result<Proposal, &'static str>,
}

const TIERS: &str = "\
# A tool that is not listed here is never shown and never runs. For an agent at level `act`:
#   read, draft    run
#   reversible     runs once the agent has a license or a waiver; until then it is held
#   external       is held until an approver says yes
#   irreversible   is handed over to a person, who takes it in the console with a passkey,
#                  unless you add `proof: token` to its tool.
";

const PROPOSED: &str = "\
# These tiers are proposed from what each server says about itself, which proves nothing.
# Read every line. `content: fenced` wraps what an open-world tool returns as data.
";

const EXAMPLE_UPSTREAMS: &str = r#"# MCP servers, in the shape of a client's `mcpServers`. After adding one, run `ambit lock`.
# upstreams:
#   files: { command: npx, args: [-y, "@modelcontextprotocol/server-filesystem", ./docs] }
#   crm: { url: "http://127.0.0.1:9000/mcp", headers: { Authorization: "Bearer ${CRM_TOKEN}" } }
"#;

const EXAMPLE_TOOLS: &str = "\
# tools:
#   files_read_*: { tier: read }
#   files_write_file: { tier: external }
";

const EXAMPLE_RULE: &str = r#"# Rules look at a call's arguments, and can only make the answer stricter.
# rules:
#   - name: stay-in-docs
#     tools: [files_write_file]
#     require: args.path.under("/srv/docs")
"#;

pub fn render(person: &str, upstreams: &[Upstream]) -> String {
    let roles = Role::ALL.iter().filter(|role| !role.is_issued_on_host());
    let roles = roles.map(Role::to_string).collect::<Vec<_>>().join(", ");
    let has_tools = |upstream: &&Upstream| upstream.tools.iter().any(|tool| tool.proposal.is_ok());
    let grants = list(upstreams.iter().filter(has_tools).map(|up| format!("{}_*", up.name)));
    let (servers, tools) = if upstreams.is_empty() {
        (EXAMPLE_UPSTREAMS.to_owned(), EXAMPLE_TOOLS.to_owned())
    } else {
        let servers: String = upstreams.iter().map(upstream).collect();
        let tools = upstreams.iter().map(tools).collect::<Vec<_>>().join("\n");
        let none = if upstreams.iter().any(|upstream| has_tools(&upstream)) { "" } else { " {}" };
        (format!("upstreams:\n{servers}"), format!("{PROPOSED}tools:{none}\n{tools}"))
    };
    let person = scalar(person);
    format!(
        "\
# Who may do what through Ambit. Commit it with ambit.lock. `ambit check` validates it.

people:
  {person}: {{ roles: [{roles}] }}

{servers}
{TIERS}{tools}
{EXAMPLE_RULE}
agents:
  {AGENT}:
    owner: {person}
    level: act  # a ceiling: observe, draft, propose or act
    tools: {grants}  # of those listed above
"
    )
}

fn upstream(Upstream { name, config, .. }: &Upstream) -> String {
    let text = |value: &Option<String>| value.as_deref().map(|value| format!(" {}", scalar(value)));
    let map = |members: &BTreeMap<String, String>| {
        let lines = members
            .iter()
            .map(|(key, value)| format!("\n      {}: {}", scalar(key), scalar(value)));
        (!members.is_empty()).then(|| lines.collect())
    };
    let fields = [
        ("command", text(&config.command)),
        ("args", (!config.args.is_empty()).then(|| format!(" {}", list(&config.args)))),
        ("cwd", text(&config.cwd)),
        ("env", map(&config.env)),
        ("url", text(&config.url)),
        ("openapi", text(&config.openapi)),
        ("headers", map(&config.headers)),
    ];
    let fields =
        fields.into_iter().filter_map(|(key, value)| Some(format!("    {key}:{}\n", value?)));
    format!("  {}:\n{}", scalar(name), fields.collect::<String>())
}

fn tools(upstream: &Upstream) -> String {
    if upstream.fault.is_some() {
        return format!(
            "  # {} was unreachable: run `ambit lock`, and list its tools.\n",
            upstream.name
        );
    }
    let mut tools: Vec<_> = upstream.tools.iter().collect();
    tools.sort_by_key(|tool| tool.proposal.as_ref().map_or(Tier::Rules, |proposal| proposal.tier));
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0) + 1;
    let lines = tools.iter().map(|Tool { name, proposal }| match proposal {
        Ok(Proposal { tier, why, is_open_world }) => {
            let content = if *is_open_world { ", content: fenced" } else { "" };
            let (key, value) = (scalar(name) + ":", format!("{{ tier: {tier}{content} }}"));
            format!("  {key:width$} {value:22}  # {why}\n")
        }
        Err(why) => format!("  # {name} is left out: {why}\n"),
    });
    lines.collect()
}

fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| scalar(item.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

/// Bare where YAML could read it as nothing but this text.
fn scalar(text: &str) -> String {
    let word = text.trim_start_matches('-');
    let is_bare = (word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        || word.starts_with("./"))
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./*".contains(c))
        && !["null", "true", "false"].contains(&&*text.to_lowercase());
    if is_bare {
        return text.to_owned();
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if safe(&c.to_string()) == c.to_string() => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
