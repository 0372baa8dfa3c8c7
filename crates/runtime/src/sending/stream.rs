//! The next piece of a stream. Its lines, appended in order, make a copy that can be verified.

use ambit_core::config::Feed;
use ambit_ledger::{Checkpoint, export};
use ambit_store::Unavailable;
use ambit_upstream::Message;
use serde_json::json;

use super::{Parcel, courier::Courier};
use crate::{ledger::lines_between, tenant::Records};

const MOST_ENTRIES: u64 = 1000;
/// Many receivers refuse a body of a megabyte.
const MOST_BYTES: usize = 512 << 10;

/// `head` is the checkpoint to go up to, with the link to its last entry.
pub(super) fn next(
    courier: &Courier,
    records: &mut Records<'_, '_>,
    from: u64,
    (head, link): &(Checkpoint, String),
) -> Result<Option<Parcel>, Unavailable> {
    if from >= head.size() {
        return Ok(None);
    }
    let (kind, to, mut lines) = match courier.config.send {
        Feed::Ledger => {
            let (to, lines) = entries(records, from, head.size())?;
            ("ledger.entries", to, lines)
        }
        // The newest vouches for all that came before it.
        _ => ("ledger.checkpoint", head.size(), export::checkpoint_line(head, link) + "\n"),
    };
    if from == 0 {
        let has_entries = courier.config.send == Feed::Ledger;
        lines.insert_str(0, &(export::stream_header_line(head.origin(), has_entries) + "\n"));
    }
    let data = json!({
        "origin": head.origin(),
        "from": from,
        "to": to,
        "lines": lines.lines().collect::<Vec<_>>(),
    });
    let message = courier.message(kind, &format!("{from}-{to}"), crate::now(), data);
    Ok(Some(Parcel::new(to, Some(Message { lines: Some(lines), ..message }))))
}

fn entries(
    records: &mut Records<'_, '_>,
    from: u64,
    end: u64,
) -> Result<(u64, String), Unavailable> {
    let mut count = MOST_ENTRIES.min(end - from);
    loop {
        let lines = lines_between(records, from, from + count, from + count)?;
        if lines.len() <= MOST_BYTES || count == 1 {
            return Ok((from + count, lines));
        }
        count /= 2;
    }
}
