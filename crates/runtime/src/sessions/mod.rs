//! Sessions on tasks: looking at them and ending them.

mod open;
mod signing;
mod token;

use ambit_core::{
    Role, SessionId,
    admit::{self, Refusal},
    event::{Entry, Event},
    judge::mark_key,
    rollout::Stage,
    task::{SessionState, TaskSession, history_name},
};
use ambit_store::Unavailable;
pub(crate) use token::{Presented, Seats};

use crate::{
    Caller, Error, Result,
    api::{Because, EndSession, SignedPacket, TaskSessionView},
    tasks,
    tenant::Records,
};

pub(crate) fn view(
    records: &mut Records<'_, '_>,
    session: &TaskSession,
    with_reason: bool,
) -> Result<TaskSessionView, Unavailable> {
    let (mut ending, mut ended_by, mut reason, mut ended_at) = Default::default();
    let mut why = (None, false);
    if let Some(Entry {
        seq,
        at,
        event: Event::SessionEnded { ending: how, stop_reason, stop_reason_assumed, by, note, .. },
    }) = session.ended_seq.map(|seq| records.rows.entry(seq)).transpose()?.flatten()
    {
        why = (stop_reason, stop_reason_assumed);
        (ending, ended_by, reason, ended_at) =
            (how, by, records.note(seq, note.filter(|_| with_reason))?, Some(at));
    }
    let history = records.rows.history(&history_name(
        &session.member.agent,
        Some(session.id()),
        Some(&session.labels),
    ))?;
    let meter = ambit_core::model::meter_name(session.member.agent.name(), Some(session.id()));
    Ok(TaskSessionView {
        session_id: session.id(),
        task_id: session.labels.task_id,
        agent: session.member.agent.name().into(),
        parent: session.labels.delegated_by.last().map(|parent| parent.session_id),
        state: session.state,
        ending,
        stop_reason: why.0,
        stop_reason_assumed: why.1,
        ended_by,
        reason,
        opened_at: session.opened_at,
        expires_at: session.expires_at,
        ended_at,
        calls_used: session.calls,
        calls_allowed: session.calls_allowed,
        spend: records.rows.meter(&meter)?.used(session.id()),
        spend_allowed: session.spend_allowed,
        untrusted: history.is_some_and(|history| history.untrusted),
    })
}

impl Caller {
    /// The session that this caller's token is for.
    pub fn session_id(&self) -> Option<SessionId> {
        self.packet().map(|packet| packet.session_id)
    }

    /// The session, if it is the caller's own or one that it delegated, or the caller has one of these roles.
    pub(crate) async fn reachable_session(
        &self,
        id: SessionId,
        roles: &[Role],
    ) -> Result<TaskSession> {
        let own = self.session_id();
        if own.is_none() {
            self.require(roles)?;
        }
        let is_in_reach = |session: &TaskSession| {
            own.is_none_or(|own| {
                own == id
                    || session.labels.delegated_by.iter().any(|member| member.session_id == own)
            })
        };
        let session = self.tenant.read(move |records| records.rows.task_session(id)).await?;
        Ok(session.filter(is_in_reach).ok_or(Refusal::NoSuch("session"))?)
    }

    pub async fn session(&self, id: SessionId) -> Result<TaskSessionView> {
        let session =
            self.recorded("session.read", None, self.reachable_session(id, tasks::READERS)).await?;
        // A child's reason is the child's text, and would reach its parent unfenced.
        let with_reason =
            self.session_id() == Some(id) || self.has_any(&self.policy(), tasks::CONTENT_READERS);
        self.tenant.read(move |records| view(records, &session, with_reason)).await
    }

    pub async fn session_packet(&self, id: SessionId) -> Result<SignedPacket> {
        self.recorded("session.packet", None, async {
            let session = self.reachable_session(id, &[Role::Dispatcher, Role::Auditor]).await?;
            // Not from this node's cache, since another may have erased it.
            let seat = self
                .tenant
                .read(move |records| records.seat(id))
                .await?
                .ok_or(Refusal::NoSuch("packet"))?;
            self.runtime.sign_packet(&self.tenant.name, (*seat.packet).clone(), session.opened_at)
        })
        .await
    }

    pub async fn end_session(&self, id: SessionId, ending: EndSession) -> Result<TaskSessionView> {
        self.recorded("session.end", None, async {
            let session = self.reachable_session(id, &[Role::Dispatcher, Role::Operator]).await?;
            let reason = match (ending.state, ending.reason.as_deref()) {
                (state, _) if state.is_open() => {
                    return Err(Error::invalid(
                        "a session ends as completed, declined, stopped or failed",
                    ));
                }
                (SessionState::Completed, None) => None,
                (_, reason) => Some(self.seal_reason(reason.unwrap_or_default())?),
            };
            let snapshot = self.tenant.snapshot()?;
            let kind = snapshot.policy.config.task_types.get(&session.labels.task_type);
            let key = |purpose: &str, parts: &[&[u8]]| self.tenant.vault.key(purpose, parts);
            let work = kind.into_iter().flat_map(|kind| &kind.requires);
            let required = admit::Required {
                work: work.map(|mark| (mark.clone(), mark_key(&key, mark, &[]))).collect(),
                verified_output: kind.is_some_and(|kind| kind.verified),
                is_withdrawn: Stage::of(&snapshot.policy, &session.member.agent, None)
                    <= Stage::Shadow,
            };
            let principal = self.principal(&snapshot);
            let ended = self
                .tenant
                .lane
                .commit(move |rows| {
                    admit::end_session(
                        rows,
                        &principal,
                        id,
                        (ending.state, ending.stop_reason),
                        &required,
                        reason,
                    )
                })
                .await?;
            self.tenant.read(move |records| view(records, &ended, true)).await
        })
        .await
    }

    /// Clears the history and the untrusted mark of an agent's standing session.
    pub async fn reset_history(
        &self,
        agent: &str,
        because: Because,
    ) -> Result<crate::api::AgentView> {
        self.recorded("history.reset", None, async {
            let (snapshot, _) = self.require_person(&[Role::Operator])?;
            crate::agents::find(&snapshot.policy, agent)?;
            let (principal, name, reason) =
                (self.principal(&snapshot), agent.into(), self.seal_reason(&because.reason)?);
            self.tenant
                .lane
                .commit(move |rows| admit::reset_history(rows, &principal, name, reason))
                .await
        })
        .await?;
        self.agent(agent).await
    }
}
