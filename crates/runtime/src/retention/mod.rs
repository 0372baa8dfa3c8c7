//! Taking content out of the vault, by its age or by its subject, and the legal holds that prevent it.

mod erasure;
mod expiry;
mod legal_holds;
mod trace;

use std::sync::Arc;

use ambit_core::Digest;
use ambit_store::{Facet, Facets, Part, Unavailable};
pub(crate) use expiry::Expiry;
use serde::de::DeserializeOwned;

use crate::{
    blocking,
    tenant::{Records, Tenant},
};

/// What stands in place of a person's words.
pub(crate) const ERASED_NOTE: &str = "[erased]";
/// The cause of a read that needed what is gone. It is no fault, and becomes `Code::Erased`.
pub(crate) const ERASED: &str = "the content that this needs has been erased, or has expired";

/// Whether the entry's content is that of work. The rest governs the tenant, and is kept for good.
pub(crate) fn is_work(facets: &Facets) -> bool {
    facets.owners().any(|owner| owner.word != "change")
        || ["memory.stored", "content.reported"].iter().any(|kind| facets.has(Facet::Kind, kind))
}

impl Records<'_, '_> {
    /// None if it has been erased.
    pub fn kept_json<T: DeserializeOwned>(
        &mut self,
        seq: u64,
        digest: Digest,
    ) -> Result<Option<T>, Unavailable> {
        let bytes = self.open(seq, Part::Content, digest)?;
        match bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            None if !self.rows.is_erased(seq, Part::Content)? => {
                Err(Unavailable(format!("the vault has lost the content of entry {seq}")))
            }
            parsed => Ok(parsed),
        }
    }
}

impl Tenant {
    /// Drops this node's copies of packets, and says whether the store's files are rid of old pages.
    async fn scrub(&self) -> bool {
        self.seats.write().clear();
        let store = Arc::clone(&self.store);
        blocking(move || Ok(store.scrub_files()?)).await.unwrap_or(false)
    }
}
