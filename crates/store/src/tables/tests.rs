//! What every table must have. These read the databases' own catalogues, so a new table is covered.

use std::collections::{BTreeMap, BTreeSet};

use ambit_testkit::Database;

use super::ALL;
use crate::{
    Location, Store,
    sql::{Access, Kind, Row, Sql, Value, each},
};

/// Only these may lack a tenant. They hold nothing of a tenant's but its name.
const FLEET_TABLES: [&str; 5] = ["fleet_stops", "migrations", "nodes", "settings", "tenants"];

/// Each table's columns in order, with their types and whether they are required.
type Schema = BTreeMap<String, Vec<(String, String, bool)>>;

fn postgres(database: &Database) -> Store {
    Store::open(&Location::Postgres { url: database.url(), role_password: "own".into() }).unwrap()
}

fn schema(store: &Store, query: &str) -> Schema {
    let read = |row: &mut Row| Ok((row.take()?, (row.take()?, row.take()?, row.take()?)));
    let mut schema = Schema::new();
    for (table, column) in store.fleet(|fleet| each(fleet.sql.query(query, &[]), read)).unwrap() {
        schema.entry(table).or_default().push(column);
    }
    schema
}

fn sqlite_schema() -> Schema {
    let folder = tempfile::tempdir().unwrap();
    let query = "SELECT t.name, c.name, c.type, c.\"notnull\" OR c.pk FROM sqlite_schema t, \
                 pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY c.cid";
    schema(&Store::open(&Location::Sqlite(folder.path().join("db"))).unwrap(), query)
}

#[test]
fn every_tenant_table_and_column_is_listed_and_so_is_backed_up() {
    let mut made = sqlite_schema();
    made.retain(|table, _| !FLEET_TABLES.contains(&table.as_str()));
    let listed: BTreeSet<_> = ALL.iter().map(|table| table.name).collect();
    assert_eq!(listed, made.keys().map(String::as_str).collect());
    for table in ALL {
        let listed = table.columns.iter().map(|(name, kind)| match kind {
            Kind::Int => (*name, "INTEGER"),
            Kind::Text => (*name, "TEXT"),
            Kind::Blob => (*name, "BLOB"),
        });
        let made = made[table.name].iter().map(|(name, kind, _)| (&**name, &**kind));
        assert_eq!(listed.collect::<Vec<_>>(), made.collect::<Vec<_>>(), "{}", table.name);
    }
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn both_databases_have_the_same_tables_and_columns() {
    let query = "SELECT table_name::text, column_name::text, \
                 CASE data_type WHEN 'bigint' THEN 'INTEGER' WHEN 'bytea' THEN 'BLOB' ELSE upper(data_type) END, \
                 (is_nullable = 'NO')::int::bigint FROM information_schema.columns \
                 WHERE table_schema = 'ambit' AND table_name <> 'migrations' ORDER BY ordinal_position";
    assert_eq!(schema(&postgres(&Database::fresh()), query), sqlite_schema());
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn every_table_but_the_fleets_has_the_one_forced_policy() {
    let database = Database::fresh();
    postgres(&database);
    // Policies add up, so a second one would be a way around the first.
    let exposed = "SELECT relname FROM pg_class c WHERE relnamespace = 'ambit'::regnamespace \
                   AND relkind NOT IN ('i', 'I', 'S') AND NOT (relrowsecurity AND relforcerowsecurity \
                   AND ARRAY(SELECT (cmd, roles, qual, with_check)::text FROM pg_policies WHERE tablename = relname) \
                   = ARRAY(SELECT (cmd, roles, qual, with_check)::text FROM pg_policies WHERE tablename = 'heads')) \
                   ORDER BY 1";
    assert_eq!(database.sql(exposed), FLEET_TABLES.join("\n"));
    database.sql("CREATE TABLE unguarded (tenant BIGINT)");
    assert!(database.sql(exposed).ends_with("unguarded"));
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn a_query_without_its_tenant_filter_still_meets_only_one_tenants_rows() {
    let database = Database::fresh();
    let store = postgres(&database);
    let tenants = [super::TenantId(1), super::TenantId(2)];
    let row = |table: &crate::sql::Table, tenant: super::TenantId| -> Vec<Value<'_>> {
        let value = |(_, kind): &(_, Kind)| match kind {
            Kind::Int => tenant.into(),
            Kind::Text => "text".into(),
            Kind::Blob => vec![1].into(),
        };
        table.columns.iter().map(value).collect()
    };
    let [first, second] = tenants;
    for table in ALL {
        let put = |sql: &mut dyn Sql, owner| sql.put(table, &row(table, owner));
        let foreign = store.pooled(Access::Write(first), |sql| put(sql, second)).unwrap_err();
        assert!(foreign.0.contains("row-level security"), "{foreign}");
        for tenant in tenants {
            store.pooled(Access::Write(tenant), |sql| put(sql, tenant)).unwrap();
        }
        let met = |access, query: String| -> Vec<i64> {
            store.pooled(access, |sql| each(sql.query(&query, &[]), Row::take)).unwrap()
        };
        let all = || format!("SELECT tenant FROM {}", table.name);
        assert_eq!(met(Access::Read(first), all()), [1], "{}", table.name);
        assert_eq!(met(Access::Read(second), all()), [2], "{}", table.name);
        // On the same connection, which must not remember its last tenant.
        assert_eq!(met(Access::Fleet, all()), [0; 0], "{}", table.name);
        let delete = format!("DELETE FROM {} RETURNING tenant", table.name);
        assert_eq!(met(Access::Write(first), delete), [1], "{}", table.name);
    }
}
