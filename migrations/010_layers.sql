-- What roots are given at one path in place of their capture.
CREATE TABLE layers (
  -- A `cache` is owned by a source directory. What a run has `left` at a carried path is owned by its occurrence, and
  -- becomes `carried`, and its schedule's lineage's, when that run succeeds.
  kind     TEXT NOT NULL CHECK (kind IN ('cache', 'left', 'carried')),
  owner    TEXT NOT NULL,
  path     TEXT NOT NULL,
  -- For a cache: the digest of all else that decides whether it may be used.
  key      TEXT NOT NULL,
  artifact TEXT NOT NULL,
  made_in  TEXT,
  used_at  INTEGER NOT NULL,
  PRIMARY KEY (kind, owner, path, key)
) STRICT, WITHOUT ROWID;

CREATE INDEX layers_by_artifact ON layers (artifact);

-- JSON: the layers that the run's root was given.
ALTER TABLE occurrences ADD COLUMN layers TEXT;
