//! All that these tests know of the database: how to get one, read it raw and break it.

use std::fs;

use ambit_testkit::Ambit;

pub fn prepare(policy: &str) -> Ambit {
    let mut ambit = Ambit::prepare(env!("CARGO_BIN_EXE_ambit"), policy);
    // Past a limit on file size a write then fails, as on a full disk, and ends no process.
    ambit.launcher = ["sh", "-c", r#"trap '' XFSZ; exec "$@""#, "sh"].map(String::from).into();
    ambit
}

/// Every byte that the server has stored.
pub fn contents(ambit: &Ambit) -> Vec<u8> {
    let files = fs::read_dir(ambit.path("data")).unwrap();
    files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()).collect()
}

pub fn delete(ambit: &Ambit) {
    fs::remove_file(ambit.path(DATABASE)).unwrap();
}

const DATABASE: &str = "data/ambit.db";

/// The store recovers when this is dropped.
pub type Fault = Box<dyn std::any::Any>;

/// Writes wait for a lock that never comes.
pub fn stall(ambit: &Ambit) -> Fault {
    let other = rusqlite::Connection::open(ambit.path(DATABASE)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    Box::new(other)
}

/// Writes fail at once.
#[cfg(target_os = "linux")]
pub fn fill(ambit: &Ambit) -> Fault {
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
pub use stall as fill;
