people:
  dana: { roles: [owner, operator, approver, auditor] }

tools:
  get_order: { run_by: caller, tier: read }
  refund:
    run_by: caller
    tier: external
    once: args.order_id
    schema:
      type: object
      properties: { order_id: { type: string }, amount: { type: number } }
      required: [order_id, amount]

rules:
  - name: small-refunds
    tools: [refund]
    require: args.amount <= 100
    message: Refunds are at most 100.

agents:
  support:
    owner: dana
    purpose: Looks orders up and prepares refunds.
    tools: [get_order, refund]

holds: { wait: 0s }
