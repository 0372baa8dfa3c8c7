//! Opening a session: by a dispatcher, by an agent's claim, or by delegation.

use std::sync::Arc;

use ambit_core::{
    Level, Name, Role, TaskId,
    admit::{self, Opening, Refusal},
    fence,
    judge::{Looked, packet_facts},
    license::{CaseKind, Licenses, Wanted},
    packet::{Ceiling, Matter, Outline, Packet},
    policy::Policy,
    rollout::{Stage, family},
    task::{Ending, SessionState, TaskSession, TaskState},
};

use crate::{
    Caller, Code, Error, Result, agents,
    api::{ActionLevel, ClaimTask, Delegate, OpenSession, Opened},
    calls::MOST_LOOKUP_ROUNDS,
    detached::Detached,
    sequencer::Receipt,
    tasks::checked_objective,
    tenant::Snapshot,
    tokens,
};

/// How many queued tasks one claim reads at a time, and how many times.
const CLAIM_PAGE: u64 = 64;
const CLAIM_PAGES: usize = 16;

/// What is asked for.
struct Wish {
    agent: Name,
    task: TaskId,
    level: Option<Level>,
    /// A child's own.
    objective: Option<String>,
}

impl Caller {
    pub async fn open_session(&self, request: OpenSession) -> Result<Opened> {
        self.recorded("session.open", None, async {
            let snapshot = self.require(&[Role::Dispatcher])?;
            agents::find(&snapshot.policy, &request.agent)?;
            Ok(self
                .open(
                    &snapshot,
                    Wish {
                        agent: request.agent,
                        task: request.task_id,
                        level: request.level,
                        objective: None,
                    },
                )
                .await??)
        })
        .await
    }

    /// Takes the oldest task that the agent can start on. None if there is none.
    pub async fn claim_task(&self, claim: ClaimTask) -> Result<Option<Opened>> {
        self.recorded("session.claim", None, async {
            let agent = self.actor().agent().filter(|_| self.packet().is_none()).cloned();
            let agent = agent
                .ok_or_else(|| Error::forbidden("an agent claims a task, with its own token"))?;
            let snapshot = self.tenant.snapshot()?;
            let (principal, policy) = (self.principal(&snapshot), Arc::clone(&snapshot.policy));
            self.tenant
                .lane
                .commit(move |rows| admit::check_at_work(rows, &principal, &policy))
                .await?;
            let types = claimable_types(&snapshot.policy, &agent, claim.queue.as_ref())?;
            let is_shadow = agents::find(&snapshot.policy, &agent)?.contract.stage == Stage::Shadow;
            let mut from = 0;
            for _ in 0..CLAIM_PAGES {
                let (types, shadow) = (types.clone(), is_shadow.then(|| agent.clone()));
                let queued = self
                    .tenant
                    .read(move |records| match shadow {
                        Some(agent) => records.rows.unshadowed_tasks(&agent, &types, from),
                        None => records.rows.queued_tasks(&types, from, CLAIM_PAGE),
                    })
                    .await?;
                let Some(last) = queued.last() else { break };
                from = last.0 + 1;
                for task in queued {
                    match self
                        .open(
                            &snapshot,
                            Wish {
                                agent: agent.clone(),
                                task,
                                level: claim.level,
                                objective: None,
                            },
                        )
                        .await?
                    {
                        // Another agent was first, or a stop covers this task and perhaps not the next.
                        Err(
                            Refusal::TaskIs(_) | Refusal::StoppedWork(_) | Refusal::NotEligible(_),
                        ) => {}
                        opened => return Ok(Some(opened?)),
                    }
                }
            }
            Ok(None)
        })
        .await
    }

    /// Opens a child of the caller's session. Its token is for the other agent, and can do nothing
    /// that the caller's own cannot.
    pub async fn delegate(&self, request: Delegate) -> Result<Opened> {
        self.recorded("session.delegate", None, async {
            let packet = self.packet().ok_or_else(|| {
                Error::forbidden("only a session on a task can delegate, with its own token")
            })?;
            let objective = fence::fenced(
                checked_objective(&request.objective)?,
                &packet.agent,
                rand::random(),
            );
            let wish = Wish {
                agent: request.agent,
                task: packet.labels.task_id,
                level: request.level,
                objective: Some(objective),
            };
            Ok(self.open(&self.tenant.snapshot()?, wish).await??)
        })
        .await
    }

