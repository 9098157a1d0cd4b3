-- When a waiting run goes on by itself, and how many retries its present step has had.
ALTER TABLE occurrences ADD COLUMN wake_at INTEGER;
ALTER TABLE occurrences ADD COLUMN retries INTEGER NOT NULL DEFAULT 0;
CREATE INDEX occurrences_by_waking ON occurrences (wake_at) WHERE wake_at IS NOT NULL;

-- Copied from the plan, because a run waits in line before it has a job.
ALTER TABLE occurrences ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
ALTER TABLE occurrences ADD COLUMN locks TEXT; -- JSON: the names that it needs

CREATE TABLE held_locks (
  name          TEXT PRIMARY KEY,
  occurrence_id TEXT NOT NULL REFERENCES occurrences (id) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX held_locks_by_occurrence ON held_locks (occurrence_id);
