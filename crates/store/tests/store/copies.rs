use ambit_core::{
    Key, StopId,
    admit::{Claim, Rows},
};
use ambit_store::{Part, Store};

use crate::place::{Place, Writer, append, lines, tenant};

on_both!(a_copy_there_and_back_loses_nothing, a_store_is_never_copied_over_another);

/// More than one page, by count and by size.
const ENTRIES: u64 = 1200;

fn content(seq: u64) -> Vec<u8> {
    vec![seq as u8; if (600..604).contains(&seq) { 6 << 20 } else { 9 }]
}

fn fill(store: &Store, name: &str) {
    let written = Writer::new(store, tenant(store, name)).write(|batch| {
        (0..ENTRIES).try_for_each(|seq| {
            batch.put_claim(Key(u128::from(seq) << 117), Some(Claim::lasting(seq)));
            append(batch, &content(seq))
        })
    });
    written.unwrap();
}

fn a_copy_there_and_back_loses_nothing(place: Place) {
    let (first, last) = (Place::sqlite(), Place::sqlite());
    let (source, between, copy) = (first.open(), place.open(), last.open());
    ["a", "b"].iter().for_each(|name| fill(&source, name));
    source.fleet(|fleet| fleet.add_stop(StopId(3), b"sealed")).unwrap();
    source.copy_into(&between).and_then(|()| between.copy_into(&copy)).unwrap();

    let (tenants, stops) = copy.fleet(|fleet| Ok((fleet.tenants()?, fleet.stops()?))).unwrap();
    assert_eq!((tenants.len(), &*stops[0].sealed), (2, &b"sealed"[..]));
    for (tenant, _) in tenants {
        let tree = |store: &Store| store.read(tenant, |rows| rows.head()).unwrap().unwrap().tree;
        assert_eq!((lines(&copy, tenant), tree(&copy)), (lines(&source, tenant), tree(&source)));
        let compared = Writer::new(&copy, tenant).write(|batch| {
            for seq in 0..ENTRIES {
                assert!(batch.reader().sealed(seq, Part::Content)? == Some(content(seq)), "{seq}");
                assert_eq!(batch.claim(Key(u128::from(seq) << 117))?, Some(Claim::lasting(seq)));
            }
            Ok(())
        });
        compared.unwrap();
    }
}

fn a_store_is_never_copied_over_another(place: Place) {
    let other = Place::sqlite();
    let (source, target) = (other.open(), place.open());
    tenant(&source, "new");
    let old = tenant(&target, "old");
    assert!(source.copy_into(&target).unwrap_err().0.contains("already holds a store"));
    assert_eq!(target.fleet(|fleet| fleet.tenants()).unwrap(), [(old, "old".into())]);
}
