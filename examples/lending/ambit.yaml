# A lender's collections agent. Each task is about one overdue loan.

people:
  dana: { roles: [owner, operator, auditor] }
  omar: { roles: [approver, reviewer] }
  tess: { tools: [loans_post_payment] } # a teller
services:
  scheduler: { roles: [dispatcher] }

upstreams:
  loans: { command: python3, args: [loan_book.py], shared: true }

tools:
  loans_get_loan: { tier: read } # for facts only: the agent sees what its packet holds
  loans_get_vendor: { tier: read, content: trusted }
  loans_post_payment: { tier: reversible, subject: args.loan_id, record: paid_loan }
  loans_send_message: { tier: external, subject: args.loan_id, outputs: { text: reminder } }
  loans_record_promise: { tier: reversible, subject: args.loan_id, record: loan }

facts:
  loan: { tool: loans_get_loan, args: &this_loan { loan_id: task.subject } }
  past_due: { tool: loans_get_loan, args: *this_loan, value: result.past_due, group: balances,
              max_age: 15m }
  phone: { tool: loans_get_loan, args: *this_loan, value: result.phone, mask: last_four }
  note: { tool: loans_get_loan, args: *this_loan, value: result.note, optional: true }
  paid_loan: { tool: loans_get_loan, args: { loan_id: args.loan_id } }
  vendor: { tool: loans_get_vendor, args: { vendor_id: args.vendor_id } }

outputs:
  reminder: { review: before, grounding: required, schema: { type: string, maxLength: 480 } }
  referral: # to a vendor, for a visit
    kind: recommendation
    high_impact: true
    schema:
      type: object
      required: [vendor_id, why]
      properties: { vendor_id: { type: string }, why: { type: string } }
    checks:
      - { name: worth-a-visit, require: facts.past_due >= 250 }
    credentials:
      - { name: permit, valid_until: facts.vendor.permit_valid_until }

rules:
  - name: borrower-may-be-contacted
    tools: [loans_send_message]
    require: facts.loan.may_contact && facts.loan.past_due > 0
    message: This borrower owes nothing, or has asked not to be contacted.
  - name: promise-follows-contact
    tools: [loans_record_promise]
    require: history.loans_send_message.completed > 0
    message: Contact the borrower first.
  - name: promise-within-arrears
    tools: [loans_record_promise]
    require: args.amount > 0 && args.amount <= facts.loan.past_due
    message: A promise covers at most what is past due.

limits: # across tasks, sessions and agents
  - { name: seven-in-seven, tools: [loans_send_message], per: args.loan_id, max: 7, window: 7d }

task_types:
  collections:
    level: propose
    facts: [past_due, phone, note]
    tools: [loans_send_message, loans_record_promise]
    outputs: [reminder, referral]
    requires: [loans_send_message]
    budget: { tool_calls: 10, expires_in: 15m }

agents:
  collector:
    owner: dana
    purpose: Reminds borrowers of overdue payments, and notes what they promise.
    model: large-1
    prompt: collector-v1
    tools: [loans_send_message, loans_record_promise]
    fact_groups: [balances]
    task_types: [collections]
