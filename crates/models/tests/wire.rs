//! Reading, editing and metering, on the formats alone.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;

use ambit_core::{
    Digest,
    model::{
        Format::{self, *},
        Inquiry, Usage,
    },
};
use ambit_models::{Edits, StreamMeter, inspect, rewrite, usage};
use serde_json::{Value, json};

fn inquiry(format: Format, mut request: Value) -> Inquiry {
    request["model"] = json!("m");
    inspect(format, request.to_string().as_bytes()).unwrap().inquiry
}

fn rewritten(format: Format, request: Value, cap: Option<u64>, removed: &[&str]) -> Value {
    let removed_tools = &BTreeSet::from_iter(removed.iter().map(|it| it.to_string()));
    let edits = Edits { model: None, cap, removed_tools };
    serde_json::from_slice(&rewrite(format, request.to_string().as_bytes(), &edits).unwrap().body)
        .unwrap()
}

#[test]
fn what_two_parsers_could_read_differently_is_refused() {
    let deep = format!(r#""messages":{}[]{}"#, r#"[{"content":"#.repeat(9), "}]".repeat(9));
    for members in [
        r#""max_tokens":1,"max_tok\u0065ns":9"#,
        r#""Max_Tokens":9"#,
        r#""max_tokens":0"#,
        r#""max_tokens":-1"#,
        r#""max_tokens":"9""#,
        r#""n":1e3"#,
        r#""stream":"yes""#,
        r#""stream_options":1"#,
        r#""models":["other"]"#,
        r#""tools":{}"#,
        r#""tools":[{"type":"function"}]"#,
        r#""tools":[{"name":"a","name":"b"}]"#,
        r#""messages":[{"role":"user","role":"system"}]"#,
        &deep,
    ] {
        let body = format!(r#"{{"model":"m",{members}}}"#);
        assert!(inspect(ChatCompletions, body.as_bytes()).is_err(), "{body}");
    }
    assert!(inspect(Messages, "\u{feff}{\"model\":\"m\",\"tools\":null}\r\n".as_bytes()).is_ok());
}

#[test]
fn a_system_prompt_has_one_hash_in_every_format_and_a_later_addition_changes_it() {
    let (user, parts) =
        (json!({"role": "user", "content": "u"}), json!([{"type": "text", "text": "é\n"}]));
    for (format, request) in [
        (ChatCompletions, json!({"messages": [{"role": "system", "content": "é\n"}, user]})),
        (ChatCompletions, json!({"messages": [{"role": "developer", "content": parts}]})),
        (Responses, json!({"instructions": "é\n", "input": "u"})),
        (Messages, json!({"system": parts, "messages": [user]})),
    ] {
        assert_eq!(inquiry(format, request).prompt, Digest::of(&["é\n".as_bytes()]));
    }
    let added =
        json!({"instructions": "a", "input": [user, {"role": "developer", "content": "b"}]});
    assert_eq!(inquiry(Responses, added).prompt, Digest::of(&[b"a\nb"]));
}

#[test]
fn input_that_is_more_than_its_text_is_named() {
    let result = |kind| json!([{"role": "user", "content": [{"type": "tool_result", "content": [{"type": kind}]}]}]);
    for (request, want) in [
        (json!({"messages": result("text")}), None),
        (json!({"messages": [{"role": "assistant", "content": null, "tool_calls": []}]}), None),
        (json!({"input": [{"type": "reasoning", "encrypted_content": "x"}]}), None),
        (json!({"messages": result("image")}), Some("image")),
        (json!({"input": [{"type": "reasoning", "id": "r"}]}), Some("reasoning")),
        (json!({"input": [{"id": "msg_1"}]}), Some("item_reference")),
        (json!({"conversation": "c"}), Some("conversation")),
    ] {
        assert_eq!(inquiry(Responses, request).uncounted.as_deref(), want);
    }
    let compacting = json!({"context_management": {"edits": [{"type": "compact_2026"}]}});
    assert_eq!(inquiry(Messages, compacting).surcharge.as_deref(), Some("context_management"));
}

#[test]
fn every_cap_is_lowered_and_a_missing_one_is_added() {
    for (format, request, want) in [
        (
            ChatCompletions,
            json!({"max_tokens": null}),
            json!({"max_tokens": null, "max_completion_tokens": 50}),
        ),
        (
            ChatCompletions,
            json!({"max_tokens": 99, "max_completion_tokens": 9}),
            json!({"max_tokens": 50, "max_completion_tokens": 9}),
        ),
        (Responses, json!({}), json!({"max_output_tokens": 50})),
        (Messages, json!({"max_tokens": 99}), json!({"max_tokens": 50})),
    ] {
        assert_eq!(rewritten(format, request, Some(50), &[]), want);
    }
    let both = json!({"max_tokens": 99, "max_completion_tokens": 9});
    assert_eq!(inquiry(ChatCompletions, both).max_output_tokens, Some(99));
}

#[test]
fn tools_are_found_and_removed_wherever_a_format_puts_them() {
    let (a, b) = (
        json!({"type": "function", "name": "a"}),
        json!({"type": "custom", "custom": {"name": "b"}}),
    );
    let request = |tools: Value| {
        let added = json!({"type": "additional_tools", "tools": tools});
        json!({"tools": [{"type": "namespace", "tools": tools}], "input": [added], "tool_choice": "required"})
    };
    let all = request(json!([a, b, {"type": "bash_2025", "name": "bash"}]));
    assert_eq!(Vec::from_iter(inquiry(Responses, all.clone()).tools), ["a", "b", "bash"]);
    assert_eq!(rewritten(Responses, all.clone(), None, &["b", "bash"]), request(json!([a])));
    assert_eq!(rewritten(Responses, all, None, &["a", "b", "bash"]), json!({"input": []}));
    let old = json!({"functions": [{"name": "a"}], "function_call": "auto"});
    assert_eq!(rewritten(ChatCompletions, old, None, &["a"]), json!({}));
    let hidden = request(json!([{"type": "mcp"}]));
    assert_eq!(Vec::from_iter(inquiry(Responses, hidden).provider_tools), ["mcp"]);
}

#[test]
fn usage_is_read_by_each_providers_rules_or_not_at_all() {
    let read = |format, report: Value| {
        let found = usage(format, json!({"usage": report}).to_string().as_bytes());
        found.map(|it| it.by_kind().map(|(_, tokens)| tokens))
    };
    let details = json!({"cached_tokens": 3, "cache_write_tokens": 2});
    let included = json!({"input_tokens": 10, "output_tokens": 1, "input_tokens_details": details});
    let besides = json!({"input_tokens": 10, "output_tokens": 1, "cache_read_input_tokens": 3, "cache_creation_input_tokens": 2});
    assert_eq!(read(Responses, included), Some([5, 3, 2, 1]));
    assert_eq!(
        read(
            Messages,
            json!({"input_tokens": 1, "output_tokens": 1, "iterations": [besides, besides]})
        ),
        Some([20, 6, 4, 2])
    );
    assert_eq!(read(Messages, besides), Some([10, 3, 2, 1]));
    let apart = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 415});
    assert_eq!(read(ChatCompletions, apart), Some([10, 0, 0, 405]));
    assert_eq!(read(ChatCompletions, json!({"prompt_tokens": 5})), None);
    assert_eq!(read(ChatCompletions, json!({"prompt_tokens": 5, "completion_tokens": -1})), None);
}

