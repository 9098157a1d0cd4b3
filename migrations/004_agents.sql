CREATE TABLE approvals (
  seq              INTEGER PRIMARY KEY,
  id               TEXT NOT NULL UNIQUE,
  occurrence_id    TEXT NOT NULL REFERENCES occurrences (id) ON DELETE CASCADE,
  attempt_id       TEXT,
  state            TEXT NOT NULL CHECK (state IN ('pending', 'approved', 'denied', 'expired', 'void')),
  summary          TEXT NOT NULL,
  operation        TEXT NOT NULL, -- JSON
  operation_digest TEXT NOT NULL,
  created_at       INTEGER NOT NULL,
  expires_at       INTEGER,
  decided_at       INTEGER,
  CHECK ((state = 'pending') = (decided_at IS NULL))
) STRICT;

CREATE INDEX approvals_by_occurrence ON approvals (occurrence_id);
CREATE UNIQUE INDEX one_pending_approval ON approvals (occurrence_id) WHERE state = 'pending';

-- A row is written, with its reservation, before the prompt is sent. `unknown` amounts are that reservation.
CREATE TABLE agent_turns (
  seq              INTEGER PRIMARY KEY,
  task_id          TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
  attempt_id       TEXT NOT NULL,
  step_key         TEXT NOT NULL,
  agent_session    TEXT NOT NULL,
  session_cost_usd REAL NOT NULL,
  tokens           INTEGER NOT NULL CHECK (tokens >= 0),
  tokens_basis     TEXT NOT NULL CHECK (tokens_basis IN ('reported', 'estimated', 'unknown')),
  cost_usd         REAL NOT NULL CHECK (cost_usd >= 0),
  cost_usd_basis   TEXT NOT NULL CHECK (cost_usd_basis IN ('reported', 'estimated', 'unknown')),
  reply            TEXT,
  started_at       INTEGER NOT NULL
) STRICT;

CREATE INDEX agent_turns_by_task ON agent_turns (task_id);

-- Apart from the turns, so that pruning a run gives nothing back to its schedule's daily cap.
CREATE TABLE daily_use (
  day      TEXT NOT NULL,
  scope    TEXT NOT NULL,
  requests INTEGER NOT NULL,
  tokens   INTEGER NOT NULL,
  cost_usd REAL NOT NULL,
  PRIMARY KEY (day, scope)
) STRICT, WITHOUT ROWID;

CREATE TABLE added_instructions (
  seq     INTEGER PRIMARY KEY,
  task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
  text    TEXT NOT NULL
) STRICT;

CREATE INDEX added_instructions_by_task ON added_instructions (task_id);

-- Set on a completed attempt when an operator sends its step back to the agent.
ALTER TABLE attempts ADD COLUMN reopened_at INTEGER;
