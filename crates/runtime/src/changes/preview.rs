//! Working out a change's blast radius.

use std::sync::Arc;

use ambit_core::{
    Span,
    admit::Rows,
    compare::{Comparison, compare},
    event::{Attached, Event},
    policy::Policy,
};
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

use super::{
    needs_second_owner,
    replay::{Page, Sides, Tally},
};
use crate::{
    Caller, Error, Result,
    api::{AskPreview, Preview, PreviewStep},
    blocking,
    tenant::{Snapshot, Tenant},
};

const USUAL_SINCE: Span = Span::days(30);
/// The preview that is kept with a change goes back this far, so that a tightening is not kept waiting.
const QUICK_ENTRIES: u64 = 20_000;
const PAGE_ENTRIES: u64 = 4096;
/// Pages are judged side by side, and tallied in order. One store connection is left for others.
const MOST_PAGES_AT_ONCE: usize = 3;

/// A preview in the making. Dropping it ends the work.
pub struct Previewing {
    base_version: u64,
    sides: Arc<Sides>,
    comparison: Option<Comparison>,
    promotions: Vec<crate::api::Promotion>,
    pages: BoxStream<'static, Result<Page>>,
    tally: Tally,
    done: u64,
    total: u64,
}

impl Previewing {
    /// None after the preview itself.
    pub async fn next(&mut self) -> Result<Option<PreviewStep>> {
        if let Some(page) = self.pages.next().await {
            self.tally.add(&self.sides, page?);
            self.done = self.total.min(self.done + PAGE_ENTRIES);
            return Ok(Some(PreviewStep::Progress { done: self.done, total: self.total }));
        }
        let preview = self.comparison.take().map(|comparison| Preview {
            base_version: self.base_version,
            needs_passkey: super::needs_passkey(&self.sides.before, comparison.direction),
            needs_second_owner: needs_second_owner(&self.sides.before, comparison.direction),
            comparison,
            replay: std::mem::take(&mut self.tally).finish(),
            promotions: std::mem::take(&mut self.promotions),
        });
        Ok(preview.map(|preview| PreviewStep::Preview(Box::new(preview))))
    }
}

impl Tenant {
    async fn preview(
        self: &Arc<Self>,
        active: &Snapshot,
        after: &Arc<Policy>,
        since: Span,
        most_entries: u64,
    ) -> Result<Previewing> {
        self.settle_down().await;
        let (before, after, version) =
            (Arc::clone(&active.policy), Arc::clone(after), active.version);
        let read = self.read(move |records| {
            let size = records.rows.head()?.map_or(0, |head| head.tree.size());
            let from = records.rows.first_entry_since(
                crate::now() - since,
                size.saturating_sub(most_entries),
                size,
            )?;
            let promotions = crate::licenses::promotions(records, &before, &after)?;
            Ok((Arc::new(Sides::new(records, version, before, after)?), promotions, from, size))
        });
        let (sides, promotions, from, size) = read.await?;
        let compared = Arc::clone(&sides);
        let comparison = blocking(move || Ok(compare(&compared.before, &compared.after))).await?;
        let (tenant, judging) = (Arc::clone(self), Arc::clone(&sides));
        let pages = stream::iter((from..size).step_by(PAGE_ENTRIES as usize)).map(move |start| {
            let (tenant, sides) = (Arc::clone(&tenant), Arc::clone(&judging));
            async move {
                tenant
                    .read(move |records| {
                        sides.judge_page(records, start, size.min(start + PAGE_ENTRIES))
                    })
                    .await
            }
        });
        Ok(Previewing {
            base_version: version,
            sides,
            comparison: Some(comparison),
            promotions,
            pages: pages.buffered(MOST_PAGES_AT_ONCE).fuse().boxed(),
            tally: Tally::default(),
            done: 0,
            total: size - from,
        })
    }

    pub(super) async fn quick_preview(
        self: &Arc<Self>,
        active: &Snapshot,
        after: &Arc<Policy>,
    ) -> Result<Preview> {
        let mut previewing = self.preview(active, after, USUAL_SINCE, QUICK_ENTRIES).await?;
        loop {
            if let PreviewStep::Preview(preview) =
                previewing.next().await?.ok_or_else(Error::unavailable)?
            {
                return Ok(*preview);
            }
        }
    }
}

impl Caller {
    /// Changes nothing. It is recorded, since rules can be written to ask what past calls held.
    pub async fn preview(&self, request: AskPreview) -> Result<Previewing> {
        self.recorded("change.preview", None, async {
            let active = self.require_owner()?;
            let policy = self.tenant.load(&request.source).await?;
            super::check_same_tenant(&active.policy, &policy)?;
            let (principal, source) =
                (self.principal(&active), self.tenant.seal_json(&request.source)?);
            let previewed = Event::ChangePreviewed {
                by: principal.actor,
                via: principal.via,
                content: source.digest,
            };
            let record = self.tenant.lane.attempt(source.bytes.len(), move |rows| {
                Ok(rows.append(&previewed, Attached::content(source))?)
            });
            record.await?.confirmed()?;
            let most_entries = if request.quick { QUICK_ENTRIES } else { u64::MAX };
            let since = request.since.unwrap_or(USUAL_SINCE);
            self.tenant.preview(&active, &policy, since, most_entries).await
        })
        .await
    }
}
