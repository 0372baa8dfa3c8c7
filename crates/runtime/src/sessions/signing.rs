//! Packets as JWTs, and the keys that verify them.

use ambit_core::{Digest, Name, Time, packet::Packet};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Result, Runtime, api::SignedPacket};

#[derive(Serialize)]
struct Claims<'a> {
    iss: String,
    sub: &'a str,
    iat: i64,
    exp: i64,
    #[serde(flatten)]
    packet: &'a Packet,
}

fn key_id(public: &[u8]) -> String {
    BASE64.encode(Digest::of(&[public]).0.first_chunk::<9>().unwrap_or(&[0; 9]))
}

impl Runtime {
    /// One key serves all tenants, since this list is public and must not name them.
    pub fn jwks(&self) -> Value {
        let key = |public: Vec<u8>| json!({ "kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": key_id(&public), "x": BASE64.encode(&public) });
        json!({ "keys": self.fleet_vault.packet_keys().into_iter().rev().map(key).collect::<Vec<_>>() })
    }

    pub(super) fn sign_packet(
        &self,
        tenant: &Name,
        packet: Packet,
        issued_at: Time,
    ) -> Result<SignedPacket> {
        let claims = Claims {
            iss: format!("ambit/{tenant}"),
            sub: &packet.agent,
            iat: issued_at.0 / 1000,
            exp: packet.budget.expires_at.0 / 1000,
            packet: &packet,
        };
        let header =
            json!({ "alg": "EdDSA", "typ": "JWT", "kid": key_id(self.fleet_vault.packet_key()) });
        let claims = serde_json::to_vec(&claims).map_err(Error::setup)?;
        let signed = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims));
        let signature = BASE64.encode(self.fleet_vault.sign_packet(signed.as_bytes()));
        Ok(SignedPacket { packet, signed_packet: format!("{signed}.{signature}") })
    }
}
