-- One row is the one call of an occurrence's connector, and is committed before that call begins.
CREATE TABLE effects (
  seq           INTEGER PRIMARY KEY,
  id            TEXT NOT NULL UNIQUE,
  occurrence_id TEXT NOT NULL UNIQUE REFERENCES occurrences (id) ON DELETE CASCADE,
  connector     TEXT NOT NULL,
  state         TEXT NOT NULL CHECK (state IN ('dispatched', 'unknown', 'happened', 'not_happened')),
  looking_up    INTEGER NOT NULL DEFAULT 0 CHECK (looking_up = 0 OR state = 'unknown'),
  detail        TEXT,
  settled_by    TEXT CHECK (settled_by IN ('connector', 'lookup', 'operator')),
  created_at    INTEGER NOT NULL,
  settled_at    INTEGER,
  CHECK ((state IN ('dispatched', 'unknown')) = (settled_at IS NULL)),
  CHECK ((settled_by IS NULL) = (settled_at IS NULL))
) STRICT;

CREATE INDEX effects_unsettled ON effects (seq) WHERE settled_at IS NULL;

CREATE TRIGGER unsettled_effects_stay_visible BEFORE UPDATE OF resolved_at ON occurrences
WHEN NEW.resolved_at IS NOT NULL
  AND EXISTS (SELECT 1 FROM effects WHERE occurrence_id = NEW.id AND settled_at IS NULL)
BEGIN
  SELECT RAISE(ABORT, 'an occurrence with an unsettled effect cannot be resolved');
END;
