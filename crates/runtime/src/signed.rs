//! Text that any node can check with no lookup: a payload, its expiry and a keyed hash of both.

use ambit_core::{Span, Time};
use ambit_store::Vault;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};

/// `context` is what the text is good for. It is hashed, and not carried.
pub(crate) fn sign(vault: &Vault, context: [&str; 2], payload: &[u8], valid: Span) -> String {
    let expiry = (crate::now() + valid).0.to_be_bytes();
    BASE64.encode(
        [&tag(vault, context, expiry, payload).to_be_bytes()[..], &expiry, payload].concat(),
    )
}

pub(crate) fn verify(vault: &Vault, context: [&str; 2], signed: &str) -> Option<Vec<u8>> {
    let bytes = BASE64.decode(signed).ok()?;
    let (claimed, rest) = bytes.split_first_chunk()?;
    let (expiry, payload) = rest.split_first_chunk()?;
    // One comparison of integers takes the same time wherever they differ.
    let genuine = u128::from_be_bytes(*claimed) == tag(vault, context, *expiry, payload);
    (genuine && crate::now() < Time(i64::from_be_bytes(*expiry))).then(|| payload.to_vec())
}

fn tag(vault: &Vault, [purpose, holder]: [&str; 2], expiry: [u8; 8], payload: &[u8]) -> u128 {
    vault.key("signed", &[purpose.as_bytes(), holder.as_bytes(), &expiry, payload]).0
}
