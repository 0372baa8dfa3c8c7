//! Lifting one stop, and no other.

use ambit_core::{
    Role, StopId,
    admit::{self, Refusal},
    stop::StopKind,
};

use crate::{
    Caller, Code, Error, Result,
    api::{Lift, Lifted},
    caller::checked_reason,
    tenant::Tenant,
};

impl Caller {
    pub async fn lift(&self, id: StopId, record: Lift) -> Result<Lifted> {
        self.recorded("stop.lift", None, async {
            self.require_person(&[Role::Operator, Role::FleetOperator])?;
            let stop =
                self.tenant.stops_in_force().await?.into_iter().find(|stop| stop.stop_id == id);
            let stop = stop.ok_or(Refusal::NoSuch("stop in force"))?;
            let (snapshot, _) = self.require_person(self.roles_for(stop.kind).await)?;
            let record = checked_record(&record, stop.needs_full_record)?;
            let lift_in = async |tenant: &Tenant| {
                let order =
                    tenant.order(self.principal(&snapshot), Some(&self.tenant.name), &record)?;
                tenant.lane.commit(move |rows| admit::lift(rows, id, order)).await
            };
            if stop.kind == StopKind::Fleet {
                self.runtime.fleet(move |fleet| fleet.remove_stop(id)).await?;
                // The lifter's own tenant comes last, so a lift that fails half-way can be repeated.
                for tenant in self
                    .runtime
                    .all_tenants()
                    .await?
                    .iter()
                    .filter(|other| other.id != self.tenant.id)
                {
                    lift_in(tenant).await.or_else(|error| {
                        if error.code == Code::NotFound { Ok(()) } else { Err(error) }
                    })?;
                }
            }
            lift_in(&self.tenant).await?;
            if stop.kind == StopKind::Fleet {
                // Its maker may have got it stored only just now.
                self.runtime.fleet(move |fleet| fleet.remove_stop(id)).await?;
            }
            Ok(Lifted { stop_id: id, remaining: self.tenant.stops_in_force().await? })
        })
        .await
    }
}

/// The record as the vault holds it.
fn checked_record(record: &Lift, must_be_full: bool) -> Result<String> {
    let Lift { reason, cause, remediation, validation_evidence, monitoring_plan } = record;
    checked_reason(reason)?;
    let mut missing = Vec::new();
    for (name, text) in [
        ("cause", cause),
        ("remediation", remediation),
        ("validation evidence", validation_evidence),
        ("monitoring plan", monitoring_plan),
    ] {
        match text.as_deref().filter(|text| !text.trim().is_empty()) {
            Some(text) => drop(checked_reason(text)?),
            None => missing.push(name),
        }
    }
    if must_be_full && !missing.is_empty() {
        return Err(Error::invalid(format!(
            "lifting this stop takes the full record, which lacks: {}",
            missing.join(", ")
        )));
    }
    serde_json::to_string(record).map_err(Error::setup)
}
