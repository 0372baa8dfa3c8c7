//! A session's token, and the packet that comes with it.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{
    Digest, Role, SessionId, Time,
    admit::{self, Refusal, Rows, Step},
    packet::Packet,
};
use ambit_store::Unavailable;
use parking_lot::RwLock;

use crate::{
    Caller, Result,
    tenant::{Records, Tenant},
    tokens,
};

/// Past this many, a node's cache starts afresh.
const MOST_SEATS: usize = 4096;

/// What any node may keep of a session. Only its token can change, and admit checks that again.
#[derive(Clone)]
pub(crate) struct Seat {
    pub packet: Arc<Packet>,
    pub token: Digest,
    pub expires_at: Time,
}

pub(crate) type Seats = RwLock<HashMap<SessionId, Seat>>;

impl Records<'_, '_> {
    pub fn seat(&mut self, id: SessionId) -> Result<Option<Seat>, Unavailable> {
        let Some(session) = self.rows.task_session(id)? else { return Ok(None) };
        let packet = session.packet.map(|(seq, digest)| self.json(seq, digest)).transpose()?;
        Ok(packet.map(|packet| Seat {
            packet,
            token: session.token,
            expires_at: session.expires_at,
        }))
    }
}

impl Tenant {
    /// None until the session has its packet.
    pub async fn seat(&self, id: SessionId) -> Result<Option<Seat>> {
        if let Some(seat) = self.seats.read().get(&id) {
            return Ok(Some(seat.clone()));
        }
        self.read_seat(id).await
    }

    /// The seat that this secret is for. Another node may have replaced the one that was kept.
    pub async fn seat_for(&self, id: SessionId, token: Digest) -> Result<Option<Seat>> {
        let kept = self.seats.read().get(&id).filter(|seat| seat.token == token).cloned();
        match kept {
            Some(seat) => Ok(Some(seat)),
            None => match self.read_seat(id).await {
                Err(error) if error.code == crate::Code::Erased => Ok(None),
                seat => Ok(seat?.filter(|seat| seat.token == token)),
            },
        }
    }

    async fn read_seat(&self, id: SessionId) -> Result<Option<Seat>> {
        let seat = self.read(move |records| records.seat(id)).await?;
        let mut seats = self.seats.write();
        if seats.len() >= MOST_SEATS {
            seats.clear();
        }
        seats.extend(seat.clone().map(|seat| (id, seat)));
        Ok(seat)
    }
}

/// The session's token that a caller came with.
#[derive(Clone, Copy)]
pub(crate) struct Presented(pub SessionId, pub Digest);

impl Presented {
    /// Refuses one that has been replaced.
    pub fn check(self, rows: &mut dyn Rows) -> Step<()> {
        let is_current = rows.task_session(&self.0)?.is_some_and(|session| session.token == self.1);
        if is_current { Ok(()) } else { Err(Refusal::Revoked.into()) }
    }
}

impl Caller {
    /// For whoever opened the session and never heard back. The earlier token stops working.
    pub async fn rotate_session_token(&self, id: SessionId) -> Result<String> {
        self.recorded("session.rotate", None, async {
            let session = self.tenant.read(move |records| records.rows.task_session(id)).await?;
            let session = session.ok_or(Refusal::NoSuch("session"))?;
            let is_its_claimant_or_parent = match session.labels.delegated_by.last() {
                Some(parent) => self.session_id() == Some(parent.session_id),
                None => self.packet().is_none() && session.member.agent == *self.actor(),
            };
            let snapshot = if is_its_claimant_or_parent {
                self.tenant.snapshot()?
            } else {
                self.require(&[Role::Dispatcher])?
            };
            let (principal, (secret, token)) = (self.principal(&snapshot), tokens::new_secret());
            let lane = &self.tenant.lane;
            lane.commit(move |rows| admit::rotate_session_token(rows, &principal, id, token))
                .await?;
            self.tenant.seats.write().remove(&id);
            Ok(tokens::for_session(&self.tenant.name, id, &secret))
        })
        .await
    }
}
