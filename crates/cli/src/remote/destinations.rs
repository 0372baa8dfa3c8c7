//! `destinations`.

use ambit_core::{Name, destination::Trouble};
use ambit_runtime::api::{DestinationView, Page, Retry};
use anyhow::Result;
use clap::Args;

use super::words::{or_dash, relative};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, safe},
};

#[derive(Args)]
pub struct Destinations {
    /// Try this failing one again, without waiting
    #[arg(long, value_name = "NAME")]
    retry: Option<Name>,
    /// Give up on the notice that it refuses. Not for a stream
    #[arg(long, requires = "retry")]
    skip: bool,
    #[command(flatten)]
    access: Access,
}

impl Destinations {
    pub async fn run(self, out: &Output) -> Result<()> {
        let client = self.access.client()?;
        if let Some(name) = self.retry {
            let path = format!("/v1/destinations/{}/retry", encoded(&name));
            let view: DestinationView = client.post(&path, &Retry { skip: self.skip }).await?;
            return out.show(&view, || {
                out.line(format_args!("{} will be tried again now.", safe(&name)))
            });
        }
        let page: Page<DestinationView> = client.get("/v1/destinations").await?;
        let rows = page.items.iter().map(|it| {
            [
                it.name.to_string(),
                it.send.to_string(),
                it.way.to_string(),
                it.behind.to_string(),
                or_dash(it.sent_at.map(relative)),
                or_dash(it.trouble.as_ref().map(in_words)),
            ]
        });
        out.show(&page, || match page.items.as_slice() {
            [] => out.line("The policy has no `destinations`."),
            _ => out.table(["name", "send", "way", "behind", "last sent", "trouble"], rows),
        })
    }
}

fn in_words(trouble: &Trouble) -> String {
    let next = trouble
        .retry_at
        .map_or("waits for --retry".into(), |at| format!("next try {}", relative(at)));
    format!("{}; began {}, {next}", trouble.error, relative(trouble.since))
}
