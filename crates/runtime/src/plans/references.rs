//! Checking references, and the ones that a session carries.

use ambit_core::{
    Name, Role, SessionId, Status, Tier,
    admit::plan,
    call::Call,
    packet::Packet,
    plan::{Ground, References},
    review::Item,
};
use ambit_store::Unavailable;

use crate::{
    Caller, Error, Result,
    api::{PolicySnapshot, SessionGrounds},
    calls::Viewer,
    tasks,
    tenant::Records,
};

/// What a packet's facts refer to.
fn of_packet(packet: &Packet) -> References {
    let (facts, mut references) = (&packet.allowed_facts, References::default());
    references.add(References {
        sources: facts.iter().map(|fact| fact.source.clone()).collect(),
        retrieval_policies: facts.iter().map(|fact| fact.name.clone()).collect(),
        evidence: facts.iter().filter_map(|fact| fact.evidence_id).collect(),
        ..References::default()
    });
    references
}

impl Viewer {
    /// In an earlier attempt at the same task.
    pub(super) fn made_on_this_task(&self, call: &Call) -> bool {
        let tasks = self.task.as_ref().zip(call.asked.task.as_deref());
        call.asked.by == self.actor
            && !call.asked.lookup
            && tasks.is_some_and(|(own, its)| own == its && own.delegated_by.is_empty())
    }

    fn may_refer_to(&self, records: &mut Records<'_, '_>, item: Item) -> Result<bool, Unavailable> {
        Ok(match item {
            Item::Output(id) => records.rows.output(id)?.is_some_and(|it| self.sees_output(&it)),
            Item::Call(id) => {
                records.rows.review(id.seq)?.is_some_and(|review| review.item == item)
                    && records.rows.call(id.seq)?.is_some_and(|call| self.sees(&call))
            }
        })
    }
}

impl Caller {
    /// The references with the sources and systems of their evidence added, and that evidence.
    /// What the caller may not know of is refused in the same words as what does not exist.
    pub(super) async fn checked_references(
        &self,
        given: References,
    ) -> Result<(References, Vec<Ground>)> {
        if given.count() > References::MOST {
            return Err(Error::invalid(format!("give at most {} references", References::MOST)));
        }
        let mut references = References::default();
        references.add(given);
        let packets = self.packet().map(of_packet).unwrap_or_default();
        self.check_names(&references, &packets)?;
        self.tenant.settle_down().await;
        let viewer = self.viewer();
        let read = self.tenant.read(move |records| {
            let mut evidence = Vec::new();
            for id in &references.evidence {
                let call = records.rows.call(id.seq)?.filter(|call| {
                    (call.id(), call.status) == (*id, Status::Completed)
                        && (viewer.sees(call)
                            || viewer.made_on_this_task(call)
                            || packets.evidence.contains(id))
                });
                match call {
                    Some(call) => evidence.push(Ground::from(&call)),
                    None => {
                        return Ok(Err(format!(
                            "the evidence {id} is no completed call or fact of yours"
                        )));
                    }
                }
            }
            for item in &references.reviews {
                if !viewer.may_refer_to(records, *item)? {
                    return Ok(Err(format!(
                        "the review {item} is no output or reviewed call of yours"
                    )));
                }
            }
            let targets = || evidence.iter().map(|ground: &Ground| &ground.target);
            references.add(References {
                sources: targets()
                    .filter(|it| !it.is_effect())
                    .filter_map(|it| it.tool.clone())
                    .collect(),
                systems: targets().filter_map(|it| it.upstream.clone()).collect(),
                ..References::default()
            });
            Ok(Ok((references, evidence)))
        });
        read.await?.map_err(Error::invalid)
    }

    fn check_names(&self, references: &References, packets: &References) -> Result<()> {
        let (policy, is_agent) = (self.policy(), self.actor().agent().is_some());
        let known = match is_agent {
            true => {
                let sources = packets.sources.iter().filter_map(|name| policy.tool(name));
                self.shown_tools(&policy).into_iter().chain(sources).collect()
            }
            false => policy.tools().iter().collect::<Vec<_>>(),
        };
        let is_source =
            |name: &Name| known.iter().any(|it| it.name == *name && it.config.tier == Tier::Read);
        let is_system = |name: &Name| known.iter().any(|tool| tool.upstream == *name);
        let is_fact = |name: &Name| match self.packet() {
            Some(_) => packets.retrieval_policies.contains(name),
            None => policy.fact(name).is_some_and(|fact| is_source(&fact.config.tool)),
        };
        let unknown = |names: &[Name], is_known: &dyn Fn(&Name) -> bool, what: &str| match names
            .iter()
            .find(|name| !is_known(name))
        {
            Some(name) => Err(Error::invalid(format!("`{:.80}` is not {what}", &**name))),
            None => Ok(()),
        };
        unknown(&references.sources, &is_source, "a source: name a `read` tool of yours")?;
        unknown(&references.systems, &is_system, "a system: name the upstream of a tool of yours")?;
        unknown(
            &references.retrieval_policies,
            &is_fact,
            "a retrieval policy: name a fact of yours",
        )
    }

    pub async fn add_session_references(
        &self,
        id: SessionId,
        given: References,
    ) -> Result<SessionGrounds> {
        self.recorded("session.refer", None, async {
            self.reachable_session(id, &[Role::Dispatcher, Role::Operator]).await?;
            let (references, _) = self.checked_references(given).await?;
            let principal = self.principal(&*self.tenant.snapshot()?);
            let lane = &self.tenant.lane;
            lane.commit(move |rows| plan::add_references(rows, &principal, id, references)).await
        })
        .await?;
        self.session_grounds(id).await
    }

    pub async fn session_grounds(&self, id: SessionId) -> Result<SessionGrounds> {
        let session = self.reachable_session(id, tasks::READERS);
        let session = self.recorded("session.grounds", None, session).await?;
        let packet = self.tenant.seat(id).await?.map(|seat| seat.packet);
        let for_agent = self.actor().agent().is_some();
        let read = self.tenant.read(move |records| {
            let mut grounds = records.rows.grounds(id)?;
            grounds.references.add(packet.as_deref().map(of_packet).unwrap_or_default());
            for id in &grounds.plans {
                let plan = records.rows.plan(*id)?;
                grounds.references.add(plan.map(|it| it.references.clone()).unwrap_or_default());
            }
            Ok(SessionGrounds {
                session_id: id,
                references: grounds.references,
                plans: grounds.plans,
                policy: packet.map(|packet| PolicySnapshot {
                    version: packet.policy_version,
                    agent_version: session.member.version,
                    level: packet.level,
                    tools: packet.allowed_tools.clone(),
                    packet_digest: packet.digest,
                }),
                approvals: if for_agent { Vec::new() } else { grounds.approvals },
            })
        });
        read.await
    }
}
