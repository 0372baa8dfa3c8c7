use ambit_ledger::{AppendError, MAX_LINE_BYTES, Tree};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use serde_json::json;
use serde_json::value::RawValue;

use crate::fixture::{Seeded, tree_of};

fn naive_root(leaves: &[String]) -> Vec<u8> {
    let input = match leaves {
        [] => Vec::new(),
        [leaf] => [&[0], leaf.as_bytes()].concat(),
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            [vec![1], naive_root(left), naive_root(right)].concat()
        }
    };
    digest(&SHA256, &input).as_ref().to_vec()
}

#[test]
fn the_frontier_agrees_with_a_recursive_tree_across_reloads() {
    let mut random = Seeded(0x5eed);
    let (mut tree, mut leaves) = (Tree::default(), Vec::new());
    for size in 0..260 {
        tree = Tree::from_bytes(&tree.to_bytes()).unwrap();
        assert_eq!((tree.size(), tree.root().to_vec()), (size, naive_root(&leaves)));
        leaves.push(tree.append(&json!({ "pad": "x".repeat(random.below(200)) })).unwrap());
    }
}

#[test]
fn entries_are_numbered_and_linked() {
    let mut tree = Tree::default();
    let first = tree.append(&json!({ "a": { "seq": "prev" }, "b": "seq" })).unwrap();
    assert_eq!(first, r#"{"seq":0,"prev":"AAAAAAAAAAAAAAAA","a":{"seq":"prev"},"b":"seq"}"#);
    let link = URL_SAFE_NO_PAD.encode(&naive_root(&[first])[..12]);
    assert_eq!(tree.link(), link);
    assert_eq!(tree.append(&json!({})).unwrap(), format!(r#"{{"seq":1,"prev":"{link}"}}"#));
}

#[test]
fn a_refused_body_leaves_the_tree_as_it_was() {
    let mut tree = tree_of(3);
    let too_long = json!({ "a": "x".repeat(MAX_LINE_BYTES) });
    for body in
        [json!(null), json!([{}]), json!({ "seq": 1 }), json!({ "a": {}, "prev": 1 }), too_long]
    {
        assert!(tree.append(&body).is_err());
    }
    assert!(tree.append(&RawValue::from_string("{\"a\":\n1}".into()).unwrap()).is_err());
    assert_eq!(tree, tree_of(3));
}

#[test]
fn a_damaged_stored_tree_is_refused() {
    let bytes = tree_of(7).to_bytes();
    for length in 0..bytes.len() {
        assert!(Tree::from_bytes(&bytes[..length]).is_err());
    }
    assert!(Tree::from_bytes(&[bytes, vec![0; 32]].concat()).is_err());
    let mut full = Tree::from_bytes(&[0xff; 8 + 32 * 65]).unwrap();
    assert!(matches!(full.append(&json!({})), Err(AppendError::Full)));
}
