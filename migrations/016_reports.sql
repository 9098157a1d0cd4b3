-- When `submit --changed` last found a report current. Retention counts from then, or the work would be done again.
ALTER TABLE queue_entries ADD COLUMN confirmed_at INTEGER;

CREATE INDEX queue_reports ON queue_entries (project, node, action) WHERE state = 'completed';