    async fn open(&self, snapshot: &Arc<Snapshot>, wish: Wish) -> Result<Result<Opened, Refusal>> {
        let (caller, snapshot) = (self.clone(), Arc::clone(snapshot));
        // Once its task is taken, a session needs a packet or an ending, whoever is listening.
        Detached::new(async move {
            let (secret, token) = tokens::new_secret();
            let (principal, policy) = (caller.principal(&snapshot), Arc::clone(&snapshot.policy));
            let opening = Opening {
                policy,
                agent: wish.agent.clone(),
                task: wish.task,
                parent: caller.session_id(),
                token,
            };
            let session = match caller
                .tenant
                .lane
                .attempt(0, move |rows| admit::open_session(rows, &principal, &opening))
                .await?
            {
                Receipt::Committed(Ok(session)) => session,
                Receipt::Committed(Err(refusal)) => return Ok(Err(refusal)),
                Receipt::Unclear(_) => return Err(Error::unavailable()),
            };
            let (id, started) =
                (session.id(), caller.start(&snapshot, &session, wish, &secret).await);
            if let Err(error) = &started {
                let (state, ending) = match error.code {
                    Code::MissingFacts => (SessionState::Declined, Ending::MissingFacts),
                    _ => (SessionState::Failed, Ending::Interrupted),
                };
                // If this fails too, the session's own deadline ends it.
                let _ = caller
                    .tenant
                    .lane
                    .commit(move |rows| admit::abandon_session(rows, id, state, ending))
                    .await;
            }
            started.map(Ok)
        })
        .await
    }

    async fn start(
        &self,
        snapshot: &Arc<Snapshot>,
        session: &TaskSession,
        wish: Wish,
        secret: &str,
    ) -> Result<Opened> {
        let (policy, id, task) = (&snapshot.policy, session.id(), wish.task);
        let chain: Vec<Name> = session
            .labels
            .delegated_by
            .iter()
            .chain([&session.member])
            .map(|member| member.agent.name().into())
            .collect();
        let is_shadow = session.labels.shadow;
        let read = self.tenant.read(move |records| {
            let task = records
                .rows
                .task(task)?
                .filter(|task| is_shadow || task.state == TaskState::Running);
            let matter: Option<Matter> =
                task.map(|task| records.json(task.labels.task_id.0, task.content)).transpose()?;
            let licenses = chain.into_iter().map(|agent| {
                records.rows.licenses(&family(&agent)).map(|licenses| (agent, licenses))
            });
            Ok((matter, licenses.collect::<Result<Vec<_>, _>>()?))
        });
        let (matter, licenses) = read.await?;
        let matter = matter.map(|matter| Matter {
            objective: wish.objective.unwrap_or(matter.objective),
            ..matter
        });
        let outline = matter.and_then(|matter| {
            Outline::new((policy, snapshot.version), session, matter, wish.level, self.packet())
        });
        let outline = outline.ok_or(Refusal::NoSuch("task"))?;
        let ceiling = outline.ceiling;
        let packet = self.fill(snapshot, session, outline).await?;
        let (sealed, holds_untrusted_text) =
            (self.tenant.seal_json(&packet)?, packet.holds_untrusted_text());
        // The packet goes to whoever claimed it too, and so into that agent's standing session.
        let claimant = self.actor().agent().filter(|_| self.packet().is_none()).cloned();
        let started = self.tenant.lane.attempt(sealed.bytes.len(), move |rows| {
            if let Some(claimant) = claimant.filter(|_| holds_untrusted_text) {
                admit::mark_untrusted(rows, &claimant)?;
            }
            admit::start_session(rows, id, sealed, holds_untrusted_text)
        });
        started.await?.confirmed()?;

        let actions = action_levels(policy, session, &packet, ceiling, &licenses);
        let lacks_every_license = actions.iter().any(|action| action.cut_by == Ceiling::License)
            && policy
                .granted_actions(&session.member.agent)
                .filter(|(_, action)| action.tier.needs_license())
                .all(|(_, action)| {
                    actions
                        .iter()
                        .all(|shown| shown.action != action.name || shown.level < Level::Act)
                });
        let (effective_level, cut_by) = if lacks_every_license {
            (Level::Propose, Ceiling::License)
        } else {
            (packet.level, ceiling)
        };
        let (token, signed) = (
            tokens::for_session(&self.tenant.name, id, secret),
            self.runtime.sign_packet(&self.tenant.name, packet, session.opened_at)?,
        );
        Ok(Opened { session_id: id, token, effective_level, cut_by, actions, signed })
    }

