# One developer and a coding agent. After an edit, run `ambit apply`.
# A hook is not a sandbox: it judges what the agent asks for, not what a program then does.

people:
  <PERSON>: { roles: [owner, operator, approver, reviewer, auditor, evaluator] }

agents:
  coder:
    owner: <PERSON>
    purpose: Works on this project's code.
    level: act # once it has a license, or a waiver: `ambit waive coder --reason R`
    tools: [shell, read_files, edit_files, fetch_url, other_tool]
    actions: # take one out, and it is refused
      # These run by themselves:
      - read
      - edit # inside the project
      - run_project_code # ARBITRARY EXECUTION: it can edit a test or a script, then run it
      - documentation
      - inside_the_client
      - through_ambit
      # These wait for you:
      - external # git push, npm publish
      - irreversible # rm -r, git reset --hard, a write outside the project
      - not_understood # an unknown program, python -c, a read outside the project
      - fetch_url
      - other_tool
    budget: { tool_calls: 5000, expires_in: 1h }

# Each client's own tools arrive as these. With `classify`, `tier` is for what is not understood.
# `proof: token` lets you approve what is irreversible at a terminal, without a passkey.
tools:
  shell:
    run_by: hook
    tier: external
    proof: token
    classify: { shell: args.command, cwd: args.cwd, project: args.project, home: args.home }
  read_files:
    run_by: hook
    tier: external
    classify: { read: args.paths, cwd: args.cwd, project: args.project, home: args.home }
  edit_files:
    run_by: hook
    tier: external
    proof: token
    classify:
      { edit: args.paths, delete: args.deleted, cwd: args.cwd, project: args.project, home: args.home }
  fetch_url: # an address can carry data out
    run_by: hook
    tier: external
    actions:
      documentation:
        tier: read
        when: >-
          ["docs.rs", "doc.rust-lang.org", "docs.python.org", "developer.mozilla.org", "nodejs.org",
           "pkg.go.dev", "docs.github.com"].exists(site, args.url.startsWith("https://" + site + "/"))
  other_tool: # everything else, MCP servers that the client reaches directly included
    run_by: hook
    tier: external
    actions:
      inside_the_client: # plans, questions, web searches, and subagents, whose tools come here too
        tier: read
        when: >-
          args.tool in ["Agent", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "Skill", "Task",
            "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoWrite",
            "ToolSearch", "WebSearch", "request_user_input", "spawn_agent", "update_plan",
            "activate_skill", "ask_user", "complete_task", "enter_plan_mode", "exit_plan_mode",
            "google_web_search", "update_topic", "write_todos"]
      through_ambit: # these are judged when they arrive at /mcp
        tier: read
        when: args.tool.startsWith("mcp__ambit__") || args.tool.startsWith("mcp_ambit_")

rules:
  - name: change-freeze # to freeze, set a time that is still to come
    tools: [shell, edit_files]
    require: >-
      now >= timestamp("2000-01-01T00:00:00Z") || effect.kind == "read"
    message: Changes are frozen. Only reading is allowed.

  - name: not-ambits-data # whoever can read the data folder can act as you
    tools: [shell, read_files, edit_files]
    require: >-
      !effect.paths.exists(path, path.under(<DATA>)
        || path.matches(r'(?i)/(\.ambit|\.local/state/ambit)(/|$)'))
    message: Ambit's own data is not for the agent.

  - name: not-ambits-policy
    tools: [shell, edit_files]
    require: >-
      effect.kind != "irreversible"
        || !effect.paths.exists(path, path.matches(r'(?i)/ambit\.(ya?ml|lock)$'))
    message: Only a person changes Ambit's policy.

  - name: not-ambits-commands
    tools: [shell]
    require: >-
      !effect.programs.exists(program, program.lowerAscii() == "ambit")
        && !effect.addresses.exists(address, address.endsWith(":<PORT>"))
    message: Ambit's own commands and address are not for the agent.

  - name: not-ambits-address
    tools: [fetch_url]
    require: >-
      !args.url.matches(r':0*<PORT>\b')
    message: Ambit's own address is not for the agent.

  - name: secrets-wait-for-you # .env files, and wildcards that may match one
    tools: [shell, read_files, edit_files]
    require: >-
      !effect.paths.exists(path, path.matches(r'(?i)/\.(env[^/]*|(e|en)?[*?\[][^/]*)$')
        && !path.matches(r'\.(example|sample|template)$'))
    else: hold
    message: This file may hold secrets.

# The agent is told at once. Approve, then tell it to try again. With up to 50s it waits for you.
holds: { wait: 0s }

licenses: { drift: 1 } # a day of testing after a week of editing is no cause to demote it
