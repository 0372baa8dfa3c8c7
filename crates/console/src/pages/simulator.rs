//! The real gate's answer to a call that is not made.

use ambit_core::{CallId, Name};
use ambit_runtime::{
    Result,
    api::{Search, Simulate, Simulation},
};
use serde_json::{Map, Value, value::RawValue};

use super::{ai, call, ledger};
use crate::{
    frame::Place,
    page::Page,
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, address, invalid},
    words::{self, label, listed, pairs, spoken},
};

const MOST_PICKS: u32 = 12;

pub(super) static PLACE: Place = Place {
    path: "/simulator",
    title: "Simulator",
    about: "What the gate would answer",
    icon: Icon::Flask,
    roles: roles::SIMULATOR,
};

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let picked = match visit.query.optional::<CallId>("call")? {
        Some(id) => Some(
            visit.caller.simulate(Simulate { call_id: Some(id), ..Simulate::default() }).await?,
        ),
        None => None,
    };
    page(&visit, picked).await
}

async fn page(visit: &Visit, answer: Option<Simulation>) -> Result<Page> {
    let tab = |value, title: &str| Tab {
        to: address(PLACE.path, [("by", value)]),
        title: title.into(),
        is_current: visit.query.text("by") == value,
    };
    let ways = [tab("", "A past call"), tab("new", "A new call"), tab("band", "Level and band")];
    let page = Page::at(&PLACE)
        .lead("The real gate answers, as things stand now. Nothing runs, and nothing is recorded.")
        .first(tabs("What to simulate", ways))
        .first(answer.as_ref().map(verdict))
        .still();
    let page = match visit.query.text("by") {
        "band" => return ai::quality::routing(visit, page).await,
        "new" => page.first(new_call(visit)),
        _ => page.first(past_calls(visit).await?),
    };
    Ok(page.side(answer.map(|it| panel("Layer by layer", call::layers(&it.layers)))))
}

fn verdict(answer: &Simulation) -> Html {
    let (tone, text) = words::verdict_parts(answer.verdict);
    let tier =
        answer.tier.map(|tier| format!("Its tier is {tier}, and the level {}.", answer.level));
    let terms = answer.terms.as_ref().map(|terms| {
        format!("It would take {} of: {}.", terms.approvals, listed(terms.approvers.iter()))
    });
    let name = answer.action.as_deref().map_or("This call".into(), label);
    let title = format!("{name} by {}: {}", answer.caller.name(), text.to_lowercase());
    notice(tone, title, html![" "; quoted(answer.message.as_ref()), tier, terms])
}

async fn past_calls(visit: &Visit) -> Result<Panel> {
    let calls =
        ledger::calls(visit, Search { limit: Some(MOST_PICKS), ..Search::default() }).await?;
    let picks =
        calls.iter().map(|it| call::call_row(it).to(visit.with("call", &it.call_id.to_string())));
    let picks = rows(picks)
        .or(|| empty(Icon::Flask, "No call has been made yet", "Describe a new one instead."));
    Ok(panel("Pick a call", picks).note(
        "It is judged again with the facts that it had, or open any call's page to pick that.",
    ))
}

fn new_call(visit: &Visit) -> Html {
    let (policy, query) = (visit.caller.policy(), &visit.query);
    let agents = policy.config.agents.keys();
    let callers = agents.chain(policy.config.people.keys()).map(|name| (&**name, &**name));
    let tools = policy.tools().iter().map(|tool| {
        (
            tool.name.to_string(),
            format!("{} ({})", label(&tool.name), spoken(tool.config.tier).to_lowercase()),
        )
    });
    let pick = Form::search(query)
        .hidden("by", "new")
        .menu("caller", "Who asks", "", pairs(callers))
        .menu("tool", "Tool", "", tools)
        .submit(Weight::Usual, "Choose");
    let described = policy.tool(query.text("tool")).map(|tool| {
        let form = (visit.form("simulate"))
            .area("arguments", "Arguments, as JSON", &outline(tool.definition.input_schema()))
            .area("facts", "Facts to suppose, as JSON", "{}")
            .hint(&match policy.config.facts.len() {
                0 => "This policy has no facts.".into(),
                _ => format!(
                    "Nothing is looked up. The policy has: {}.",
                    listed(policy.config.facts.keys().take(20))
                ),
            });
        panel(&label(&tool.name), form.submit(Weight::Primary, "Simulate"))
    });
    html![panel("", pick), described]
}

/// A schema's required arguments, each blank.
fn outline(schema: Option<&Value>) -> String {
    let schema = schema.unwrap_or(&Value::Null);
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let blank = |name: &str| match schema["properties"][name]["type"].as_str() {
        Some("number" | "integer") => 0.into(),
        Some("boolean") => false.into(),
        Some("array") => Value::Array(Vec::new()),
        Some("object") => Map::new().into(),
        _ => "".into(),
    };
    format!("{:#}", required.map(|name| (name, blank(name))).collect::<Value>())
}

pub(super) async fn act(visit: Visit, _: String, form: Pairs) -> Result<Then> {
    let json = |name| form.filled(name).unwrap_or("{}".into());
    let unreadable = |name: &str, why| invalid(format!("the {name} are not usable JSON: {why}"));
    let request = Simulate {
        call_id: None,
        caller: Some(visit.query.required::<Name>("caller")?),
        tool: visit.query.filled("tool"),
        arguments: Some(
            RawValue::from_string(json("arguments")).map_err(|why| unreadable("arguments", why))?,
        ),
        facts: serde_json::from_str(&json("facts")).map_err(|why| unreadable("facts", why))?,
    };
    let answer = visit.caller.simulate(request).await?;
    Ok(Then::Show(page(&visit, Some(answer)).await?.into()))
}
