-- One `queue run`. It outlasts the daemon, and its charges outlast the entries that they were for.
CREATE TABLE queue_drains (
  id          TEXT NOT NULL UNIQUE,
  project     TEXT NOT NULL,
  terms       TEXT NOT NULL, -- JSON: its limits, and the settings that it was bound to
  started     INTEGER NOT NULL DEFAULT 0,
  completed   INTEGER NOT NULL DEFAULT 0,
  failed      INTEGER NOT NULL DEFAULT 0,
  requests    INTEGER NOT NULL DEFAULT 0,
  tokens      INTEGER NOT NULL DEFAULT 0,
  cost_usd    REAL NOT NULL DEFAULT 0,
  reason      TEXT, -- Why it starts no more.
  message     TEXT,
  started_at  INTEGER NOT NULL,
  finished_at INTEGER
) STRICT;

ALTER TABLE queue_entries ADD COLUMN drain_id TEXT;
-- JSON: what its agent's turn was charged. It is written, with the reservation, before the prompt is sent.
ALTER TABLE queue_entries ADD COLUMN usage TEXT;

CREATE TRIGGER count_drained_entry AFTER UPDATE OF state ON queue_entries WHEN new.drain_id IS NOT NULL
BEGIN
  UPDATE queue_drains
  SET started = started + (new.state = 'running'),
      completed = completed + (new.state = 'completed'),
      failed = failed + (new.state = 'failed')
  WHERE id = new.drain_id;
END;
