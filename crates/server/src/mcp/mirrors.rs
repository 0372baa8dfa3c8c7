//! Checks `Mcp-Param-*` headers, reading each tool's schema only once.

use std::collections::HashMap;

use ambit_core::{Digest, tool::Definition};
use ambit_mcp::{Mirrors, headers::Mismatch};
use http::HeaderMap;
use parking_lot::RwLock;
use serde_json::value::RawValue;

const MAX_DEFINITIONS: usize = 32_768;

#[derive(Default)]
pub(super) struct MirrorCache(RwLock<HashMap<Digest, Mirrors>>);

impl MirrorCache {
    pub fn check(
        &self,
        definition: &Definition,
        headers: &HeaderMap,
        arguments: &RawValue,
    ) -> Result<(), Mismatch> {
        if let Some(mirrors) = self.0.read().get(&definition.digest()) {
            return mirrors.check(headers, arguments);
        }
        // No client sends headers for marks that break the protocol's rules.
        let mirrors = Mirrors::of_tool(definition.raw()).unwrap_or_default();
        let checked = mirrors.check(headers, arguments);
        let mut all = self.0.write();
        if all.len() >= MAX_DEFINITIONS {
            all.clear();
        }
        all.insert(definition.digest(), mirrors);
        checked
    }
}