    /// Looks up the packet's facts. One that is required and cannot be had is never guessed.
    async fn fill(
        &self,
        snapshot: &Arc<Snapshot>,
        session: &TaskSession,
        outline: Outline<'_>,
    ) -> Result<Packet> {
        let asker =
            self.acting_for(session.member.agent.clone(), Some(Arc::new(outline.packet.clone())));
        let (mut looked, now) = (Looked::new(), crate::now());
        for _ in 0..MOST_LOOKUP_ROUNDS {
            let names = outline.facts.iter().map(|(name, _)| *name);
            let resolved = asker.in_situation(&looked, now, |situation| {
                packet_facts(&snapshot.policy, asker.actor(), names, &situation)
            });
            let required = outline.facts.iter().filter(|(_, fact)| !fact.optional);
            if let Some((name, why)) =
                required.into_iter().find_map(|(name, _)| resolved.missing.get_key_value(*name))
            {
                let stop = self
                    .tenant
                    .covering_stop(&session.work())
                    .map(|stop| Refusal::StoppedWork(stop).into());
                return Err(stop.unwrap_or_else(|| {
                    Error::new(Code::MissingFacts, format!("the fact `{name}` is missing: {why}"))
                }));
            }
            if resolved.lacking.is_empty() {
                return Ok(outline.finish(&snapshot.policy, resolved.found, rand::random()));
            }
            asker.look_up(snapshot, resolved.lacking, &mut looked).await?;
        }
        Err(Error::new(Code::MissingFacts, "the facts build on each other too deeply"))
    }
}

fn claimable_types(policy: &Policy, agent: &str, queue: Option<&Name>) -> Result<Vec<Name>> {
    let contract = &agents::find(policy, agent)?.contract;
    let is_wanted = |name: &&Name| {
        let own_queue = policy
            .config
            .task_types
            .get(*name)
            .and_then(|kind| kind.queue.as_ref())
            .unwrap_or(name);
        (contract.queues.is_empty() || contract.queues.contains(own_queue))
            && queue.is_none_or(|queue| queue == own_queue)
    };
    let types: Vec<_> = contract.task_types.iter().filter(is_wanted).cloned().collect();
    if types.is_empty() {
        Err(Refusal::NotEligible("its contract has no task type in such a queue").into())
    } else {
        Ok(types)
    }
}

/// An action runs alone only if every agent of the chain has leave to.
fn action_levels(
    policy: &Policy,
    session: &TaskSession,
    packet: &Packet,
    ceiling: Ceiling,
    chain: &[(Name, Arc<Licenses>)],
) -> Vec<ActionLevel> {
    let allowed = policy
        .granted_actions(&session.member.agent)
        .filter(|(tool, _)| packet.allowed_tools.contains(&tool.name));
    let stage = Stage::of(policy, &session.member.agent, Some(&session.labels));
    let levels = allowed.map(|(_, action)| {
        let lack = |(agent, licenses): &(Name, Arc<Licenses>)| {
            let (kind, unit) = (CaseKind::of(Some(&packet.labels)), Some(packet.labels.task_id.0));
            licenses
                .leave(policy, Wanted { agent, action: &action.name, kind, unit }, crate::now())
                .err()
        };
        let reason = chain
            .iter()
            .find_map(lack)
            .filter(|_| packet.level == Level::Act && action.tier.needs_license());
        let (level, cut_by) = if reason.is_some() {
            (Level::Propose, Ceiling::License)
        } else {
            (packet.level, ceiling)
        };
        ActionLevel {
            action: action.name.clone(),
            level,
            cut_by,
            reason,
            verdict: action.tier.verdict_at(level).min(stage.verdict(action.tier)),
        }
    });
    levels.collect()
}
