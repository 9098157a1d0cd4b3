-- What a schedule keeps through every replacement, and after its runs are pruned.
CREATE TABLE lineages (
  id             TEXT PRIMARY KEY,
  is_live        INTEGER NOT NULL DEFAULT 1,
  keep           INTEGER,
  expect_ms      INTEGER,
  -- Its last success, or when it became active if that is later. Null while it is not active.
  expected_since INTEGER,
  is_overdue     INTEGER NOT NULL DEFAULT 0,
  overdue_at     INTEGER AS (iif(is_overdue, NULL, expected_since + expect_ms)),

  -- The file that its plan was read from, and the hash of that file then.
  plan_file      TEXT,
  plan_file_hash TEXT,
  -- The sal.yaml that declares it, and digests of its entry and of the timing there. A change by hand clears those.
  declared_in    TEXT,
  entry_digest   TEXT,
  timing_digest  TEXT,

  last_id          TEXT,
  last_duration_ms INTEGER,
  last_success_at  INTEGER,
  -- The failures since the last run that did not fail, the last one's reason, and when one was last notified.
  failures         INTEGER NOT NULL DEFAULT 0,
  failure_reason   TEXT,
  alerted_at       INTEGER
) STRICT, WITHOUT ROWID;

CREATE INDEX lineages_by_overdue ON lineages (overdue_at) WHERE overdue_at IS NOT NULL;
CREATE INDEX lineages_by_last ON lineages (last_id) WHERE last_id IS NOT NULL;
CREATE INDEX lineages_with_history ON lineages (id) WHERE keep IS NOT NULL;

INSERT INTO lineages (id, is_live, expected_since)
SELECT lineage_id, max(status <> 'cancelled'), max(iif(status = 'active', updated_at, NULL))
FROM definitions GROUP BY lineage_id;

CREATE TEMP TABLE outcomes AS
SELECT lineage_id, max(run.seq) AS seq, max(iif(run.state = 'succeeded', run.resolved_at, NULL)) AS success_at
FROM occurrences AS run JOIN definitions ON definitions.id = run.definition_id
WHERE run.resolved_at IS NOT NULL AND run.state NOT IN ('cancelled', 'skipped')
  AND NOT EXISTS (SELECT 1 FROM reservations WHERE occurrence_id = run.id AND is_test)
GROUP BY lineage_id;

UPDATE lineages
SET last_id = run.id, last_duration_ms = max(0, run.ended_at - run.started_at), last_success_at = success_at,
    expected_since = max(expected_since, coalesce(success_at, 0)),
    failures = run.state = 'failed', failure_reason = iif(run.state = 'failed', run.reason, NULL)
FROM outcomes JOIN occurrences AS run ON run.seq = outcomes.seq
WHERE lineages.id = outcomes.lineage_id;

DROP TABLE outcomes;

-- What failed: JSON with the step or check, its exit code and the end of its output.
ALTER TABLE inbox ADD COLUMN failure TEXT;
ALTER TABLE check_receipts ADD COLUMN output TEXT;