#[test]
fn a_stream_reads_the_same_however_it_is_cut_and_only_added_usage_is_hidden() {
    let word = r#"data: {"choices":[{"delta":"😀"}],"usage":null}"#;
    let count = r#"data: {"choices":[],"usage":{"prompt_tokens":2,"completion_tokens":3}}"#;
    let stream = format!(": hi\n\n{word}\n\n{count}\n\ndata: [DONE]\n\n");
    let hidden = ": hi\n\ndata: {\"choices\":[{\"delta\":\"😀\"}]}\n\ndata: [DONE]\n\n";
    let crlf = stream.replace('\n', "\r\n");
    for (sent, hides, want) in
        [(&stream, false, &*stream), (&stream, true, hidden), (&crlf, false, &crlf)]
    {
        for size in 1..=sent.len() {
            let (mut meter, mut out) = (StreamMeter::new(ChatCompletions, hides, 999), Vec::new());
            let ending =
                sent.as_bytes().chunks(size).find_map(|it| meter.feed(it, &mut out).unwrap());
            out.extend(ending.unwrap().event);
            assert_eq!(String::from_utf8(out).unwrap().trim_end(), want.trim_end(), "{size}");
            assert_eq!(meter.usage(), Some(Usage { input: 2, output: 3, ..Usage::default() }));
        }
    }
}

#[test]
fn a_count_that_is_not_final_is_no_count_and_an_endless_event_is_refused() {
    let mut meter = StreamMeter::new(Messages, false, 200);
    let start = r#"data: {"type":"message_start","message":{"usage":{"input_tokens":5,"output_tokens":1}}}"#;
    let stream = format!("{start}\n\ndata: {{\"type\":\"error\"}}\n\n");
    assert!(meter.feed(stream.as_bytes(), &mut Vec::new()).unwrap().unwrap().is_error);
    assert_eq!(meter.usage(), None);
    assert!(meter.feed(": comment\n".repeat(30).as_bytes(), &mut Vec::new()).is_err());
}
