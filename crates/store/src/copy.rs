//! Copies a whole store into an empty one, between either kind of database.

use crate::{
    Fleet, Part, Result, Store, TenantId, fault,
    sql::{Access, Row, Sql, Table, Value, each},
    tables,
};

const PAGE_ROWS: u64 = 512;
const PAGE_BYTES: u64 = 8 << 20;

impl Store {
    /// Each tenant is read at one instant, so this store may be in use. The target gets everything
    /// or nothing.
    pub fn copy_into(&self, target: &Store) -> Result<()> {
        // Fleet stops are read last: one made meanwhile is then inherited from the copy's list.
        let (keys, tenants) =
            self.fleet(|fleet| Ok((fleet.key_fingerprints()?, fleet.tenants()?)))?;
        target.pooled(Access::Fleet, |to| {
            let mut fleet = Fleet { sql: to };
            fleet.key_fingerprints()?;
            if !fleet.tenants()?.is_empty() {
                return Err(fault("the target already holds a store; use an empty database"));
            }
            fleet.set_key_fingerprints(&keys)?;
            for (tenant, name) in &tenants {
                fleet.add_tenant(*tenant, name)?;
                let mut copy =
                    |from: &mut dyn Sql, table| copy_table(from, fleet.sql, table, *tenant);
                self.pooled(Access::Read(*tenant), |from| {
                    tables::ALL.iter().try_for_each(|table| copy(from, table))
                })?;
            }
            self.fleet(|from| from.stops())?
                .iter()
                .try_for_each(|stop| fleet.add_stop(stop.id, &stop.sealed))
        })
    }
}

fn copy_table(
    from: &mut dyn Sql,
    to: &mut dyn Sql,
    table: &'static Table,
    tenant: TenantId,
) -> Result<()> {
    let (key, name, columns) = (table.key(), table.name, table.column_list());
    // Bounds keep a table that is ordered by id from being searched through other tenants' rows.
    let bounds = match key {
        "id" if table.name == tables::VAULT.name => {
            Some((Part::Content.id(tenant, 0), Part::Note.id(tenant, u64::MAX)))
        }
        "id" => Some((tenant.id(0), tenant.id(u64::MAX))),
        _ => None,
    };
    let within = bounds.map(|(_, last)| format!(" AND id <= {last}")).unwrap_or_default();
    let mut after: Option<Value<'_>> = bounds.map(|(first, _)| (first - 1).into());
    loop {
        let onward = if after.is_some() { format!(" AND {key} > $2") } else { String::new() };
        let rest = format!("FROM {name} WHERE tenant = $1{onward}{within} ORDER BY {key}");
        let mut params: Vec<_> = [tenant.into()].into_iter().chain(after).collect();
        params.push(page_rows(from, table, &rest, &params)?.into());
        let rows =
            from.query(&format!("SELECT {columns} {rest} LIMIT ${}", params.len()), &params)?;
        let Some(last) = rows.last() else { return Ok(()) };
        after = last.0.as_slice().get(1).cloned();
        to.put(table, &rows.into_iter().flat_map(|row| row.0).collect::<Vec<_>>())?;
    }
}

/// How many of the `rest` to read at once. One sealed item can be as large as a result.
fn page_rows(from: &mut dyn Sql, table: &Table, rest: &str, params: &[Value<'_>]) -> Result<u64> {
    if table.columns.iter().all(|(name, _)| *name != "sealed") {
        return Ok(PAGE_ROWS);
    }
    let sql = format!("SELECT CAST(length(sealed) AS BIGINT) {rest} LIMIT {PAGE_ROWS}");
    let (lengths, mut bytes) = (each(from.query(&sql, params), Row::take::<u64>)?, 0);
    let fitting = lengths.iter().take_while(|length| {
        bytes += *length;
        bytes <= PAGE_BYTES
    });
    Ok(fitting.count().max(1) as u64)
}
