-- Finds the failures whose inbox items a completed entry settles.
CREATE INDEX queue_failures ON queue_entries (project, node, action) WHERE state = 'failed' AND reason <> 'user-cancelled';
