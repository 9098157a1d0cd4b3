-- From this schema on, artifacts keep their contents in packs, which an older build can't read.
--
-- A capture of a stored tree with other mtimes is an artifact of its own. These columns name it, so that pruning and
-- backups find it as they find any other.
ALTER TABLE jobs ADD COLUMN times_artifact TEXT
  AS (iif(artifact IS NOT NULL AND json_valid(binding), binding ->> '$.workspace.times', NULL));

ALTER TABLE definitions ADD COLUMN times_artifact TEXT
  AS (iif(artifact IS NOT NULL AND json_valid(template), template ->> '$.binding.workspace.times', NULL));

ALTER TABLE reservations ADD COLUMN times_artifact TEXT
  AS (iif(artifact IS NOT NULL AND json_valid(workspace), workspace ->> '$.times', NULL));

CREATE INDEX jobs_by_times ON jobs (times_artifact) WHERE times_artifact IS NOT NULL;
CREATE INDEX definitions_by_times ON definitions (times_artifact) WHERE times_artifact IS NOT NULL;
CREATE INDEX reservations_by_times ON reservations (times_artifact) WHERE times_artifact IS NOT NULL;
