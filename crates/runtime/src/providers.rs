//! A tenant's providers of models, as this node reaches them.

use std::{collections::HashMap, sync::Arc};

use ambit_core::{Name, policy::Policy};
use ambit_upstream::Provider;

use crate::{Code, Error, Result, tenant::Tenant};

/// One that cannot be set up on this node is left out.
pub(crate) type Providers = HashMap<Name, Arc<Provider>>;

impl Tenant {
    /// Those that are unchanged keep their connections.
    pub(crate) fn providers(&self, policy: &Policy, before: Option<&Providers>) -> Providers {
        let configs = policy.config.providers.iter().filter(|_| self.hosting.get().is_some());
        let providers = configs.filter_map(|(name, config)| {
            let kept = before.and_then(|all| all.get(name)).filter(|it| it.config() == config);
            let made = || {
                let failed =
                    |why: &_| tracing::warn!("the provider `{name}` cannot be used: {why}");
                Provider::new(config).inspect_err(failed).ok().map(Arc::new)
            };
            Some((name.clone(), kept.cloned().or_else(made)?))
        });
        providers.collect()
    }

    pub(crate) fn check_providers(&self, policy: &Policy) -> Result<()> {
        let mut configs = policy.config.providers.iter().filter(|_| self.hosting.get().is_some());
        configs.try_for_each(|(name, config)| {
            let unusable =
                |why| Error::new(Code::InvalidPolicy, format!("the provider `{name}`: {why}"));
            Provider::new(config).map(drop).map_err(unusable)
        })
    }
}
