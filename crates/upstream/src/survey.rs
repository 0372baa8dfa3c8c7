//! Starting upstreams only to read their tools, and pinning what they offer.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ambit_core::Name;
use ambit_core::config::{Config, Lock};
use futures_util::future::join_all;

use crate::{Catalog, Spec, Upstream};

/// Long enough for a launcher such as `npx` to download its server first.
const DEADLINE: Duration = Duration::from_secs(150);
const MAX_LISTING_BYTES: usize = 64 << 20;

/// What each upstream offers, or why it could not be reached.
pub struct Survey(pub Vec<(Name, Result<Arc<Catalog>, String>)>);

impl Survey {
    /// Starts the wanted upstreams side by side, and ends them again.
    pub async fn of(config: &Config, base_dir: &Path, wanted: impl Fn(&Name) -> bool) -> Self {
        let upstreams = config.upstreams.iter().filter(|(name, _)| wanted(name));
        let specs = upstreams.map(|(name, upstream)| {
            (name.clone(), Spec::from_config(name, upstream, base_dir, MAX_LISTING_BYTES))
        });
        let specs: Vec<_> = specs.collect();
        Self(join_all(specs.into_iter().map(visit)).await)
    }

    /// Returns the unreachable upstreams, which keep their old pins.
    pub fn pin(self, config: &Config, lock: &mut Lock) -> Vec<(Name, String)> {
        lock.upstreams.retain(|name, _| config.upstreams.contains_key(name));
        let mut unreachable = Vec::new();
        for (name, found) in self.0 {
            match found {
                Ok(catalog) => lock.pin(name, catalog.tools.clone()),
                Err(why) => unreachable.push((name, why)),
            }
        }
        unreachable
    }
}

/// Pins every upstream's tools, and returns those that could not be reached, with why.
pub async fn pin(
    config: &Config,
    base_dir: &Path,
    lock: &mut Lock,
    only_missing: bool,
) -> Vec<(Name, String)> {
    let wanted = |name: &Name| !(only_missing && lock.upstreams.contains_key(name));
    Survey::of(config, base_dir, wanted).await.pin(config, lock)
}

async fn visit((name, spec): (Name, Spec)) -> (Name, Result<Arc<Catalog>, String>) {
    let upstream = match Upstream::start(spec, Arc::new(|_| {})) {
        Ok(upstream) => upstream,
        Err(why) => return (name, Err(why.to_string())),
    };
    let catalog = upstream.catalog(DEADLINE).await;
    upstream.shutdown().await;
    (name, catalog.map_err(|fault| fault.to_string()))
}
