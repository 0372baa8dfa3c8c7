//! All that these tests know of the database: how to get one, read it raw and break it.

use std::{fs, sync::Arc};

use ambit_testkit::{Ambit, Database};

pub fn prepare(policy: &str) -> Ambit {
    let mut ambit = Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), policy);
    // Past a limit on file size a write then fails, as on a full disk, and ends no process.
    ambit.launcher = ["sh", "-c", r#"trap '' XFSZ; exec "$@""#, "sh"].map(String::from).into();
    ambit
}

/// Every byte that the server has stored.
pub fn contents(ambit: &Ambit) -> Vec<u8> {
    let files = fs::read_dir(ambit.path("data")).unwrap();
    let dump = ambit.database.iter().flat_map(|database| database.dump().into_bytes());
    files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()).chain(dump).collect()
}

pub fn delete(ambit: &Ambit) {
    match &ambit.database {
        Some(database) => drop(database.sql("DROP TABLE entries")),
        None => fs::remove_file(ambit.path(DATABASE)).unwrap(),
    }
}

const DATABASE: &str = "data/ambit.db";

/// The store recovers when this is dropped.
pub type Fault = Box<dyn std::any::Any>;

/// Writes wait for a lock that never comes.
pub fn stall(ambit: &Ambit) -> Fault {
    if let Some(database) = &ambit.database {
        return Box::new(database.begin("LOCK TABLE heads IN EXCLUSIVE MODE"));
    }
    let other = rusqlite::Connection::open(ambit.path(DATABASE)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    Box::new(other)
}

/// Writes fail at once.
pub fn fill(ambit: &Ambit) -> Fault {
    struct Restore(Arc<Database>, String);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.sql(&format!("GRANT {} TO {}", ADDING_ROWS, self.1));
        }
    }

    const ADDING_ROWS: &str = "INSERT ON ALL TABLES IN SCHEMA ambit";
    let Some(database) = &ambit.database else { return fill_disk(ambit) };
    let role = format!("ambit_{}", database.name());
    database.sql(&format!("REVOKE {ADDING_ROWS} FROM {role}"));
    Box::new(Restore(Arc::clone(database), role))
}

#[cfg(target_os = "linux")]
fn fill_disk(ambit: &Ambit) -> Fault {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    struct Restore(Option<Pid>, Rlimit);

    impl Drop for Restore {
        fn drop(&mut self) {
            prlimit(self.0, Resource::Fsize, self.1).ok();
        }
    }

    let server = Pid::from_raw(ambit.pid().cast_signed());
    let nothing = Rlimit { current: Some(0), ..getrlimit(Resource::Fsize) };
    Box::new(Restore(server, prlimit(server, Resource::Fsize, nothing).unwrap()))
}

#[cfg(not(target_os = "linux"))]
use stall as fill_disk;
