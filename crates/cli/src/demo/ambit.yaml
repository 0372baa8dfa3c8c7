tenant: teashop

people:
  dana: { roles: [owner, operator, auditor, evaluator] }
  omar: { roles: [approver] }

upstreams:
  shop: { command: AMBIT_BINARY, args: [demo-shop], prefix: "", shared: true }

tools:
  get_*: { tier: read }
  draft_reply: { tier: draft }
  update_address: { tier: reversible, record: order }
  refund: { tier: external, once: args.order }
  send_email: { tier: external }
  delete_customer: { tier: irreversible }

facts:
  order: { tool: get_order, args: { order: args.order } }

rules:
  - name: customers-only
    tools: [send_email]
    require: args.to.endsWith("@example.com")
    message: Mail goes only to our customers.

agents:
  support:
    owner: dana
    purpose: Answers order questions and prepares refunds.
    level: act
    tools: [get_*, draft_reply, update_address, refund, send_email, delete_customer]

holds: { wait: 0s }
