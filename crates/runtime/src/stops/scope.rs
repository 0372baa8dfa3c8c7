//! A stop that names nothing would look like safety and give none.

use ambit_core::{
    Name, Time, near,
    policy::Policy,
    stop::{ScopeType, Stop, StopKind},
};

use crate::{Caller, Error, Result};

impl Caller {
    pub(super) async fn check_scope(&self, stop: &Stop) -> Result<()> {
        use {ScopeType as Scope, StopKind as Kind};
        let (scope, named) = (stop.scope_type, stop.scope_ref.as_ref());
        let named = match (scope, stop.stop_kind, named) {
            (_, Kind::Quarantine, _) => return Err(Error::invalid("only a guardrail quarantines")),
            (Scope::Fleet, Kind::Fleet, None) | (Scope::Tenant, Kind::Tenant, None) => {
                return Ok(());
            }
            (Scope::Tenant, Kind::Tenant, Some(name)) if *name == self.tenant.name => return Ok(()),
            (Scope::Fleet, ..) => {
                return Err(Error::invalid(
                    "a fleet stop names nothing, and is of the kind `fleet`",
                ));
            }
            (Scope::Tenant, ..) => {
                return Err(Error::invalid(format!(
                    "a tenant stop is for your own tenant, `{}`",
                    self.tenant.name
                )));
            }
            (Scope::Session, Kind::Fleet, _) => {
                return Err(Error::invalid("a session belongs to one tenant"));
            }
            (_, Kind::Decline, _) if scope != Scope::Agent => {
                return Err(Error::invalid("only an agent can be declined"));
            }
            (_, _, None) => return Err(Error::invalid(format!("name the {scope} to stop"))),
            (_, _, Some(named)) => named,
        };
        let own = match scope {
            Scope::Session => {
                let open = self.tenant.read(|records| {
                    Ok([
                        records.rows.session_ids()?,
                        records.rows.task_sessions_due(Time(i64::MAX))?,
                    ]
                    .concat())
                });
                open.await?.iter().map(|id| id.to_string().into()).collect()
            }
            // These are the dispatcher's words, so the latest tasks say which there are.
            Scope::CaseType | Scope::Channel => {
                let labels =
                    self.tenant.read(|records| records.rows.recent_labels()).await?.into_iter();
                let seen = labels.filter_map(|labels| {
                    if scope == Scope::Channel { labels.channel } else { labels.case_type }
                });
                seen.chain(names(&self.policy(), scope))
                    .collect::<std::collections::BTreeSet<_>>()
                    .into_iter()
                    .collect()
            }
            _ => names(&self.policy(), scope),
        };
        let elsewhere = || {
            let snapshots = self
                .runtime
                .known_tenants()
                .into_iter()
                .filter_map(|tenant| tenant.snapshot().ok());
            stop.stop_kind == Kind::Fleet
                && snapshots
                    .into_iter()
                    .any(|snapshot| names(&snapshot.policy, scope).contains(named))
        };
        if own.contains(named) || elsewhere() {
            return Ok(());
        }
        let few = (1..=8).contains(&own.len()).then(|| {
            format!(
                "; there is {}",
                own.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            )
        });
        let hint = Some(near::hint(named, &own))
            .filter(|hint| !hint.is_empty())
            .or(few)
            .unwrap_or_default();
        Err(Error::invalid(format!(
            "there is no {} `{named}`{hint}",
            scope.to_string().replace('_', " ")
        )))
    }
}

/// Whatever a policy has that a stop of this scope could name.
fn names(policy: &Policy, scope: ScopeType) -> Vec<Name> {
    let (agents, tools) = (policy.config.agents.iter(), policy.tools().iter());
    match scope {
        ScopeType::Fleet | ScopeType::Tenant | ScopeType::Session | ScopeType::CaseType => {
            Vec::new()
        }
        ScopeType::Queue => policy
            .config
            .task_types
            .iter()
            .map(|(name, kind)| kind.queue.as_ref().unwrap_or(name).clone())
            .collect(),
        ScopeType::TaskType => policy
            .config
            .task_types
            .keys()
            .cloned()
            .chain([ambit_core::task::STANDING.into()])
            .collect(),
        ScopeType::Channel => policy.ceilings.channel.keys().cloned().collect(),
        ScopeType::Agent => agents.map(|(name, _)| name.clone()).collect(),
        ScopeType::AgentVersion => agents
            .map(|(name, contract)| {
                format!("{}@{}", ambit_core::rollout::family(name), contract.version).into()
            })
            .collect(),
        ScopeType::Model => agents
            .filter_map(|(_, contract)| contract.model.clone())
            .chain(policy.config.models.keys().cloned())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect(),
        ScopeType::Upstream => {
            policy.config.upstreams.keys().chain(policy.config.providers.keys()).cloned().collect()
        }
        ScopeType::Tool => tools.map(|tool| tool.name.clone()).collect(),
        ScopeType::Action => {
            tools.flat_map(|tool| tool.actions()).map(|action| action.name.clone()).collect()
        }
    }
}
