"""A made-up loan book, as an MCP server on standard input and output. It keeps nothing."""

import json
import sys
from typing import Any

Json = dict[str, Any]

LOANS: dict[str, Json] = {
    "L-1001": {"past_due": 412.5, "phone": "+12025550142", "note": "Prefers a text to a call."},
    "L-1002": {"past_due": 96.2, "phone": "+12025550177", "note": "Moved house in May."},
    "L-1003": {"past_due": 1280, "phone": "+12025550119", "note": "Asked us to stop writing."},
}
DO_NOT_CONTACT = {"L-1003"}
PROMISES: dict[str, Json] = {}
VENDORS: dict[str, Json] = {
    "V-1": {"name": "Northside Field Services", "permit_valid_until": "2099-12-31"},
    "V-2": {"name": "Quick Recovery", "permit_valid_until": "2026-06-30"},
}


def tool(name: str, description: str, **types: str) -> Json:
    properties = {key: {"type": kind} for key, kind in types.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "inputSchema": schema}


TOOLS = [
    tool("get_loan", "Reads a loan.", loan_id="string"),
    tool("get_vendor", "Reads a vendor.", vendor_id="string"),
    tool("post_payment", "Posts a payment.", loan_id="string", amount="number"),
    tool("send_message", "Sends the borrower a text message.", loan_id="string", text="string"),
    tool(
        "record_promise",
        "Notes a promise to pay.",
        loan_id="string",
        amount="number",
        date="string",
    ),
]


def call(name: str, arguments: Json) -> Json:
    if name == "get_vendor":
        return VENDORS[arguments["vendor_id"]]
    loan_id = arguments["loan_id"]
    loan = LOANS[loan_id]
    match name:
        case "get_loan":
            may_contact = loan_id not in DO_NOT_CONTACT
            return {**loan, "may_contact": may_contact, "promise": PROMISES.get(loan_id)}
        case "post_payment":
            loan["past_due"] = round(loan["past_due"] - arguments["amount"], 2)
            return {"past_due": loan["past_due"]}
        case "send_message":
            return {"sent": True}
        case "record_promise":
            PROMISES[loan_id] = {"amount": arguments["amount"], "date": arguments["date"]}
            return PROMISES[loan_id]
    raise KeyError(name)


def call_result(params: Json) -> Json:
    try:
        text, failed = json.dumps(call(params["name"], params["arguments"])), False
    except KeyError as missing:
        text, failed = f"Not found: {missing}", True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def respond(request: Json) -> Json:
    match request["method"]:
        case "initialize":
            result = {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "loan-book", "version": "1"},
            }
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": TOOLS}
        case "tools/call":
            result = call_result(request["params"])
        case _:
            return {"error": {"code": -32601, "message": "Method not found"}}
    return {"result": result}


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], **respond(request)}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
