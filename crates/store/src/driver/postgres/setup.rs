//! Getting a database ready: a role that row-level security binds, a schema, and the migrations.

use super::{Endpoint, Postgres};
use crate::{
    Result, fault,
    sql::{Access, Row, Sql, first, values},
};

const MIGRATIONS: &[&str] = &[include_str!("../../../migrations/postgres/0001.sql")];
const OLDEST_SERVER: i64 = 150_000;
/// Puts nodes that start together in a line. The number is "ambit" in ASCII.
const TAKE_TURN: &str = "SELECT pg_advisory_xact_lock(418413963636)";

fn one<T: crate::sql::FromValue>(connection: &mut Postgres, sql: &str) -> Result<T> {
    first(connection.query(sql, &[]), Row::take)?
        .ok_or_else(|| fault("the database gave no answer"))
}

pub(super) fn is_exempt(connection: &mut Postgres) -> Result<bool> {
    let sql = "SELECT count(*) FROM pg_roles WHERE rolname IN (current_user, session_user) AND (rolsuper OR rolbypassrls)";
    one(connection, sql)
}

/// The endpoint to serve through. Given a user that row-level security would not bind, it makes a
/// role that it does bind, and signs in as that.
pub(super) fn restricted(given: Endpoint, password: &str) -> Result<Endpoint> {
    let mut admin = Postgres::connect(&given)?;
    if one::<i64>(&mut admin, "SELECT current_setting('server_version_num')::bigint")?
        < OLDEST_SERVER
    {
        return Err(fault("Ambit needs PostgreSQL 15 or later"));
    }
    if !is_exempt(&mut admin)? {
        return Ok(given);
    }
    let database: String = one(&mut admin, "SELECT current_database()::text")?;
    let role: String = one(&mut admin, "SELECT ('ambit_' || current_database())::name::text")?;
    let mut own = given;
    own.config.user(&role).password(password).dbname(&database);
    let made = make_role(&mut admin, &role, password).and_then(|()| Postgres::connect(&own));
    made.map(|_| own).map_err(|cause| {
        fault(format!(
            "this database user is exempt from row-level security, so Ambit tried its own role `{role}`: {cause}.\n\
             If the store is in use, give this node the same keys as the others. Otherwise run\n  \
             CREATE ROLE ambit LOGIN PASSWORD '…';\n  GRANT CREATE ON DATABASE \"{database}\" TO ambit;\n\
             and put that user in the URL."
        ))
    })
}

fn make_role(admin: &mut Postgres, role: &str, password: &str) -> Result<()> {
    admin.begin(Access::Fleet)?;
    admin.script(TAKE_TURN)?;
    let owner: Option<String> = one(
        admin,
        "SELECT max(pg_get_userbyid(nspowner)::text) FROM pg_namespace WHERE nspname = 'ambit'",
    )?;
    if let Some(owner) = owner.as_ref().filter(|owner| *owner != role) {
        return Err(fault(format!(
            "the schema `ambit` belongs to `{owner}`, so that is the user for the URL"
        )));
    }
    // Once there is a store, a node with other keys must not lock out those that have the right ones.
    if !one::<bool>(admin, "SELECT count(to_regclass('ambit.settings'))")? {
        let exists = !admin
            .query("SELECT 1::bigint FROM pg_roles WHERE rolname::text = $1", &values![role])?
            .is_empty();
        let statements = "SELECT format('%s ROLE %2$I LOGIN PASSWORD %3$L; GRANT CONNECT ON DATABASE %4$I TO %2$I; \
                          CREATE SCHEMA IF NOT EXISTS ambit AUTHORIZATION %2$I', $1::text, $2::text, $3::text, current_database())";
        let verifier = postgres_protocol::password::scram_sha_256(password.as_bytes());
        let params = values![if exists { "ALTER" } else { "CREATE" }, role, verifier];
        let script: Option<String> = first(admin.query(statements, &params), Row::take)?;
        admin.script(&script.unwrap_or_default())?;
    }
    admin.commit()
}

pub(super) fn migrate(connection: &mut Postgres) -> Result<()> {
    connection.begin(Access::Fleet)?;
    connection.script(TAKE_TURN)?;
    if !one::<bool>(connection, "SELECT count(*) FROM pg_namespace WHERE nspname = 'ambit'")? {
        let remedy: String = one(
            connection,
            "SELECT format('CREATE SCHEMA ambit AUTHORIZATION %I;', current_user)",
        )?;
        let refused = |cause| {
            fault(format!("{cause}. As an administrator of this database, run\n  {remedy}"))
        };
        connection.script("CREATE SCHEMA ambit").map_err(refused)?;
    }
    connection.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")?;
    let version = one(connection, "SELECT COALESCE(max(version), 0) FROM migrations")?;
    for (version, migration) in (version + 1..).zip(crate::driver::pending(MIGRATIONS, version)?) {
        connection.script(migration)?;
        connection.query("INSERT INTO migrations VALUES ($1)", &values![version])?;
    }
    connection.commit()
}
