-- An `id` is the tenant's number and an entry's position in one integer.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO settings VALUES ('keys', ''), ('standing', '"live"');
CREATE TABLE tenants (number BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE nodes (id BIGINT PRIMARY KEY, beat BIGINT NOT NULL, lease_ms BIGINT NOT NULL);
CREATE TABLE fleet_stops (id BIGINT PRIMARY KEY, sealed BYTEA NOT NULL);

CREATE TABLE heads (
  tenant BIGINT PRIMARY KEY,
  revision BIGINT NOT NULL,
  origin TEXT NOT NULL,
  tree BYTEA NOT NULL,
  policy_version BIGINT NOT NULL,
  policy_seq BIGINT NOT NULL
);

CREATE TABLE entries (
  tenant BIGINT NOT NULL,
  id BIGINT PRIMARY KEY,
  thread BIGINT,
  status TEXT,
  body TEXT NOT NULL
);
CREATE INDEX entries_by_thread ON entries (thread) WHERE thread IS NOT NULL;

CREATE TABLE milestones (tenant BIGINT NOT NULL, id BIGINT PRIMARY KEY, topic TEXT NOT NULL);

CREATE TABLE vault (tenant BIGINT NOT NULL, id BIGINT PRIMARY KEY, sealed BYTEA NOT NULL);

CREATE TABLE checkpoints (
  tenant BIGINT NOT NULL,
  id BIGINT PRIMARY KEY,
  note TEXT NOT NULL,
  link TEXT NOT NULL
);

CREATE TABLE open_calls (
  tenant BIGINT NOT NULL,
  id BIGINT PRIMARY KEY,
  status TEXT NOT NULL,
  deadline BIGINT,
  node BIGINT,
  handle BYTEA,
  effect BIGINT NOT NULL
);

CREATE TABLE repeats (
  tenant BIGINT NOT NULL,
  id BIGINT PRIMARY KEY,
  key BYTEA NOT NULL,
  expires_at BIGINT
);

CREATE TABLE claims (
  tenant BIGINT NOT NULL,
  key BYTEA NOT NULL,
  call BIGINT NOT NULL,
  request BYTEA,
  expires_at BIGINT,
  PRIMARY KEY (tenant, key)
);
CREATE INDEX claims_by_expiry ON claims (tenant, expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE sessions (
  tenant BIGINT NOT NULL,
  agent TEXT NOT NULL,
  session BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  calls BIGINT NOT NULL,
  garbled BIGINT NOT NULL,
  PRIMARY KEY (tenant, agent)
);

CREATE TABLE conducts (
  tenant BIGINT NOT NULL,
  agent TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
);

CREATE TABLE records (
  tenant BIGINT NOT NULL,
  key BYTEA NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, key)
);

CREATE TABLE paces (
  tenant BIGINT NOT NULL,
  person TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, person)
);

CREATE TABLE licenses (
  tenant BIGINT NOT NULL,
  agent TEXT NOT NULL,
  due BIGINT,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
);

CREATE TABLE stops (tenant BIGINT NOT NULL, id BIGINT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE tokens (
  tenant BIGINT NOT NULL,
  token BIGINT NOT NULL,
  hash BYTEA NOT NULL,
  holder TEXT NOT NULL,
  form TEXT NOT NULL,
  issued_at BIGINT NOT NULL,
  expires_at BIGINT,
  revoked BIGINT NOT NULL,
  PRIMARY KEY (tenant, token)
);

CREATE TABLE tasks (
  tenant BIGINT NOT NULL,
  task BIGINT NOT NULL,
  state TEXT NOT NULL,
  task_type TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, task)
);
CREATE INDEX tasks_by_state ON tasks (tenant, state, task);
CREATE INDEX tasks_by_type ON tasks (tenant, state, task_type, task);

CREATE TABLE task_sessions (
  tenant BIGINT NOT NULL,
  session BIGINT NOT NULL,
  due BIGINT,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, session)
);
CREATE INDEX task_sessions_by_due ON task_sessions (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE workloads (
  tenant BIGINT NOT NULL,
  agent TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
);

CREATE TABLE histories (
  tenant BIGINT NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE windows (
  tenant BIGINT NOT NULL,
  key BYTEA NOT NULL,
  due BIGINT,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, key)
);
CREATE INDEX windows_by_due ON windows (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE meters (
  tenant BIGINT NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE spending (
  tenant BIGINT NOT NULL,
  agent TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, agent)
);

CREATE TABLE outputs (
  tenant BIGINT NOT NULL,
  output BIGINT NOT NULL,
  state TEXT NOT NULL,
  due BIGINT,
  text BYTEA NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, output)
);
CREATE INDEX outputs_by_state ON outputs (tenant, state, output);
CREATE INDEX outputs_by_text ON outputs (tenant, text);
CREATE INDEX outputs_by_due ON outputs (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE plans (
  tenant BIGINT NOT NULL,
  plan BIGINT NOT NULL,
  state TEXT NOT NULL,
  due BIGINT,
  holder TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, plan)
);
CREATE INDEX plans_by_state ON plans (tenant, state, plan);
CREATE INDEX plans_by_holder ON plans (tenant, holder, plan);
CREATE INDEX plans_by_due ON plans (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE open_plans (
  tenant BIGINT NOT NULL,
  holder TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, holder)
);

CREATE TABLE grounds (
  tenant BIGINT NOT NULL,
  session BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, session)
);

