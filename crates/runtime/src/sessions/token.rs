//! A session's token, and the packet that comes with it.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{Digest, SessionId, Time, packet::Packet};
use ambit_store::Unavailable;
use parking_lot::RwLock;

use crate::{
    Result,
    tenant::{Records, Tenant},
};

/// Past this many, a node's cache starts afresh.
const MOST_SEATS: usize = 4096;

/// The part of a session that never changes, so any node may keep it. Admit checks the rest.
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
        let seat = self.read(move |records| records.seat(id)).await?;
        let mut seats = self.seats.write();
        if seats.len() >= MOST_SEATS {
            seats.clear();
        }
        seats.extend(seat.clone().map(|seat| (id, seat)));
        Ok(seat)
    }
}
