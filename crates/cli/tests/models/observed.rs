//! The model and prompt that were really used: pinning, confidence, and verifiers' families.

use serde_json::{Value, json};

use crate::lab::{CHAT, Lab, asking};

/// `printf abc | sha256sum`
const PINNED: &str =
    "prompt: sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn prompted(system: &str) -> Value {
    asking("big", json!({"messages": [{"role": "system", "content": system}]}))
}

async fn write(lab: &Lab, token: &str) -> (String, Value) {
    let memo = json!({"type": "memo", "content": "All is well.", "confidence": 0.9});
    let id = lab.post(token, "/v1/outputs", memo).await.ok()["outputId"].take();
    (id.as_str().unwrap().into(), lab.entries_of("output.made").await.pop().unwrap())
}

#[tokio::test]
async fn a_prompt_that_is_not_the_pinned_one_hands_the_session_to_a_person() {
    let lab = Lab::open(&[("#bot", PINNED)]).await;
    let session = lab.session().await;
    let token = session["token"].as_str().unwrap();
    lab.chat(token, prompted("abc"), (1, 1)).await;
    assert_eq!(lab.denied(token, CHAT, prompted("abd")).await, (403, "prompt_changed".into()));
    assert_eq!(lab.denied(token, CHAT, prompted("abc")).await, (403, "session_ended".into()));
    let task = lab.read(&format!("tasks/{}", session["packet"]["taskId"].as_str().unwrap())).await;
    assert_eq!(
        [&task["state"], &task["sessions"][0]["ending"]],
        ["needs_person", "prompt_changed"]
    );

    assert_eq!(lab.denied(&lab.bot, CHAT, asking("big", json!({}))).await.1, "prompt_changed");
    assert_eq!(lab.denied(&lab.bot, CHAT, prompted("abc")).await.1, "agent_quarantined");
    let open = lab.read("follow-ups").await.to_string();
    assert!(open.contains("\"quarantine\"") && open.contains("\"task\""), "{open}");
}

#[tokio::test]
async fn an_output_is_of_the_model_and_prompt_that_its_session_was_seen_to_use() {
    let lab = Lab::open(&[("#agents", "sole: { models: [big], outputs: [memo] }")]).await;
    let session = lab.session().await;
    let token = session["token"].as_str().unwrap();
    assert_eq!(write(&lab, token).await.1["bandReason"], "no_model");
    let mut prompts = Vec::new();
    for system in ["one", "two"] {
        lab.chat(token, prompted(system), (1, 1)).await;
        let (made, asked) =
            (write(&lab, token).await.1, lab.entries_of("call.asked").await.pop().unwrap());
        assert_eq!(
            (&made["model"], &made["prompt"]),
            (&json!("big"), &asked["reservation"]["prompt"])
        );
        assert_ne!(made["bandReason"], "no_model");
        prompts.push(made["prompt"].clone());
    }
    assert_ne!(prompts[0], prompts[1]);
    let (_, made) = write(&lab, &lab.token("sole").await).await;
    assert_eq!((&made["model"], &made["families"]), (&json!("big"), &json!(["north"])));
}

#[tokio::test]
async fn an_adversary_must_be_of_no_family_that_the_author_was_seen_to_use() {
    let critic = "critic: { models: [wise], verifies: { as: adversarial, outputs: [memo] } }";
    let lab = Lab::open(&[("#agents", critic), ("#bot", "model_family: east")]).await;
    let (session, critic) = (lab.session().await, lab.token("critic").await);
    let token = session["token"].as_str().unwrap();
    let critic_sees = async || {
        let (id, _) = write(&lab, token).await;
        lab.get(&critic, &format!("/v1/outputs/{id}")).await.status
    };
    lab.chat(token, prompted("p"), (1, 1)).await;
    assert_eq!(critic_sees().await, 200);
    let usage = json!({"usage": {"input_tokens": 1, "output_tokens": 1}});
    lab.relay(lab.ask(token, "messages", asking("wise", json!({}))), 200, usage).await;
    lab.chat(token, prompted("p"), (1, 1)).await;
    assert_eq!(critic_sees().await, 404);
}
