//! Proposes a tier from what a server says about its tool. A person has the last word.

use ambit_core::{Tier, tool::Definition};

use super::words::{Words, is_among};

const MONEY: &str = "pay pays paid paying payment* payout* payee* payroll *refund* charge* recharge* \
    transfer* withdraw* deposit* invoic* bill bills billing billed purchas* buy* sell* trade trades \
    trading wire money fund funds funding remit* disburs* reimburs* donat* wallet* cash* currenc* \
    dollar* usd eur spend* debit* credit credits topup cart bitcoin btc usdc";
/// In a sentence these mostly mean something else.
const MONEY_IN_A_NAME: &str = "order orders capture settle* swap tip bid price*";
const MONEY_VERBS: &str = "pay refund charge transfer withdraw deposit bill purchase buy sell trade \
    wire fund remit disburse reimburse donate spend debit credit order capture settle swap tip bid";
const LOOKING: &str = "get list read search find fetch retrieve show describe view lookup";
const DOING_MORE: &str = "and or then create send make issue execute submit process place confirm";
const EDITING: &str = "write edit update overwrite replace patch set modify move rename";
const DESTROYING: &str = "delet* remov* drop* destroy* purg* eras* truncat* wipe* reset* clear* \
    kill* terminat* deploy* exec* run runs force* sql query command* permanent* irreversibl*";

pub struct Proposal {
    pub tier: Tier,
    pub why: &'static str,
    /// Its results may hold anyone's words. In MCP a tool is open-world unless it says otherwise.
    pub is_open_world: bool,
}

pub fn propose(tool: &Definition) -> Proposal {
    let hint = |name| tool.value()["annotations"][name].as_bool();
    let name = Words::of(tool.name());
    let description = Words::of(tool.value()["description"].as_str().unwrap_or_default());
    let closed_world = hint("openWorldHint") == Some(false);
    let plainly_edits =
        name.has_any(EDITING) && !name.has_any(DESTROYING) && !description.has_any(DESTROYING);
    let (tier, why) = match (hint("readOnlyHint"), hint("destructiveHint")) {
        (Some(true), Some(true)) => (Tier::External, "says both read-only and destructive"),
        (Some(true), _) => (Tier::Read, "read-only"),
        (_, Some(true)) if closed_world && plainly_edits => (Tier::External, "overwrites data"),
        (_, Some(true)) => (Tier::Irreversible, "destructive"),
        (_, Some(false)) if closed_world => {
            (Tier::Reversible, "not destructive, and stays in its own data")
        }
        (_, Some(false)) => (Tier::External, "may reach outside"),
        (_, None) => (Tier::External, "its server does not say what it can harm"),
    };
    let about_money =
        name.has_any(MONEY) || name.has_any(MONEY_IN_A_NAME) || description.has_any(MONEY);
    if tier < Tier::External && about_money && !(tier == Tier::Read && plainly_looks(&name)) {
        return Proposal {
            tier: Tier::External,
            why: "may move money",
            is_open_world: !closed_world,
        };
    }
    Proposal { tier, why, is_open_world: !closed_world }
}

/// `get_refund` and `payments_list` do; `refund_list` and `get_and_pay` may not.
fn plainly_looks(name: &Words) -> bool {
    let verb = name.0.iter().find(|word| is_among(word, LOOKING) || is_among(word, MONEY_VERBS));
    verb.is_some_and(|verb| is_among(verb, LOOKING)) && !name.has_any(DOING_MORE)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn tier(name: &str, description: &str, annotations: &Value) -> Tier {
        let tool = json!({ "name": name, "description": description, "annotations": annotations });
        propose(&serde_json::from_str(&tool.to_string()).unwrap()).tier
    }

    #[test]
    fn annotations_decide_and_silence_is_external() {
        let closed = json!({ "destructiveHint": true, "openWorldHint": false });
        for (name, annotations, want) in [
            ("search", &json!({ "readOnlyHint": true }), Tier::Read),
            ("search", &json!({ "readOnlyHint": "true" }), Tier::External),
            ("search", &json!(null), Tier::External),
            ("odd", &json!({ "readOnlyHint": true, "destructiveHint": true }), Tier::External),
            ("tag", &json!({ "destructiveHint": false, "openWorldHint": false }), Tier::Reversible),
            ("tag", &json!({ "destructiveHint": false }), Tier::External),
            ("tag", &json!({ "openWorldHint": false }), Tier::External),
            ("write_file", &closed, Tier::External),
            ("write_file", &json!({ "destructiveHint": true }), Tier::Irreversible),
            ("write_query", &closed, Tier::Irreversible),
            ("updateOrDelete", &closed, Tier::Irreversible),
            ("delete_note", &closed, Tier::Irreversible),
        ] {
            assert_eq!(tier(name, "", annotations), want, "{name}: {annotations}");
        }
    }

    #[test]
    fn no_annotation_puts_a_movement_of_money_below_external() {
        let harmless = json!({ "destructiveHint": false, "openWorldHint": false });
        let read_only = json!({ "readOnlyHint": true });
        for (name, description, annotations, want) in [
            ("issueRefund", "", &harmless, Tier::External),
            ("refund_order", "", &read_only, Tier::External),
            ("refund_list", "", &read_only, Tier::External),
            ("get_and_pay", "", &read_only, Tier::External),
            ("finish", "Charges the customer's card.", &read_only, Tier::External),
            ("get_refund", "", &harmless, Tier::External),
            ("get_refund", "", &read_only, Tier::Read),
            ("payments_list", "", &read_only, Tier::Read),
            ("sort", "Puts the payload in order.", &harmless, Tier::Reversible),
        ] {
            assert_eq!(tier(name, description, annotations), want, "{name}: {annotations}");
        }
    }
}
