-- The report schema of an action as it was at submission, so that an entry can be recorded without its plugin.
CREATE TABLE queue_report_schemas (
  digest TEXT PRIMARY KEY,
  schema TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE queue_entries (
  seq            INTEGER PRIMARY KEY,
  id             TEXT NOT NULL UNIQUE,
  project        TEXT NOT NULL,
  action         TEXT NOT NULL,
  action_version TEXT NOT NULL,
  mode           TEXT NOT NULL CHECK (mode IN ('local', 'invocation-template')),
  node           TEXT,
  batch          TEXT, -- JSON: the paths of an entry that covers many nodes
  content_hash   TEXT NOT NULL,
  report_schema  TEXT NOT NULL,
  nonce          TEXT NOT NULL,
  priority       INTEGER NOT NULL,
  ttl_seconds    INTEGER NOT NULL CHECK (ttl_seconds >= 1),
  state          TEXT NOT NULL CHECK (state IN ('queued', 'running', 'completed', 'failed')),
  reason         TEXT CHECK (reason IN (
                   'user-cancelled', 'abandoned', 'runner-error', 'report-invalid', 'job-file-missing')),
  error          TEXT,
  worker_id      TEXT, -- Set when the daemon itself runs the entry.
  report         TEXT, -- JSON
  created_at     INTEGER NOT NULL,
  claimed_at     INTEGER,
  expires_at     INTEGER,
  finished_at    INTEGER,
  CHECK ((node IS NULL) <> (batch IS NULL)),
  CHECK ((state = 'failed') = (reason IS NOT NULL)),
  CHECK ((state IN ('completed', 'failed')) = (finished_at IS NOT NULL)),
  CHECK (state <> 'running' OR expires_at IS NOT NULL)
) STRICT;

CREATE INDEX queue_by_project ON queue_entries (project);
CREATE INDEX queue_in_order ON queue_entries (project, priority DESC) WHERE state = 'queued';
CREATE INDEX queue_in_order_by_action ON queue_entries (project, action, priority DESC) WHERE state = 'queued';
CREATE INDEX queue_running ON queue_entries (expires_at) WHERE state = 'running';
CREATE INDEX queue_failed ON queue_entries (project) WHERE state = 'failed';
CREATE INDEX queue_unfinished ON queue_entries (content_hash, node, project) WHERE finished_at IS NULL;
CREATE INDEX queue_finished ON queue_entries (finished_at) WHERE finished_at IS NOT NULL;

CREATE TRIGGER finished_entries_are_final BEFORE UPDATE OF state ON queue_entries WHEN old.finished_at IS NOT NULL
BEGIN
  SELECT RAISE(ABORT, 'a finished entry is final');
END;

-- Kept by the triggers below, so that neither `queue status` nor the bound on the queue has to count rows.
CREATE TABLE queue_counts (
  project TEXT NOT NULL,
  state   TEXT NOT NULL,
  count   INTEGER NOT NULL,
  PRIMARY KEY (project, state)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_new_entry AFTER INSERT ON queue_entries
BEGIN
  INSERT INTO queue_counts VALUES (new.project, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER count_changed_entry AFTER UPDATE OF state ON queue_entries
BEGIN
  UPDATE queue_counts SET count = count - 1 WHERE project = old.project AND state = old.state;
  INSERT INTO queue_counts VALUES (new.project, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER count_removed_entry AFTER DELETE ON queue_entries
BEGIN
  UPDATE queue_counts SET count = count - 1 WHERE project = old.project AND state = old.state;
END;
