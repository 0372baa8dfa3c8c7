-- An `id` is the tenant's number and an entry's position in one integer, so that the tables
-- which grow with every call are appended to by row id.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
INSERT INTO settings VALUES ('keys', ''), ('standing', '"live"');
CREATE TABLE tenants (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
CREATE TABLE nodes (id INTEGER PRIMARY KEY, beat INTEGER NOT NULL, lease_ms INTEGER NOT NULL) STRICT;
CREATE TABLE fleet_stops (id INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;

CREATE TABLE heads (
  tenant INTEGER PRIMARY KEY,
  revision INTEGER NOT NULL,
  origin TEXT NOT NULL,
  tree BLOB NOT NULL,
  policy_version INTEGER NOT NULL,
  policy_seq INTEGER NOT NULL
) STRICT;

CREATE TABLE entries (
  tenant INTEGER NOT NULL,
  id INTEGER PRIMARY KEY,
  thread INTEGER,
  status TEXT,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_thread ON entries (thread) WHERE thread IS NOT NULL;

CREATE TABLE milestones (tenant INTEGER NOT NULL, id INTEGER PRIMARY KEY, topic TEXT NOT NULL) STRICT;

CREATE TABLE vault (tenant INTEGER NOT NULL, id INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;

CREATE TABLE checkpoints (
  tenant INTEGER NOT NULL,
  id INTEGER PRIMARY KEY,
  note TEXT NOT NULL,
  link TEXT NOT NULL
) STRICT;

CREATE TABLE open_calls (
  tenant INTEGER NOT NULL,
  id INTEGER PRIMARY KEY,
  status TEXT NOT NULL,
  deadline INTEGER,
  node INTEGER,
  handle BLOB,
  effect INTEGER NOT NULL
) STRICT;

CREATE TABLE repeats (
  tenant INTEGER NOT NULL,
  id INTEGER PRIMARY KEY,
  key BLOB NOT NULL,
  expires_at INTEGER
) STRICT;

CREATE TABLE claims (
  tenant INTEGER NOT NULL,
  key BLOB NOT NULL,
  call INTEGER NOT NULL,
  request BLOB,
  expires_at INTEGER,
  PRIMARY KEY (tenant, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_by_expiry ON claims (tenant, expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE sessions (
  tenant INTEGER NOT NULL,
  agent TEXT NOT NULL,
  session INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  calls INTEGER NOT NULL,
  garbled INTEGER NOT NULL,
  PRIMARY KEY (tenant, agent)
) STRICT, WITHOUT ROWID;

CREATE TABLE conducts (
  tenant INTEGER NOT NULL,
  agent TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
) STRICT;

CREATE TABLE records (
  tenant INTEGER NOT NULL,
  key BLOB NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, key)
) STRICT;

CREATE TABLE paces (
  tenant INTEGER NOT NULL,
  person TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, person)
) STRICT;

CREATE TABLE licenses (
  tenant INTEGER NOT NULL,
  agent TEXT NOT NULL,
  due INTEGER,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
) STRICT;

CREATE TABLE stops (tenant INTEGER NOT NULL, id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

CREATE TABLE tokens (
  tenant INTEGER NOT NULL,
  token INTEGER NOT NULL,
  hash BLOB NOT NULL,
  holder TEXT NOT NULL,
  form TEXT NOT NULL,
  issued_at INTEGER NOT NULL,
  expires_at INTEGER,
  revoked INTEGER NOT NULL,
  PRIMARY KEY (tenant, token)
) STRICT, WITHOUT ROWID;

CREATE TABLE tasks (
  tenant INTEGER NOT NULL,
  task INTEGER NOT NULL,
  state TEXT NOT NULL,
  task_type TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, task)
) STRICT;
CREATE INDEX tasks_by_state ON tasks (tenant, state, task);
CREATE INDEX tasks_by_type ON tasks (tenant, state, task_type, task);

CREATE TABLE task_sessions (
  tenant INTEGER NOT NULL,
  session INTEGER NOT NULL,
  due INTEGER,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, session)
) STRICT;
CREATE INDEX task_sessions_by_due ON task_sessions (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE workloads (
  tenant INTEGER NOT NULL,
  agent TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
) STRICT;

CREATE TABLE histories (
  tenant INTEGER NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

CREATE TABLE windows (
  tenant INTEGER NOT NULL,
  key BLOB NOT NULL,
  due INTEGER,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, key)
) STRICT;
CREATE INDEX windows_by_due ON windows (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE meters (
  tenant INTEGER NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

CREATE TABLE spending (
  tenant INTEGER NOT NULL,
  agent TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
) STRICT;

CREATE TABLE outputs (
  tenant INTEGER NOT NULL,
  output INTEGER NOT NULL,
  state TEXT NOT NULL,
  due INTEGER,
  text BLOB NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, output)
) STRICT;
CREATE INDEX outputs_by_state ON outputs (tenant, state, output);
CREATE INDEX outputs_by_text ON outputs (tenant, text);
CREATE INDEX outputs_by_due ON outputs (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE plans (
  tenant INTEGER NOT NULL,
  plan INTEGER NOT NULL,
  state TEXT NOT NULL,
  due INTEGER,
  holder TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, plan)
) STRICT;
CREATE INDEX plans_by_state ON plans (tenant, state, plan);
CREATE INDEX plans_by_holder ON plans (tenant, holder, plan);
CREATE INDEX plans_by_due ON plans (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE open_plans (
  tenant INTEGER NOT NULL,
  holder TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, holder)
) STRICT;

CREATE TABLE grounds (
  tenant INTEGER NOT NULL,
  session INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, session)
) STRICT;

CREATE TABLE reviews (
  tenant INTEGER NOT NULL,
  item INTEGER NOT NULL,
  need TEXT,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, item)
) STRICT;
CREATE INDEX reviews_needed ON reviews (tenant, item, need) WHERE need IS NOT NULL;

CREATE TABLE calibrations (
  tenant INTEGER NOT NULL,
  key BLOB NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, key)
) STRICT;

CREATE TABLE tracks (
  tenant INTEGER NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

CREATE TABLE watches (
  tenant INTEGER NOT NULL,
  name TEXT NOT NULL,
  due INTEGER,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

CREATE TABLE follow_ups (
  tenant INTEGER NOT NULL,
  follow_up INTEGER NOT NULL,
  place INTEGER,
  due INTEGER,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, follow_up)
) STRICT;
CREATE INDEX follow_ups_by_place ON follow_ups (tenant, place) WHERE place IS NOT NULL;
CREATE INDEX follow_ups_by_due ON follow_ups (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE concerns (
  tenant INTEGER NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

CREATE TABLE notices (
  tenant INTEGER NOT NULL,
  number INTEGER NOT NULL,
  follow_up INTEGER NOT NULL,
  closes INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, number)
) STRICT;

CREATE TABLE outboxes (
  tenant INTEGER NOT NULL,
  outbox INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, outbox)
) STRICT;

CREATE TABLE destinations (
  tenant INTEGER NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
) STRICT;

CREATE TABLE postings (
  tenant INTEGER NOT NULL,
  key BLOB NOT NULL,
  page BLOB NOT NULL,
  PRIMARY KEY (tenant, key)
) STRICT;

CREATE TABLE subtrees (tenant INTEGER NOT NULL, id INTEGER PRIMARY KEY, hash BLOB NOT NULL) STRICT;

CREATE TABLE tallies (
  tenant INTEGER NOT NULL,
  slot INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, slot)
) STRICT;

CREATE TABLE legal_holds (tenant INTEGER NOT NULL, id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

CREATE TABLE passkeys (
  tenant INTEGER NOT NULL,
  person TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, person)
) STRICT;

CREATE TABLE directories (
  tenant INTEGER NOT NULL,
  part INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, part)
) STRICT;

CREATE TABLE memos (
  tenant INTEGER NOT NULL,
  key BLOB NOT NULL,
  sealed BLOB NOT NULL,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (tenant, key)
) STRICT;
CREATE INDEX memos_by_expiry ON memos (tenant, expires_at);
