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
