//! Versions of the policy: what each changes, whom it touches, and approving it.

use std::collections::BTreeSet;

use ambit_core::{
    ChangeId, Role, Verdict,
    compare::{Direction, GrantChange},
    config::Source,
};
use ambit_runtime::{
    Result,
    api::{Approve, ChangeState, ChangeView, Paging, Preview, Replay, RollBack},
};

use super::{call::passkey_hint, links};
use crate::{
    frame::Place,
    page::Page,
    roles,
    serve::Then,
    ui::*,
    visit::{Pairs, Visit, no_such_form},
    words::{self, counted, label, number, sentence, spoken},
};

const MOST_GRANTS: usize = 200;
const RECENT_CHANGES: u32 = 100;

pub(super) static PLACE: Place = Place {
    path: "/changes",
    title: "Changes",
    about: "Versions of the policy, and proposals",
    icon: Icon::Change,
    roles: roles::CHANGES,
};

fn title(change: &ChangeView) -> String {
    match (change.version, change.rolls_back_to) {
        (Some(version), Some(old)) => format!("Version {version}, back to version {old}"),
        (Some(version), None) => format!("Version {version}"),
        (None, _) => format!("Proposed change to version {}", change.base_version),
    }
}

fn state_tone(state: ChangeState) -> Tone {
    match state {
        ChangeState::Proposed => Tone::Warn,
        ChangeState::Active => Tone::Good,
        ChangeState::Rejected => Tone::Bad,
        ChangeState::Superseded | ChangeState::Expired | ChangeState::Outdated => Tone::Plain,
    }
}

fn badges(change: &ChangeView) -> Html {
    let direction = (change.base_version > 0).then(|| tag(spoken(change.direction)));
    html![badge(state_tone(change.state), spoken(change.state)), direction]
}

fn direction(direction: Direction) -> Html {
    let tone = match direction {
        Direction::Loosens => Tone::Warn,
        Direction::Tightens => Tone::Good,
        Direction::Neutral => Tone::Plain,
    };
    badge(tone, spoken(direction))
}

pub(super) async fn list(visit: Visit) -> Result<Page> {
    let changes = visit.caller.changes(Paging { cursor: visit.cursor(), limit: None }).await?;
    let listed = changes.items.iter().map(|change| {
        row(Icon::Change, state_tone(change.state), title(change))
            .to(links::path(change.change_id))
            .meta(html![" · "; change.author.name(), when(change.made_at)])
            .end(badges(change))
    });
    let how = "To propose one, edit `ambit.yaml` and run `ambit apply`. Whatever loosens the policy \
               waits here for a second owner, where there is one.";
    Ok(Page::at(&PLACE)
        .lead("Tightening applies at once. Loosening is previewed, approved and recorded.")
        .first(panel("", html![rows(listed), visit.more(changes.next)]))
        .first(paragraph(prose(how))))
}

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let change = visit.caller.change_view(visit.id()?).await?;
    let mut page = Page::under(&PLACE, title(&change))
        .badges(badges(&change))
        .lead(html!["Made by ", links::actor(&change.author), " ", when(change.made_at), "."])
        .first(change.reason.as_ref().map(|why| notice(Tone::Bad, "It was rejected", quoted(why))));
    page = match &change.preview {
        Some(preview) => page.first(effects(preview)).first(replay(&preview.replay)),
        None => page.first(panel(
            "",
            paragraph("This is the first version, so there is nothing to compare it with."),
        )),
    };
    if let Some(new) = &change.source {
        page = page.first(files(base_source(&visit, &change).await?.as_ref(), new));
    }
    let details = fields()
        .with(
            "Replaces",
            (change.base_version > 0).then(|| format!("Version {}", change.base_version)),
        )
        .with("Came from", if change.from_file { "The policy file" } else { "The API" })
        .with("Decided by", change.reviewer.as_ref().map(links::actor))
        .with("Decided", change.decided_at.map(when));
    let ids = fields().with("Id", code(change.change_id)).with("Digest", code(change.digest));
    Ok(page
        .side(decision(&visit, &change).await?)
        .side(panel("Details", html![details, fold("Id and digest", ids)])))
}

/// The text that it replaces, if that is among the changes just before it.
async fn base_source(visit: &Visit, change: &ChangeView) -> Result<Option<Source>> {
    let before =
        Paging { cursor: Some(change.change_id.0.to_string()), limit: Some(RECENT_CHANGES) };
    let earlier = visit.caller.changes(before).await?.items;
    match earlier.iter().find(|it| it.version == Some(change.base_version)) {
        Some(base) => Ok(visit.caller.change_view(base.change_id).await?.source),
        None => Ok(None),
    }
}

fn files(old: Option<&Source>, new: &Source) -> Html {
    fn text<'s>(source: &'s Source, name: &str) -> &'s str {
        source.included.iter().find(|file| file.name == name).map_or("", |file| &file.text)
    }
    let Some(old) = old else {
        return panel(
            "",
            new.files().map(|it| fold(&it.name, verbatim(&it.text))).collect::<Html>(),
        )
        .into();
    };
    let names: BTreeSet<_> = old.included.iter().chain(&new.included).map(|it| &it.name).collect();
    let included =
        names.into_iter().map(|name| panel(name, line_diff(text(old, name), text(new, name))));
    html![
        panel("The policy file", line_diff(&old.config.text, &new.config.text)),
        included.collect::<Html>()
    ]
}

