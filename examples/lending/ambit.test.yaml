tests:
  - name: a reminder waits for an approver
    agent: collector
    task: &task { type: collections, subject: L-1001 }
    tool: loans_send_message
    arguments: &reminder { loan_id: L-1001, text: A payment is overdue. }
    facts: &overdue { loan: { past_due: 412.5, may_contact: true } }
    expect: hold

  - name: a borrower who asked us to stop is left alone
    agent: collector
    task: *task
    tool: loans_send_message
    arguments: *reminder
    facts: { loan: { past_due: 412.5, may_contact: false } }
    expect: deny
    rule: borrower-may-be-contacted

  - name: a session cannot write to another borrower
    agent: collector
    task: { type: collections, subject: L-1002 }
    tool: loans_send_message
    arguments: *reminder
    expect: deny
    reason: out_of_scope

  - name: no promise is noted before a contact
    agent: collector
    task: *task
    tool: loans_record_promise
    arguments: &promise { loan_id: L-1001, amount: 412.5, date: "2027-02-01" }
    facts: *overdue
    history: { loans_send_message: { completed: 0 } }
    expect: deny
    rule: promise-follows-contact

  - name: after one it waits for an approver
    agent: collector
    task: *task
    tool: loans_record_promise
    arguments: *promise
    facts: *overdue
    history: { loans_send_message: { completed: 1 } }
    expect: hold
