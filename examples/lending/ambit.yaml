# A lender's collections agent. Each task is about one overdue loan.

people:
  dana: { roles: [owner, operator, auditor] }
  omar: { roles: [approver] }
services:
  scheduler: { roles: [dispatcher] }

upstreams:
  loans: { command: python3, args: [loan_book.py], shared: true }

tools:
  loans_get_loan: { tier: read } # for facts only: the agent sees what its packet holds
  loans_send_message: { tier: external, subject: args.loan_id }
  loans_record_promise: { tier: reversible, subject: args.loan_id, record: loan }

facts:
  loan: { tool: loans_get_loan, args: &this_loan { loan_id: task.subject } }
  past_due: { tool: loans_get_loan, args: *this_loan, value: result.past_due, group: balances }
  phone: { tool: loans_get_loan, args: *this_loan, value: result.phone, mask: last_four }
  note: { tool: loans_get_loan, args: *this_loan, value: result.note, optional: true }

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
    requires: [loans_send_message]
    budget: { tool_calls: 10, expires_in: 15m }

agents:
  collector:
    owner: dana
    purpose: Reminds borrowers of overdue payments, and notes what they promise.
    tools: [loans_send_message, loans_record_promise]
    fact_groups: [balances]
    task_types: [collections]
