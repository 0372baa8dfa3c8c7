//! Adds calls to the ledger of a data folder that is not being served, as the sequencer would.
//!
//! Usage: `bench_fill DATA_FOLDER ENTRIES`. `bench/evidence.py` relies on what the calls are.

use std::{error::Error, fs, path::PathBuf, sync::Arc, time::UNIX_EPOCH};

use ambit_core::{
    Actor, CallId, Digest, Key, Name, Reason, Status, Time,
    admit::{Rows, Unavailable},
    event::{Asked, Attached, Cause, Ended, Event},
};
use ambit_store::{Batch, Cache, Connection, Location, Store, Vault};
use serde_json::json;

const ENTRIES_A_BATCH: u64 = 1000;
const RARE_CALLS: u64 = 25;
const ENTRIES_A_SUBJECT: u64 = 40;

struct Caller {
    usual: Asked,
    entries: u64,
    needle: Key,
    rare_calls: u64,
}

impl Caller {
    /// Agents use the tools of their own parity, and are denied only the tool with their own number.
    fn call(&mut self, batch: &mut Batch<'_>) -> Result<(), Unavailable> {
        let seq = batch.next_seq();
        let agent = rand::random_range(0..20);
        let tool = rand::random_range(0..5) * 2 + agent % 2;
        let is_rare =
            seq * RARE_CALLS / self.entries >= self.rare_calls && self.rare_calls < RARE_CALLS;
        let subject = Key(rand::random_range(0..=self.entries / ENTRIES_A_SUBJECT).into());
        let (agent_name, subject): (Name, _) = if is_rare {
            ("rare".into(), self.needle)
        } else {
            (format!("agent{agent}").into(), subject)
        };
        self.rare_calls += u64::from(is_rare);

        let (call, is_denied) = (CallId::new(seq, rand::random()), agent == tool && !is_rare);
        let mut asked = Asked {
            call,
            by: Actor::Agent(agent_name),
            subject: Some(subject),
            ..self.usual.clone()
        };
        (asked.target.tool, asked.digest) =
            (Some(format!("tool{tool}").into()), Digest(rand::random()));
        if is_denied {
            (asked.status, asked.cause) = (Status::Denied, Reason::Rule.into());
        }
        batch.append(&Event::Asked(Arc::new(asked)), Attached::default())?;
        if is_denied {
            return Ok(());
        }
        let ended = Ended::new(call, Status::Completed, Cause::default());
        batch.append(
            &Event::Ended(Ended { result: Some(Digest(rand::random())), ..ended }),
            Attached::default(),
        )
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (folder, entries) =
        arguments.next().zip(arguments.next()).ok_or("give a folder and a size")?;
    let (folder, entries) = (PathBuf::from(folder), entries.parse()?);
    let store = Store::open(&Location::Sqlite(folder.join("ambit.db")))?;
    let (tenant, name) =
        store.fleet(|fleet| fleet.tenants())?.pop().ok_or("serve it once first")?;
    let vault = Vault::new(&fs::read_to_string(folder.join("keys"))?.parse()?, &name)?;
    let usual = serde_json::from_value(json!({
        "call": "call_0_0", "by": "host", "via": "token_5d1c0b7a9e3f2468", "version": "1",
        "upstream": "bench", "tier": "read", "level": "act", "policy": 1, "status": "running",
        "digest": Digest([0; 32]), "node": "node_3f2a9c1b7e55",
    }))?;
    let needle = vault.key("subject", &[br#""needle""#]);
    let mut caller = Caller { usual, entries, needle, rare_calls: 0 };
    let (mut connection, mut cache, mut size) = (Connection::default(), Cache::new(tenant), 0);
    let now = || Time(UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64);
    while size < entries {
        let end = entries.min(size + ENTRIES_A_BATCH);
        let written = store.write(&mut connection, &mut cache, now, |batch| {
            while batch.next_seq() < end {
                caller.call(batch)?;
            }
            Ok(batch.next_seq())
        });
        size = written?.0;
    }
    Ok(())
}
