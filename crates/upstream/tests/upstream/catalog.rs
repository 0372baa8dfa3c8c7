//! The catalog is whole and current, and only a pinned definition runs.

use ambit_core::tool::Definition;
use ambit_testkit::{Era, Options, eventually, tool};
use ambit_upstream::{ListKind, Listing, NotSent, Operation, Reply};
use serde_json::{Value, json};

use crate::rig::*;

fn reworded(name: &str) -> Value {
    json!({"name": name, "description": "Now it does more.", "inputSchema": {"type": "object"}})
}

#[tokio::test]
async fn every_page_is_read() {
    for (era, via) in EVERY_WAY {
        let options = Options { page_size: 2, ..Options::new(era) };
        let rig = Rig::with(options.tools(["e", "d", "c", "b", "a"].map(tool).into()), via, |_| {});
        assert_eq!(rig.await.tool_names(), ["e", "d", "c", "b", "a"]);
    }
}

#[tokio::test]
async fn endless_pages_are_a_fault_and_not_a_partial_catalog() {
    let options = Options { page_size: 0, record: false, ..Options::new(Era::Modern) };
    let mock = mock(options, Via::Json).await;
    let fault = start(spec(mock.address().clone())).catalog(PATIENCE).await.unwrap_err();
    assert!(fault.to_string().contains("pages"), "{fault}");
}

#[tokio::test]
async fn a_changed_or_removed_tool_is_not_called() {
    for (era, via) in EVERY_WAY {
        let options = Options::new(era).tools(["kept", "changed", "removed"].map(tool).into());
        let rig = Rig::with(options, via, |_| {}).await;
        let stale = [rig.pin("changed"), rig.pin("removed")];
        result(rig.call("kept", "{}").await);

        rig.mock.set_tools(vec![tool("kept"), reworded("changed")]);
        eventually("the change is heard", || rig.changes.lock().len() == 2).await;
        for pinned in &stale {
            let reply = Client::named("ann").call(&rig.upstream, pinned, "{}").await;
            assert_reply!(reply, Reply::NotSent(NotSent::DefinitionChanged));
        }
        assert_eq!(rig.mock.call_count(), 1);
        result(rig.call("changed", "{}").await);
        assert_eq!(*rig.changes.lock(), [ListKind::Tools; 2]);
    }
}

#[tokio::test]
async fn a_new_child_or_session_is_listed_before_it_is_called() {
    for via in [Via::Stdio, Via::Json] {
        let options = Options { announce_changes: false, ..Options::new(Era::Legacy) };
        let rig = Rig::with(options, via, |_| {}).await;
        let pinned = rig.pin("echo");
        rig.mock.set_tools(vec![reworded("echo")]);
        let reply = Client::named("ann").call(&rig.upstream, &pinned, "{}").await;
        assert_reply!(reply, Reply::NotSent(NotSent::DefinitionChanged));
        assert_eq!(rig.mock.call_count(), 0);
    }
}

#[tokio::test]
async fn a_failed_refresh_deletes_nothing_and_a_reordered_one_changes_nothing() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::with(Options::new(era).tools(vec![tool("a"), tool("b")]), via, |_| {}).await;
        rig.mock.set_tools_json("broken");
        eventually("the refresh fails", || rig.upstream.fault().is_some()).await;
        assert_eq!(rig.upstream.catalog(PATIENCE).await.unwrap().tools.len(), 2);
        // It announced a change and will not say what it is.
        assert_reply!(rig.call("a", "{}").await, Reply::NotSent(NotSent::Unreachable(_)));

        rig.mock.set_tools(vec![tool("b"), tool("a")]);
        eventually("it recovers", || rig.upstream.fault().is_none()).await;
        assert_eq!(*rig.changes.lock(), [ListKind::Tools]);
    }
}

#[tokio::test]
async fn only_the_unreadable_tools_are_withheld() {
    let bad_mirror = json!({"name": "mirror", "inputSchema": {"x-mcp-header": "Root"}});
    let tools = vec![json!({}), tool("twice"), tool("good"), reworded("twice"), bad_mirror];
    let rig = Rig::with(Options::new(Era::Modern).tools(tools), Via::Json, |_| {}).await;
    assert_eq!(rig.tool_names(), ["good"]);
    assert_eq!(rig.upstream.last_catalog().unwrap().unreadable.len(), 3);
    let first = Definition::parse(raw(&tool("twice").to_string())).unwrap();
    let reply = Client::named("ann").call(&rig.upstream, &first, "{}").await;
    assert_reply!(reply, Reply::NotSent(NotSent::DefinitionChanged));
}

#[tokio::test]
async fn resources_and_prompts_are_listed_and_read() {
    for (era, via) in EVERY_WAY {
        let rig = Rig::new(era, via).await;
        for what in [Listing::Resources, Listing::ResourceTemplates, Listing::Prompts] {
            assert_eq!(rig.upstream.list("ann", what).await.unwrap().len(), 1);
        }
        let send = async |operation| Client::named("ann").send(&rig.upstream, operation).await;
        let item = result(send(Operation::Resource { uri: "mock://items/é" }).await);
        assert!(item.get().contains("Hello from mock://items/é"));
        assert_reply!(send(Operation::Resource { uri: "mock://none" }).await, Reply::Error(_));
        let arguments = raw(r#"{"name":"Ann"}"#);
        let prompt = result(send(Operation::Prompt { name: "greet", arguments }).await);
        assert!(prompt.get().contains("Greet Ann"));
    }
}

#[tokio::test]
async fn a_list_that_is_not_offered_is_empty_and_starts_no_child() {
    let options = Options { offer_extras: false, ..Options::new(Era::Legacy) };
    let rig = Rig::with(options, Via::Stdio, |_| {}).await;
    let upstream = rig.upstream.clone();
    let prompts = tokio::spawn(async move { upstream.list("ann", Listing::Prompts).await });
    assert!(prompts.await.unwrap().unwrap().is_empty());
    assert_eq!(rig.mock.requests("initialize").len(), 1);
}

#[tokio::test]
async fn changes_to_resources_and_prompts_are_passed_on() {
    for era in [Era::Legacy, Era::Modern] {
        let rig = Rig::new(era, Via::Json).await;
        for (list, kind) in [("resources", ListKind::Resources), ("prompts", ListKind::Prompts)] {
            eventually("the change is heard", || {
                rig.mock.announce(list);
                rig.changes.lock().contains(&kind)
            })
            .await;
        }
    }
}
