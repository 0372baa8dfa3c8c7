//! How each destination is doing, and trying a failing one again.

use ambit_core::{
    Name, Role,
    admit::{self, Refusal},
};

use super::Backlog;
use crate::{
    Caller, Error, Result,
    api::{DestinationView, Retry},
};

impl Caller {
    pub async fn destinations(&self) -> Result<Vec<DestinationView>> {
        let readers = &[Role::Operator, Role::Owner, Role::Auditor];
        let snapshot = self.require_to_read("destination.list", readers).await?;
        let backlog = self.tenant.read(Backlog::read).await?;
        let views = snapshot.policy.config.destinations.iter().filter_map(|(name, config)| {
            let progress = backlog.progress(name, config);
            Some(DestinationView {
                name: name.clone(),
                send: config.send,
                way: config.address()?.0,
                behind: backlog.behind(name, config),
                sent_at: progress.and_then(|it| it.sent_at),
                trouble: progress.and_then(|it| it.trouble.clone()),
            })
        });
        Ok(views.collect())
    }

    pub async fn retry_destination(&self, name: Name, retry: Retry) -> Result<DestinationView> {
        let retried = self.recorded("destination.retry", None, async {
            let snapshot = self.require(&[Role::Operator])?;
            let config = snapshot.policy.config.destinations.get(&name);
            if config.ok_or(Refusal::NoSuch("destination"))?.send.is_stream() && retry.skip {
                return Err(Error::invalid("nothing of a stream can be skipped"));
            }
            let (principal, name) = (self.principal(&snapshot), name.clone());
            (self.tenant.lane)
                .commit(move |rows| admit::retry_destination(rows, &principal, name, retry.skip))
                .await
        });
        retried.await?;
        let found = self.destinations().await?.into_iter().find(|it| it.name == name);
        Ok(found.ok_or(Refusal::NoSuch("destination"))?)
    }
}
