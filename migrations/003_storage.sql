-- Notifications that have not been delivered yet. Each holds its item as it was when raised.
CREATE TABLE notifications (
  seq          INTEGER PRIMARY KEY AUTOINCREMENT,
  item         TEXT NOT NULL, -- JSON
  needs_action INTEGER NOT NULL CHECK (needs_action IN (0, 1)),
  failures     INTEGER NOT NULL DEFAULT 0,
  due_at       INTEGER NOT NULL
) STRICT;

CREATE INDEX notifications_in_order ON notifications (needs_action, due_at);

-- For retention. Only a query that says `resolved_at <> 0` can use it, so it lures no other into sorting all history.
CREATE INDEX occurrences_by_resolution ON occurrences (resolved_at) WHERE resolved_at <> 0;
CREATE INDEX definitions_by_session ON definitions (session_id);
