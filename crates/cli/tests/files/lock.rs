use ambit_testkit::{Era, Mock, Options, tool};
use serde_json::json;

use crate::folder::Folder;

async fn offering(names: &[&str]) -> Mock {
    Mock::http(Options::new(Era::Modern).tools(names.iter().map(|name| tool(name)).collect())).await
}

#[tokio::test]
async fn lock_says_what_was_added_changed_and_removed() {
    let (folder, shop) = (Folder::new(), offering(&["kept", "edited", "gone"]).await);
    folder.write("ambit.yaml", json!({ "upstreams": { "shop": shop.config() } }).to_string());
    assert!(folder.ambit("lock").await.success().contains("3 added"));
    let first = folder.read("ambit.lock");
    shop.set_tools(["gone", "edited", "kept"].map(tool).into());
    assert!(folder.ambit("lock").await.success().contains("0 added, 0 changed, 0 removed"));
    assert_eq!(folder.read("ambit.lock"), first);

    let mut edited = tool("edited");
    edited["description"] = "Also does something else.".into();
    shop.set_tools(vec![tool("kept"), edited, tool("new")]);
    let want = json!({
        "added": [{ "upstream": "shop", "tool": "shop_new", "proposed": "external" }],
        "changed": [{ "upstream": "shop", "tool": "shop_edited", "members": ["description"] }],
        "removed": [{ "upstream": "shop", "tool": "shop_gone" }],
        "unreachable": {},
    });
    assert_eq!(folder.ambit("lock --json").await.json(), want);
}

#[tokio::test]
async fn an_unreachable_upstream_is_named_and_keeps_its_pins() {
    let (folder, shop, crm) =
        (Folder::new(), offering(&["refund"]).await, offering(&["old"]).await);
    let upstreams = json!({ "shop": shop.config(), "crm": crm.config() });
    folder.write("ambit.yaml", json!({ "upstreams": upstreams }).to_string());
    folder.ambit("lock").await.success();
    shop.refuse_with(Some(503));
    crm.set_tools(vec![tool("fresh")]);
    folder.ambit("lock").await.refused("`shop` is unreachable, so its old pins stay");
    let lock = folder.read("ambit.lock");
    assert!(lock.contains("\"refund\"") && lock.contains("\"fresh\""), "{lock}");

    folder.write("ambit.yaml", json!({ "upstreams": { "crm": crm.config() } }).to_string());
    assert!(folder.ambit("lock").await.success().contains("removed refund (shop)"));
}

#[tokio::test]
async fn a_damaged_lock_is_written_anew() {
    let (folder, shop) = (Folder::new(), offering(&["refund"]).await);
    let config = json!({ "upstreams": { "shop": shop.config() }, "tools": { "shop_refund": { "tier": "external" } } });
    folder.write("ambit.yaml", config.to_string());
    for damaged in [&b"<<<<<<< ours"[..], b"", b"\xFF\xFE"] {
        folder.write("ambit.lock", damaged);
        folder.ambit("check").await.refused("ambit.lock");
        assert!(folder.ambit("lock").await.stderr.contains("every pin is new"));
        assert!(folder.ambit("check").await.success().contains("1 tool,"));
    }
}

#[tokio::test]
async fn an_upstream_that_is_misconfigured_or_lacks_a_variable_is_named() {
    let folder = Folder::new();
    folder.write("ambit.yaml", "upstreams:\n  shop: { args: [a] }");
    folder.ambit("lock").await.refused("ambit.yaml:2:3: error: an upstream has either");
    assert!(!folder.path("ambit.lock").exists());
    folder.write("ambit.yaml", "upstreams:\n  shop: { command: '${SHOP_BIN}' }");
    folder.ambit("lock").await.refused("SHOP_BIN is not set");
}
