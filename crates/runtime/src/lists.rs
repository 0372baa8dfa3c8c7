//! The resources and prompts that a caller is shown.

use std::sync::Arc;

use ambit_core::{
    Name, Verdict,
    judge::Target,
    policy::{Policy, Tool},
    stop::Work,
};
use ambit_mcp::RawObject;
use ambit_upstream::{ListKind, Listing, Upstream};
use futures_util::future::join_all;
use serde_json::value::RawValue;
use tokio::sync::broadcast;

use crate::{Caller, tenant::Snapshot};

impl Caller {
    /// What is granted, of what the upstreams that can be reached offer.
    pub async fn list(&self, what: Listing) -> Vec<Box<RawValue>> {
        let Ok(snapshot) = self.tenant.snapshot() else { return Vec::new() };
        let agent = self.actor().agent().and_then(|name| snapshot.policy.agent(name));
        let Some(agent) = agent else { return Vec::new() };
        let has_grant = |upstream: &&Name| match what {
            Listing::Prompts => !agent.contract.prompts.is_empty(),
            Listing::Resources | Listing::ResourceTemplates => {
                agent.contract.resources.contains_key(*upstream)
            }
        };
        let upstreams = snapshot.policy.config.upstreams.keys().filter(has_grant);
        let lists =
            join_all(upstreams.map(|upstream| self.list_from(&snapshot, upstream, what))).await;
        lists.into_iter().flatten().flatten().collect()
    }

    /// Of the policy's tools, those that the caller can use, in its session if it has one.
    pub fn shown_tools<'p>(&self, policy: &'p Policy) -> Vec<&'p Tool> {
        let (actor, packet) = (self.actor(), self.packet());
        let is_usable = |tool: &&Tool| {
            policy.is_offered(tool, actor, packet)
                && packet.is_none_or(|packet| {
                    tool.actions()
                        .any(|action| action.tier.verdict_at(packet.level) != Verdict::Deny)
                })
        };
        if policy.is_at_work(actor, packet) {
            policy.shown_tools(actor).filter(is_usable).collect()
        } else {
            Vec::new()
        }
    }

    pub fn list_changes(&self) -> broadcast::Receiver<ListKind> {
        self.tenant.list_changes.subscribe()
    }

    /// The upstream, unless a stop covers it or the caller is not in its standing session.
    pub(crate) fn open_upstream<'s>(
        &self,
        snapshot: &'s Snapshot,
        name: &Name,
    ) -> Option<&'s Arc<Upstream>> {
        let is_standing = self.packet().is_none() && snapshot.policy.is_at_work(self.actor(), None);
        let target = Target { upstream: Some(name.clone()), ..Target::default() };
        let work = Work::of(self.actor(), &snapshot.policy).calling(None, &target);
        snapshot
            .upstream(name)
            .filter(|_| is_standing && self.tenant.covering_stop(&work).is_none())
    }

    async fn list_from(
        &self,
        snapshot: &Snapshot,
        upstream: &Name,
        what: Listing,
    ) -> Option<Vec<Box<RawValue>>> {
        let offered =
            self.open_upstream(snapshot, upstream)?.list(self.actor().name(), what).await.ok()?;
        let (policy, actor) = (&snapshot.policy, self.actor());
        let shown = offered.iter().filter_map(|raw| {
            let mut item = RawObject::parse(raw).ok()?;
            let source = match what {
                Listing::Resources => policy.resource_upstream(actor, &item.string("uri")?),
                Listing::ResourceTemplates => {
                    policy.resource_upstream(actor, &item.string("uriTemplate")?)
                }
                Listing::Prompts => {
                    let name = policy.prefix(upstream) + &item.string("name")?;
                    item.set_string("name", &name);
                    policy.prompt_upstream(actor, &name).map(|(upstream, _)| upstream)
                }
            };
            (source == Some(upstream)).then(|| item.to_raw())
        });
        Some(shown.collect())
    }
}
