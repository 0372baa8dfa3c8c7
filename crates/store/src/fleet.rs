//! What belongs to no tenant: the list of tenants, the nodes' leases and fleet stops.

use std::time::Duration;

use ambit_core::{Name, NodeId, StopId};
use ambit_ledger::Tree;

use crate::{
    Head, Result, TenantId, batch, fault,
    sql::{Row, Sql, each, first, values},
};

/// A stop that every tenant's ledger must hold, and that new tenants inherit.
pub struct FleetStop {
    pub id: StopId,
    pub sealed: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct Node {
    pub id: NodeId,
    /// How many times it has renewed its lease.
    pub beat: u64,
    /// How long each renewal lasts. Nodes may differ in this, as while the setting is changed.
    pub lease: Duration,
}

/// Only a live store may be served.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Live,
    Backup,
    Moving,
    Moved,
}

pub struct Fleet<'c> {
    pub(crate) sql: &'c mut dyn Sql,
}

impl Fleet<'_> {
    /// Those of the keys that the store has been used with, oldest first. Reading them locks a row
    /// that all nodes share, which puts nodes that start together in a line.
    pub fn key_fingerprints(&mut self) -> Result<Vec<String>> {
        let row = self.sql.query_for_update("SELECT value FROM settings WHERE name = 'keys'", &[]);
        let text: String = first(row, Row::take)?.unwrap_or_default();
        Ok(text.split_whitespace().map(String::from).collect())
    }

    pub fn set_key_fingerprints(&mut self, fingerprints: &[String]) -> Result<()> {
        let sql = "UPDATE settings SET value = $1 WHERE name = 'keys'";
        self.sql.query(sql, &values![fingerprints.join(" ")]).map(drop)
    }

    pub fn standing(&mut self) -> Result<Standing> {
        let row = self.sql.query("SELECT value FROM settings WHERE name = 'standing'", &[]);
        first(row, Row::json)?.ok_or_else(|| fault("the store's settings are damaged"))
    }

    pub fn set_standing(&mut self, standing: Standing) -> Result<()> {
        let sql = "UPDATE settings SET value = $1 WHERE name = 'standing'";
        self.sql.query(sql, &values![serde_json::to_string(&standing).map_err(fault)?]).map(drop)
    }

    /// Also lets the rest of this transaction reach the new tenant's rows.
    pub(crate) fn add_tenant(&mut self, tenant: TenantId, name: &str) -> Result<()> {
        self.sql
            .query("INSERT INTO tenants (number, name) VALUES ($1, $2)", &values![tenant, name])?;
        self.sql.enter(tenant)
    }

    pub fn tenants(&mut self) -> Result<Vec<(TenantId, Name)>> {
        let rows = self.sql.query("SELECT number, name FROM tenants ORDER BY number", &[]);
        each(rows, |row| Ok((TenantId(row.take()?), row.parse()?)))
    }

    /// Finds the tenant, or makes it with an empty ledger of this origin.
    pub fn tenant(&mut self, name: &str, origin: String) -> Result<TenantId> {
        // For its lock.
        self.key_fingerprints()?;
        let tenants = self.tenants()?;
        if let Some((known, _)) = tenants.iter().find(|(_, known)| &**known == name) {
            return Ok(*known);
        }
        let tenant = TenantId(tenants.last().map_or(1, |(last, _)| last.0 + 1));
        self.add_tenant(tenant, name)?;
        let head =
            Head { revision: 0, origin, tree: Tree::default(), policy_version: 0, policy_seq: 0 };
        batch::put_head(self.sql, tenant, &head)?;
        Ok(tenant)
    }

    pub fn add_node(&mut self, node: NodeId, lease: Duration) -> Result<()> {
        let sql = "INSERT INTO nodes (id, beat, lease_ms) VALUES ($1, 0, $2)";
        let lease = i64::try_from(lease.as_millis()).map_err(fault)?;
        self.sql.query(sql, &values![node.0, lease]).map(drop)
    }

    /// False if the node has been given up for dead.
    pub fn renew_node(&mut self, node: NodeId) -> Result<bool> {
        let sql = "UPDATE nodes SET beat = beat + 1 WHERE id = $1 RETURNING beat";
        Ok(!self.sql.query(sql, &values![node.0])?.is_empty())
    }

    pub fn nodes(&mut self) -> Result<Vec<Node>> {
        each(self.sql.query("SELECT id, beat, lease_ms FROM nodes", &[]), |row| {
            let (id, beat) = (NodeId(row.take()?), row.take()?);
            Ok(Node { id, beat, lease: Duration::from_millis(row.take()?) })
        })
    }

    /// Removes the node unless it has renewed past `beat`.
    pub fn remove_node(&mut self, node: NodeId, beat: u64) -> Result<()> {
        self.sql
            .query("DELETE FROM nodes WHERE id = $1 AND beat <= $2", &values![node.0, beat])
            .map(drop)
    }

    pub fn stops(&mut self) -> Result<Vec<FleetStop>> {
        each(self.sql.query("SELECT id, sealed FROM fleet_stops", &[]), |row| {
            Ok(FleetStop { id: StopId(row.take()?), sealed: row.take()? })
        })
    }

    pub fn add_stop(&mut self, id: StopId, sealed: &[u8]) -> Result<()> {
        let sql =
            "INSERT INTO fleet_stops (id, sealed) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING";
        self.sql.query(sql, &values![id.0, sealed]).map(drop)
    }

    pub fn remove_stop(&mut self, id: StopId) -> Result<()> {
        self.sql.query("DELETE FROM fleet_stops WHERE id = $1", &values![id.0]).map(drop)
    }
}
