//! Reading the record: its entries, its checkpoints and its export.

use std::sync::Arc;

use ambit_core::{
    Role,
    admit::Rows,
    event::{Attached, Event},
};
use ambit_ledger::{Checkpoint, export};
use serde_json::value::RawValue;

use crate::{
    Caller, Error, Result,
    api::{CheckpointView, EntryFilter, LedgerKey, Page},
    tenant::Tenant,
};

const READERS: &[Role] = &[Role::Auditor, Role::Operator, Role::Owner];
const EXPORT_CHUNK_ENTRIES: u64 = 4096;

/// A list's `cursor` and `limit`, checked.
pub(crate) fn paging(cursor: Option<&str>, limit: Option<u32>) -> Result<(Option<u64>, u64)> {
    let limit = Some(limit.unwrap_or(50)).filter(|limit| (1..=500).contains(limit));
    let limit = limit.ok_or_else(|| Error::invalid("`limit` is from 1 to 500"))?;
    let position = |cursor: &str| cursor.parse::<u64>().ok().filter(|seq| *seq < 1 << 62);
    let cursor =
        cursor.map(|cursor| position(cursor).ok_or_else(|| Error::invalid("that is not a cursor")));
    Ok((cursor.transpose()?, limit.into()))
}

impl Tenant {
    /// Signs and stores the ledger's present state. Also gives the link to its last entry.
    pub async fn checkpoint(&self) -> Result<(Checkpoint, String)> {
        let vault = Arc::clone(&self.vault);
        self.lane.commit(move |batch| Ok(batch.checkpoint(vault.signing_key())?)).await
    }
}

impl Caller {
    pub async fn entries(&self, filter: EntryFilter) -> Result<Page<Box<RawValue>>> {
        self.require_to_read("ledger.read", READERS).await?;
        let (cursor, limit) = paging(filter.cursor.as_deref(), filter.limit)?;
        self.tenant.settle_down().await;
        let read = self.tenant.read(move |records| {
            let size = records.rows.head()?.map_or(0, |head| head.tree.size());
            let from = cursor.unwrap_or(size.saturating_sub(limit));
            Ok((
                records.rows.lines(from, from + limit)?,
                Some(from + limit).filter(|next| *next < size),
            ))
        });
        let (lines, next) = read.await?;
        let items =
            lines.into_iter().filter_map(|(_, line)| RawValue::from_string(line).ok()).collect();
        Ok(Page { items, next: next.map(|next| next.to_string()) })
    }

    pub async fn ledger_key(&self) -> Result<LedgerKey> {
        self.require_to_read("ledger.key", Role::ALL).await?;
        let head = self.tenant.read(|records| records.rows.head()).await?;
        let mut earlier: Vec<_> =
            self.tenant.vault.verifier_keys().iter().map(ToString::to_string).collect();
        let key = earlier.pop().unwrap_or_default();
        Ok(LedgerKey { origin: head.map(|head| head.origin).unwrap_or_default(), key, earlier })
    }

    pub async fn checkpoint(&self) -> Result<CheckpointView> {
        self.require_to_read("ledger.checkpoint", READERS).await?;
        let (checkpoint, _) = self.tenant.checkpoint().await?;
        Ok(CheckpointView { size: checkpoint.size(), checkpoint: checkpoint.to_string() })
    }

    pub async fn export(&self) -> Result<Export> {
        self.require_to_read("ledger.export", &[Role::Auditor]).await?;
        let (exported, vault) = (
            Event::LedgerExported { by: self.actor().clone(), via: self.me().via },
            Arc::clone(&self.tenant.vault),
        );
        let recorded = self.tenant.lane.commit(move |batch| {
            batch.append(&exported, Attached::default())?;
            Ok(batch.checkpoint(vault.signing_key())?)
        });
        let (head, link) = recorded.await?;
        let header = Some(export::header_line(&head, &link) + "\n");
        Ok(Export { tenant: Arc::clone(&self.tenant), header, next: 0, size: head.size() })
    }
}

/// The ledger up to one checkpoint, as JSON Lines. It copies what is stored, damaged or not, since
/// finding damage is the verifier's job.
pub struct Export {
    tenant: Arc<Tenant>,
    header: Option<String>,
    next: u64,
    size: u64,
}

impl Export {
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        if let Some(header) = self.header.take() {
            return Ok(Some(header.into_bytes()));
        }
        let (from, size) = (self.next, self.size);
        if from >= size {
            return Ok(None);
        }
        let to = size.min(from + EXPORT_CHUNK_ENTRIES);
        // The header has the last checkpoint.
        let chunk = self.tenant.read(move |records| lines_between(records, from, to, size - 1));
        let chunk = chunk.await?.into_bytes();
        self.next = to;
        Ok(Some(chunk))
    }
}

/// The entries from `from` to before `to`, with their checkpoints up to the size `signed`.
pub(crate) fn lines_between(
    records: &mut crate::tenant::Records<'_, '_>,
    from: u64,
    to: u64,
    signed: u64,
) -> Result<String, ambit_store::Unavailable> {
    let mut checkpoints = records.rows.checkpoints(from, to.min(signed))?.into_iter().peekable();
    let mut lines = String::new();
    for (seq, line) in records.rows.lines(from, to)? {
        lines.extend([&line, "\n"]);
        while let Some(stored) = checkpoints.next_if(|stored| stored.size <= seq + 1) {
            let note = stored.note.parse().ok().filter(|_| stored.size == seq + 1);
            lines.extend(note.map(|note| export::checkpoint_line(&note, &stored.link) + "\n"));
        }
    }
    Ok(lines)
}
