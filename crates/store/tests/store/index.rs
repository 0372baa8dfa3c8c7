//! The index, against a plain pass over what was written.

use std::ops::Range;

use ambit_core::{
    Key, Span, Time,
    admit::Rows,
    event::{Attached, Event},
};
use ambit_ledger::proof;
use ambit_store::{Cache, Connection, Facet, Part, Prover, Query, Store, TenantId, Vault};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::place::{NOW, Place, Writer, append, lines, tenant};

on_both!(search_proofs_and_counts_agree_with_a_plain_pass_however_far_the_index_has_got);

/// What a search should know of an entry, which an ending does not itself say.
#[derive(Clone, Copy)]
struct Known {
    agent: u64,
    tool: u64,
    subject: u64,
    status: &'static str,
}

/// Calls whose endings come a little later, one every ten seconds.
fn write_calls(
    store: &Store,
    acme: TenantId,
    known: &mut Vec<Known>,
    more: usize,
    dice: &mut StdRng,
) {
    let (mut connection, mut cache, mut open) = (Connection::default(), Cache::new(acme), vec![]);
    let end = known.len() + more;
    while known.len() < end {
        let now = Time(NOW.0 + known.len() as i64 * 10_000);
        let written = store.write(&mut connection, &mut cache, || now, |batch| {
            for _ in 0..500.min(end - known.len()) {
                let (entry, it) = if open.len() > dice.random_range(0..8) {
                    let call: usize = open.remove(0);
                    let status = if dice.random_ratio(1, 300) { "failed" } else { "completed" };
                    let id = format!("call_{call}_000000000001");
                    (json!({"kind": "call.ended", "call": id, "status": status}), Known { status, ..known[call] })
                } else {
                    let [agent, tool, subject] = [4, 6, 2000].map(|n| dice.random_range(0..n));
                    let status = if agent == tool { "denied" } else { "running" };
                    open.extend((status == "running").then_some(known.len()));
                    let asked = json!({
                        "kind": "call.asked", "call": format!("call_{}_000000000001", known.len()),
                        "by": format!("agent:a{agent}"), "via": "host", "tool": format!("task_{tool}"),
                        "subject": Key(subject.into()), "level": "act", "policy": 1, "status": status,
                        "digest": "00".repeat(32),
                    });
                    (asked, Known { agent, tool, subject, status })
                };
                batch.append(&serde_json::from_value::<Event>(entry).unwrap(), Attached::default())?;
                known.push(it);
            }
            Ok(())
        });
        written.unwrap();
    }
}

fn check_searches(store: &Store, acme: TenantId, known: &[Known], dice: &mut StdRng) {
    let (size, mut hits) = (known.len() as u64, 0);
    for round in 0..32 {
        let like = known[dice.random_range(0..known.len())];
        let given = |bit: u32| round >> bit & 1 == 1;
        let status = ["failed", "denied", "completed"][dice.random_range(0..3)];
        let query = (Query::default()
            .with(Facet::Agent, given(0).then(|| format!("a{}", like.agent))))
        .with(Facet::Tool, given(1).then(|| format!("task_{}", like.tool)))
        .with(Facet::Status, given(2).then_some(status))
        .with(Facet::Subject, given(3).then_some(Key(like.subject.into())));
        let start = dice.random_range(0..size);
        let within: Range<u64> =
            if given(4) { start..dice.random_range(start..=size) } else { 0..size };
        let fits = |seq: &u64| {
            let it = known[*seq as usize];
            let same = [
                it.agent == like.agent,
                it.tool == like.tool,
                it.status == status,
                it.subject == like.subject,
            ];
            (0..).zip(same).all(|(bit, is_same)| is_same || !given(bit))
        };
        let wanted: Vec<_> = within.clone().rev().filter(fits).collect();
        let (mut found, mut next) = (Vec::new(), Some(within.end));
        while let Some(end) = next {
            let limit = wanted.len() / 3 + 1;
            let page =
                store.read(acme, |rows| rows.find(&query, within.start..end, limit)).unwrap();
            found.extend(page.entries);
            next = page.next;
        }
        assert!(
            found == wanted,
            "round {round} in {within:?}: {} for {}",
            found.len(),
            wanted.len()
        );
        hits += usize::from(!found.is_empty());
    }
    assert!(hits > 10);
}

