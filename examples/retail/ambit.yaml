# A shop's support agent. Each conversation is one task, and its customer is the subject.

people:
  dana: { roles: [owner, operator, auditor] }
  omar: { roles: [approver] }
services:
  helpdesk: { roles: [dispatcher] }

upstreams:
  shop: { url: "${SHOP_URL}", prefix: "" }

tools:
  find_user_id_by_*: { tier: read }
  list_all_product_types: { tier: read }
  get_product_details: { tier: read }
  get_item_details: { tier: read }
  calculate: { tier: read }
  transfer_to_human_agents: { tier: draft }
  # `subject` keeps a session to its own customer.
  get_user_details: { tier: read, subject: args.user_id }
  get_order_details: { tier: read, subject: facts.order.user_id }
  # These move money or redirect goods, so a person approves each call that the rules let through.
  modify_user_address: { tier: external, subject: args.user_id }
  modify_pending_order_*: { tier: external, subject: facts.order.user_id }
  cancel_pending_order: { tier: external, subject: facts.order.user_id }
  "*_delivered_order_items": { tier: external, subject: facts.order.user_id }

# Read from the shop when a call is judged, and again when it is approved.
facts:
  order: { tool: get_order_details, args: { order_id: args.order_id } }
  wallet:
    tool: get_user_details
    args: { user_id: task.subject }
    value: result.payment_methods
  lines: # for each item that the call names, the order's lines that hold it
    each: args.item_ids
    tool: get_order_details
    args: { order_id: args.order_id }
    value: result.items.filter(line, line.item_id == item)
  variants: # for each of those that the order has, every variant of its product
    each: args.item_ids.filter(id, facts.lines[id] != [])
    tool: get_product_details
    args: { product_id: "facts.lines[item][0].product_id" }
    value: result.variants

history:
  identified: { tools: [find_user_id_by_*], when: result == task.subject }

rules:
  - name: identify-first
    tools: [get_user_details, get_order_details, cancel_*, modify_*, return_*, exchange_*]
    require: task.channel == "signed_in" || history.identified.completed > 0
    message: First find the customer by email, or by name and zip code.

  # Changing items, returning and exchanging each move the status on, and so happen once.
  - name: only-while-pending
    tools: [cancel_pending_order, modify_pending_order_*]
    require: facts.order.status == "pending"
    message: Only a pending order whose items are unchanged can be cancelled or modified.
  - name: only-once-delivered
    tools: [return_*, exchange_*]
    require: facts.order.status == "delivered"
    message: Only a delivered order can be returned or exchanged, and only once.
  - name: cancellation-reason
    tools: [cancel_pending_order]
    require: args.reason in ["no longer needed", "ordered by mistake"]
    message: The reason must be "no longer needed" or "ordered by mistake".

  # Items
  - name: items-are-in-the-order
    tools: ["*_items"]
    require: >-
      args.item_ids.all(id,
        size(args.item_ids.filter(other, other == id)) <= size(facts.lines[id]))
    message: The order does not hold these items, or not that many of them.
  - name: one-for-one
    tools: &swaps [modify_pending_order_items, exchange_delivered_order_items]
    require: size(args.new_item_ids) == size(args.item_ids)
    message: Give one new item for each old one.
  - name: another-variant-of-the-same-product
    tools: *swaps
    require: >-
      args.item_ids.all(i, old,
        args.new_item_ids[i] != old && args.new_item_ids[i] in facts.variants[old])
    message: Each new item must be the same product with other options.
  - name: in-stock
    tools: *swaps
    require: args.item_ids.all(i, old, facts.variants[old][args.new_item_ids[i]].available)
    message: A new item is not available.

  # Money
  - name: own-payment-method
    tools: ["*_items", modify_pending_order_payment]
    require: args.payment_method_id in facts.wallet
    message: That is not one of the customer's payment methods.
  - name: refund-to-source-or-gift-card
    tools: [return_delivered_order_items]
    require: >-
      args.payment_method_id == facts.order.payment_history[0].payment_method_id
      || facts.wallet[args.payment_method_id].source == "gift_card"
    message: A refund goes to the original payment method or to a gift card.
  - name: another-payment-method
    tools: [modify_pending_order_payment]
    require: args.payment_method_id != facts.order.payment_history[0].payment_method_id
    message: The order was paid with that method already.
  - name: gift-card-covers-the-order
    tools: [modify_pending_order_payment]
    require: >-
      facts.wallet[args.payment_method_id].source != "gift_card"
      || facts.wallet[args.payment_method_id].balance
         >= facts.order.items.map(line, line.price).sum()
    message: The gift card does not cover the order.
  - name: gift-card-covers-the-difference
    tools: *swaps
    require: >-
      facts.wallet[args.payment_method_id].source != "gift_card"
      || facts.wallet[args.payment_method_id].balance
         >= args.item_ids.transformList(i, old,
              facts.variants[old][args.new_item_ids[i]].price - facts.lines[old][0].price).sum()
    message: The gift card does not cover the difference in price.

task_types:
  conversation:
    tools: ["*"]
    budget: { tool_calls: 60, expires_in: 1h }

agents:
  support:
    owner: dana
    purpose: Answers a customer's questions, and prepares changes to their orders.
    tools: ["*"]
    task_types: [conversation]
