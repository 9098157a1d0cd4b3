ALTER TABLE occurrences ADD COLUMN reply_to TEXT;

-- The result that a reply starts from. Pruning and backups find it here, so it outlives the run that made it.
ALTER TABLE jobs ADD COLUMN start_artifact TEXT
  AS (iif(artifact IS NOT NULL AND json_valid(binding), binding ->> '$.reply.start.result', NULL));

CREATE INDEX jobs_by_start ON jobs (start_artifact) WHERE start_artifact IS NOT NULL;
