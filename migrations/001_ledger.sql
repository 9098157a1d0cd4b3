-- Times are UTC milliseconds. Columns that hold JSON say so.

-- `epoch` names this history of the ledger: a request made against another is refused.
CREATE TABLE meta (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO meta (name, value) VALUES ('epoch', lower(hex(randomblob(8))));

CREATE TABLE events (
  seq           INTEGER PRIMARY KEY AUTOINCREMENT,
  at            INTEGER NOT NULL,
  type          TEXT NOT NULL,
  task_id       TEXT,
  occurrence_id TEXT,
  data          TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX events_by_task ON events (task_id) WHERE task_id IS NOT NULL;

CREATE TRIGGER events_are_append_only BEFORE UPDATE ON events
BEGIN
  SELECT RAISE(ABORT, 'events are append-only');
END;

CREATE TABLE replies (
  seq         INTEGER PRIMARY KEY,
  request_id  TEXT NOT NULL UNIQUE,
  fingerprint TEXT NOT NULL,
  reply       TEXT NOT NULL, -- JSON
  saved_at    INTEGER NOT NULL
) STRICT;

-- Rows are never deleted and this shape never changes, so any release can carry them into any other.
CREATE TABLE spent_keys (
  scope         TEXT NOT NULL,
  key           TEXT NOT NULL,
  occurrence_id TEXT NOT NULL,
  fingerprint   TEXT,
  spent_at      INTEGER NOT NULL,
  PRIMARY KEY (scope, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE workers (
  id         TEXT PRIMARY KEY,
  pid        INTEGER NOT NULL,
  version    TEXT NOT NULL,
  started_at INTEGER NOT NULL
) STRICT;

CREATE TABLE sessions (
  seq        INTEGER PRIMARY KEY,
  id         TEXT NOT NULL UNIQUE,
  cwd        TEXT NOT NULL,
  created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE tasks (
  id           TEXT PRIMARY KEY,
  session_id   TEXT NOT NULL UNIQUE REFERENCES sessions (id) ON DELETE CASCADE,
  revision     INTEGER NOT NULL CHECK (revision >= 1),
  plan         TEXT NOT NULL, -- JSON
  extensions   TEXT NOT NULL DEFAULT '{}', -- JSON: limits that an operator raised
  charges      TEXT NOT NULL DEFAULT '{}', -- JSON: what was used of each limit
  cancelled_at INTEGER,
  created_at   INTEGER NOT NULL
) STRICT;

CREATE TABLE jobs (
  seq            INTEGER PRIMARY KEY,
  id             TEXT NOT NULL UNIQUE,
  task_id        TEXT NOT NULL UNIQUE REFERENCES tasks (id) ON DELETE CASCADE,
  name           TEXT NOT NULL,
  revision       INTEGER NOT NULL CHECK (revision >= 1),
  status         TEXT NOT NULL CHECK (status IN ('idle', 'triggered', 'cancelled')),
  binding        TEXT NOT NULL, -- JSON
  binding_digest TEXT NOT NULL,
  artifact       TEXT,
  created_at     INTEGER NOT NULL
) STRICT;

CREATE INDEX jobs_by_artifact ON jobs (artifact);

CREATE TABLE occurrences (
  seq             INTEGER PRIMARY KEY,
  id              TEXT NOT NULL UNIQUE,
  key             TEXT NOT NULL,
  name            TEXT NOT NULL,
  session_id      TEXT NOT NULL UNIQUE REFERENCES sessions (id) ON DELETE CASCADE,
  task_id         TEXT UNIQUE REFERENCES tasks (id) ON DELETE CASCADE,
  job_id          TEXT UNIQUE REFERENCES jobs (id) ON DELETE CASCADE,
  definition_id   TEXT,
  state           TEXT NOT NULL CHECK (state IN (
                    'reserved', 'queued', 'running', 'waiting', 'blocked',
                    'failed', 'succeeded', 'succeeded_with_exception', 'skipped', 'cancelled')),
  reason          TEXT,
  message         TEXT,
  root            TEXT NOT NULL,
  -- Null until the root is published. 'adopt' while an operator has asked to go on from whatever is there.
  root_digest     TEXT,
  check_outputs   TEXT, -- JSON: path to content, for the files that checks left in the root
  result          TEXT, -- JSON
  result_artifact TEXT,
  exception       TEXT, -- JSON
  created_at      INTEGER NOT NULL,
  started_at      INTEGER,
  ended_at        INTEGER,
  resolved_at     INTEGER,
  CHECK ((task_id IS NULL) = (job_id IS NULL)),
  CHECK (state <> 'blocked' OR reason IS NOT NULL),
  CHECK (resolved_at IS NULL OR state IN ('failed', 'succeeded', 'succeeded_with_exception', 'skipped', 'cancelled'))
) STRICT;

CREATE INDEX occurrences_unresolved ON occurrences (state, seq) WHERE resolved_at IS NULL;
CREATE INDEX occurrences_by_result ON occurrences (result_artifact) WHERE result_artifact IS NOT NULL;

CREATE TABLE attempts (
  seq           INTEGER PRIMARY KEY,
  id            TEXT NOT NULL UNIQUE,
  occurrence_id TEXT NOT NULL REFERENCES occurrences (id) ON DELETE CASCADE,
  worker_id     TEXT NOT NULL,
  kind          TEXT NOT NULL CHECK (kind IN ('setup', 'when', 'step', 'verify', 'effect')),
  step_key      TEXT,
  state         TEXT NOT NULL CHECK (state IN ('dispatched', 'completed', 'failed', 'interrupted', 'cancelled')),
  reason        TEXT,
  exit_code     INTEGER,
  processes     TEXT NOT NULL DEFAULT '[]', -- JSON: group leaders, each with its identity
  log_offset    INTEGER NOT NULL,
  runtime_ms    INTEGER NOT NULL DEFAULT 0,
  started_at    INTEGER NOT NULL,
  ended_at      INTEGER,
  CHECK ((kind = 'step') = (step_key IS NOT NULL)),
  CHECK ((state = 'dispatched') = (ended_at IS NULL))
) STRICT;

CREATE INDEX attempts_by_occurrence ON attempts (occurrence_id);
CREATE UNIQUE INDEX one_attempt_at_a_time ON attempts (occurrence_id) WHERE state = 'dispatched';

CREATE TABLE check_receipts (
  seq         INTEGER PRIMARY KEY,
  task_id     TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
  attempt_id  TEXT NOT NULL,
  check_key   TEXT NOT NULL,
  tree_digest TEXT,
  passed      INTEGER NOT NULL CHECK (passed IN (0, 1)),
  exit_code   INTEGER,
  message     TEXT,
  checked_at  INTEGER NOT NULL,
  voided_at   INTEGER
) STRICT;

CREATE INDEX check_receipts_by_task ON check_receipts (task_id);

CREATE TABLE inbox (
  seq             INTEGER PRIMARY KEY,
  id              TEXT NOT NULL UNIQUE,
  source_key      TEXT NOT NULL UNIQUE,
  session_id      TEXT,
  occurrence_id   TEXT,
  definition_id   TEXT,
  kind            TEXT NOT NULL,
  needs_action    INTEGER NOT NULL CHECK (needs_action IN (0, 1)),
  state           TEXT NOT NULL CHECK (state IN ('open', 'acknowledged', 'resolved')),
  revision        INTEGER NOT NULL CHECK (revision >= 1),
  evidence        TEXT NOT NULL,
  title           TEXT NOT NULL,
  detail          TEXT NOT NULL,
  commands        TEXT NOT NULL, -- JSON
  created_at      INTEGER NOT NULL,
  raised_at       INTEGER NOT NULL,
  acknowledged_revision INTEGER,
  acknowledged_at INTEGER,
  resolved_at     INTEGER,
  CHECK ((state = 'resolved') = (resolved_at IS NOT NULL))
) STRICT;

CREATE INDEX inbox_by_urgency ON inbox (state, needs_action, raised_at);
CREATE INDEX inbox_by_session ON inbox (session_id);
