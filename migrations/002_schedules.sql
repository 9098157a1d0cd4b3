CREATE TABLE definitions (
  seq            INTEGER PRIMARY KEY,
  id             TEXT NOT NULL UNIQUE,
  -- The first of the definitions that replaced one another. They share keys, receipts and one count of revisions.
  lineage_id     TEXT NOT NULL,
  predecessor_id TEXT,
  successor_id   TEXT,
  name           TEXT NOT NULL,
  session_id     TEXT NOT NULL,
  template       TEXT NOT NULL, -- JSON
  binding_digest TEXT NOT NULL,
  artifact       TEXT,
  revision       INTEGER NOT NULL CHECK (revision >= 1),
  status         TEXT NOT NULL CHECK (status IN ('active', 'paused', 'cancelled')),
  schedule       TEXT, -- JSON
  -- Every slot up to here was reserved, is in the backlog, or is in a receipt.
  cursor         INTEGER NOT NULL,
  backlog        TEXT NOT NULL DEFAULT '[]', -- JSON: slots to catch up on, oldest first
  next_slot      INTEGER,
  stage_at       INTEGER,
  remind_at      INTEGER,
  created_at     INTEGER NOT NULL,
  updated_at     INTEGER NOT NULL,
  CHECK (successor_id IS NULL OR status = 'cancelled')
) STRICT;

CREATE UNIQUE INDEX one_definition_a_name ON definitions (name) WHERE status <> 'cancelled';
CREATE INDEX definitions_by_name ON definitions (name);
CREATE INDEX definitions_by_lineage ON definitions (lineage_id);
CREATE INDEX definitions_by_artifact ON definitions (artifact) WHERE artifact IS NOT NULL;
CREATE INDEX definitions_by_slot ON definitions (next_slot) WHERE next_slot IS NOT NULL;
CREATE INDEX definitions_by_cursor ON definitions (cursor) WHERE next_slot IS NOT NULL;
CREATE INDEX definitions_to_stage ON definitions (stage_at) WHERE stage_at IS NOT NULL;
CREATE INDEX definitions_to_remind ON definitions (remind_at) WHERE remind_at IS NOT NULL;

CREATE TRIGGER templates_are_immutable BEFORE UPDATE OF template, binding_digest ON definitions
BEGIN
  SELECT RAISE(ABORT, 'templates are immutable');
END;

CREATE INDEX occurrences_by_definition ON occurrences (definition_id) WHERE definition_id IS NOT NULL;
CREATE UNIQUE INDEX one_unresolved_occurrence ON occurrences (definition_id)
  WHERE definition_id IS NOT NULL AND resolved_at IS NULL;

CREATE TABLE reservations (
  occurrence_id TEXT PRIMARY KEY REFERENCES occurrences (id) ON DELETE CASCADE,
  is_test       INTEGER NOT NULL CHECK (is_test IN (0, 1)),
  -- The occurrence's own capture, from when it commits until a job refers to it.
  workspace     TEXT, -- JSON
  artifact      TEXT
) STRICT, WITHOUT ROWID;

CREATE INDEX reservations_by_artifact ON reservations (artifact) WHERE artifact IS NOT NULL;

-- Ranges of slots that did not run.
CREATE TABLE slot_receipts (
  lineage_id    TEXT NOT NULL,
  number        INTEGER NOT NULL,
  definition_id TEXT NOT NULL,
  revision      INTEGER NOT NULL,
  reason        TEXT NOT NULL,
  first_slot    INTEGER NOT NULL,
  last_slot     INTEGER NOT NULL,
  count         INTEGER NOT NULL CHECK (count >= 1),
  recorded_at   INTEGER NOT NULL,
  PRIMARY KEY (lineage_id, number)
) STRICT, WITHOUT ROWID;
