use std::time::Duration;

use ambit_core::{
    Key, NodeId, Span, Time,
    admit::{Claim, Rows},
};
use ambit_store::{Node, Part, Unavailable};

use crate::place::{NOW, Place, Writer, append, lines, tenant};

on_both!(
    racing_writers_lose_no_count_and_leave_no_gap,
    a_failed_batch_leaves_nothing_in_the_store_or_the_cache,
    tenants_keep_equal_keys_apart,
    a_reader_sees_one_instant,
    only_what_has_expired_is_due,
    writers_see_the_repeats_that_others_add_replace_and_remove,
    a_node_that_has_renewed_is_not_removed,
    nodes_that_start_together_make_one_store_and_one_tenant,
    a_newer_store_is_refused,
);

fn racing_writers_lose_no_count_and_leave_no_gap(place: Place) {
    let store = place.open();
    let acme = tenant(&store, "acme");
    let count = || {
        let mut writer = Writer::new(&store, acme);
        for _ in 0..50 {
            let counted = writer.write(|batch| {
                let count = batch.claim(Key(1))?.map_or(0, |claim| claim.call);
                batch.put_claim(Key(1), Some(Claim::lasting(count + 1)));
                append(batch, b"")
            });
            counted.unwrap();
        }
    };
    std::thread::scope(|scope| drop([(); 3].map(|()| scope.spawn(count))));
    let counted = Writer::new(&store, acme).write(|batch| batch.claim(Key(1)));
    assert_eq!(counted.unwrap().0, Some(Claim::lasting(150)));
    assert!(lines(&store, acme).iter().map(|(seq, _)| *seq).eq(0..150));
}

fn a_failed_batch_leaves_nothing_in_the_store_or_the_cache(place: Place) {
    let store = place.open();
    let acme = tenant(&store, "acme");
    let mut writer = Writer::new(&store, acme);
    writer.write(|batch| append(batch, b"kept")).unwrap();
    let failed = writer.write(|batch| {
        append(batch, b"lost")?;
        batch.put_claim(Key(1), Some(Claim::lasting(1)));
        batch.put_memo(Key(1), Some((b"lost", NOW + Span::days(1))))?;
        assert!(batch.reader().memo(Key(1), NOW)?.is_some());
        Err::<(), _>(Unavailable("a step failed".into()))
    });
    assert!(failed.is_err());
    let left = writer.write(|batch| {
        Ok((batch.next_seq(), batch.claim(Key(1))?, batch.reader().memo(Key(1), NOW)?))
    });
    assert_eq!(left.unwrap().0, (1, None, None));
}

fn tenants_keep_equal_keys_apart(place: Place) {
    let store = place.open();
    let tenants = [(tenant(&store, "a"), 1), (tenant(&store, "b"), 2)];
    for (tenant, mark) in tenants {
        let written = Writer::new(&store, tenant).write(|batch| {
            assert_eq!(batch.claim(Key(u128::MAX))?, None);
            batch.put_claim(Key(u128::MAX), Some(Claim::lasting(mark.into())));
            append(batch, &[0, mark, 255])
        });
        written.unwrap();
    }
    for (tenant, mark) in tenants {
        let claim = Writer::new(&store, tenant).write(|batch| batch.claim(Key(u128::MAX)));
        assert_eq!(claim.unwrap().0, Some(Claim::lasting(mark.into())));
        let item = store.read(tenant, |rows| rows.sealed(0, Part::Content)).unwrap();
        assert_eq!((item.unwrap(), lines(&store, tenant).len()), (vec![0, mark, 255], 1));
    }
}

fn a_reader_sees_one_instant(place: Place) {
    let store = place.open();
    let acme = tenant(&store, "acme");
    let seen = store.read(acme, |rows| {
        let size = rows.head()?.unwrap().tree.size();
        Writer::new(&store, acme).write(|batch| append(batch, b""))?;
        Ok((size, rows.lines(0, 9)?.len()))
    });
    assert_eq!((seen.unwrap(), lines(&store, acme).len()), ((0, 0), 1));
}

fn only_what_has_expired_is_due(place: Place) {
    let (store, later) = (place.open(), NOW + Span::days(1));
    let acme = tenant(&store, "acme");
    let written = Writer::new(&store, acme).write(|batch| {
        for (key, expires_at) in [(1, Some(NOW)), (2, Some(later)), (3, None)] {
            batch.put_claim(Key(key), Some(Claim { expires_at, ..Claim::lasting(0) }));
            batch.put_memo(Key(key), expires_at.map(|time| (&b"memo"[..], time)))?;
        }
        batch.drop_expired_memos()
    });
    written.unwrap();
    let due = store.read(acme, |rows| {
        Ok((rows.claims_due(NOW)?, rows.has_memos_due(NOW)?, rows.has_memos_due(later)?))
    });
    assert_eq!(due.unwrap(), (vec![Key(1)], false, true));
}

fn writers_see_the_repeats_that_others_add_replace_and_remove(place: Place) {
    let store = place.open();
    let acme = tenant(&store, "acme");
    let mut writers = [(); 2].map(|()| Writer::new(&store, acme));
    let mut latest = None;
    for (turn, is_kept) in [true, true, false, true, true].into_iter().enumerate() {
        let written = writers[turn % 2].write(|batch| {
            assert_eq!(batch.repeat(Key(1))?, latest);
            let claim = Claim { expires_at: Some(NOW), ..Claim::lasting(batch.next_seq()) };
            latest = is_kept.then_some(claim);
            batch.put_repeat(Key(1), latest)?;
            append(batch, b"")
        });
        written.unwrap();
    }
    let restarted = Writer::new(&store, acme).write(|batch| batch.repeat(Key(1)));
    assert_eq!(restarted.unwrap().0.map(|claim| claim.call), Some(4));
    let due = store.read(acme, |rows| Ok((rows.repeats_due(Time(0))?, rows.repeats_due(NOW)?)));
    assert_eq!(due.unwrap(), (vec![], vec![Key(1)]));
}

fn a_node_that_has_renewed_is_not_removed(place: Place) {
    let (node, lease) = (NodeId(7), Duration::from_secs(10));
    let done = place.open().fleet(|fleet| {
        fleet.add_node(node, lease)?;
        assert!(fleet.renew_node(node)?);
        fleet.remove_node(node, 0)?;
        assert_eq!(fleet.nodes()?, [Node { id: node, beat: 1, lease }]);
        fleet.remove_node(node, 1)?;
        fleet.renew_node(node)
    });
    assert!(!done.unwrap(), "a node that was given up for dead renewed its lease");
}

fn nodes_that_start_together_make_one_store_and_one_tenant(place: Place) {
    if let Place::Sqlite(_) = place {
        // There the data folder's lock lets only one process make the file.
        place.open();
    }
    let start = || tenant(&place.open(), "acme");
    let ids = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(start)).map(|it| it.join()));
    let tenants = place.open().fleet(|fleet| fleet.tenants()).unwrap();
    assert_eq!((ids.map(Result::unwrap), tenants.len()), ([tenants[0].0; 4], 1));
}

fn a_newer_store_is_refused(place: Place) {
    place.open();
    match &place {
        Place::Postgres(database) => drop(database.sql("INSERT INTO migrations VALUES (999)")),
        Place::Sqlite(folder) => {
            let file = rusqlite::Connection::open(folder.path().join("db")).unwrap();
            file.pragma_update(None, "user_version", 999).unwrap();
        }
    }
    let refusal = place.try_open().err().unwrap().0;
    assert!(refusal.contains("format 999") && refusal.contains("upgrade Ambit"), "{refusal}");
}