fn effects(Preview { comparison, promotions, .. }: &Preview) -> Html {
    let differences = comparison.differences.iter().map(|it| {
        row(Icon::Change, Tone::Plain, code(&it.at))
            .detail(sentence(&it.what))
            .end(direction(it.direction))
    });
    let granted =
        |verdict: Option<Verdict>| verdict.map_or_else(|| faint("Not granted"), words::verdict);
    let grants = comparison.grants.iter().take(MOST_GRANTS).map(|it: &GrantChange| {
        let [before, after] = [it.before, it.after].map(|it| granted(it.map(|it| it.verdict)));
        [label(&it.action).into(), links::actor(&it.caller), before, after]
    });
    let left_out = comparison.grants.len().saturating_sub(MOST_GRANTS) + comparison.grants_left_out;
    let left_out = (left_out > 0)
        .then(|| paragraph(prose(&format!("And {left_out} more. `ambit diff` lists them."))));
    let definitions = comparison.definitions.iter().map(|it| {
        let [old, new] = [&it.before, &it.after].map(|text| text.as_deref().unwrap_or_default());
        panel(&format!("The definition of {}", it.tool), line_diff(old, new))
    });
    let promotions = promotions.iter().map(|it| {
        let evidence = super::ai::licenses::evidence(&it.evidence)
            .or(|| paragraph("There is no evidence for it yet."));
        panel(&format!("{} goes from {} to {}", it.agent, it.from, it.to), evidence)
    });
    html![
        panel("What it changes", rows(differences)),
        promotions.collect::<Html>(),
        panel(
            "Who gains or loses what",
            html![table(["Action", "Who", "Before", "After"], grants), left_out]
        ),
        definitions.collect::<Html>(),
    ]
}

fn replay(replay: &Replay) -> Panel {
    let skipped = replay.not_replayed.iter().map(|it| it.count).sum();
    let totals = figures([
        ("Calls replayed", number(replay.replayed)),
        ("Another verdict", number(replay.flipped)),
        ("Not replayed", number(skipped)),
    ]);
    let flips = replay.flips.iter().map(|flip| {
        let count = counted(flip.count, "call");
        let calls =
            flip.examples.first().map_or_else(|| Html::from(&count), |id| links::to(id, &count));
        let action = flip.action.as_deref().map_or("Something unlisted".into(), label);
        [
            action.into(),
            html![calls, " by ", flip.caller.name()],
            words::verdict(flip.before),
            words::verdict(flip.after),
        ]
    });
    let why = replay
        .not_replayed
        .iter()
        .map(|it| mark(Tone::Plain, sentence(&it.why)).end(counted(it.count, "call")));
    let body = html![
        totals,
        table(["Action", "Calls", "Was", "Would be"], flips),
        fold("Why some were not replayed", checklist(why))
    ];
    panel("Blast radius", body).note("Recent calls, judged again under this version.")
}

async fn decision(visit: &Visit, change: &ChangeView) -> Result<Html> {
    let proof = visit.caller.policy().proof_for_changes();
    Ok(match (change.state, change.version, visit.is(Role::Owner)) {
        (ChangeState::Proposed, _, true) => {
            let own = (change.author == *visit.caller.actor()).then(|| {
                paragraph("You proposed this. Where there is another owner, they approve it.")
            });
            let approve = visit
                .approval(change.change_id, change.digest, proof)
                .note("It applies at once, on every node.");
            let reject = visit.form("reject").reason("Why not?");
            let controls = html![
                own,
                passkey_hint(visit, proof).await?,
                approve.submit(Weight::Primary, "Approve"),
                reject.folded("Reject", Weight::Grave, "Reject this change")
            ];
            let expiry = change.deadline.map(|at| html!["It expires ", when(at), "."]);
            panel("Your decision", stack(controls)).note(expiry).into()
        }
        (ChangeState::Proposed, ..) => {
            panel("Decision", paragraph("It waits for a second owner.")).into()
        }
        (ChangeState::Superseded, Some(version), true) => {
            let form = (visit.form("roll-back").hidden("version", version))
                .hidden("base", visit.caller.active_policy().await?.version)
                .note("It becomes a new change, like any other.");
            panel(
                "Go back",
                stack(form.folded("Bring this version back", Weight::Primary, "Bring it back")),
            )
            .into()
        }
        _ => Html::default(),
    })
}

pub(super) async fn act(visit: Visit, intent: String, form: Pairs) -> Result<Then> {
    let id: ChangeId = visit.id()?;
    match &*intent {
        "approve" => {
            let approval = Approve { digest: form.required("digest")? };
            visit.approver(&form)?.approve_change(id, approval).await?
        }
        "reject" => visit.caller.reject_change(id, form.because()).await?,
        "roll-back" => {
            let request = RollBack {
                to_version: form.required("version")?,
                base_version: form.required("base")?,
            };
            let made = visit.caller.roll_back(request).await?.change;
            return Ok(Then::Go(
                made.and_then(|it| links::path(it.change_id)).unwrap_or(PLACE.path.into()),
            ));
        }
        _ => return Err(no_such_form()),
    };
    Ok(Then::Decided)
}
