//! Whom Ambit signs in to PostgreSQL as, and how securely.

use ambit_store::{Location, Store};
use ambit_testkit::Database;

use crate::place::{Writer, append, open_url, tenant};

const PASSWORD: &str = "hunter2";

#[track_caller]
fn refusal(url: &str) -> String {
    let refusal = open_url(url).err().unwrap_or_else(|| panic!("{url} was accepted")).0;
    assert!(!refusal.contains(PASSWORD), "{refusal}");
    refusal
}

/// Of the connections that stay open: the user, whether it is exempt, and whether TLS is used.
fn serving(database: &Database, url: &str) -> String {
    let store = open_url(url).unwrap();
    tenant(&store, "acme");
    database.sql(
        "SELECT usename, rolsuper OR rolbypassrls, ssl FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) \
         JOIN pg_roles ON rolname = usename WHERE datname = current_database() \
         AND application_name = 'ambit' ORDER BY backend_start DESC LIMIT 1",
    )
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn given_a_superuser_it_serves_as_a_restricted_role_of_its_own() {
    let database = Database::fresh();
    let own = format!("ambit_{}|f|f", database.name());
    assert_eq!(serving(&database, &database.url()), own);

    let other_keys = Location::Postgres { url: database.url(), role_password: "other".into() };
    assert!(Store::open(&other_keys).err().unwrap().0.contains("the same keys"));
    assert_eq!(serving(&database, &database.url()), own, "other keys locked the right ones out");
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn given_bypassrls_and_no_right_to_make_a_role_it_says_what_to_run() {
    let database = Database::fresh();
    let refusal = refusal(&database.user(PASSWORD, "BYPASSRLS"));
    let grant = format!(r#"GRANT CREATE ON DATABASE "{}" TO ambit;"#, database.name());
    assert!(refusal.contains("CREATE ROLE ambit") && refusal.contains(&grant), "{refusal}");
    assert_eq!(database.sql("SELECT count(*) FROM pg_namespace WHERE nspname = 'ambit'"), "0");
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn an_unprivileged_user_is_told_what_to_run_and_that_is_enough() {
    let database = Database::fresh();
    let url = database.user(PASSWORD, "");
    database.sql(refusal(&url).lines().last().unwrap());
    assert_eq!(serving(&database, &url), format!("{}_user|f|f", database.name()));
    assert!(refusal(&database.url()).contains("so that is the user for the URL"));
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn a_role_that_becomes_exempt_gets_no_new_connection() {
    let database = Database::fresh();
    let store = open_url(&database.url()).unwrap();
    let acme = tenant(&store, "acme");
    database.sql(&format!("ALTER ROLE ambit_{} BYPASSRLS", database.name()));
    let refusal = Writer::new(&store, acme).write(|batch| append(batch, b"")).err().unwrap();
    assert!(refusal.0.contains("exempt from row-level security"), "{refusal}");
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn tls_is_verified_and_never_given_up() {
    let mut database = Database::alone();
    let url = database.url();
    assert!(refusal(&format!("{url}?sslmode=require")).contains("TLS"));

    let (right, wrong) = (database.cluster().use_tls(), database.cluster().authority("wrong"));
    let [right, wrong] = [right, wrong].map(|file| format!("{url}?sslrootcert={}", file.display()));
    assert!(serving(&database, &right).ends_with("|f|t"));
    let misnamed = right.replace("127.0.0.1", "localhost") + "&hostaddr=127.0.0.1";
    for url in [wrong, misnamed, format!("{url}?sslmode=require")] {
        assert!(refusal(&url).contains("certificate"), "{url}: {}", refusal(&url));
    }
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn a_question_mark_in_the_password_does_not_turn_tls_off() {
    let database = Database::alone();
    let url = database.user(&format!("a?b&&{PASSWORD}"), "SUPERUSER");
    assert!(refusal(&format!("{url}?sslmode=require")).contains("TLS"));
    open_url(&url).unwrap();
}

#[test]
#[ignore = "needs PostgreSQL: see docs/operating.md"]
fn no_error_quotes_the_password() {
    let database = Database::fresh();
    let (address, name) = (database.address(), database.name());
    for url in [
        format!("postgres://nobody:{PASSWORD}@{address}/{name}"),
        format!("postgres://nobody@{address}/{name}?password={PASSWORD}"),
        format!("postgres://nobody:x?sslmode={PASSWORD}@{address}/{name}"),
        format!("postgres://nobody:x@{address}?{PASSWORD}=@{address}/{name}"),
        format!("postgres://nobody:{PASSWORD}@{address}/{name}?colour=red"),
        format!("mysql://nobody:{PASSWORD}@{address}/{name}"),
    ] {
        refusal(&url);
    }
}
