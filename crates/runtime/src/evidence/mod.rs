//! Finding things in the record. Everything here is made from entries alone, and so holds no content.

mod graph;
mod posture;
mod search;

use ambit_core::{Key, Role};
pub(crate) use search::{event_view, positions};

use crate::{Result, tenant::Tenant};

const READERS: &[Role] = &[Role::Auditor, Role::Operator, Role::Owner, Role::Approver];
/// So that one tenant's backlog does not keep the others' indexes waiting.
const MOST_PARTS_A_TURN: usize = 64;

impl Tenant {
    /// Brings the index up to the ledger, or nearer to it.
    pub(crate) async fn extend_index(&self) -> Result<()> {
        for _ in 0..MOST_PARTS_A_TURN {
            let part = self.read(|records| records.rows.next_index_part()).await?;
            let Some(part) = part else { break };
            let is_full = part.is_full;
            let stored = self.lane.attempt(part.bytes(), move |it| Ok(it.extend_index(&part)?));
            stored.await?.confirmed()?;
            if !is_full {
                break;
            }
        }
        Ok(())
    }

    /// A tool may have given the subject as text or as a number.
    pub(crate) fn subject_keys(&self, subject: &str) -> Vec<Key> {
        let number = subject.parse::<serde_json::Number>().ok();
        let number = number.map(|_| self.vault.key("subject", &[subject.as_bytes()]));
        std::iter::once(self.subject_key(subject)).chain(number).collect()
    }

    pub(crate) fn case_key(&self, case: &str) -> Key {
        self.vault.key("case", &[case.as_bytes()])
    }
}
