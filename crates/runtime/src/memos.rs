//! Short-lived state that a door needs on every node: sealed values, and signed text.

use ambit_core::{Key, Span, admit::Rows};

use crate::{Caller, Result, signed};

impl Caller {
    pub async fn memo(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let key = self.memo_key(key);
        self.open_memo(self.tenant.read(move |records| records.rows.memo(key, crate::now())).await?)
    }

    /// Gives the value that was there, if there was one, and then changes nothing.
    pub async fn put_memo_if_absent(
        &self,
        key: &str,
        value: &[u8],
        keep: Span,
    ) -> Result<Option<Vec<u8>>> {
        self.open_memo(self.write_memo(key, value, keep, false).await?)
    }

    pub async fn put_memo(&self, key: &str, value: &[u8], keep: Span) -> Result<()> {
        self.write_memo(key, value, keep, true).await.map(drop)
    }

    pub async fn drop_memo(&self, key: &str) -> Result<()> {
        let key = self.memo_key(key);
        self.tenant.lane.commit(move |batch| Ok(batch.put_memo(key, None)?)).await
    }

    /// Text that only this caller can present, for this purpose, until it expires.
    pub fn sign(&self, purpose: &str, payload: &[u8], valid: Span) -> String {
        signed::sign(&self.tenant.vault, [purpose, &self.holder()], payload, valid)
    }

    pub fn verify(&self, purpose: &str, text: &str) -> Option<Vec<u8>> {
        signed::verify(&self.tenant.vault, [purpose, &self.holder()], text)
    }

    async fn write_memo(
        &self,
        key: &str,
        value: &[u8],
        keep: Span,
        replace: bool,
    ) -> Result<Option<Vec<u8>>> {
        let (key, sealed) = (self.memo_key(key), self.tenant.vault.seal(&[value])?.bytes);
        let receipt = self.tenant.lane.attempt(sealed.len(), move |batch| {
            let now = batch.now();
            let existing = if replace { None } else { batch.reader().memo(key, now)? };
            if existing.is_none() {
                batch.put_memo(key, Some((&sealed, now + keep)))?;
            }
            Ok(existing)
        });
        receipt.await?.confirmed()
    }

    fn open_memo(&self, sealed: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        Ok(sealed.map(|sealed| self.tenant.vault.open(sealed, None)).transpose()?)
    }

    /// Each session on a task is a caller of its own.
    fn holder(&self) -> String {
        self.session_id().map_or_else(|| self.actor().to_string(), |session| session.to_string())
    }

    fn memo_key(&self, key: &str) -> Key {
        self.own_key("memo", &[key.as_bytes()])
    }

    /// A keyed hash that no other caller's values can collide with.
    pub(crate) fn own_key(&self, purpose: &str, parts: &[&[u8]]) -> Key {
        self.tenant.vault.key(purpose, &[&[self.holder().as_bytes()], parts].concat())
    }
}