CREATE TABLE reviews (
  tenant BIGINT NOT NULL,
  item BIGINT NOT NULL,
  need TEXT,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, item)
);
CREATE INDEX reviews_needed ON reviews (tenant, item, need) WHERE need IS NOT NULL;

CREATE TABLE calibrations (
  tenant BIGINT NOT NULL,
  key BYTEA NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, key)
);

CREATE TABLE tracks (
  tenant BIGINT NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE watches (
  tenant BIGINT NOT NULL,
  name TEXT NOT NULL,
  due BIGINT,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE follow_ups (
  tenant BIGINT NOT NULL,
  follow_up BIGINT NOT NULL,
  place BIGINT,
  due BIGINT,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, follow_up)
);
CREATE INDEX follow_ups_by_place ON follow_ups (tenant, place) WHERE place IS NOT NULL;
CREATE INDEX follow_ups_by_due ON follow_ups (tenant, due) WHERE due IS NOT NULL;

CREATE TABLE concerns (
  tenant BIGINT NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE notices (
  tenant BIGINT NOT NULL,
  number BIGINT NOT NULL,
  follow_up BIGINT NOT NULL,
  closes BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, number)
);

CREATE TABLE outboxes (
  tenant BIGINT NOT NULL,
  outbox BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, outbox)
);

CREATE TABLE destinations (
  tenant BIGINT NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE postings (
  tenant BIGINT NOT NULL,
  key BYTEA NOT NULL,
  page BYTEA NOT NULL,
  PRIMARY KEY (tenant, key)
);

CREATE TABLE subtrees (tenant BIGINT NOT NULL, id BIGINT PRIMARY KEY, hash BYTEA NOT NULL);

CREATE TABLE tallies (
  tenant BIGINT NOT NULL,
  slot BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, slot)
);

CREATE TABLE legal_holds (tenant BIGINT NOT NULL, id BIGINT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE passkeys (
  tenant BIGINT NOT NULL,
  person TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, person)
);

CREATE TABLE directories (
  tenant BIGINT NOT NULL,
  part BIGINT NOT NULL,
  revision BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (tenant, part)
);

CREATE TABLE memos (
  tenant BIGINT NOT NULL,
  key BYTEA NOT NULL,
  sealed BYTEA NOT NULL,
  expires_at BIGINT NOT NULL,
  PRIMARY KEY (tenant, key)
);
CREATE INDEX memos_by_expiry ON memos (tenant, expires_at);

-- Ciphertext does not compress.
ALTER TABLE vault ALTER sealed SET STORAGE EXTERNAL;
-- Nearly every row of these is soon dead.
ALTER TABLE open_calls SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE repeats SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- Forced, so that it binds the tables' owner too. With no tenant set, no row matches.
CREATE PROCEDURE isolate(tenant_table regclass) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', tenant_table);
  EXECUTE format(
    'CREATE POLICY own_tenant ON %s USING (tenant = (SELECT NULLIF(current_setting(%L, true), %L)::bigint))',
    tenant_table, 'ambit.tenant', '');
END $$;

CALL isolate('heads');
CALL isolate('entries');
CALL isolate('milestones');
CALL isolate('vault');
CALL isolate('checkpoints');
CALL isolate('open_calls');
CALL isolate('repeats');
CALL isolate('claims');
CALL isolate('sessions');
CALL isolate('licenses');
CALL isolate('conducts');
CALL isolate('records');
CALL isolate('paces');
CALL isolate('stops');
CALL isolate('tokens');
CALL isolate('tasks');
CALL isolate('task_sessions');
CALL isolate('workloads');
CALL isolate('histories');
CALL isolate('windows');
CALL isolate('meters');
CALL isolate('spending');
CALL isolate('outputs');
CALL isolate('plans');
CALL isolate('open_plans');
CALL isolate('grounds');
CALL isolate('reviews');
CALL isolate('calibrations');
CALL isolate('tracks');
CALL isolate('watches');
CALL isolate('follow_ups');
CALL isolate('concerns');
CALL isolate('notices');
CALL isolate('outboxes');
CALL isolate('destinations');
CALL isolate('postings');
CALL isolate('subtrees');
CALL isolate('tallies');
CALL isolate('legal_holds');
CALL isolate('passkeys');
CALL isolate('directories');
CALL isolate('memos');
