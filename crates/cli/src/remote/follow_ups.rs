//! `follow-ups`, `assign` and `dismiss`.

use ambit_core::{FollowUpId, Name, follow_up::Kind};
use ambit_runtime::api::{Assign, Because, FollowUpView, Page};
use anyhow::Result;
use clap::Args;

use super::words::{fields, listed, or_dash, relative};
use crate::{access::Access, client::encoded, output::Output};

#[derive(Args)]
pub struct FollowUps {
    /// Show this one
    #[arg(conflicts_with_all = ["mine", "closed", "kind", "assignee"])]
    id: Option<FollowUpId>,
    /// Only those that are assigned to you, or are yours to deal with
    #[arg(long)]
    mine: bool,
    /// Those that have closed, newest first
    #[arg(long)]
    closed: bool,
    /// Such as held_call, unknown_outcome or quarantine
    #[arg(long)]
    kind: Option<Kind>,
    /// Only those that are assigned to this person
    #[arg(long)]
    assignee: Option<Name>,
    /// How many to list
    #[arg(short = 'n', long, default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    access: Access,
}

impl FollowUps {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        if let Some(id) = self.id {
            return show(out, &client.get(&format!("/v1/follow-ups/{id}")).await?);
        }
        let mut path = format!("/v1/follow-ups?mine={}&closed={}&", self.mine, self.closed);
        path.extend(self.kind.map(|kind| format!("kind={kind}&")));
        path.extend(self.assignee.map(|name| format!("assignee={}&", encoded(&name))));
        let page: Page<FollowUpView> = client.list(&path, self.limit).await?;
        let rows = page.items.iter().map(|it| {
            let matter = &it.matter;
            [
                it.follow_up_id.to_string(),
                matter.priority.to_string(),
                matter.kind.to_string(),
                matter.about.to_string(),
                or_dash(matter.author.as_ref().map(|author| author.name())),
                or_dash(matter.reason.as_ref()),
                or_dash(it.assignee.as_ref()),
                relative(it.opened_at),
            ]
        });
        let header = ["id", "priority", "kind", "about", "whose", "reason", "assignee", "opened"];
        out.show(&page, || match page.items.as_slice() {
            [] => out.line("There are no such follow-ups."),
            _ if page.next.is_none() => out.table(header, rows),
            _ => out.table(header, rows).and_then(|()| out.line("There may be more; raise -n.")),
        })
    }
}

fn show(out: &Output, it: &FollowUpView) -> Result<()> {
    let (matter, text) = (&it.matter, |name: &Option<Name>| name.as_ref().map(Name::to_string));
    let references = it.references.iter().map(|(tracker, name)| format!("{name} ({tracker})"));
    let details = fields([
        ("about", Some(matter.about.to_string())),
        ("priority", Some(matter.priority.to_string())),
        ("what", text(&matter.name)),
        ("whose", matter.author.as_ref().map(|author| author.name().into())),
        ("reason", text(&matter.reason)),
        ("assignee", Some(or_dash(it.assignee.as_ref()))),
        ("opened", Some(relative(it.opened_at))),
        ("escalated", it.escalated_at.map(relative)),
        ("expires", matter.deadline.filter(|_| it.closed_at.is_none()).map(relative)),
        ("closed", it.closed_at.map(relative)),
        ("dismissed by", it.dismissed_by.as_ref().map(|person| person.name().into())),
        ("tracked as", Some(listed(references)).filter(|all| !all.is_empty())),
        ("link", Some(it.link.clone())),
    ]);
    let title = matter.kind.title();
    out.show(it, || out.line(format_args!("{}: {title}\n{details}", it.follow_up_id)))
}

#[derive(Args)]
pub struct AssignOne {
    /// As `ambit follow-ups` lists it
    id: FollowUpId,
    /// Who is to look at it
    #[arg(required_unless_present = "nobody")]
    person: Option<Name>,
    /// Take it from whoever has it
    #[arg(long, conflicts_with = "person")]
    nobody: bool,
    #[command(flatten)]
    access: Access,
}

impl AssignOne {
    pub async fn run(self, out: &Output) -> Result<()> {
        let path = format!("/v1/follow-ups/{}/assign", self.id);
        show(out, &self.access.client()?.post(&path, &Assign { assignee: self.person }).await?)
    }
}

#[derive(Args)]
pub struct Dismiss {
    /// As `ambit follow-ups` lists it
    id: FollowUpId,
    /// Why nothing more is needed
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    access: Access,
}

impl Dismiss {
    pub async fn run(self, out: &Output) -> Result<()> {
        let path = format!("/v1/follow-ups/{}/dismiss", self.id);
        show(out, &self.access.client()?.post(&path, &Because { reason: self.reason }).await?)
    }
}
