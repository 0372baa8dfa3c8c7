//! RFC 9162 inclusion and consistency proofs. A path names the subtrees whose hashes make a proof.

use std::ops::Range;

use crate::Hash;
pub use crate::tree::{leaf_hash, node_hash};

/// The two halves of a subtree of at least two entries.
pub fn halves(tree: &Range<u64>) -> [Range<u64>; 2] {
    let middle = tree.start + (1 << (tree.end - tree.start - 1).max(1).ilog2());
    [tree.start..middle, middle..tree.end]
}

/// The root of the subtree with these leaves, or with these subtrees of one size.
pub fn root_of(hashes: &[Hash]) -> Hash {
    match hashes {
        [] => crate::tree::sha256(&[]),
        [only] => *only,
        _ => {
            let (left, right) = hashes.split_at(halves(&(0..hashes.len() as u64))[0].end as usize);
            node_hash(&root_of(left), &root_of(right))
        }
    }
}

/// Goes down towards the entry `seq` until `has_arrived`. Gives where, and the siblings from there up.
fn descend(
    seq: u64,
    size: u64,
    has_arrived: impl Fn(&Range<u64>) -> bool,
) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut tree, mut siblings) = (0..size, Vec::new());
    while tree.end - tree.start > 1 && !has_arrived(&tree) {
        let [left, right] = halves(&tree);
        let (own, sibling) = if seq < left.end { (left, right) } else { (right, left) };
        tree = own;
        siblings.push(sibling);
    }
    siblings.reverse();
    (tree, siblings)
}

pub fn inclusion_path(seq: u64, size: u64) -> Vec<Range<u64>> {
    descend(seq, size, |_| false).1
}

/// `earlier` is from 1 to `size`.
pub fn consistency_path(earlier: u64, size: u64) -> Vec<Range<u64>> {
    let (last, siblings) = descend(earlier.saturating_sub(1), size, |tree| tree.end == earlier);
    // A subtree that is all of the earlier tree is known from its root.
    Some(last).filter(|last| last.start > 0).into_iter().chain(siblings).collect()
}

/// Whether `entry` stands at `seq` in the tree of this size and root.
pub fn is_included(entry: &[u8], seq: u64, (size, root): (u64, Hash), proof: &[Hash]) -> bool {
    let path = inclusion_path(seq, size);
    let climb = |own: Hash, (sibling, hash): (&Range<u64>, &Hash)| {
        if sibling.end <= seq { node_hash(hash, &own) } else { node_hash(&own, hash) }
    };
    seq < size
        && path.len() == proof.len()
        && path.iter().zip(proof).fold(leaf_hash(entry), climb) == root
}

/// Whether the later tree starts with all the entries of the earlier one. Each is a size and a root.
pub fn is_consistent(earlier: (u64, Hash), later: (u64, Hash), proof: &[Hash]) -> bool {
    let path = consistency_path(earlier.0, later.0);
    if !(1..=later.0).contains(&earlier.0) || path.len() != proof.len() {
        return false;
    }
    let mut steps = path.iter().zip(proof).peekable();
    let start = steps.next_if(|(tree, _)| tree.end == earlier.0).map_or(earlier.1, |(_, it)| *it);
    let roots = steps.fold((start, start), |(old, new), (sibling, hash)| {
        if sibling.end <= earlier.0 {
            (node_hash(hash, &old), node_hash(hash, &new))
        } else {
            (old, node_hash(&new, hash))
        }
    });
    roots == (earlier.1, later.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tree;

    #[test]
    fn every_proof_in_small_trees_holds_and_fails_once_anything_in_it_changes() {
        let entries: Vec<[u8; 1]> = (0..40).map(|byte| [byte]).collect();
        let leaves: Vec<_> = entries.iter().map(|entry| leaf_hash(entry)).collect();
        let hash = |tree: Range<u64>| root_of(&leaves[tree.start as usize..tree.end as usize]);
        let spoilt = |proof: &[Hash]| -> Vec<Vec<Hash>> {
            let flip = |at: usize| {
                let mut proof = proof.to_vec();
                proof[at][0] ^= 1;
                proof
            };
            (0..proof.len()).map(flip).chain([[proof, &[[0; 32]]].concat()]).collect()
        };
        let mut tree = Tree::default();
        for (size, entry) in (1..).zip(&entries) {
            tree.push(entry);
            let head = (size, tree.root());
            for (seq, entry) in (0..size).zip(&entries) {
                let proof: Vec<_> = inclusion_path(seq, size).into_iter().map(hash).collect();
                assert!(is_included(entry, seq, head, &proof), "{seq} of {size}");
                assert!(!is_included(b"other", seq, head, &proof));
                assert!(!is_included(entry, seq + 1, head, &proof));
                assert!(spoilt(&proof).iter().all(|proof| !is_included(entry, seq, head, proof)));

                let earlier = (seq + 1, hash(0..seq + 1));
                let proof: Vec<_> = consistency_path(seq + 1, size).into_iter().map(hash).collect();
                assert!(is_consistent(earlier, head, &proof), "{} to {size}", seq + 1);
                assert!(!is_consistent((seq + 1, [0; 32]), head, &proof));
                assert!(spoilt(&proof).iter().all(|proof| !is_consistent(earlier, head, proof)));
            }
        }
    }
}
