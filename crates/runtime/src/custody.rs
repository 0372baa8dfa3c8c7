//! What the keeper of the data folder does to the store as a whole: back it up, restore it, move
//! it and rotate its keys. Everything here blocks.

use std::{fs, path::Path};

use ambit_core::{
    Actor, CallId, Name, Status, StopId, Time, Via,
    admit::{self, Halt, Order, Principal, Rows, Step},
    event::{Attached, Event},
    stop::{ScopeType, Stop, StopKind},
};
use ambit_store::{
    Batch, Cache, Connection, Head, Keyring, Location, Standing, Store, TenantId, Unavailable,
    Vault,
};
use serde::Serialize;

use crate::{
    DataFolder, Error, Result, changes::new_origin, folder, opening::open_with, stops::Latched,
};

const RESTORE_REASON: &str =
    "The store was restored from a backup. Whatever happened after the backup is not in it.";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LedgerSize {
    pub tenant: Name,
    pub entries: u64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Restored {
    /// The fleet stop that is now in force.
    pub stop_id: StopId,
    pub tenants: Vec<RestoredTenant>,
    /// Where the SQLite store that was in the folder has been put.
    pub set_aside: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RestoredTenant {
    pub tenant: Name,
    pub origin: String,
    pub entries_kept: u64,
    /// The time of the backup's last entry. Everything later is lost.
    pub lost_after: Option<Time>,
    /// Known only if the replaced store could still be read.
    pub entries_lost: Option<u64>,
    pub tokens_revoked: usize,
    pub unknown_calls: Vec<CallId>,
}

impl DataFolder {
    /// Writes the store to one file, also while it is served. The keys are not in it.
    pub fn backup(&self, database: Option<&str>, file: &Path) -> Result<Vec<LedgerSize>> {
        if file.exists() {
            return Err(Error::invalid(format!(
                "{} exists, and is not overwritten",
                file.display()
            )));
        }
        let (store, keys) = self.open(database)?;
        let all = tenants(&store)?;
        if all.is_empty() {
            return Err(Error::invalid("that store holds no tenant, so it is not the one in use"));
        }
        for (id, name) in all {
            let vault = Vault::new(&keys, &name).map_err(Error::setup)?;
            step(&store, id, |batch| {
                batch.append(&Event::BackedUp {}, Attached::default())?;
                Ok(batch.checkpoint(vault.signing_key())?)
            })?;
        }
        drafted(file, |draft| {
            store
                .copy_into(draft)
                .and_then(|()| draft.fleet(|fleet| fleet.set_standing(Standing::Backup)))
                .map_err(Error::setup)?;
            sizes(draft)
        })
    }

    /// Replaces this folder's store, or fills an empty database, from a backup.
    pub fn restore(&self, database: Option<&str>, file: &Path) -> Result<Restored> {
        let _no_server = self.hold(false)?;
        let keys = self.keys()?.ok_or_else(|| {
            Error::setup("restoring needs the keys that the backup was made with: put the file `keys` in the data folder")
        })?;
        let (work, replaced) = (self.file("restoring.db"), self.replaced_sizes(database));
        remove_sqlite(&work);
        // Made safe while it is still a draft, so that no crash leaves a plain rollback to be served.
        let prepared = copy_private(file, &work).and_then(|()| make_safe(&work, &keys, &replaced));
        let installed = prepared.and_then(|restored| match database {
            Some(_) => {
                let target = open_with(&self.location(database, &keys), &keys)?;
                Store::open(&Location::Sqlite(work.clone()))
                    .and_then(|draft| draft.copy_into(&target))
                    .map_err(Error::setup)?;
                Ok(restored)
            }
            None => Ok(Restored { set_aside: self.install(&work)?, ..restored }),
        });
        remove_sqlite(&work);
        installed
    }

    /// Moves this folder's SQLite store into an empty PostgreSQL database, ledgers and all.
    pub fn move_to(&self, url: &str) -> Result<Vec<LedgerSize>> {
        let (_no_server, keys) = (self.hold(false)?, self.existing_keys()?);
        self.prepare_database()?;
        let source = open_with(&self.location(None, &keys), &keys)?;
        let target = open_with(&self.location(Some(url), &keys), &keys)?;
        let mark =
            |standing| source.fleet(|fleet| fleet.set_standing(standing)).map_err(Error::setup);
        // The target may have been served since, so it is known by its ledgers' origins.
        let arrived = || {
            let (there, here) = (heads(&target)?, heads(&source)?);
            let is_continued = |old: &Head| {
                there
                    .iter()
                    .any(|(_, new)| new.origin == old.origin && new.tree.size() >= old.tree.size())
            };
            Ok::<_, Error>(here.iter().all(|(_, head)| is_continued(head)))
        };
        match source.fleet(|fleet| fleet.standing()).map_err(Error::setup)? {
            Standing::Moving if arrived()? => {}
            Standing::Live | Standing::Moving if !tenants(&target)?.is_empty() => {
                return Err(Error::setup(
                    "the target already holds a store; use an empty database",
                ));
            }
            Standing::Live | Standing::Moving => {
                // Two live copies of one ledger would sign histories that contradict each other.
                mark(Standing::Moving)?;
                if let Err(cause) = source.copy_into(&target)
                    && !arrived()?
                {
                    return mark(Standing::Live).and(Err(Error::setup(cause)));
                }
            }
            Standing::Moved => return Err(Error::setup("this store has been moved already")),
            Standing::Backup => {
                return Err(Error::setup("this store is a backup; use `ambit restore`"));
            }
        }
        mark(Standing::Moved)?;
        sizes(&target)
    }

    /// Adds a key generation, which nodes seal and sign with from their next start. Gives its number.
    pub fn rotate_keys(&self) -> Result<usize> {
        let mut keys = self.existing_keys()?;
        keys.rotate();
        self.write_keys(&keys)?;
        Ok(keys.generations())
    }

    fn replaced_sizes(&self, database: Option<&str>) -> Vec<LedgerSize> {
        let opened = (database.is_none() && self.database().exists())
            .then(|| Store::open(&Location::Sqlite(self.database())));
        opened.and_then(|store| sizes(&store.ok()?).ok()).unwrap_or_default()
    }

    /// The store that was there is kept, since it may hold the only record of what was lost.
    fn install(&self, prepared: &Path) -> Result<Option<String>> {
        let aside = self.file(&format!("replaced-{}.db", crate::now().0));
        is_whole(prepared).map_err(Error::setup)?;
        let had_store = self.database().exists();
        for suffix in SQLITE_SUFFIXES {
            let old = suffixed(&self.database(), suffix);
            if old.exists() {
                fs::rename(old, suffixed(&aside, suffix)).map_err(Error::setup)?;
            }
        }
        folder::rename_durably(prepared, &self.database()).map_err(Error::setup)?;
        Ok(had_store.then(|| aside.display().to_string()))
    }
}

fn make_safe(file: &Path, keys: &Keyring, replaced: &[LedgerSize]) -> Result<Restored> {
    let store = open_with(&Location::Sqlite(file.into()), keys)?;
    store.check_files().map_err(Error::setup)?;
    let all = tenants(&store)?;
    if all.is_empty() {
        return Err(Error::invalid("that file holds no tenant, so it is not a backup"));
    }
    let stop = Stop {
        stop: StopId(rand::random::<u64>() >> 16),
        scope_type: ScopeType::Fleet,
        scope_ref: None,
        stop_kind: StopKind::Fleet,
    };
    let made = Latched {
        stop,
        by: Actor::Host,
        via: Via::Host,
        tenant: None,
        at: crate::now(),
        reason: RESTORE_REASON.into(),
    };
    let sealed = made.sealed(&folder::fleet_vault(keys)?)?;
    let kept = store.fleet(|fleet| {
        fleet.add_stop(made.stop.stop, &sealed).and_then(|()| fleet.set_standing(Standing::Live))
    });
    kept.map_err(Error::setup)?;
    let restore = |(id, tenant): (TenantId, Name)| {
        let reason = Vault::new(keys, &tenant)
            .and_then(|vault| vault.seal(&[RESTORE_REASON.as_bytes()]))
            .map_err(Error::setup)?;
        let (origin, lost_until) =
            (new_origin(&tenant), replaced.iter().find(|size| size.tenant == tenant));
        step(&store, id, |batch| {
            let entries_kept = batch.next_seq();
            let lost_after =
                batch.reader().entry(entries_kept.saturating_sub(1))?.map(|entry| entry.at);
            let mut unfinished = Vec::new();
            for status in Status::ALL.iter().filter(|status| status.is_pending()) {
                unfinished.extend(
                    batch
                        .reader()
                        .open_calls(*status, 0, u32::MAX.into())?
                        .iter()
                        .map(|open| open.seq),
                );
            }
            let principal =
                Principal { actor: Actor::Host, via: Via::Host, policy: batch.policy_version() };
            let earlier_origin = batch.replace_origin(origin.clone());
            batch.append(
                &Event::Restored { origin: origin.clone(), earlier_origin },
                Attached::default(),
            )?;
            admit::stop(
                batch,
                made.stop.clone(),
                Order { principal: principal.clone(), from: None, reason },
            )?;
            let tokens_revoked = admit::revoke_all_tokens(batch, &principal)?;
            let unknown =
                unfinished.into_iter().filter_map(|seq| admit::forget(batch, seq).transpose());
            let unknown_calls = unknown.collect::<Step<_>>()?;
            // A plan's calls may have run since the backup, and must not be approved a second time.
            for plan in batch.reader().open_plans()? {
                admit::plan::abandon(batch, plan, ambit_core::StopReason::DeploymentUnsupported)?;
            }
            for session in batch.reader().task_sessions_due(ambit_core::Time(i64::MAX))? {
                admit::revoke_session(batch, session)?;
            }
            let entries_lost = lost_until.map(|size| size.entries.saturating_sub(entries_kept));
            Ok(RestoredTenant {
                tenant,
                origin,
                entries_kept,
                lost_after,
                entries_lost,
                tokens_revoked,
                unknown_calls,
            })
        })
    };
    Ok(Restored {
        stop_id: made.stop.stop,
        tenants: all.into_iter().map(restore).collect::<Result<_>>()?,
        set_aside: None,
    })
}

/// Commits one step, with no sequencer.
fn step<T>(
    store: &Store,
    tenant: TenantId,
    step: impl FnOnce(&mut Batch<'_>) -> Step<T>,
) -> Result<T> {
    let written =
        store.write(&mut Connection::default(), &mut Cache::new(tenant), crate::now, |batch| {
            step(batch).map_err(|halt| match halt {
                Halt::Fault(fault) => fault,
                Halt::Refused(refusal) => Unavailable(refusal.to_string()),
            })
        });
    written.map(|(outcome, _)| outcome).map_err(Error::setup)
}

fn tenants(store: &Store) -> Result<Vec<(TenantId, Name)>> {
    store.fleet(|fleet| fleet.tenants()).map_err(Error::setup)
}

fn heads(store: &Store) -> Result<Vec<(Name, Head)>> {
    let head = |(id, name)| {
        let head = store.read(id, |rows| rows.head()).map_err(Error::setup)?;
        Ok((name, head.ok_or_else(|| Error::setup("a tenant's ledger head is missing"))?))
    };
    tenants(store)?.into_iter().map(head).collect()
}

fn sizes(store: &Store) -> Result<Vec<LedgerSize>> {
    Ok(heads(store)?
        .into_iter()
        .map(|(tenant, head)| LedgerSize { tenant, entries: head.tree.size() })
        .collect())
}

/// Fills a new SQLite store, which gets its name only when it is whole.
fn drafted<T>(file: &Path, fill: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    let draft = suffixed(file, &format!(".{}.partial", std::process::id()));
    let in_file = |cause: std::io::Error| Error::setup(format!("{}: {cause}", file.display()));
    folder::private(&draft).map_err(in_file)?;
    let filled = Store::open(&Location::Sqlite(draft.clone()))
        .map_err(Error::setup)
        .and_then(|store| fill(&store));
    let named = filled.and_then(|outcome| {
        is_whole(&draft)
            .and_then(|()| folder::rename_durably(&draft, file))
            .map(|()| outcome)
            .map_err(in_file)
    });
    remove_sqlite(&draft);
    named
}

/// Closing the last connection folds the log into the file, unless the disk is full.
fn is_whole(file: &Path) -> std::io::Result<()> {
    let has_log = suffixed(file, "-wal").metadata().is_ok_and(|log| log.len() > 0);
    if has_log {
        Err(std::io::Error::other("part of it is still in its -wal file"))
    } else {
        Ok(())
    }
}

fn copy_private(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        is_whole(from)
            .and_then(|()| std::io::copy(&mut fs::File::open(from)?, &mut folder::private(to)?))
    };
    copy().map(drop).map_err(|cause| Error::setup(format!("{}: {cause}", from.display())))
}

const SQLITE_SUFFIXES: [&str; 3] = ["-wal", "-shm", ""];

fn suffixed(path: &Path, suffix: &str) -> std::path::PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn remove_sqlite(path: &Path) {
    SQLITE_SUFFIXES.iter().for_each(|suffix| drop(fs::remove_file(suffixed(path, suffix))));
}
