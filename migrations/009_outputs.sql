-- JSON: what is kept of the files that the plan names under `outputs`.
ALTER TABLE occurrences ADD COLUMN outputs TEXT;
ALTER TABLE occurrences ADD COLUMN outputs_artifact TEXT;
CREATE INDEX occurrences_by_outputs ON occurrences (outputs_artifact) WHERE outputs_artifact IS NOT NULL;