fn search_proofs_and_counts_agree_with_a_plain_pass_however_far_the_index_has_got(place: Place) {
    let (store, mut dice, mut known) = (place.open(), StdRng::seed_from_u64(8), Vec::new());
    let [_, acme] = ["other", "acme"].map(|name| tenant(&store, name));
    for (more, is_indexed) in [(300, false), (700, true), (150, false), (33_000, true)] {
        write_calls(&store, acme, &mut known, more, &mut dice);
        while let Some(part) =
            store.read(acme, |it| it.next_index_part()).unwrap().filter(|_| is_indexed)
        {
            // As two nodes would.
            for _ in 0..2 {
                Writer::new(&store, acme).write(|batch| batch.extend_index(&part)).unwrap();
            }
        }
        check_searches(&store, acme, &known, &mut dice);

        let (all, size) = (lines(&store, acme), known.len() as u64);
        let leaves: Vec<_> =
            all.iter().map(|(_, line)| proof::leaf_hash(line.as_bytes())).collect();
        let read = store.read(acme, |rows| {
            let (head, mut prover) =
                ((size, rows.head()?.unwrap().tree.root()), Prover::new(rows, size)?);
            for (seq, line) in all.iter().step_by(all.len() / 7).chain(all.last()) {
                assert!(proof::is_included(
                    line.as_bytes(),
                    *seq,
                    head,
                    &prover.inclusion(rows, *seq)?
                ));
                let earlier = (seq + 1, proof::root_of(&leaves[..=*seq as usize]));
                assert!(proof::is_consistent(earlier, head, &prover.consistency(rows, seq + 1)?));
            }
            let last = Time(NOW.0 + size as i64 * 10_000);
            for (step, count) in
                [(Span::minutes(30), 400), (Span::hours(1), 200), (Span::days(2), 5)]
            {
                let tallies = rows.tallies(last, step, count)?;
                let denied = tallies.iter().filter_map(|(_, tally)| tally.outcomes.get("denied"));
                assert_eq!(
                    denied.sum::<u64>() as usize,
                    known.iter().filter(|it| it.status == "denied").count()
                );
                let busiest = tallies.iter().max_by_key(|(_, tally)| tally.entries).unwrap();
                let [from, to] = [busiest.0, busiest.0 + step]
                    .map(|at| rows.first_entry_since(at, 0, size).unwrap());
                assert_eq!(busiest.1.entries, to - from, "by {step}");
            }
            Ok(())
        });
        read.unwrap();
    }
}

/// Erasing in turns moves the remaining items between pages, which must leave no copies either.
#[test]
fn an_erased_item_is_in_none_of_the_files() {
    let place = Place::sqlite();
    let (store, mut dice) = (place.open(), StdRng::seed_from_u64(8));
    let Place::Sqlite(folder) = &place else { unreachable!() };
    let (acme, vault) =
        (tenant(&store, "acme"), Vault::new(&ambit_store::Keyring::generate(), "acme").unwrap());
    let size =
        |dice: &mut StdRng| if dice.random_ratio(1, 20) { 9000 } else { dice.random_range(1..900) };
    let items: Vec<_> =
        (0..1500).map(|_| vault.seal(&[&vec![0; size(&mut dice)]]).unwrap().bytes).collect();
    let mut writer = Writer::new(&store, acme);
    for some in items.chunks(50) {
        writer.write(|batch| some.iter().try_for_each(|item| append(batch, item))).unwrap();
    }
    let turns: Vec<u8> = items.iter().map(|_| dice.random_range(0..5)).collect();
    for turn in 0..5 {
        let entries: Vec<_> =
            (0..).zip(&turns).filter(|(_, it)| **it == turn).map(|(seq, _)| seq).collect();
        assert_eq!(writer.write(|batch| batch.erase(&entries)).unwrap().0, entries.len() as u64);
        assert!(store.scrub_files().unwrap());
        let files = std::fs::read_dir(folder.path()).unwrap();
        let bytes: Vec<_> =
            files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
        let mut pieces: Vec<_> =
            bytes.array_windows().map(|it| u64::from_le_bytes(*it)).filter(|it| *it != 0).collect();
        pieces.sort_unstable();
        for (seq, (item, its_turn)) in (0..).zip(items.iter().zip(&turns)) {
            // The nonce, from which its key is derived, and its end.
            let is_there = [2, item.len() - 8].map(|at| {
                pieces
                    .binary_search(&u64::from_le_bytes(*item[at..].first_chunk().unwrap()))
                    .is_ok()
            });
            assert_eq!(
                is_there.contains(&true),
                *its_turn > turn,
                "item {seq} after turn {turn}: {is_there:?}"
            );
        }
        let read = store.read(acme, |rows| {
            Ok((
                rows.sealed(entries[0], Part::Content)?,
                rows.is_erased(entries[0], Part::Content)?,
            ))
        });
        assert_eq!(read.unwrap(), (None, true));
    }
}
