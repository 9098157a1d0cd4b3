-- The run that this one is a retry of. A run has one successor at most.
ALTER TABLE occurrences ADD COLUMN retry_of TEXT;
CREATE UNIQUE INDEX one_retry ON occurrences (retry_of) WHERE retry_of IS NOT NULL;

-- JSON: the reason and message of a run that had failed or was blocked when it was cancelled.
ALTER TABLE occurrences ADD COLUMN failure TEXT;

-- A retry is accepted in the commit that cancels its predecessor, and starts once that one is resolved.
DROP INDEX one_unresolved_occurrence;
CREATE UNIQUE INDEX one_unresolved_occurrence ON occurrences (definition_id, iif(state = 'cancelled', id, ''))
  WHERE definition_id IS NOT NULL AND resolved_at IS NULL;
