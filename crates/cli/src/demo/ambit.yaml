tenant: teashop

people:
  dana: { roles: [owner, operator, auditor, evaluator] }
  omar: { roles: [approver, reviewer] }
  visitor: { roles: [owner, operator, approver, reviewer, auditor] }
services:
  helpdesk: { roles: [dispatcher] }

upstreams:
  shop: { command: AMBIT_BINARY, args: [demo-shop], prefix: "", shared: true, timeout: 5s }

tools:
  get_*: { tier: read }
  get_stock: { tier: read, content: trusted, keep_result: true }
  draft_reply: { tier: draft }
  update_address: { tier: reversible, record: order }
  set_price: { tier: reversible, record: stock, content: trusted }
  refund: { tier: external, once: args.order }
  send_email: { tier: external }
  send_apology: { tier: external, subject: args.order, content: trusted, outputs: { text: apology } }
  order_stock: { tier: external }
  book_courier: { tier: external }
  delete_customer: { tier: irreversible }

facts:
  order: { tool: get_order, args: { order: args.order } }
  stock: { tool: get_stock, args: { tea: args.tea } }
  customer: { tool: get_order, args: &own { order: task.subject }, value: result.customer, content: trusted }
  item: { tool: get_order, args: *own, value: result.item, content: trusted }
  total: { tool: get_order, args: *own, value: result.total, content: trusted }

rules:
  - name: customers-only
    tools: [send_email]
    require: args.to.endsWith("@example.com")
    message: Mail goes only to our customers.
  - name: no-deep-discounts
    tools: [set_price]
    require: args.price * 2 >= facts.stock.price
    message: A price may fall by at most half.

outputs:
  apology: { review: before, grounding: required }

plans:
  systems:
    shop: { source_owner: allow, classification: internal, retention: 365d }

task_types:
  late_order:
    facts: [customer, item, total]
    tools: [send_apology]
    outputs: [apology]
    attempts: 1
    budget: { tool_calls: 10, expires_in: 8h }

agents:
  support:
    owner: dana
    purpose: Answers order questions and prepares refunds.
    level: act
    tools: [get_*, draft_reply, update_address, refund, send_email, delete_customer]
  writer:
    owner: dana
    purpose: Writes to customers whose orders are late.
    model: scripted
    tools: [send_apology]
    task_types: [late_order]
  stockroom:
    owner: dana
    purpose: Keeps the shelves stocked and the prices current.
    level: act
    tools: [get_stock, set_price, order_stock, book_courier]
    plans: true
  newsletter:
    owner: dana
    purpose: Sends the monthly letter.
    tools: [get_stock, send_email]

holds: { wait: 0s }
