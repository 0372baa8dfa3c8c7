//! Live supervision: a reviewer watches a session, steps in, or stops it.

use std::sync::Arc;

use ambit_core::{
    Actor, Name, Role,
    admit::{self, Refusal, Watching},
    review::{Item, Watch},
    stop::{ScopeType, StopKind},
};

use crate::{
    Caller, Error, Result,
    api::{Because, MakeStop, StartWatch, Stopped, WatchView},
};

fn bare(Watch { target, by, until, stepped_in, .. }: Watch) -> WatchView {
    WatchView { target, by, until, stepped_in, calls: Vec::new(), outputs: Vec::new() }
}

impl Caller {
    /// Starts or renews a watch, and shows what has happened under it.
    pub async fn watch(&self, request: StartWatch) -> Result<WatchView> {
        let watching = Watching::On { step_in: request.step_in };
        let watch = self.change_watch("watch.start", request.target, watching).await?;
        let viewer = self.viewer().reviewing();
        let read = self.tenant.read(move |records| {
            let (recent, mut view) = (watch.recent.clone(), bare(watch));
            for item in recent {
                match item {
                    Item::Call(id) => {
                        let call = records.rows.call(id.seq)?;
                        view.calls
                            .extend(call.map(|it| viewer.view(records, &it, false)).transpose()?);
                    }
                    Item::Output(id) => {
                        let output = records.rows.output(id)?;
                        view.outputs.extend(
                            output.map(|it| viewer.output_view(records, &it, true)).transpose()?,
                        );
                    }
                }
            }
            Ok(view)
        });
        read.await
    }

    pub async fn end_watch(&self, target: Name) -> Result<WatchView> {
        self.change_watch("watch.end", target, Watching::Off).await.map(bare)
    }

    async fn change_watch(
        &self,
        operation: &'static str,
        target: Name,
        watching: Watching,
    ) -> Result<Watch> {
        self.recorded(operation, None, async {
            let (snapshot, _) = self.require_person(&[Role::Reviewer])?;
            let (principal, policy) = (self.principal(&snapshot), Arc::clone(&snapshot.policy));
            self.tenant
                .lane
                .commit(move |rows| admit::watch(rows, &principal, &policy, target, watching))
                .await
        })
        .await
    }

    pub async fn watches(&self) -> Result<Vec<WatchView>> {
        self.require_to_read("watch.list", &[Role::Reviewer, Role::Operator, Role::Auditor])
            .await?;
        Ok(self
            .tenant
            .read(|records| records.rows.watches())
            .await?
            .into_iter()
            .map(bare)
            .collect())
    }

    /// A supervisor can stop what is being watched. Only an operator can lift that.
    pub async fn stop_watched(&self, target: Name, because: Because) -> Result<Stopped> {
        self.recorded("watch.stop", None, async {
            let (snapshot, _) = self.require_person(&[Role::Reviewer])?;
            let watches = self.tenant.read(|records| records.rows.watches()).await?;
            watches.iter().find(|watch| watch.target == target).ok_or(Refusal::NoSuch("watch"))?;
            let scope_type = match snapshot.policy.actor(&target) {
                None => ScopeType::Session,
                Some(Actor::Agent(_)) => ScopeType::Agent,
                Some(_) => {
                    return Err(Error::invalid("a person cannot be stopped; step in, or leave"));
                }
            };
            let stop = MakeStop {
                scope_type,
                scope_ref: Some(target),
                reason: because.reason,
                kind: None,
            };
            self.make_stop(stop, StopKind::Tenant).await
        })
        .await
    }
}
