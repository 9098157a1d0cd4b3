-- How far a schedule that events start has got: the id of a boot, or JSON on the files that it watches.
ALTER TABLE definitions ADD COLUMN seen TEXT;

ALTER TABLE definitions ADD COLUMN timing_kind TEXT
  AS (iif(status <> 'cancelled' AND json_valid(schedule), schedule ->> 'kind', NULL));
ALTER TABLE definitions ADD COLUMN follows TEXT
  AS (iif(timing_kind = 'after', schedule ->> 'name', NULL));

CREATE INDEX definitions_by_timing ON definitions (timing_kind);
CREATE INDEX definitions_by_leader ON definitions (follows) WHERE follows IS NOT NULL;
