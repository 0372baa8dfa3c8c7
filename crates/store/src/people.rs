//! The rows of passkeys and the directory.

use std::sync::Arc;

use ambit_core::{Name, directory::Directory, passkey::Passkey};

use crate::{
    Reader, Result,
    cached::{Stored, documents},
    sql::{Row, first, values},
};

documents! {
    Vec<Passkey>, in PASSKEYS "passkeys", by "person" |name: Name| &**name, |passkeys| [];
    Arc<Directory>, in DIRECTORIES "directories", by "part" |_only: ()| 0_i64, |directory| [directory.revision()];
}

impl Reader<'_> {
    pub fn passkeys(&mut self, person: &Name) -> Result<Vec<Passkey>> {
        Ok(Vec::load(self.sql, self.tenant, person)?.unwrap_or_default())
    }

    pub fn directory(&mut self) -> Result<Arc<Directory>> {
        Ok(Arc::load(self.sql, self.tenant, &())?.unwrap_or_default())
    }

    pub fn directory_revision(&mut self) -> Result<u64> {
        let sql = "SELECT revision FROM directories WHERE tenant = $1";
        Ok(first(self.sql.query(sql, &values![self.tenant]), Row::take)?.unwrap_or(0))
    }
}
